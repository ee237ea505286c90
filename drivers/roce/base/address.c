// SPDX-License-Identifier: GPL-2.0
/*
 * Which device a packet is for.
 *
 * Several devices can have one GID: those of a VLAN and of its parent, or of two ports
 * of a bridge. To a peer they are one, so each must get the packets for its own QPs.
 */

#include <linux/etherdevice.h>
#include <net/l3mdev.h>
#include <net/ipv6.h>

#include "address.h"

static DEFINE_HASHTABLE(by_netdev, 10);		/* RTNL and RCU */
static DEFINE_HASHTABLE(by_addr, 10);		/* likewise */

void roce_address_insert(struct roce_address *address)
{
	hash_add_rcu(by_netdev, &address->by_netdev, (unsigned long)address->netdev);
	hash_add_rcu(by_addr, &address->by_addr, ipv6_addr_hash(&address->addr));
}

void roce_address_remove(struct roce_address *address)
{
	hash_del_rcu(&address->by_netdev);
	hash_del_rcu(&address->by_addr);
}

/* Any GID of the interface will do for a multicast group. */
static bool takes(const struct roce_address *address, const struct net_device *netdev,
		  const struct in6_addr *addr)
{
	return address->netdev == netdev &&
	       (ipv6_addr_equal(&address->addr, addr) || keel_addr_is_multicast(addr));
}

static bool is_older(const struct roce_device *dev, const struct roce_device *other)
{
	return dev->soft.base.index < other->soft.base.index;
}

static bool is_on(const struct roce_device *dev, const struct net_device *netdev)
{
	return dev->soft.base.port.netdev == netdev;
}

/**
 * roce_device_for() - the device that answers for an address
 * @netdev: the interface that the packet came to
 * @addr: its destination
 * @shared: is set if other devices have the address too
 *
 * Return: the interface's own device, or else the oldest, as in rdma_cm; NULL for none.
 */
struct roce_device *roce_device_for(const struct net_device *netdev, const struct in6_addr *addr,
				    bool *shared)
{
	const struct roce_address *address;
	struct roce_device *best = NULL;

	hash_for_each_possible_rcu(by_netdev, address, by_netdev, (unsigned long)netdev) {
		if (!takes(address, netdev, addr) || address->dev == best)
			continue;
		*shared = best;
		if (!best || is_on(address->dev, netdev) ||
		    (!is_on(best, netdev) && is_older(address->dev, best)))
			best = address->dev;
	}
	return best;
}

/* Each device that has the address once, oldest first. Start with NULL. */
struct roce_device *roce_next_device(const struct net_device *netdev, const struct in6_addr *addr,
				     const struct roce_device *previous)
{
	const struct roce_address *address;
	struct roce_device *next = NULL;

	hash_for_each_possible_rcu(by_netdev, address, by_netdev, (unsigned long)netdev) {
		if (takes(address, netdev, addr) &&
		    (!previous || is_older(previous, address->dev)) &&
		    (!next || is_older(address->dev, next)))
			next = address->dev;
	}
	return next;
}

/* The core gives no two software devices the same QP number, but for QP 1. */
struct roce_device *roce_device_with_qp(const struct net_device *netdev,
					const struct in6_addr *addr, u32 qpn)
{
	struct roce_device *dev = NULL;

	if (qpn == KEEL_GSI_QPN)
		return NULL;
	while ((dev = roce_next_device(netdev, addr, dev))) {
		if (keel_object_find_rcu(&dev->soft.base, KEEL_OBJECT_QP, qpn))
			break;
	}
	return dev;
}

/*
 * Netfilter sees some packets for a macvlan or an ipvlan only on its parent. An ipvlan in the
 * mode l3s becomes a packet's interface only after routing. A bridge that filters IP runs the
 * hooks before it passes a packet up, and keeps them from running again in its namespace.
 */
const struct roce_address *roce_address_on_child(const struct net_device *parent,
						 const struct in6_addr *addr, const u8 *mac)
{
	const struct roce_address *address;

	hash_for_each_possible_rcu(by_addr, address, by_addr, ipv6_addr_hash(addr)) {
		if (READ_ONCE(address->parent) == parent &&
		    ipv6_addr_equal(&address->addr, addr) && netif_running(address->netdev) &&
		    ether_addr_equal(address->netdev->dev_addr, mac))
			break;
	}
	return address;
}

/* On an interface with that MAC, in any namespace. */
const struct roce_address *roce_address_at(const struct in6_addr *addr, const u8 *mac)
{
	const struct roce_address *address;

	hash_for_each_possible_rcu(by_addr, address, by_addr, ipv6_addr_hash(addr)) {
		if (ipv6_addr_equal(&address->addr, addr) &&
		    ether_addr_equal(address->netdev->dev_addr, mac))
			break;
	}
	return address;
}

/* On any interface of the L3 domain that @netdev is in. */
const struct roce_address *roce_address_beside(const struct net_device *netdev,
					       const struct in6_addr *addr)
{
	const struct roce_address *address;

	hash_for_each_possible_rcu(by_addr, address, by_addr, ipv6_addr_hash(addr)) {
		if (ipv6_addr_equal(&address->addr, addr) &&
		    net_eq(dev_net_rcu(address->netdev), dev_net_rcu(netdev)) &&
		    l3mdev_master_ifindex_rcu(address->netdev) == l3mdev_master_ifindex_rcu(netdev))
			break;
	}
	return address;
}
