/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A work queue as its consumer sees it: a ring that librxe fills, or the queue of a kernel client.
 * Its owner provides the lock.
 */
#ifndef _KEEL_ROCE_WQ_H
#define _KEEL_ROCE_WQ_H

#include "roce/base/ring.h"
#include "soft/queue.h"

/* At most one of the two is in use. A QP with an SRQ has neither for its receives. */
struct roce_wq {
	struct roce_ring ring;
	struct soft_queue *kernel;
};

static inline int roce_wq_adopt(struct roce_wq *wq, struct soft_queue *queue)
{
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	wq->kernel = queue;
	return 0;
}

/* *@max_wr becomes what the queue holds. */
static inline int roce_wq_init_receives(struct roce_wq *wq, const struct keel_object *owner,
					u32 *max_wr, u32 max_sge)
{
	size_t size = sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
	int err;

	if (keel_object_is_kernel(owner))
		return roce_wq_adopt(wq, soft_recv_queue_create(*max_wr, max_sge));
	err = roce_ring_init(&wq->ring, owner->ctx, *max_wr, size);
	if (!err)
		*max_wr = wq->ring.mask;
	return err;
}

static inline void roce_wq_free(struct roce_wq *wq)
{
	soft_queue_free(wq->kernel);
	roce_ring_free(&wq->ring);
}

static inline u32 roce_wq_posted(const struct roce_wq *wq)
{
	return wq->kernel ? soft_queue_count(wq->kernel) : roce_ring_posted(&wq->ring);
}

static inline void roce_wq_consume(struct roce_wq *wq, u32 count)
{
	if (wq->kernel)
		soft_queue_consume(wq->kernel, count);
	else
		roce_ring_consume(&wq->ring, count);
}

/* Drops every request that is posted. The queue need not exist. */
static inline void roce_wq_discard(struct roce_wq *wq)
{
	if (wq->kernel || wq->ring.buf)
		roce_wq_consume(wq, roce_wq_posted(wq));
}

#endif
