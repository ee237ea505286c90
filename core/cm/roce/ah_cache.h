/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address handles of QP 1. A card needs a firmware command to make one and another to
 * destroy it, so a handle is kept for a moment after its last use. Not for longer: it
 * holds its GID's slot. The caller provides the lock.
 */
#ifndef _KEEL_CM_ROCE_AH_CACHE_H
#define _KEEL_CM_ROCE_AH_CACHE_H

#include <keel/verbs.h>

#define AH_CACHE_IDLE_TIME (HZ / 4)

struct cached_ah {
	struct list_head node;
	struct keel_ah *ah;
	u32 generation;			/* of the GID table, which a card copies into a handle */
	u32 users;
	unsigned long used_at;
};

struct ah_cache {
	struct list_head entries;	/* the last used first */
	u32 count;
};

/* These two may wait for a card, and need no lock. */
struct cached_ah *cached_ah_create(struct keel_pd *pd, const struct keel_path *path,
				   u32 generation);
void cached_ah_destroy(struct cached_ah *entry);

void ah_cache_add(struct ah_cache *cache, struct cached_ah *entry);
struct cached_ah *ah_cache_find(struct ah_cache *cache, const struct keel_path *path,
				u32 generation);
struct cached_ah *ah_cache_evict(struct ah_cache *cache, u32 keep);

#endif
