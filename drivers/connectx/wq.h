/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_WQ_H
#define _CX_WQ_H

#include <linux/mlx5/qp.h>

#include "cq.h"

/* The driver's own request, of which the client does not hear. */
#define CX_WC_NONE 0xff

struct cx_request {
	u64 wr_id;
	u32 length;			/* this and the rest are only for a send queue */
	u16 block;			/* where it starts, which is how a CQE names it */
	u8 opcode;			/* enum keel_wc_opcode, or CX_WC_NONE */
	bool signaled;
};

/* The outstanding requests on one work queue of a kernel QP. They complete in order. */
struct cx_wq {
	struct keel_qp *qp;
	struct cx_cq *cq;
	u32 depth;			/* how many the client may have posted */
	u32 mask;			/* of an index into requests */
	struct cx_request *requests;

	spinlock_t lock;		/* posting; nests outside the CQ's */
	u32 posted;
	u32 after_nop;			/* what that was once a drain had posted its request */
	u32 completed;			/* written under the CQ's lock */
	bool flushed;			/* the card has no more part in it; set under both locks */
	struct list_head node;		/* then in the CQ's list */
};

static inline struct cx_request *cx_request_at(const struct cx_wq *wq, u32 number)
{
	return &wq->requests[number & wq->mask];
}

static inline u32 cx_wq_outstanding(const struct cx_wq *wq)
{
	/* Pairs with cx_wq_retire(), which has read the request whose place a poster takes. */
	u32 completed = smp_load_acquire(&wq->completed);

	/* Pairs with cx_wq_add(), which has stored the request that a poller finds counted. */
	return smp_load_acquire(&wq->posted) - completed;
}

int cx_wq_init(struct cx_wq *wq, struct keel_qp *qp, struct keel_cq *cq, u32 depth);
void cx_wq_exit(struct cx_wq *wq);
bool cx_wq_has_nop(const struct cx_wq *wq);
int cx_wq_check_room(const struct cx_wq *wq, enum keel_qp_state from);
void cx_wq_add(struct cx_wq *wq, struct cx_request request);
struct cx_request cx_wq_retire(struct cx_wq *wq, u32 number);
void cx_wq_flush(struct cx_wq *wq);
void cx_wq_reset(struct cx_wq *wq);

void cx_sq_write(const struct cx_resource *qp, size_t start, u32 blocks, u32 position,
		 const void *data, size_t size);
void cx_sq_ring(const struct cx_resource *qp, u16 next_block, struct mlx5_wqe_ctrl_seg *last,
		const struct mlx5_sq_bfreg *doorbell);
int cx_write_scatter_list(const struct cx_device *dev, struct mlx5_wqe_data_seg *list, u32 room,
			  const struct keel_recv_wr *wr);

static inline struct mlx5_wqe_data_seg cx_data_segment(const struct keel_sge *sge)
{
	return (struct mlx5_wqe_data_seg){
		.byte_count	= cpu_to_be32(sge->length),
		.lkey		= cpu_to_be32(sge->lkey),
		.addr		= cpu_to_be64(sge->addr),
	};
}

#endif
