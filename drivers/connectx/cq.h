/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_CQ_H
#define _CX_CQ_H

#include <linux/mlx5/cq.h>

#include "context.h"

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

/* Of a CQ of the kernel. */
static inline struct mlx5_cqe64 *cx_cqe_at(const struct cx_cq *cq, u32 index)
{
	return cx_ring_at(cq->resource, (index & cq->base.entries) * sizeof(struct mlx5_cqe64));
}

int cx_create_cq(struct keel_cq *base, struct keel_udata *udata);
void cx_destroy_cq(struct keel_cq *base);
void cx_arm_cq(struct keel_cq *base, bool solicited_only);
void cx_describe_cq(struct keel_object *obj, struct keel_description *out);

#endif
