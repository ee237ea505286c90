// SPDX-License-Identifier: GPL-2.0
/* Binds ports to netdevs, and passes the network stack's events to the ports that they concern. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <keel/refusal.h>

#include "announce.h"
#include "device.h"
#include "interface.h"
#include "netdev.h"
#include "port.h"
#include "stacking.h"

int keel_netdev_attach(struct keel_port *port, struct net_device *netdev)
{
	int err;

	keel_interfaces_init(port);
	keel_announce_init(port);

	rtnl_lock();
	if (!keel_port_can_use(port, netdev)) {
		rtnl_unlock();
		return keel_refuse(-EINVAL, "%s is not an Ethernet, loopback or tun interface",
				   netdev->name);
	}
	port->netdev = netdev;
	netdev_hold(netdev, &port->tracker, GFP_KERNEL);
	port->net_cookie = dev_net(netdev)->net_cookie;
	write_pnet(&port->dev->net, dev_net(netdev));
	keel_port_init(port);
	err = keel_interfaces_restack(port, netdev);
	rtnl_unlock();

	if (err)
		keel_netdev_detach(port);
	return err;
}

void keel_netdev_detach(struct keel_port *port)
{
	rtnl_lock();
	keel_interfaces_remove(port);
	rtnl_unlock();

	cancel_work_sync(&port->refill_work);
	cancel_work_sync(&port->speed_work);
	cancel_delayed_work_sync(&port->announce_work);
	/* Packets that found the port through a GID are done after this. */
	synchronize_net();
	netdev_put(port->netdev, &port->tracker);
	port->netdev = NULL;
}

/* Makes the tables show every "ip address" command that has returned. May wait for RTNL. */
void keel_netdev_settle(void)
{
	keel_interfaces_flush();
}

static void sync_addresses(struct net_device *netdev)
{
	struct keel_interface *iface = NULL;

	while ((iface = keel_interface_next(netdev, iface)))
		keel_interface_sync(iface);
}

/* @master may have another active member than before. */
static void follow_failover(struct net_device *master)
{
	struct keel_interface *iface = NULL;
	struct list_head *position;
	struct net_device *member;

	if (!master || !netif_is_lag_master(master))
		return;
	netdev_for_each_lower_dev(master, member, position) {
		while ((iface = keel_interface_next(member, iface))) {
			keel_interfaces_restack(iface->port, master);
			/* The speed of a bond is that of the members that it can use. */
			if (iface->port->dev->attr.spans_bond)
				keel_port_refresh(iface->port);
		}
	}
}

/* The netdev is leaving a namespace, for another or for good, or has come into one. */
static void keel_netdev_moved(struct net_device *netdev, void *info)
{
	struct keel_interface *iface, *next;
	struct list_head *position;
	struct net_device *upper;

	for (iface = keel_interface_next(netdev, NULL); iface; iface = next) {
		next = keel_interface_next(netdev, iface);
		if (iface->port->netdev == netdev)
			keel_devices_follow_netdevs();
		keel_interfaces_restack(iface->port, netdev);
	}
	/* Their providers may listen in their parent's namespace. */
	netdev_for_each_upper_dev_rcu(netdev, upper, position)
		sync_addresses(upper);
}

/*
 * @lower has been linked to an upper netdev, or unlinked from it. The port's default GID may
 * pass from one of them to the other. The netdev that loses it is updated first, so that index
 * 0 is free again when the other one asks for it.
 */
static void keel_netdev_upper_changed(struct net_device *lower, void *info)
{
	const struct netdev_notifier_changeupper_info *change = info;
	struct keel_interface *iface = NULL;

	while ((iface = keel_interface_next(lower, iface))) {
		if (change->linking)
			keel_interface_sync(iface);
		keel_interfaces_restack(iface->port, change->upper_dev);
		if (!change->linking)
			keel_interface_sync(iface);
	}
	if (change->linking && keel_interface_next(lower, NULL)) {
		keel_interfaces_confirm_soon(change->upper_dev);
		keel_interfaces_confirm_soon(lower);
	}
	follow_failover(change->upper_dev);
}

static void keel_netdev_type_changed(struct net_device *netdev, void *info)
{
	sync_addresses(netdev);
}

static void keel_netdev_failed_over(struct net_device *master, void *info)
{
	follow_failover(master);
}

static void keel_netdev_member_changed(struct net_device *member, void *info)
{
	follow_failover(keel_netdev_master(member));
}

static void keel_netdev_mac_changed(struct net_device *netdev, void *info)
{
	struct keel_interface *iface = NULL;

	while ((iface = keel_interface_next(netdev, iface)))
		keel_interface_update_mac(iface);
	/* A bond in the mode tlb or alb shows a failover only by swapping its members' MACs. */
	follow_failover(keel_netdev_master(netdev));
}

/* Announcements and duplicate address detection may have waited for the link. */
static void keel_netdev_link_changed(struct net_device *netdev, void *info)
{
	struct keel_interface *iface = NULL;

	while ((iface = keel_interface_next(netdev, iface))) {
		if (iface->port->netdev == netdev || iface->port->dev->attr.spans_bond)
			keel_port_refresh(iface->port);
		keel_interface_sync(iface);
	}
}

static void (*const handlers[])(struct net_device *netdev, void *info) = {
	[NETDEV_REGISTER]		= keel_netdev_moved,
	[NETDEV_UNREGISTER]		= keel_netdev_moved,
	[NETDEV_CHANGEUPPER]		= keel_netdev_upper_changed,
	[NETDEV_POST_TYPE_CHANGE]	= keel_netdev_type_changed,
	[NETDEV_BONDING_FAILOVER]	= keel_netdev_failed_over,
	[NETDEV_CHANGELOWERSTATE]	= keel_netdev_member_changed,
	[NETDEV_CHANGEADDR]		= keel_netdev_mac_changed,
	[NETDEV_UP]			= keel_netdev_link_changed,
	[NETDEV_DOWN]			= keel_netdev_link_changed,
	[NETDEV_CHANGE]			= keel_netdev_link_changed,
};

static int keel_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	if (event < ARRAY_SIZE(handlers) && handlers[event])
		handlers[event](netdev_notifier_info_to_dev(info), info);
	return NOTIFY_DONE;
}

static int keel_ipv4_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;

	sync_addresses(ifa->ifa_dev->dev);
	return NOTIFY_DONE;
}

/* IPv6 notifies from atomic context. */
static int keel_ipv6_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct inet6_ifaddr *ifa = data;

	keel_interfaces_sync_soon(ifa->idev->dev);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = keel_netdev_event };
static struct notifier_block ipv4_notifier = { .notifier_call = keel_ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = keel_ipv6_event };

int __init keel_netdev_init(void)
{
	int err = keel_interfaces_queue_init();

	if (err)
		return err;
	err = register_netdevice_notifier(&netdev_notifier);
	if (err) {
		keel_interfaces_exit();
		return err;
	}
	/* These fail only for a block that is already registered. */
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void keel_netdev_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	keel_interfaces_exit();
}
