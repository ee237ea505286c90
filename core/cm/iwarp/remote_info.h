/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the port mapper has said of peers that are about to connect: the actual
 * address behind a pair of mapped ones. Strangers cause the entries, so they
 * expire and are capped. The caller provides the lock and the time.
 */
#ifndef _KEEL_CM_IWARP_REMOTE_INFO_H
#define _KEEL_CM_IWARP_REMOTE_INFO_H

#include <linux/rhashtable-types.h>
#include <keel/addr.h>

#define REMOTE_INFO_CAP		16384
#define REMOTE_INFO_LIFETIME	(30 * HZ)

/* It has no padding, and no scope, which the daemon does not know. */
struct remote_info_key {
	struct in6_addr local;		/* the listener's, so perhaps a wildcard */
	struct in6_addr peer;
	u16 local_port;
	u16 peer_port;
};

struct remote_info {
	struct rhash_head hash_node;
	struct remote_info_key key;
	struct keel_endpoint actual;
	unsigned long expires;
	u64 serial;			/* grows with each entry */
	struct list_head age_node;
	struct list_head listener_node;
	struct rcu_head rcu;
};

struct remote_info_table {
	struct rhashtable by_key;
	struct list_head by_age;	/* oldest first */
	u32 count;
	u32 cap;
	/* Each entry that was stored is still there, or counted in one of the others. */
	u64 stored, replaced, consumed, expired, evicted, purged;
};

int remote_info_init(struct remote_info_table *table, u32 cap);
void remote_info_destroy(struct remote_info_table *table);

int remote_info_store(struct remote_info_table *table, struct list_head *listener,
		      const struct remote_info_key *key, const struct keel_endpoint *actual,
		      unsigned long now);
bool remote_info_take(struct remote_info_table *table, const struct remote_info_key *key,
		      struct keel_endpoint *actual, unsigned long now);
unsigned long remote_info_expire(struct remote_info_table *table, unsigned long now);
void remote_info_purge(struct remote_info_table *table, struct list_head *listener);

#endif
