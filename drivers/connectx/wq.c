// SPDX-License-Identifier: GPL-2.0
/* The work queues of the kernel: the driver's record of their requests, and the card's rings. */

#include "wq.h"

/* There is one place more than @depth, for the request that ends a drain. */
int cx_wq_init(struct cx_wq *wq, struct keel_qp *qp, struct keel_cq *cq, u32 depth)
{
	wq->qp = qp;
	wq->cq = to_cx_cq(cq);
	wq->depth = depth;
	wq->mask = roundup_pow_of_two(depth + 1) - 1;
	spin_lock_init(&wq->lock);
	INIT_LIST_HEAD(&wq->node);
	wq->requests = kvcalloc(wq->mask + 1, sizeof(*wq->requests), GFP_KERNEL);
	return wq->requests ? 0 : keel_refuse(-ENOMEM, "no memory for a QP's list of requests");
}

void cx_wq_exit(struct cx_wq *wq)
{
	kvfree(wq->requests);
}

/* Whether the queue takes one more request, as it does in the state @from and those after it. */
int cx_wq_check_room(const struct cx_wq *wq, enum keel_qp_state from)
{
	enum keel_qp_state state = READ_ONCE(wq->qp->attr.state);

	lockdep_assert_held(&wq->lock);
	if (state < from)
		return keel_refuse(-EINVAL, "QP %u cannot take this request in %s", wq->qp->obj.id,
				   keel_qp_state_name(state));
	return cx_wq_outstanding(wq) - cx_wq_has_nop(wq) < wq->depth ? 0 : -ENOMEM;
}

/* Whether the request that ends a drain is in the queue. It takes none of the client's places. */
bool cx_wq_has_nop(const struct cx_wq *wq)
{
	return READ_ONCE(wq->qp->attr.state) == KEEL_QP_ERROR &&
	       wq->posted - wq->after_nop < cx_wq_outstanding(wq);
}

/* Before the card learns of the request. */
void cx_wq_add(struct cx_wq *wq, struct cx_request request)
{
	lockdep_assert_held(&wq->lock);
	*cx_request_at(wq, wq->posted) = request;
	/* Pairs with cx_wq_outstanding(). */
	smp_store_release(&wq->posted, wq->posted + 1);
}

/* Takes the request with this number off the queue, and with it the unsignalled ones before. */
struct cx_request cx_wq_retire(struct cx_wq *wq, u32 number)
{
	struct cx_request request = *cx_request_at(wq, number);

	lockdep_assert_held(&wq->cq->lock);
	/* Pairs with cx_wq_outstanding(). */
	smp_store_release(&wq->completed, number + 1);
	return request;
}

/* From now on polling completes each request as flushed. The card must have let go of them. */
void cx_wq_flush(struct cx_wq *wq)
{
	guard(spinlock_irqsave)(&wq->lock);
	if (wq->flushed)
		return;
	scoped_guard(spinlock, &wq->cq->lock) {
		wq->flushed = true;
		list_add_tail(&wq->node, &wq->cq->flushed);
	}
	if (cx_wq_outstanding(wq))
		cx_cq_notify_if_armed(wq->cq);
}

/* Forgets every request. The CQ has no completion for any of them. */
void cx_wq_reset(struct cx_wq *wq)
{
	guard(spinlock_irqsave)(&wq->lock);
	guard(spinlock)(&wq->cq->lock);
	list_del_init(&wq->node);
	wq->flushed = false;
	wq->posted = 0;
	wq->after_nop = 0;
	wq->completed = 0;
}

/*
 * Copies to the byte at @position of a send queue that has @blocks and begins at @start in its
 * buffer. A request can wrap around the ring and straddle two pages, but none of its blocks can.
 */
void cx_sq_write(const struct cx_resource *qp, size_t start, u32 blocks, u32 position,
		 const void *data, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, MLX5_SEND_WQE_BB - position % MLX5_SEND_WQE_BB);

		memcpy(cx_ring_at(qp, start + (position & (blocks * MLX5_SEND_WQE_BB - 1))), data,
		       part);
		position += part;
		data += part;
		size -= part;
	}
}

/* Tells the card of all requests before @next_block. The doorbell is the start of the last one. */
void cx_sq_ring(const struct cx_resource *qp, u16 next_block, struct mlx5_wqe_ctrl_seg *last,
		const struct mlx5_sq_bfreg *doorbell)
{
	dma_wmb();	/* the requests, before the record that announces them */
	WRITE_ONCE(qp->ring_record.db[MLX5_SND_DBR], cpu_to_be32(next_block));
	wmb();		/* the record, before the doorbell */
	mlx5_write64((__be32 *)last, doorbell->map);
}

/* For a receive queue or an SRQ, whose entries have @room for so many segments. */
int cx_write_scatter_list(const struct cx_device *dev, struct mlx5_wqe_data_seg *list, u32 room,
			  const struct keel_recv_wr *wr)
{
	u32 used = 0;

	if (wr->num_sge > room)
		return keel_refuse(-EINVAL, "a receive has %u SGEs, and the limit is %u",
				   wr->num_sge, room);
	/* To the card, a segment of no length is one of 2 GiB. */
	for (u32 i = 0; i < wr->num_sge; i++) {
		if (wr->sg_list[i].length)
			list[used++] = cx_data_segment(&wr->sg_list[i]);
	}
	if (used < room)
		list[used] = (struct mlx5_wqe_data_seg){ .lkey = dev->end_key };
	return 0;
}
