/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ADDR_RESOLUTION_H
#define _KEEL_ADDR_RESOLUTION_H

#include "route.h"

/* Longer than the three probes after which the neighbour code gives up by itself. */
#define KEEL_NEIGHBOUR_TIMEOUT_MS 4000

/*
 * One run of the resolver, from a GID to a MAC. It never sleeps. While it returns
 * -EINPROGRESS, its owner polls after each call of @changed, until it gives up.
 */
struct keel_resolution {
	struct keel_path path;		/* the owner gives sgid, which it holds, and dest */
	void (*changed)(struct keel_resolution *resolution);	/* atomic */
	struct keel_route route;	/* the owner gives the asker */
	bool takes_likely_mac;		/* the peer need not have an IP stack that answers */

	struct neighbour *neigh;	/* while in progress; it holds route.netdev */
	struct hlist_node node;
	enum keel_resolver_step step;	/* the last one that was begun */
};

int keel_resolution_start(struct keel_resolution *resolution);
int keel_resolution_poll(struct keel_resolution *resolution);
int keel_resolution_time_out(struct keel_resolution *resolution, unsigned int waited_ms);
void keel_resolution_cancel(struct keel_resolution *resolution);

int keel_resolver_init(void);
void keel_resolver_exit(void);

#endif
