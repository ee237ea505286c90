/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their posting to their completion. Most need the QP's lock. */
#ifndef _KEEL_IWARP_SQ_H
#define _KEEL_IWARP_SQ_H

#include "qp.h"

/*
 * The STag that every read request names as its sink. A response is placed by the scatter list
 * of its request, so the peer never learns a real key. That is why a read can have several SGEs,
 * needs no remote rights on them, and can safely use the local DMA key.
 */
#define IWARP_SINK_STAG 1

#define IWARP_KERNEL_OPCODES								\
	(BIT(KEEL_WR_SEND) | BIT(KEEL_WR_SEND_WITH_INV) | BIT(KEEL_WR_RDMA_WRITE) |	\
	 BIT(KEEL_WR_RDMA_READ) | BIT(KEEL_WR_RDMA_READ_WITH_INV) | BIT(KEEL_WR_REG_MR) |	\
	 BIT(KEEL_WR_LOCAL_INV))

#define IWARP_WQE_SIZE struct_size_t(struct soft_wqe, sge, SIW_MAX_SGE)

/* @index is from head to tail. */
static inline struct soft_wqe *iwarp_sq_wqe(const struct iwarp_sq *sq, u32 index)
{
	if (sq->queue)
		return soft_queue_peek(sq->queue, index - sq->head);
	return sq->wqes + (index & sq->wqe_mask) * IWARP_WQE_SIZE;
}

/* Whether a request has been posted and has not started. */
static inline bool iwarp_sq_has_next(const struct iwarp_sq *sq)
{
	if (sq->queue)
		return soft_queue_count(sq->queue) != sq->tail - sq->head;
	return iwarp_ring_has(&sq->ring, 0);
}

static inline bool iwarp_sq_is_finished(const struct iwarp_sq *sq, u32 index)
{
	return test_bit(index % IWARP_SQ_WINDOW, sq->finished);
}

static inline bool iwarp_is_read(const struct soft_wqe *wqe)
{
	return wqe->opcode == KEEL_WR_RDMA_READ || wqe->opcode == KEEL_WR_RDMA_READ_WITH_INV;
}

/* iwarp_sq_exit() follows even if iwarp_sq_init() fails. */
int iwarp_sq_init(struct iwarp_qp *qp);
void iwarp_sq_exit(struct iwarp_qp *qp);
void iwarp_sq_reset(struct iwarp_qp *qp);

struct soft_wqe *iwarp_sq_take(struct iwarp_qp *qp);
bool iwarp_sq_finish(struct iwarp_qp *qp, u32 index, enum keel_wc_status status);
u32 iwarp_sq_flush(struct iwarp_qp *qp, u32 budget);

#endif
