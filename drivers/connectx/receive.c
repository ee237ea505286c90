// SPDX-License-Identifier: GPL-2.0
/* Posting to the receive queue of a kernel QP. */

#include "receive.h"

static int post_one(struct cx_qp *qp, const struct keel_recv_wr *wr)
{
	struct cx_wq *wq = &qp->receives;
	size_t offset = (size_t)(wq->posted & (qp->receive_count - 1)) << qp->receive_shift;
	int err;

	err = cx_wq_check_room(wq, KEEL_QP_INIT) ?:
	      cx_write_scatter_list(cx_device_of(&qp->base.obj), cx_ring_at(qp->resource, offset),
				    qp->base.config.cap.max_recv_sge, wr);
	if (!err)
		cx_wq_add(wq, (struct cx_request){ .wr_id = wr->wr_id, .opcode = KEEL_WC_RECV });
	return err;
}

/* The card reads the record when a packet comes, so there is no doorbell. */
int cx_post_recv(struct keel_qp *base, const struct keel_recv_wr *wr,
		 const struct keel_recv_wr **bad_wr)
{
	struct cx_qp *qp = to_cx_qp(base);
	struct cx_wq *wq = &qp->receives;
	int err = 0;

	guard(spinlock_irqsave)(&wq->lock);
	while (wr && !err) {
		/* A flushed request can complete, and be freed, as soon as it is in the queue. */
		const struct keel_recv_wr *next = wr->next;

		err = post_one(qp, wr);
		if (err)
			*bad_wr = wr;
		wr = next;
	}
	if (wq->flushed) {
		cx_cq_notify_if_armed(wq->cq);
	} else {
		dma_wmb();	/* the requests, before the record that announces them */
		WRITE_ONCE(qp->resource->ring_record.db[MLX5_RCV_DBR],
			   cpu_to_be32((u16)wq->posted));
	}
	return err;
}
