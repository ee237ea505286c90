/* SPDX-License-Identifier: GPL-2.0 */
/* Regions of pinned or on-demand pages. A fast region only points to its state; see fast.h. */
#ifndef _KEEL_SOFT_MR_H
#define _KEEL_SOFT_MR_H

#include "key.h"

struct soft_fast;

struct soft_mr {
	struct keel_mr base;
	struct soft_key key;
	struct keel_gate gate;		/* copies under way; closed while the rest changes */
	bool invalid;			/* by a peer's word, until it is registered again */
	union {
		const struct keel_umem *umem;
		struct soft_fast *fast;
	};
};

static inline struct soft_mr *to_soft_mr(struct soft_key *key)
{
	return container_of(key, struct soft_mr, key);
}

/* A provider's operations. */
int soft_mr_create(struct keel_mr *mr, struct keel_udata *udata);
int soft_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr);
void soft_mr_destroy(struct keel_mr *mr);
struct keel_mr *soft_mr_enter(struct keel_device *dev, u32 lkey);

/* The rest is for this module, under RCU and with bottom halves off. */
enum soft_problem soft_mr_open(struct soft_mr *mr, const struct soft_asker *asker, u32 value,
			       u64 address, u64 length, struct soft_span *span);
enum soft_problem soft_mr_invalidate(struct soft_mr *mr, const struct soft_asker *asker, u32 value);

/* @key is that of the region or of a window, and @offset counts from the region's first byte. */
static inline void soft_mr_span(const struct soft_mr *mr, struct soft_key *key, u64 offset,
				struct soft_span *span)
{
	span->key = key;
	span->kind = mr->umem->odp ? SOFT_SPAN_ON_DEMAND : SOFT_SPAN_PAGES;
	if (mr->umem->odp)
		span->copy.odp = mr->umem->odp;
	else
		span->pages = mr->umem->pages;
	span->persistent = mr->key.access & IB_UVERBS_ACCESS_FLUSH_PERSISTENT;
	span->offset = offset_in_page(mr->umem->address) + offset;
}

static inline void soft_mr_close(struct soft_mr *mr)
{
	keel_gate_leave(&mr->gate);
}

#endif
