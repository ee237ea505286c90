/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_CQ_H
#define _CX_CQ_H

#include <linux/mlx5/cq.h>

#include "device.h"

struct cx_cq {
	struct keel_cq base;
	struct cx_resource *resource;
	struct mlx5_core_cq core;	/* mlx5_core hands out the interrupts */
	u32 entry_size;
	u32 uar;

	/* A process polls and arms its own. */
	bool armed;			/* its owner waits to be notified */
	bool has_failed;		/* the card writes to it no more */
	spinlock_t lock;		/* flushed, and the ring with its index */
	struct list_head flushed;	/* the work queues whose completions the driver makes */
};

static inline struct cx_cq *to_cx_cq(struct keel_cq *cq)
{
	return container_of(cq, struct cx_cq, base);
}

/* In a kernel ring of @size entries. */
static inline struct mlx5_cqe64 *cx_cqe_at(const struct cx_resource *ring, u32 size, u32 index)
{
	return cx_ring_at(ring, (index & (size - 1)) * sizeof(struct mlx5_cqe64));
}

/* NULL if the card has not written it yet. The owner bit flips on each turn of the ring. */
static inline struct mlx5_cqe64 *cx_written_cqe(const struct cx_resource *ring, u32 size, u32 index)
{
	struct mlx5_cqe64 *cqe = cx_cqe_at(ring, size, index);
	u8 op_own = READ_ONCE(cqe->op_own);

	if (op_own >> 4 == MLX5_CQE_INVALID || (op_own & MLX5_CQE_OWNER_MASK) != !!(index & size))
		return NULL;
	dma_rmb();	/* the owner bit, before the rest */
	return cqe;
}

int cx_cq_alloc_ring(struct cx_resource *resource, u32 size);
void *cx_cq_command(const struct cx_resource *resource, u32 entries, u32 vector, u32 uar,
		    size_t *size);
int cx_create_cq(struct keel_cq *base, struct keel_udata *udata);
void cx_destroy_cq(struct keel_cq *base);
void cx_arm_cq(struct keel_cq *base, bool solicited_only);
void cx_cq_notify_if_armed(struct cx_cq *cq);
void cx_describe_cq(struct keel_object *obj, struct keel_description *out);

#endif
