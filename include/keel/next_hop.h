/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A path has the MAC that the resolver found when it was made, which is all that a
 * card can use. A software provider keeps a next hop beside it, which follows routes
 * and neighbours. That is a plain cache: it holds no reference and needs no teardown,
 * zeros are a valid start, and its owner provides the lock.
 */
#ifndef _KEEL_NEXT_HOP_H
#define _KEEL_NEXT_HOP_H

#include <keel/addr.h>
#include <keel/refusal.h>

enum keel_next_hop_state {
	KEEL_NEXT_HOP_UNKNOWN,
	KEEL_NEXT_HOP_NO_ROUTE,
	KEEL_NEXT_HOP_INCOMPLETE,	/* the neighbour has been asked for its MAC */
	KEEL_NEXT_HOP_VALID,
};

struct keel_next_hop {
	u8 mac[ETH_ALEN] __aligned(2);
	u8 state;			/* enum keel_next_hop_state */
	u8 kind;			/* enum keel_path_kind */
	struct in6_addr neighbour;	/* zeros if the kind has none */
	unsigned long expires;
	u32 version;			/* of the routes and neighbours that it was read from */
	u8 bucket;
	bool confirmed;			/* since it was read */
};

/*
 * The peer has shown that packets reach it. That spares the neighbour the kernel's probes, as TCP's
 * progress does. They would wait in the same queues as the data, and if they were late or lost, the
 * kernel would give up a neighbour that is working.
 */
static inline void keel_next_hop_confirm(struct keel_next_hop *hop)
{
	hop->confirmed = true;
}

/* Under RCU with bottom halves off, all. @netdev is the one that the path's GID has now. */
bool keel_next_hop_follow(struct keel_next_hop *hop, struct net_device *netdev,
			  const struct keel_path *path, struct pid *pid);
void keel_next_hop_solicit(const struct keel_next_hop *hop, const struct keel_path *path);
bool keel_next_hop_enqueue(const struct keel_next_hop *hop, struct sk_buff *skb);

#endif
