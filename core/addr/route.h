/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_ROUTE_H
#define _KEEL_ADDR_ROUTE_H

#include <keel/addr.h>
#include <keel/refusal.h>

struct keel_route {
	/* The question. @netdev has the address @src, and frames leave by it. */
	const struct keel_owner *asker;	/* hears why not; NULL for the caller */
	bool quiet;			/* nobody does */
	const struct keel_port *port;
	struct net_device *netdev;
	struct in6_addr src;
	struct in6_addr dst;

	/* The answer. */
	enum keel_path_kind kind;
	u8 hop_limit;			/* 0 where the route has no opinion */
	bool has_mac;			/* else ask the neighbour next_hop on link for it */
	bool has_likely_mac;		/* the one to use if the neighbour does not answer */
	bool unrouted;			/* no route says that the destination is on the link */
	u8 mac[ETH_ALEN];
	struct in6_addr next_hop;
	struct net_device *link;
};

/* Under RCU. The question for a path; its netdev is NULL if the source GID has gone. */
static inline struct keel_route keel_route_of(const struct keel_path *path,
					      const struct keel_owner *asker, bool quiet)
{
	return (struct keel_route){
		.asker	= asker,
		.quiet	= quiet,
		.port	= path->sgid->port,
		.netdev	= rcu_dereference(path->sgid->netdev),
		.src	= path->sgid->addr,
		.dst	= path->dest.dgid,
	};
}

#define keel_route_refuse(route, err, fmt, ...)						\
({											\
	const struct keel_route *__route = (route);					\
	int __err = (err);								\
											\
	if (!__route->quiet)								\
		keel_record_refusal(__route->asker, __err, "%pISc from %pISc on %s: " fmt, \
				    keel_printable(&__route->dst),			\
				    keel_printable(&__route->src),			\
				    __route->netdev->name, ##__VA_ARGS__);		\
	__err;										\
})

int keel_route_find(struct keel_route *route);
struct neighbour *keel_neighbour_get(struct net_device *netdev, const struct in6_addr *address,
				     bool create);

#endif
