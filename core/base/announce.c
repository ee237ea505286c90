// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the link when an address that RDMA uses has moved to a new MAC.
 *
 * By default Linux leaves its neighbours to find that out. A TCP peer soon does,
 * because our next segment starts with an ARP request. A peer that only sends to
 * us would go on using the old MAC until its neighbour entry expired, and nothing
 * would report the datagrams that were lost meanwhile.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <keel/provider.h>

#include "announce.h"

/*
 * A switch port may not forward yet when its link comes up, so an announcement is
 * repeated after 0.25, 1 and 3 s. The first repeat comes within the half second for
 * which an RC peer with the usual timeout of 14 retries.
 */
static const unsigned int repeat_gaps[] = { HZ / 4, 3 * HZ / 4, 2 * HZ };

/*
 * Whether a peer may be sending to this GID. A UD QP that only receives holds no GID, and can
 * be addressed by any of the port's. So every GID counts as in use while the device has a QP
 * other than QP 1.
 */
static bool is_in_use(struct keel_gid *gid)
{
	struct xarray *qps = &gid->port->dev->objects[KEEL_OBJECT_QP].by_id;
	unsigned long qpn = KEEL_GSI_QPN;

	if (xa_find_after(qps, &qpn, ULONG_MAX, XA_PRESENT))
		return true;
	guard(spinlock_bh)(&gid->port->gid_lock);
	return gid->users;
}

/*
 * Many drivers change a MAC only while the interface is down, so the announcement
 * may have to wait for the link, and in IPv6 for duplicate address detection.
 */
static bool can_announce(const struct keel_gid *gid, const struct net_device *netdev)
{
	if (!netif_running(netdev) || !netif_carrier_ok(netdev) || !netif_oper_up(netdev))
		return false;
	if (ipv6_addr_v4mapped(&gid->addr))
		return true;
	/* With ipv6.disable=1 the table that the second test reads does not exist. */
	return ipv6_mod_enabled() && ipv6_chk_addr(gid->net, &gid->addr, netdev, true);
}

static bool has_new_mac(const struct keel_gid *gid, const struct net_device *netdev)
{
	return !ether_addr_equal(gid->announced_mac, netdev->dev_addr);
}

static bool is_due(const struct keel_gid *gid, const struct net_device *netdev)
{
	return has_new_mac(gid, netdev) ||
	       (gid->repeats_left && time_after_eq(jiffies, gid->repeat_at));
}

static void note_announcement(struct keel_gid *gid, const struct net_device *netdev)
{
	unsigned int repeats = ARRAY_SIZE(repeat_gaps);

	gid->repeats_left = has_new_mac(gid, netdev) ? repeats : gid->repeats_left - 1;
	if (gid->repeats_left)
		gid->repeat_at = jiffies + repeat_gaps[repeats - gid->repeats_left];
	ether_addr_copy(gid->announced_mac, netdev->dev_addr);
}

/* The kernel sends a gratuitous ARP or a neighbour advertisement for each address of @netdev. */
static void announce(struct keel_port *port, struct net_device *netdev)
{
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];

		if (rtnl_dereference(gid->netdev) == netdev && is_due(gid, netdev) &&
		    can_announce(gid, netdev))
			note_announcement(gid, netdev);
	}
	call_netdevice_notifiers(NETDEV_NOTIFY_PEERS, netdev);
}

/* One that has to wait for its link needs no timer, since a notifier calls this again. */
void keel_announce_new_macs(struct keel_port *port)
{
	long delay = LONG_MAX;

	ASSERT_RTNL();
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];
		struct net_device *netdev = rtnl_dereference(gid->netdev);

		if (!netdev || (!has_new_mac(gid, netdev) && !gid->repeats_left))
			continue;
		if (!is_in_use(gid)) {
			ether_addr_copy(gid->announced_mac, netdev->dev_addr);
			gid->repeats_left = 0;
		} else if (can_announce(gid, netdev)) {
			if (is_due(gid, netdev))
				announce(port, netdev);
			if (gid->repeats_left)
				delay = clamp_t(long, gid->repeat_at - jiffies, 0, delay);
		}
	}
	if (delay != LONG_MAX)
		mod_delayed_work(system_long_wq, &port->announce_work, delay);
}

static void keel_announce_work(struct work_struct *work)
{
	rtnl_lock();
	keel_announce_new_macs(container_of(work, struct keel_port, announce_work.work));
	rtnl_unlock();
}

void keel_announce_init(struct keel_port *port)
{
	INIT_DELAYED_WORK(&port->announce_work, keel_announce_work);
}
