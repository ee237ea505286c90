// SPDX-License-Identifier: GPL-2.0
/*
 * The resolver's rule, up to the point where a neighbour has to be asked:
 *
 * 1. A destination that this host has, in the source's L3 domain and scope, is
 *    reached at the MAC of the interface that has it, unless a policy rule sends
 *    it through a gateway.
 * 2. Any other is routed from the source's interface.
 */

#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/l3mdev.h>
#include <net/route.h>

#include "base/netdev.h"
#include "route.h"

enum hop_type { HOP_NONE, HOP_LOCAL, HOP_BROADCAST, HOP_ON_LINK, HOP_GATEWAY };

/* What the routing tables of either family say. */
struct hop {
	enum hop_type type;
	int ifindex;
	struct in6_addr gateway;
	u8 hop_limit;
};

static void look_up_ipv4(const struct keel_route *route, int oif, struct hop *hop)
{
	struct net *net = dev_net(route->netdev);
	struct flowi4 flow = {
		.flowi4_oif	= oif,
		.flowi4_iif	= LOOPBACK_IFINDEX,
		.flowi4_l3mdev	= l3mdev_master_ifindex_rcu(route->netdev),
		.flowi4_proto	= IPPROTO_UDP,
		.saddr		= route->src.s6_addr32[3],
		.daddr		= route->dst.s6_addr32[3],
	};
	struct fib_result result = {};

	/* Not ip_route_output(): given an interface, it takes no route to mean on-link. */
	if (fib_lookup(net, &flow, &result, 0))
		return;
	hop->ifindex = result.nhc->nhc_oif;
	hop->hop_limit = result.fi->fib_metrics->metrics[RTAX_HOPLIMIT - 1] ?:
			 READ_ONCE(net->ipv4.sysctl_ip_default_ttl);

	if (result.type == RTN_LOCAL) {
		hop->type = HOP_LOCAL;
	} else if (result.type != RTN_UNICAST) {
		hop->type = HOP_BROADCAST;
	} else if (result.nhc->nhc_gw_family == AF_INET) {
		hop->type = HOP_GATEWAY;
		ipv6_addr_set_v4mapped(result.nhc->nhc_gw.ipv4, &hop->gateway);
	} else if (result.nhc->nhc_gw_family == AF_INET6) {
		hop->type = HOP_GATEWAY;
		hop->gateway = result.nhc->nhc_gw.ipv6;
	} else {
		hop->type = HOP_ON_LINK;
	}
}

static void look_up_ipv6(const struct keel_route *route, int oif, struct hop *hop)
{
	struct flowi6 flow = {
		.flowi6_oif	= oif,
		.flowi6_l3mdev	= l3mdev_master_ifindex_rcu(route->netdev),
		.flowi6_proto	= IPPROTO_UDP,
		.saddr		= route->src,
		.daddr		= route->dst,
	};
	struct dst_entry *dst = ip6_route_output_flags(dev_net(route->netdev), NULL, &flow,
						       oif ? RT6_LOOKUP_F_IFACE : 0);
	const struct rt6_info *rt = dst_rt6_info(dst);

	if (!dst->error) {
		hop->ifindex = dst->dev->ifindex;
		hop->hop_limit = ip6_dst_hoplimit(dst);
		hop->gateway = rt->rt6i_gateway;
		if (rt->rt6i_flags & RTF_LOCAL)
			hop->type = HOP_LOCAL;
		else if (rt->rt6i_flags & RTF_ANYCAST)
			hop->type = HOP_BROADCAST;
		else
			hop->type = rt->rt6i_flags & RTF_GATEWAY ? HOP_GATEWAY : HOP_ON_LINK;
	}
	dst_release(dst);
}

/* Under RCU. With @oif, only routes through that interface count. */
static struct hop look_up(const struct keel_route *route, int oif)
{
	struct hop hop = { .type = HOP_NONE };

	if (ipv6_addr_v4mapped(&route->dst))
		look_up_ipv4(route, oif, &hop);
	else
		look_up_ipv6(route, oif, &hop);
	return hop;
}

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
	if (!(ipv6_addr_type(&route->dst) & IPV6_ADDR_LINKLOCAL) || id[3] != 0xff || id[4] != 0xfe)
		return keel_route_refuse(route, -EADDRNOTAVAIL,
					 "the interface does not have the source address");
	return answer(route, KEEL_PATH_NEIGHBOUR, mac);
}

/* Under RCU. Two VRFs may have the same address, and then they are two addresses. */
static struct net_device *find_owner(const struct keel_route *route)
{
	int domain = l3mdev_master_ifindex_rcu(route->netdev);
	struct net_device *netdev;

	for_each_netdev_rcu(dev_net(route->netdev), netdev) {
		if (l3mdev_master_ifindex_rcu(netdev) == domain &&
		    keel_netdev_has_address(netdev, &route->dst))
			return netdev;
	}
	return NULL;
}

static int answer_same_host(struct keel_route *route, const struct net_device *owner)
{
	if (owner->type != ARPHRD_ETHER || netif_is_l3_master(owner) ||
	    route->netdev->type != ARPHRD_ETHER)
		return keel_route_refuse(route, -EHOSTUNREACH,
					 "no Ethernet leads to %s, which has the address", owner->name);
	return answer(route, KEEL_PATH_SAME_HOST, owner->dev_addr);
}

static int answer_routed(struct keel_route *route)
{
	struct hop hop = look_up(route, 0);
	struct net_device *owner;

	route->hop_limit = hop.hop_limit;
	/* An address in duplicate address detection has no local route yet. */
	if (hop.type != HOP_GATEWAY && keel_netdev_has_address(route->netdev, &route->dst))
		return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
	owner = hop.type == HOP_LOCAL ? find_owner(route) : NULL;
	if (owner)
		return answer_same_host(route, owner);

	hop = look_up(route, route->netdev->ifindex);
	route->hop_limit = hop.hop_limit;
	if (hop.type == HOP_BROADCAST)
		return keel_route_refuse(route, -EINVAL, "it is a broadcast or anycast address");
	if (hop.type == HOP_NONE || hop.type == HOP_LOCAL || hop.ifindex != route->netdev->ifindex)
		return keel_route_refuse(route, -ENETUNREACH, "no route leaves by the interface%s",
					 netif_running(route->netdev) ? "" : ", which is down");
	if (hop.type == HOP_GATEWAY)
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
	if (ipv4 ? ipv4_is_zeronet(dst->s6_addr32[3]) || ipv4_is_lbcast(dst->s6_addr32[3]) :
		   ipv6_addr_any(dst))
		return keel_route_refuse(route, -EINVAL, "it is not the address of a host");
	if (keel_addr_is_multicast(dst))
		return answer_multicast(route);
	if (!keel_netdev_has_address(route->netdev, &route->src))
		return answer_without_address(route);

	/* The scope of a link-local address is its link, so no table has a say. */
	if (ipv6_addr_type(dst) & IPV6_ADDR_LINKLOCAL) {
		if (keel_netdev_has_address(route->netdev, dst))
			return answer(route, KEEL_PATH_LOOPBACK, route->netdev->dev_addr);
		return answer_neighbour(route, KEEL_PATH_NEIGHBOUR, dst);
	}

	guard(rcu)();
	return answer_routed(route);
}
