// SPDX-License-Identifier: GPL-2.0
/*
 * The resolver's rule, up to the point where a neighbour has to be asked:
 *
 * 1. A destination that this host has, in the source's L3 domain and scope, is
 *    reached at the MAC of the interface that has it, unless a policy rule sends
 *    it through a gateway.
 * 2. Any other is routed from the source's interface, as for a socket that is bound
 *    to that. iWARP's sockets are not, so they take any route.
 */

#include <linux/if_arp.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ip.h>
#include <net/ndisc.h>

#include "base/ifaddr.h"
#include "base/stacking.h"
#include "fib.h"
#include "route.h"

static int answer(struct keel_route *route, enum keel_path_kind kind, const u8 *mac)
{
	route->kind = kind;
	route->has_mac = mac;
	if (mac)
		memcpy(route->mac, mac, ETH_ALEN);
	return 0;
}

static int answer_multicast(struct keel_route *route)
{
	char mac[ETH_ALEN];

	if (ipv6_addr_v4mapped(&route->dst))
		ip_eth_mc_map(route->dst.s6_addr32[3], mac);
	else
		ipv6_eth_mc_map(&route->dst, mac);
	return answer(route, KEEL_PATH_MULTICAST, mac);
}

static bool is_for_tcp(const struct keel_route *route)
{
	return route->port->dev->attr.protocol == KEEL_PROTOCOL_IWARP;
}

static int answer_neighbour(struct keel_route *route, enum keel_path_kind kind,
			    const struct in6_addr *next_hop)
{
	static const u8 no_mac[ETH_ALEN];

	if (!netif_running(route->link))
		return keel_route_refuse(route, -ENETDOWN, "%s is down",
					 route->link == route->netdev ? "the interface" :
									route->link->name);
	route->next_hop = *next_hop;
	return answer(route, kind, route->link->addr_len == ETH_ALEN ? NULL : no_mac);
}

/* A port's default GID spells out the MAC that it was made from. */
static bool read_mac_from_gid(const struct in6_addr *gid, u8 *mac)
{
	const u8 *id = &gid->s6_addr[8];
	const u8 spelled[ETH_ALEN] = { id[0] ^ 2, id[1], id[2], id[5], id[6], id[7] };

	memcpy(mac, spelled, ETH_ALEN);
	return keel_addr_is_link_local(gid) && id[3] == 0xff && id[4] == 0xfe;
}

/* The source is a default GID that its interface does not have, so no neighbour can be asked. */
static int answer_without_address(struct keel_route *route)
{
	u8 mac[ETH_ALEN];

	if (ipv6_addr_equal(&route->dst, &route->src))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	if (!read_mac_from_gid(&route->dst, mac) && route->netdev->type != ARPHRD_NONE)
		return keel_route_refuse(route, -EADDRNOTAVAIL,
					 "the interface does not have the source address");
	return answer(route, KEEL_PATH_NEIGHBOUR, mac);
}

/*
 * The scope of a link-local address is its link, so no table has a say. The peer may have
 * IPv6 off and this address only as its default GID, and then it answers no question. Its
 * MAC may also have changed since the address was made, so the question is still asked.
 */
static int answer_link_local(struct keel_route *route)
{
	if (keel_netdev_has_address(route->netdev, &route->dst))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	route->link = keel_port_link(route->port, route->netdev);
	route->has_likely_mac = read_mac_from_gid(&route->dst, route->mac);
	return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, &route->dst);
}

static int answer_same_host(struct keel_route *route, const struct net_device *owner)
{
	if (!is_for_tcp(route) && (owner->type != ARPHRD_ETHER || netif_is_l3_master(owner) ||
				   route->netdev->type != ARPHRD_ETHER))
		return keel_route_refuse(route, -EHOSTUNREACH,
					 "no Ethernet leads to %s, which has the address",
					 owner->name);
	return answer(route, KEEL_PATH_SAME_HOST, owner->dev_addr);
}

/* Not lo, nor a dummy: that would take a packet for any address, and lose it in silence. */
static bool leads_to_others(struct net_device *link)
{
	if (link->flags & IFF_NOARP)
		return (link->flags & IFF_POINTOPOINT) || keel_netdev_parent(link);
	return !(link->flags & IFF_LOOPBACK);
}

/*
 * IPv4 takes a destination to be on the link when a socket is bound to an interface by
 * which no route leaves, unless that is in a VRF. Hosts with a subnet for each NIC, and one
 * switch for all, depend on that.
 */
static int answer_unrouted(struct keel_route *route, const struct keel_domain *domain)
{
	bool up = netif_running(route->link);

	if (!up || !ipv6_addr_v4mapped(&route->dst) || domain->vrf || is_for_tcp(route) ||
	    !leads_to_others(route->link))
		return keel_route_refuse(route, -ENETUNREACH, "no route leaves by the interface%s",
					 up ? "" : ", which is down");
	route->unrouted = true;
	return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, &route->dst);
}

static bool leaves_host(const struct keel_hop *hop)
{
	return hop->netdev && (hop->type == KEEL_HOP_ON_LINK || hop->type == KEEL_HOP_GATEWAY);
}

static int answer_routed(struct keel_route *route)
{
	const struct keel_domain domain = keel_domain_of(route->link);
	struct keel_hop hop = keel_fib_look_up(&domain, route->asker, &route->src, &route->dst, 0);
	struct net_device *owner;

	route->hop_limit = hop.hop_limit;
	/* An address in duplicate address detection has no local route yet. */
	if (hop.type != KEEL_HOP_GATEWAY && keel_netdev_has_address(route->netdev, &route->dst))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	owner = hop.type == KEEL_HOP_LOCAL ? keel_domain_find_owner(&domain, &route->dst) : NULL;
	if (owner)
		return answer_same_host(route, owner);

	if (is_for_tcp(route) && leaves_host(&hop))
		route->link = hop.netdev;
	else
		hop = keel_fib_look_up(&domain, route->asker, &route->src, &route->dst,
				       route->link->ifindex);
	route->hop_limit = hop.hop_limit;
	if (hop.type == KEEL_HOP_BROADCAST)
		return keel_route_refuse(route, -EINVAL, "it is a broadcast or anycast address");
	if (!leaves_host(&hop) || hop.netdev != route->link)
		return answer_unrouted(route, &domain);
	if (hop.type == KEEL_HOP_GATEWAY)
		return answer_neighbour(route, KEEL_PATH_GATEWAY, &hop.gateway);
	return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, &route->dst);
}

/* Does for a card what an ipvlan in an L3 mode does: it tries its siblings, and then routes. */
static int answer_by_parent(struct keel_route *route, struct net_device *parent)
{
	struct list_head *position;
	struct net_device *sibling;

	netdev_for_each_upper_dev_rcu(parent, sibling, position) {
		if (keel_netdev_parent(sibling) && keel_netdev_has_address(sibling, &route->dst))
			return answer_same_host(route, sibling);
	}
	route->link = parent;
	route->unrouted = false;
	return answer_routed(route);
}

/* Under RCU. */
int keel_route_find(struct keel_route *route)
{
	const struct in6_addr *dst = &route->dst;
	bool ipv4 = ipv6_addr_v4mapped(dst);
	struct net_device *link;
	int err;

	if (ipv4 != ipv6_addr_v4mapped(&route->src))
		return keel_route_refuse(route, -EINVAL, "one is IPv4 and the other IPv6");
	if (keel_addr_is_any(dst))
		return keel_route_refuse(route, -EINVAL, "it is not the address of a host");
	if (ipv4 && ipv4_is_lbcast(dst->s6_addr32[3]))
		return keel_route_refuse(route, -EINVAL, "it is a broadcast address");
	if (keel_addr_is_multicast(dst))
		return answer_multicast(route);
	if (!keel_netdev_has_address(route->netdev, &route->src))
		return answer_without_address(route);
	if (keel_addr_is_link_local(dst))
		return answer_link_local(route);

	route->link = route->netdev;
	err = answer_routed(route);
	link = keel_port_link(route->port, route->netdev);
	return err || route->has_mac || link == route->netdev ? err : answer_by_parent(route, link);
}

/* The counted entry of a next hop. Without one: an error pointer with @create, else NULL. */
struct neighbour *keel_neighbour_get(struct net_device *netdev, const struct in6_addr *address,
				     bool create)
{
	bool ipv4 = ipv6_addr_v4mapped(address);
	const void *key = ipv4 ? (const void *)&address->s6_addr32[3] : address;
	struct neigh_table *table = ipv4 ? &arp_tbl : &nd_tbl;

	return create ? __neigh_lookup_errno(table, key, netdev) : neigh_lookup(table, key, netdev);
}
