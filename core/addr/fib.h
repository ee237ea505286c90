/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's routing tables and addresses, alike for IPv4 and IPv6. All under RCU. */
#ifndef _KEEL_ADDR_FIB_H
#define _KEEL_ADDR_FIB_H

#include <net/l3mdev.h>
#include <keel/addr.h>
#include <keel/refusal.h>

/* An L3 domain. Two may have the same address, and then it is two addresses. */
struct keel_domain {
	struct net *net;
	int vrf;			/* its ifindex, or 0 for none */
};

struct keel_hop {
	enum {
		KEEL_HOP_NONE,
		KEEL_HOP_LOCAL,
		KEEL_HOP_BROADCAST,
		KEEL_HOP_ON_LINK,
		KEEL_HOP_GATEWAY,
	} type;
	struct net_device *netdev;	/* for a local address it may be lo or the VRF */
	struct in6_addr gateway;
	struct in6_addr source;		/* the one that the route prefers, or zeros */
	u8 hop_limit;
};

static inline struct keel_domain keel_domain_of(const struct net_device *netdev)
{
	return (struct keel_domain){ dev_net_rcu(netdev), l3mdev_master_ifindex_rcu(netdev) };
}

struct keel_hop keel_fib_look_up(const struct keel_domain *domain, const struct keel_owner *asker,
				 const struct in6_addr *src, const struct in6_addr *dst, int oif);
struct net_device *keel_domain_find_owner(const struct keel_domain *domain,
					  const struct in6_addr *addr);

#endif
