// SPDX-License-Identifier: GPL-2.0
/* A port's state, speed and MTU, which are those of its netdev. */

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <keel/provider.h>

#include "event.h"
#include "port.h"

/*
 * IPv6, UDP, the BTH, an XRCETH, an AtomicETH and the ICRC. No packet with a payload
 * has that much, but the in-tree iboe_get_mtu() leaves room for it, and two ends that
 * each take their own port's active MTU must arrive at the same one.
 */
#define ROCE_OVERHEAD (40 + 8 + 12 + 4 + 28 + 4)

/* For an interface that does not know its speed: the lowest that the port can name. */
#define UNKNOWN_MBPS 2500

enum condition { DISABLED, NO_CARRIER, ACTIVE };

static const struct keel_port_status conditions[] = {
	[DISABLED]	= { 1, 3, .state_name = "DOWN",   .physical_state_name = "Disabled" },
	[NO_CARRIER]	= { 1, 2, .state_name = "DOWN",   .physical_state_name = "Polling" },
	[ACTIVE]	= { 4, 5, .state_name = "ACTIVE", .physical_state_name = "LinkUp" },
};

/* Fastest first. The ABI can only say a rate as a count of lanes and a lane's speed. */
static const struct rate {
	u32 mbps;
	u8 width;
	u8 speed;
	const char *name;
} rates[] = {
	{ 800000,  4, 128, "800 Gb/sec (8X NDR)" },
	{ 400000,  2, 128, "400 Gb/sec (4X NDR)" },
	{ 200000,  2,  64, "200 Gb/sec (4X HDR)" },
	{ 100000,  2,  32, "100 Gb/sec (4X EDR)" },
	{  50000, 16,  32, "50 Gb/sec (2X EDR)" },
	{  40000,  2,   4, "40 Gb/sec (4X QDR)" },
	{  25000,  1,  32, "25 Gb/sec (1X EDR)" },
	{  10000,  1,   4, "10 Gb/sec (1X QDR)" },
	{   5000,  1,   2, "5 Gb/sec (1X DDR)" },
	{      0,  1,   1, "2.5 Gb/sec (1X SDR)" },
};

/* Under RCU or RTNL. The netdev whose link is the port's: that of a bond outlives a member's. */
static struct net_device *link_of(const struct keel_port *port)
{
	struct net_device *master;

	if (!port->dev->attr.spans_bond)
		return port->netdev;
	guard(rcu)();
	master = netdev_master_upper_dev_get_rcu(port->netdev);
	return master && netif_is_lag_master(master) ? master : port->netdev;
}

static enum condition condition(const struct keel_port *port)
{
	const struct net_device *netdev;

	guard(rcu)();
	netdev = link_of(port);
	if (!netif_running(netdev))
		return DISABLED;
	return netif_carrier_ok(netdev) ? ACTIVE : NO_CARRIER;
}

enum keel_mtu keel_netdev_mtu(const struct net_device *netdev)
{
	enum keel_mtu mtu = KEEL_MTU_4096;

	while (mtu > KEEL_MTU_256 && keel_mtu_bytes(mtu) + ROCE_OVERHEAD > READ_ONCE(netdev->mtu))
		mtu--;
	return mtu;
}
EXPORT_SYMBOL_GPL(keel_netdev_mtu);

/* The largest that fits both the port and an interface of it, for the kernel to choose. */
enum keel_mtu keel_interface_mtu(const struct keel_port *port, const struct net_device *netdev)
{
	return min(keel_netdev_mtu(port->netdev), keel_netdev_mtu(netdev));
}

void keel_port_query(struct keel_port *port, struct keel_port_status *status)
{
	const struct rate *rate = rates;
	enum condition now;

	flush_work(&port->speed_work);
	while (rate->mbps > READ_ONCE(port->mbps))
		rate++;

	now = condition(port);
	*status = conditions[now];
	if (now == ACTIVE)
		status->mbps = READ_ONCE(port->mbps) ?: UNKNOWN_MBPS;
	status->width = rate->width;
	status->speed = rate->speed;
	status->rate_name = rate->name;
	status->mtu = keel_netdev_mtu(port->netdev);
	status->capabilities = IB_UVERBS_PCF_IP_BASED_GIDS | IB_UVERBS_PCF_CM_SUP;
}
EXPORT_SYMBOL_GPL(keel_port_query);

/* Under RTNL, which asking for the speed needs and queries should seldom wait for. */
static void read_speed(struct keel_port *port)
{
	struct ethtool_link_ksettings link;

	if (condition(port) == ACTIVE &&
	    !__ethtool_get_link_ksettings(link_of(port), &link) && link.base.speed != SPEED_UNKNOWN)
		WRITE_ONCE(port->mbps, link.base.speed);
}

static void keel_port_speed_work(struct work_struct *work)
{
	rtnl_lock();
	read_speed(container_of(work, struct keel_port, speed_work));
	rtnl_unlock();
}

static void report_state(struct keel_port *port)
{
	bool active = condition(port) == ACTIVE;

	if (active != port->active) {
		WRITE_ONCE(port->active, active);
		WRITE_ONCE(port->times_downed, port->times_downed + !active);
		keel_device_event(port->dev,
				  active ? KEEL_EVENT_PORT_ACTIVE : KEEL_EVENT_PORT_DOWN);
	}
}

void keel_port_init(struct keel_port *port)
{
	ASSERT_RTNL();
	INIT_WORK(&port->speed_work, keel_port_speed_work);
	read_speed(port);
	report_state(port);
}

/* A notifier may be under the lock of a netdev, which asking for the speed would take again. */
void keel_port_refresh(struct keel_port *port)
{
	ASSERT_RTNL();
	schedule_work(&port->speed_work);
	report_state(port);
}
