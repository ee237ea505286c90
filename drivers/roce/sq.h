/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their work queue to their completion. Most need sq.lock. */
#ifndef _KEEL_ROCE_SQ_H
#define _KEEL_ROCE_SQ_H

#include "qp.h"

/* A request that has been taken from the work queue. */
struct roce_wqe {
	u32 first_psn;
	u32 psns;
	u8 op;				/* enum roce_op; ROCE_NO_OP if it has no packet */
	u8 last_flags;			/* those of its last packet */
	bool executed;			/* a registration, which only waits to complete in order */
	bool looped_back;		/* to the members of its group on this device */
	struct soft_wqe wr;
};

static inline struct roce_wqe *roce_sq_wqe(const struct roce_sq *sq, u32 index)
{
	return sq->wqes + (index & sq->wqe_mask) * sq->wqe_size;
}

static inline u32 roce_wqe_end(const struct roce_wqe *wqe)
{
	return wqe->first_psn + wqe->psns;
}

/* A send or a write that is one packet, and can share a batch with others of its kind. */
static inline bool roce_wqe_is_short(const struct roce_wqe *wqe)
{
	return wqe->psns == 1 && !wqe->wr.status && !roce_op_is_rd_atomic(wqe->op) &&
	       !(wqe->wr.flags & (KEEL_SEND_FENCE | SOFT_WQE_ON_DEMAND));
}

/* Opens a cursor at @offset in the request's local memory. */
static inline void roce_wqe_cursor(struct roce_qp *qp, struct roce_wqe *wqe, u32 offset,
				   struct soft_cursor *cursor)
{
	soft_wqe_cursor(&qp->base, &wqe->wr, offset, cursor);
	cursor->waiter = &qp->sq.waiter;
}

/* For the send queue's 32-bit PSNs. */
static inline bool roce_psn_before(u32 psn, u32 other)
{
	return (s32)(psn - other) < 0;
}

/* Only RC has one, and not within the device. */
static inline bool roce_sq_has_window(const struct roce_sq *sq)
{
	return sq->shares[ROCE_OUTBOUND].context;
}

static inline struct roce_share *roce_wqe_share(struct roce_sq *sq, const struct roce_wqe *wqe)
{
	return &sq->shares[roce_op_is_rd_atomic(wqe->op) ? ROCE_INBOUND : ROCE_OUTBOUND];
}

/* The queue must not be empty. */
static inline struct roce_share *roce_oldest_share(struct roce_sq *sq)
{
	return roce_wqe_share(sq, roce_sq_wqe(sq, sq->head));
}

int roce_sq_init(struct roce_qp *qp);
bool roce_sq_must_grow(const struct roce_qp *qp);
void roce_sq_grow(struct roce_qp *qp);
void roce_sq_free(struct roce_qp *qp);
void roce_sq_write_off(struct roce_sq *sq);
void roce_sq_start(struct roce_qp *qp, u32 psn);
void roce_sq_reset(struct roce_qp *qp);

struct roce_wqe *roce_sq_peek(struct roce_qp *qp, u32 index);
void roce_sq_complete(struct roce_qp *qp, enum keel_wc_status status);
void roce_sq_fail(struct roce_qp *qp, enum keel_wc_status status);
void roce_sq_flush(struct roce_qp *qp);

/* From any context, without the lock. */
int roce_sq_post(struct roce_qp *qp, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr);

#endif
