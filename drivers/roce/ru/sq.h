/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their ring to their completion, in any order. */
#ifndef _KEEL_RU_SQ_H
#define _KEEL_RU_SQ_H

#include "qp.h"

/* What a work request's opcode means. */
struct ru_verb {
	u8 opcode;			/* enum ru_opcode */
	u8 flags;			/* of each packet */
	u8 wc_opcode;
	bool needs_receive;
};

/* The checked copy of a work request. */
struct ru_op {
	struct list_head node;		/* in a list of its flow, or the QP's of free ones */
	const struct ru_verb *verb;
	u64 wr_id;
	u64 address;
	u32 rkey;
	u32 immediate;
	u32 length;
	u8 flags;			/* enum keel_send_flags */
	u8 sge_count;

	/* Its flow's. The packets have consecutive PSNs. */
	u16 message;
	u32 mtu;
	u32 first_psn;
	u32 packets;
	u32 sent;
	u32 acked;

	struct ib_uverbs_sge sge[];	/* or the inline data */
};

static inline u32 ru_op_offset(const struct ru_op *op, u32 psn)
{
	return (psn - op->first_psn) * op->mtu;
}

static inline u32 ru_op_length_at(const struct ru_op *op, u32 offset)
{
	return min(op->length - offset, op->mtu);
}

int ru_sq_init(struct ru_qp *qp);
void ru_sq_free(struct ru_qp *qp);

/* With the QP's lock. */
bool ru_sq_can_take(const struct ru_qp *qp);
struct ru_op *ru_sq_take(struct ru_qp *qp, const struct keel_job_address **peer);
void ru_op_cursor(struct ru_qp *qp, struct ru_op *op, u32 offset, struct soft_cursor *cursor);
void ru_sq_complete(struct ru_qp *qp, struct ru_op *op, enum keel_wc_status status);
bool ru_sq_flush(struct ru_qp *qp);

#endif
