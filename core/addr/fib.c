// SPDX-License-Identifier: GPL-2.0

#include <net/ip6_route.h>
#include <net/route.h>

#include "base/ifaddr.h"
#include "fib.h"

/* Not ip_route_output(): given an interface, that takes no route to mean on-link. */
static void look_up_ipv4(const struct keel_domain *domain, kuid_t uid, __be32 src, __be32 dst,
			 int oif, struct keel_hop *hop)
{
	struct flowi4 flow = {
		.flowi4_oif	= oif,
		.flowi4_iif	= LOOPBACK_IFINDEX,
		.flowi4_l3mdev	= domain->vrf,
		.flowi4_proto	= IPPROTO_UDP,
		.flowi4_uid	= uid,
		.fl4_dport	= htons(KEEL_ROCE_PORT),
		.saddr		= src,
		.daddr		= dst,
	};
	struct fib_result result = {};
	const struct fib_nh_common *next;

	hop->hop_limit = READ_ONCE(domain->net->ipv4.sysctl_ip_default_ttl);
	if (fib_lookup(domain->net, &flow, &result, 0))
		return;
	next = result.nhc;
	hop->netdev = next->nhc_dev;
	hop->hop_limit = result.fi->fib_metrics->metrics[RTAX_HOPLIMIT - 1] ?: hop->hop_limit;
	if (result.fi->fib_prefsrc)
		ipv6_addr_set_v4mapped(result.fi->fib_prefsrc, &hop->source);

	if (result.type == RTN_LOCAL) {
		hop->type = KEEL_HOP_LOCAL;
	} else if (result.type != RTN_UNICAST && result.type != RTN_MULTICAST) {
		hop->type = KEEL_HOP_BROADCAST;
	} else if (next->nhc_gw_family == AF_INET) {
		hop->type = KEEL_HOP_GATEWAY;
		ipv6_addr_set_v4mapped(next->nhc_gw.ipv4, &hop->gateway);
	} else if (next->nhc_gw_family == AF_INET6) {
		hop->type = KEEL_HOP_GATEWAY;
		hop->gateway = next->nhc_gw.ipv6;
	} else {
		hop->type = KEEL_HOP_ON_LINK;
	}
}

static void look_up_ipv6(const struct keel_domain *domain, kuid_t uid, const struct in6_addr *src,
			 const struct in6_addr *dst, int oif, struct keel_hop *hop)
{
	struct flowi6 flow = {
		.flowi6_oif	= oif,
		.flowi6_l3mdev	= domain->vrf,
		.flowi6_proto	= IPPROTO_UDP,
		.flowi6_uid	= uid,
		.fl6_dport	= htons(KEEL_ROCE_PORT),
		.saddr		= *src,
		.daddr		= *dst,
	};
	struct dst_entry *entry;
	struct rt6_info *rt;

	entry = ip6_route_output_flags(domain->net, NULL, &flow, oif ? RT6_LOOKUP_F_IFACE : 0);
	rt = dst_rt6_info(entry);
	if (!entry->error) {
		const struct fib6_info *origin = rcu_dereference(rt->from);

		hop->netdev = entry->dev;
		hop->hop_limit = ip6_dst_hoplimit(entry);
		hop->gateway = rt->rt6i_gateway;
		if (origin && origin->fib6_prefsrc.plen)
			hop->source = origin->fib6_prefsrc.addr;

		if (rt->rt6i_flags & RTF_LOCAL)
			hop->type = KEEL_HOP_LOCAL;
		else if (rt->rt6i_flags & RTF_ANYCAST)
			hop->type = KEEL_HOP_BROADCAST;
		else if (rt->rt6i_flags & RTF_GATEWAY)
			hop->type = KEEL_HOP_GATEWAY;
		else
			hop->type = KEEL_HOP_ON_LINK;
	}
	dst_release(entry);
}

/* Policy rules apply. @src may be zeros. With @oif, only routes through that interface count. */
struct keel_hop keel_fib_look_up(const struct keel_domain *domain, const struct keel_owner *asker,
				 const struct in6_addr *src, const struct in6_addr *dst, int oif)
{
	kuid_t uid = asker ? asker->uid : current_euid();
	struct keel_hop hop = { .type = KEEL_HOP_NONE };

	if (ipv6_addr_v4mapped(dst))
		look_up_ipv4(domain, uid, src->s6_addr32[3], dst->s6_addr32[3], oif, &hop);
	else if (ipv6_mod_enabled())
		look_up_ipv6(domain, uid, src, dst, oif, &hop);
	return hop;
}

struct net_device *keel_domain_find_owner(const struct keel_domain *domain,
					  const struct in6_addr *addr)
{
	struct net_device *netdev;

	for_each_netdev_rcu(domain->net, netdev) {
		if (l3mdev_master_ifindex_rcu(netdev) == domain->vrf &&
		    keel_netdev_has_address(netdev, addr))
			return netdev;
	}
	/* All of 127/8 is local, although lo lists one address. */
	if (!domain->vrf && ipv6_addr_v4mapped_loopback(addr) &&
	    netif_running(domain->net->loopback_dev))
		return domain->net->loopback_dev;
	return NULL;
}
