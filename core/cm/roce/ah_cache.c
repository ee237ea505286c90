// SPDX-License-Identifier: GPL-2.0

#include <linux/etherdevice.h>

#include "ah_cache.h"
#include "verbs/verbs.h"

/* NULL if it cannot be made; the verb has recorded why. */
struct cached_ah *cached_ah_create(struct keel_pd *pd, const struct keel_path *path, u32 generation)
{
	struct cached_ah *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return NULL;
	entry->generation = generation;
	entry->ah = keel_ah_create_for(pd, path);
	if (!IS_ERR(entry->ah))
		return entry;
	kfree(entry);
	return NULL;
}

void cached_ah_destroy(struct cached_ah *entry)
{
	keel_ah_destroy(entry->ah);
	kfree(entry);
}

void ah_cache_add(struct ah_cache *cache, struct cached_ah *entry)
{
	entry->used_at = jiffies;
	list_add(&entry->node, &cache->entries);
	cache->count++;
}

static bool is_same_path(const struct keel_path *a, const struct keel_path *b)
{
	return a->sgid == b->sgid && !memcmp(&a->dest, &b->dest, sizeof(a->dest)) &&
	       uid_eq(a->uid, b->uid) && a->kind == b->kind && ether_addr_equal(a->dmac, b->dmac);
}

struct cached_ah *ah_cache_find(struct ah_cache *cache, const struct keel_path *path,
				u32 generation)
{
	struct cached_ah *entry;

	list_for_each_entry(entry, &cache->entries, node) {
		if (entry->generation == generation && is_same_path(&entry->ah->path, path)) {
			entry->used_at = jiffies;
			list_move(&entry->node, &cache->entries);
			return entry;
		}
	}
	return NULL;
}

/* Takes out an entry that no send uses, if it has expired or there are more than @keep. */
struct cached_ah *ah_cache_evict(struct ah_cache *cache, u32 keep)
{
	struct cached_ah *entry;

	list_for_each_entry_reverse(entry, &cache->entries, node) {
		if (entry->users)
			continue;
		if (cache->count <= keep &&
		    time_before(jiffies, entry->used_at + AH_CACHE_IDLE_TIME))
			break;
		list_del(&entry->node);
		cache->count--;
		return entry;
	}
	return NULL;
}
