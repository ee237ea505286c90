/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their ring to their completion. Most need sq.lock. */
#ifndef _KEEL_ROCE_SQ_H
#define _KEEL_ROCE_SQ_H

#include "qp.h"

/* What a work request's opcode means. */
struct roce_verb {
	const char *name;
	u8 services;			/* a bit for each that has it */
	u8 op;				/* ROCE_NO_OP: it is done here, with no packet */
	u8 flags;			/* of its last packet */
	u8 wc_opcode;
	bool writes_locally;
};

/* The checked copy of a work request. */
struct roce_wqe {
	const struct roce_verb *verb;
	u64 wr_id;
	u32 length;
	u32 first_psn;
	u32 psns;
	u32 extra;			/* the immediate, or the key to invalidate */
	u8 flags;			/* enum keel_send_flags */
	u8 status;			/* an error is reported when the request is the oldest */
	u8 sge_count;
	bool looped_back;		/* to the members of its group on this device */
	union {
		struct {
			u64 address;
			u64 operand;
			u64 compare;
			u32 rkey;
		} remote;
		struct {
			u32 qpn;
			u32 qkey;
			u32 ah;
		} datagram;
		struct soft_bind bind;
	};
	struct ib_uverbs_sge sge[];	/* or the inline data */
};

static inline struct roce_wqe *roce_sq_wqe(const struct roce_sq *sq, u32 index)
{
	return sq->wqes + (index & sq->wqe_mask) * sq->wqe_size;
}

static inline u32 roce_wqe_end(const struct roce_wqe *wqe)
{
	return wqe->first_psn + wqe->psns;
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
	return &sq->shares[roce_op_is_answered(wqe->verb->op) ? ROCE_INBOUND : ROCE_OUTBOUND];
}

/* The queue must not be empty. */
static inline struct roce_share *roce_oldest_share(struct roce_sq *sq)
{
	return roce_wqe_share(sq, roce_sq_wqe(sq, sq->head));
}

int roce_sq_init(struct roce_qp *qp);
bool roce_sq_is_cramped(const struct roce_qp *qp);
void roce_sq_widen(struct roce_qp *qp);
void roce_sq_free(struct roce_qp *qp);
void roce_sq_write_off(struct roce_sq *sq);
void roce_sq_start(struct roce_qp *qp, u32 psn);
void roce_sq_reset(struct roce_qp *qp);

struct roce_wqe *roce_sq_peek(struct roce_qp *qp, u32 index);
void roce_wqe_cursor(struct roce_qp *qp, struct roce_wqe *wqe, u32 offset,
		     struct soft_cursor *cursor);
void roce_sq_complete(struct roce_qp *qp, enum keel_wc_status status);
void roce_sq_fail(struct roce_qp *qp, enum keel_wc_status status);
void roce_sq_flush(struct roce_qp *qp);
int roce_sq_post_datagram(struct roce_qp *qp, const struct keel_datagram *datagram);

#endif
