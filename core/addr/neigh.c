// SPDX-License-Identifier: GPL-2.0
/* Asks ARP or neighbour discovery for a MAC, and wakes only those who asked for that one. */

#include <linux/hashtable.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <net/netevent.h>

#include "neigh.h"

static DEFINE_SPINLOCK(watches_lock);
static DEFINE_HASHTABLE(watches, 8);	/* by neighbour */

/* Sends the question if the answer is not cached. The watch holds the netdev. */
int keel_neigh_watch(struct keel_neigh_watch *watch, const struct keel_route *route)
{
	const struct in6_addr *hop = &route->next_hop;
	struct neighbour *neigh;

	if (ipv6_addr_v4mapped(hop))
		neigh = __neigh_lookup_errno(&arp_tbl, &hop->s6_addr32[3], route->netdev);
	else
		neigh = __neigh_lookup_errno(&nd_tbl, hop, route->netdev);
	if (IS_ERR(neigh))
		return keel_route_refuse(route, PTR_ERR(neigh),
					 "the neighbour table takes no entry for %pISc",
					 keel_printable(hop));

	watch->neigh = neigh;
	scoped_guard(spinlock_bh, &watches_lock)
		hash_add(watches, &watch->node, (unsigned long)neigh);
	neigh_event_send(neigh, NULL);
	return 0;
}

/* Completes @route, or returns -EINPROGRESS while the question is still out. */
int keel_neigh_result(struct keel_neigh_watch *watch, struct keel_route *route)
{
	struct neighbour *neigh = watch->neigh;
	u8 state;

	read_lock_bh(&neigh->lock);
	state = neigh->dead ? NUD_FAILED : neigh->nud_state;
	memcpy(route->mac, neigh->ha, ETH_ALEN);
	read_unlock_bh(&neigh->lock);

	route->has_mac = state & NUD_VALID;
	if (route->has_mac)
		return 0;
	if (state & NUD_INCOMPLETE)
		return -EINPROGRESS;
	return keel_route_refuse(route, -EHOSTUNREACH, "the %s %pISc does not answer",
				 route->kind == KEEL_PATH_GATEWAY ? "gateway" : "neighbour",
				 keel_printable(&route->next_hop));
}

void keel_neigh_unwatch(struct keel_neigh_watch *watch)
{
	scoped_guard(spinlock_bh, &watches_lock)
		hash_del(&watch->node);
	neigh_release(watch->neigh);
	watch->neigh = NULL;
}

static int on_netevent(struct notifier_block *block, unsigned long event, void *neigh)
{
	struct keel_neigh_watch *watch;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;

	guard(spinlock_bh)(&watches_lock);
	hash_for_each_possible(watches, watch, node, (unsigned long)neigh) {
		if (watch->neigh == neigh)
			watch->changed(watch);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netevent_notifier = { .notifier_call = on_netevent };

int __init keel_neigh_init(void)
{
	return register_netevent_notifier(&netevent_notifier);
}

void keel_neigh_exit(void)
{
	unregister_netevent_notifier(&netevent_notifier);
}
