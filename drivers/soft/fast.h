/* SPDX-License-Identifier: GPL-2.0 */
/* Fast regions, whose memory a kernel client changes with work requests. */
#ifndef _KEEL_SOFT_FAST_H
#define _KEEL_SOFT_FAST_H

#include "key.h"

/*
 * The pages are not pinned for us, and may be slab. Their owner reuses them as soon as it sees
 * the invalidation complete, so by then no copy may be under way, not even on another CPU for
 * another QP. Each copy therefore holds the lock for reading, and an invalidation takes it for
 * writing. That wait is short, since a copy runs with bottom halves off and takes no QP's lock.
 */
struct soft_fast {
	struct soft_key key;
	struct keel_mr *mr;
	rwlock_t lock;			/* the key, and the rest */
	bool valid;			/* is cleared before the lock is taken for writing */
	u8 page_shift;
	u32 offset;			/* of the first byte in the first page */
	struct rcu_head rcu;
	u64 addresses[];
};

/* The arguments of a KEEL_WR_REG_MR, beside its key. */
struct soft_registration {
	u64 iova;
	u64 length;
	u32 access;
};

static inline struct soft_fast *to_soft_fast(struct soft_key *key)
{
	return container_of(key, struct soft_fast, key);
}

int soft_fast_create(struct keel_mr *mr, struct soft_fast **made);
void soft_fast_destroy(struct soft_fast *fast);

/* Under RCU, with bottom halves off. */
enum soft_problem soft_fast_open(struct soft_fast *fast, const struct soft_asker *asker, u32 value,
				 u64 address, u64 length, struct soft_span *span);
void soft_fast_close(struct soft_fast *fast);

/* Likewise, and with no span open. */
enum soft_problem soft_fast_register(const struct soft_asker *asker, u32 value,
				     const struct soft_registration *registration);
enum soft_problem soft_fast_invalidate(struct soft_fast *fast, const struct soft_asker *asker,
				       u32 value, bool by_peer);

#endif
