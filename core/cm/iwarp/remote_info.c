// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/rhashtable.h>

#include "remote_info.h"

static const struct rhashtable_params params = {
	.head_offset		= offsetof(struct remote_info, hash_node),
	.key_offset		= offsetof(struct remote_info, key),
	.key_len		= sizeof(struct remote_info_key),
	.nelem_hint		= 3,	/* most namespaces never have an entry */
	.automatic_shrinking	= true,
};

int remote_info_init(struct remote_info_table *table, u32 cap)
{
	*table = (struct remote_info_table){ .cap = cap };
	INIT_LIST_HEAD(&table->by_age);
	return rhashtable_init(&table->by_key, &params);
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_init);

/* Every listener's entries have been purged. */
void remote_info_destroy(struct remote_info_table *table)
{
	WARN_ON(table->count);
	rhashtable_destroy(&table->by_key);
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_destroy);

/* The table's own resizing reads entries under RCU. */
static void drop(struct remote_info_table *table, struct remote_info *entry, u64 *counter)
{
	rhashtable_remove_fast(&table->by_key, &entry->hash_node, params);
	list_del(&entry->age_node);
	list_del(&entry->listener_node);
	kfree_rcu(entry, rcu);
	table->count--;
	++*counter;
}

static struct remote_info *oldest(struct remote_info_table *table)
{
	return list_first_entry_or_null(&table->by_age, struct remote_info, age_node);
}

/* Returns the jiffies until the next entry expires, or 0 if there is none. */
unsigned long remote_info_expire(struct remote_info_table *table, unsigned long now)
{
	struct remote_info *entry;

	while ((entry = oldest(table))) {
		if (time_before(now, entry->expires))
			return entry->expires - now;
		drop(table, entry, &table->expired);
	}
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_expire);

static struct remote_info *find(struct remote_info_table *table, const struct remote_info_key *key,
				unsigned long now)
{
	remote_info_expire(table, now);
	return rhashtable_lookup_fast(&table->by_key, key, params);
}

/* A full table gives up its oldest entry: a true one is taken within a round trip. */
int remote_info_store(struct remote_info_table *table, struct list_head *listener,
		      const struct remote_info_key *key, const struct keel_endpoint *actual,
		      unsigned long now)
{
	struct remote_info *entry = kmalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT), *same;
	int err;

	if (!entry)
		return -ENOMEM;
	*entry = (struct remote_info){
		.key = *key, .actual = *actual, .expires = now + REMOTE_INFO_LIFETIME,
	};

	same = find(table, key, now);
	if (same)
		drop(table, same, &table->replaced);
	else if (table->count == table->cap)
		drop(table, oldest(table), &table->evicted);

	err = rhashtable_insert_fast(&table->by_key, &entry->hash_node, params);
	if (err) {
		kfree(entry);
		return err;
	}
	list_add_tail(&entry->age_node, &table->by_age);
	list_add_tail(&entry->listener_node, listener);
	entry->serial = ++table->stored;
	table->count++;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_store);

bool remote_info_take(struct remote_info_table *table, const struct remote_info_key *key,
		      struct keel_endpoint *actual, unsigned long now)
{
	struct remote_info *entry = find(table, key, now);

	if (!entry)
		return false;
	*actual = entry->actual;
	drop(table, entry, &table->consumed);
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_take);

void remote_info_purge(struct remote_info_table *table, struct list_head *listener)
{
	struct remote_info *entry, *next;

	list_for_each_entry_safe(entry, next, listener, listener_node)
		drop(table, entry, &table->purged);
}
EXPORT_SYMBOL_IF_KUNIT(remote_info_purge);
