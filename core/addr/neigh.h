/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_NEIGH_H
#define _KEEL_ADDR_NEIGH_H

#include "route.h"

/* Somebody who waits for the MAC of a route's next hop. */
struct keel_neigh_watch {
	void (*changed)(struct keel_neigh_watch *watch);	/* atomic */
	struct neighbour *neigh;
	struct hlist_node node;
};

int keel_neigh_watch(struct keel_neigh_watch *watch, const struct keel_route *route);
int keel_neigh_result(struct keel_neigh_watch *watch, struct keel_route *route);
void keel_neigh_unwatch(struct keel_neigh_watch *watch);

int keel_neigh_init(void);
void keel_neigh_exit(void);

#endif
