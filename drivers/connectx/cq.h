/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_CQ_H
#define _CX_CQ_H

#include <linux/mlx5/cq.h>

#include "context.h"

/* The requests on one queue of a kernel QP. Each of them completes, and in order. */
struct cx_ledger {
	struct list_head node;		/* in its CQ's list */
	u32 number;			/* the card's for the QP */
	u32 id;				/* the core's */
	bool sends;
	u32 size;			/* a power of two, or 0 */
	u32 posted;			/* under the lock of the one who posts */
	u32 completed;			/* written under the CQ's lock */
	u64 *wr_ids;
};

struct cx_cq {
	struct keel_cq base;
	struct cx_resource *resource;
	struct mlx5_core_cq core;	/* mlx5_core hands out the interrupts */
	u32 entry_size;

	/* A process polls and arms its own. */
	spinlock_t lock;		/* ledgers, and the ring with its index */
	struct list_head ledgers;
};

static inline struct cx_cq *to_cx_cq(struct keel_cq *cq)
{
	return container_of(cq, struct cx_cq, base);
}

int cx_create_cq(struct keel_cq *base, struct keel_udata *udata);
void cx_destroy_cq(struct keel_cq *base);
void cx_arm_cq(struct keel_cq *base, bool solicited_only);
bool cx_poll_cq(struct keel_cq *base, struct ib_uverbs_wc *wc);
void cx_describe_cq(struct keel_object *obj, struct keel_description *out);

void cx_ledger_open(struct keel_cq *base, struct cx_ledger *ledger);
void cx_ledger_reset(struct keel_cq *base, struct cx_ledger *ledger);
void cx_ledger_close(struct keel_cq *base, struct cx_ledger *ledger);

#endif
