// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps each port's GIDs equal to the addresses of its netdev and of the
 * VLANs and macvlans on it.
 *
 * A notification is only a cue to compare the two again, so none can be missed
 * or misread. The comparison needs RTNL and no other sleeping lock.
 */

#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "announce.h"
#include "device.h"
#include "event.h"
#include "gid.h"
#include "netdev.h"
#include "port.h"
#include "vlan.h"

/* With the default sysctls, and a second to spare. */
#define DUPLICATE_DETECTION_TIME (3 * HZ)

/* After an address has got no GID for want of memory. */
#define RETRY_TIME HZ

static LIST_HEAD(ports);	/* under RTNL */

static void sync_later(struct work_struct *work);
static DECLARE_WORK(ipv6_work, sync_later);
static DECLARE_DELAYED_WORK(duplicate_work, sync_later);
static DECLARE_DELAYED_WORK(retry_work, sync_later);

typedef bool address_test(const struct in6_addr *addr, void *data);

/* Under RCU. Stops at the first address, IPv4 first, for which @test is true. */
static bool any_address(const struct net_device *netdev, address_test *test, void *data)
{
	const struct in_device *in4 = __in_dev_get_rcu(netdev);
	const struct inet6_dev *in6 = __in6_dev_get(netdev);
	const struct inet6_ifaddr *ifa6;
	const struct in_ifaddr *ifa4;
	struct in6_addr mapped;

	if (in4) {
		in_dev_for_each_ifa_rcu(ifa4, in4) {
			ipv6_addr_set_v4mapped(ifa4->ifa_local, &mapped);
			if (test(&mapped, data))
				return true;
		}
	}
	if (in6) {
		list_for_each_entry_rcu(ifa6, &in6->addr_list, if_list) {
			if (!(READ_ONCE(ifa6->flags) & IFA_F_DADFAILED) && test(&ifa6->addr, data))
				return true;
		}
	}
	return false;
}

static bool is_equal(const struct in6_addr *addr, void *other)
{
	return ipv6_addr_equal(addr, other);
}

bool keel_netdev_has_address(const struct net_device *netdev, const struct in6_addr *addr)
{
	guard(rcu)();
	return any_address(netdev, is_equal, (void *)addr);
}

/* A port always has this one, whether or not IPv6 gave the netdev the same. */
static void default_gid(const struct keel_port *port, struct in6_addr *addr)
{
	ipv6_addr_set(addr, htonl(0xfe800000), 0, 0, 0);
	addrconf_addr_eui48(&addr->s6_addr[8], (const char *)port->netdev->dev_addr);
}

/* A VRF is stacked on its members too, but no frame carries its addresses. */
static bool can_have_gids(const struct net_device *netdev)
{
	return netdev->reg_state == NETREG_REGISTERED && !netif_is_l3_master(netdev) &&
	       (netdev->type == ARPHRD_ETHER || netdev->type == ARPHRD_LOOPBACK);
}

/* Under RCU. Not by way of a bond or a bridge, whose addresses belong to none of its members. */
static bool is_stacked_on(struct net_device *netdev, const struct net_device *lower)
{
	while (netdev && netdev != lower) {
		struct list_head *position = &netdev->adj_list.lower;

		if (!is_vlan_dev(netdev) && !netif_is_macvlan(netdev))
			return false;
		netdev = netdev_next_lower_dev_rcu(netdev, &position);
	}
	return netdev;
}

static bool still_valid(struct keel_gid *gid, struct net_device *netdev)
{
	struct keel_port *port = gid->port;
	struct in6_addr first;

	if (!can_have_gids(netdev) || !net_eq(dev_net(netdev), gid->net))
		return false;
	if (netdev == port->netdev) {
		default_gid(port, &first);
		if (ipv6_addr_equal(&gid->addr, &first))
			return true;
	} else {
		guard(rcu)();
		if (!is_stacked_on(netdev, port->netdev))
			return false;
	}
	return keel_netdev_has_address(netdev, &gid->addr);
}

static bool retire_gids(struct keel_port *port, bool all)
{
	bool changed = false;

	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];
		struct net_device *netdev = rtnl_dereference(gid->netdev);

		if (netdev && (all || !still_valid(gid, netdev))) {
			keel_gid_retire(gid);
			changed = true;
		}
	}
	return changed;
}

struct search {
	struct keel_port *port;
	struct net_device *netdev;
	struct in6_addr addr;
	bool is_default;
	bool left_out;
};

static bool lacks_gid(const struct in6_addr *addr, void *data)
{
	struct search *search = data;

	if (keel_gid_find(search->port, addr, search->netdev))
		return false;
	search->addr = *addr;
	if (keel_gid_has_room(search->port, addr, search->netdev))
		return true;
	search->left_out = true;
	return false;
}

static int search_netdev(struct net_device *netdev, struct netdev_nested_priv *priv)
{
	struct search *search = priv->data;

	if (search->port->dev->parent && keel_card_vlan(search->port, netdev) < 0)
		return false;
	search->netdev = netdev;
	return can_have_gids(netdev) && is_stacked_on(netdev, search->port->netdev) &&
	       any_address(netdev, lacks_gid, search);
}

/* One at a time, because the lists are walked under RCU and adding may sleep. */
static bool find_missing_gid(struct search *search)
{
	struct netdev_nested_priv priv = { .data = search };
	struct net_device *lower = search->port->netdev;
	struct in6_addr first;

	guard(rcu)();
	default_gid(search->port, &first);
	search->netdev = lower;
	search->is_default = can_have_gids(lower) && lacks_gid(&first, search);
	return search->is_default || search_netdev(lower, &priv) ||
	       netdev_walk_all_upper_dev_rcu(lower, search_netdev, &priv);
}

static int sync_gids(struct keel_port *port)
{
	struct search search = { .port = port };
	bool changed = retire_gids(port, false);
	const struct keel_owner nobody = {};
	int err = 0;

	while (!err && find_missing_gid(&search)) {
		err = keel_gid_add(port, &search.addr, search.netdev, search.is_default);
		changed |= !err;
	}
	if (changed)
		keel_device_event(port->dev, KEEL_EVENT_GID_CHANGE);

	/* The kernel's own refusals: whoever caused this run may be a stranger to the port. */
	if (err)
		keel_record_refusal(&nobody, err, "the provider of %s takes no GID for %pISc",
				    port->dev->name, keel_printable(&search.addr));
	else if (search.left_out && !port->overflowed)
		keel_record_refusal(&nobody, -ENOSPC,
				    "some addresses get no GID: %s has %u, and %u for each other namespace",
				    port->dev->name, port->dev->attr.gid_count,
				    KEEL_MAX_GUEST_GIDS);
	port->overflowed = search.left_out;
	return err;
}

static void sync_all_gids(void)
{
	struct keel_port *port;

	ASSERT_RTNL();
	list_for_each_entry(port, &ports, node) {
		if (sync_gids(port) == -ENOMEM)
			queue_delayed_work(system_long_wq, &retry_work, RETRY_TIME);
	}
}

static void keel_announce_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(announce_work, keel_announce_work);

static void announce_new_macs(void)
{
	struct keel_port *port;
	long delay = LONG_MAX;

	ASSERT_RTNL();
	list_for_each_entry(port, &ports, node)
		delay = min(delay, keel_announce_new_macs(port));
	if (delay != LONG_MAX)
		mod_delayed_work(system_long_wq, &announce_work, delay);
}

static void keel_announce_work(struct work_struct *work)
{
	rtnl_lock();
	announce_new_macs();
	rtnl_unlock();
}

int keel_netdev_attach(struct keel_port *port, struct net_device *netdev)
{
	int err;

	rtnl_lock();
	if (!can_have_gids(netdev)) {
		rtnl_unlock();
		return keel_refuse(-EINVAL, "%s is not an Ethernet or loopback interface",
				   netdev->name);
	}
	port->netdev = netdev;
	netdev_hold(netdev, &port->tracker, GFP_KERNEL);
	port->net_cookie = dev_net(netdev)->net_cookie;
	write_pnet(&port->dev->net, dev_net(netdev));
	list_add_tail(&port->node, &ports);
	keel_port_refresh(port);
	keel_port_read_speed(port);
	err = sync_gids(port);
	rtnl_unlock();

	if (err)
		keel_netdev_detach(port);
	return err;
}

void keel_netdev_detach(struct keel_port *port)
{
	rtnl_lock();
	list_del(&port->node);
	retire_gids(port, true);
	rtnl_unlock();

	/* Packets that found the port through a GID are done after this. */
	synchronize_net();
	netdev_put(port->netdev, &port->tracker);
	port->netdev = NULL;
}

static void update_gids(struct keel_port *port, struct net_device *netdev)
{
	const struct keel_device_ops *ops = port->dev->ops;
	bool changed = false;

	for (unsigned int i = 0; i < port->gids_touched; i++) {
		if (rtnl_dereference(port->gids[i].netdev) != netdev)
			continue;
		if (ops->update_gid)
			ops->update_gid(&port->gids[i], netdev);
		changed = true;
	}
	if (changed && !port->dev->attr.follows_paths)
		keel_device_event(port->dev, KEEL_EVENT_GID_CHANGE);
}

static void read_speeds(struct work_struct *work)
{
	struct keel_port *port;

	rtnl_lock();
	list_for_each_entry(port, &ports, node)
		keel_port_read_speed(port);
	rtnl_unlock();
}

static DECLARE_WORK(speed_work, read_speeds);

/* A notifier may be under the lock of a netdev, which asking for the speed would take again. */
static void follow_link(struct keel_port *port)
{
	schedule_work(&speed_work);
	keel_port_refresh(port);
}

/* Makes the ports show the speed of every link that has come up. May wait for RTNL. */
void keel_netdev_settle_speeds(void)
{
	flush_work(&speed_work);
}

static int on_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	bool moved = event == NETDEV_REGISTER || event == NETDEV_UNREGISTER;
	struct keel_port *port;

	if (moved || event == NETDEV_CHANGEADDR || event == NETDEV_CHANGEUPPER)
		sync_all_gids();

	list_for_each_entry(port, &ports, node) {
		if (event == NETDEV_CHANGEADDR)
			update_gids(port, netdev);
		if (port->netdev != netdev)
			continue;
		if (moved)
			keel_devices_follow_netdevs();
		else if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE)
			follow_link(port);
	}
	if (event == NETDEV_CHANGEADDR || event == NETDEV_UP || event == NETDEV_CHANGE)
		announce_new_macs();
	return NOTIFY_DONE;
}

static int on_ipv4_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	sync_all_gids();
	announce_new_macs();
	return NOTIFY_DONE;
}

static void sync_later(struct work_struct *work)
{
	rtnl_lock();
	sync_all_gids();
	announce_new_macs();
	rtnl_unlock();
}

/* IPv6 notifies from atomic context, and not at all when an address proves a duplicate. */
static int on_ipv6_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	schedule_work(&ipv6_work);
	if (event == NETDEV_UP)
		mod_delayed_work(system_long_wq, &duplicate_work, DUPLICATE_DETECTION_TIME);
	return NOTIFY_DONE;
}

/* Makes the tables show every "ip address" command that has returned. May wait for RTNL. */
void keel_netdev_settle(void)
{
	flush_work(&ipv6_work);
}

static struct notifier_block netdev_notifier = { .notifier_call = on_netdev_event };
static struct notifier_block ipv4_notifier = { .notifier_call = on_ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = on_ipv6_event };

int __init keel_netdev_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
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
	cancel_work_sync(&speed_work);
	cancel_work_sync(&ipv6_work);
	cancel_delayed_work_sync(&duplicate_work);
	cancel_delayed_work_sync(&retry_work);
	/* This comes last, because the other work items can queue it. */
	cancel_delayed_work_sync(&announce_work);
	keel_devices_exit();
}
