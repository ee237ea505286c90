// SPDX-License-Identifier: GPL-2.0
/*
 * The resolver's rule, up to the point where a neighbour has to be asked:
 *
 * 1. A destination that this host has, in the source's L3 domain and scope, is
 *    reached at the MAC of the interface that has it, unless a policy rule sends
 *    it through a gateway.
 * 2. Any other is routed from the source's interface.
 */

#include <linux/if_arp.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ip.h>
#include <net/ndisc.h>

#include "base/netdev.h"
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

static int answer_neighbour(struct keel_route *route, enum keel_path_kind kind,
			    const struct in6_addr *next_hop)
{
	if (!netif_running(route->netdev))
		return keel_route_refuse(route, -ENETDOWN, "the interface is down");
	route->next_hop = *next_hop;
	return answer(route, kind, NULL);
}

/*
 * The source is a port's default GID that its interface does not have, so there
 * is no neighbour discovery. Another default GID spells out its MAC, though.
 */
static int answer_without_address(struct keel_route *route)
{
	const u8 *id = &route->dst.s6_addr[8];
	const u8 mac[ETH_ALEN] = { id[0] ^ 2, id[1], id[2], id[5], id[6], id[7] };

	if (ipv6_addr_equal(&route->dst, &route->src))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	if (!keel_addr_is_link_local(&route->dst) || id[3] != 0xff || id[4] != 0xfe)
		return keel_route_refuse(route, -EADDRNOTAVAIL,
					 "the interface does not have the source address");
	return answer(route, KEEL_PATH_NEIGHBOUR, mac);
}

static int answer_same_host(struct keel_route *route, const struct net_device *owner)
{
	if (owner->type != ARPHRD_ETHER || netif_is_l3_master(owner) ||
	    route->netdev->type != ARPHRD_ETHER)
		return keel_route_refuse(route, -EHOSTUNREACH,
					 "no Ethernet leads to %s, which has the address",
					 owner->name);
	return answer(route, KEEL_PATH_SAME_HOST, owner->dev_addr);
}

static int answer_routed(struct keel_route *route)
{
	const struct keel_domain domain = keel_domain_of(route->netdev);
	struct keel_hop hop = keel_fib_look_up(&domain, route->asker, &route->src, &route->dst, 0);
	struct net_device *owner;

	route->hop_limit = hop.hop_limit;
	/* An address in duplicate address detection has no local route yet. */
	if (hop.type != KEEL_HOP_GATEWAY && keel_netdev_has_address(route->netdev, &route->dst))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	owner = hop.type == KEEL_HOP_LOCAL ? keel_domain_find_owner(&domain, &route->dst) : NULL;
	if (owner)
		return answer_same_host(route, owner);

	hop = keel_fib_look_up(&domain, route->asker, &route->src, &route->dst,
			       route->netdev->ifindex);
	route->hop_limit = hop.hop_limit;
	if (hop.type == KEEL_HOP_BROADCAST)
		return keel_route_refuse(route, -EINVAL, "it is a broadcast or anycast address");
	if (hop.type == KEEL_HOP_NONE || hop.type == KEEL_HOP_LOCAL || hop.netdev != route->netdev)
		return keel_route_refuse(route, -ENETUNREACH, "no route leaves by the interface%s",
					 netif_running(route->netdev) ? "" : ", which is down");
	if (hop.type == KEEL_HOP_GATEWAY)
		return answer_neighbour(route, KEEL_PATH_GATEWAY, &hop.gateway);
	return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, &route->dst);
}

/* Does not sleep. */
int keel_route_find(struct keel_route *route)
{
	const struct in6_addr *dst = &route->dst;
	bool ipv4 = ipv6_addr_v4mapped(dst);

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

	/* The scope of a link-local address is its link, so no table has a say. */
	if (keel_addr_is_link_local(dst)) {
		if (keel_netdev_has_address(route->netdev, dst))
			return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
		return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, dst);
	}

	guard(rcu)();
	return answer_routed(route);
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
