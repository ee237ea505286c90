/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their ring to their completion, in any order. */
#ifndef _KEEL_RU_SQ_H
#define _KEEL_RU_SQ_H

#include "qp.h"
#include "soft/wqe.h"

/* A request that has been taken from the ring. */
struct ru_op {
	struct list_head node;		/* in a list of its flow, or the QP's of free ones */
	u8 opcode;			/* enum ru_opcode */
	bool needs_receive;

	/* Its flow's. The packets have consecutive PSNs. */
	u16 message;
	u32 mtu;
	u32 first_psn;
	u32 packets;
	u32 sent;
	u32 acked;

	struct soft_wqe wr;
};

static inline u32 ru_op_offset(const struct ru_op *op, u32 psn)
{
	return (psn - op->first_psn) * op->mtu;
}

static inline u32 ru_op_length_at(const struct ru_op *op, u32 offset)
{
	return min(op->wr.length - offset, op->mtu);
}

/* Opens a cursor at @offset in the request's local memory. */
static inline void ru_op_cursor(struct ru_qp *qp, struct ru_op *op, u32 offset,
				struct soft_cursor *cursor)
{
	soft_wqe_cursor(&qp->base, &op->wr, offset, cursor);
	cursor->waiter = &qp->waiter;
}

int ru_sq_init(struct ru_qp *qp);
void ru_sq_free(struct ru_qp *qp);

/* With the QP's lock. */
bool ru_sq_can_take(const struct ru_qp *qp);
struct ru_op *ru_sq_take(struct ru_qp *qp, const struct keel_job_address **peer);
void ru_sq_complete(struct ru_qp *qp, struct ru_op *op, enum keel_wc_status status);
bool ru_sq_flush(struct ru_qp *qp);

#endif
