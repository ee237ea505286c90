/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A send request, decoded. Every software transport works from this one form, whether the
 * request came from the ring of a library or from a kernel client.
 */
#ifndef _KEEL_SOFT_WQE_H
#define _KEEL_SOFT_WQE_H

#include "cursor.h"
#include "fast.h"
#include "mw.h"

/* What an opcode means on every transport. */
struct soft_verb {
	const char *name;
	u8 wc_opcode;
	bool writes_locally;		/* its list receives data */
	bool has_immediate;
	bool is_atomic;			/* its list has exactly 8 bytes */
	bool is_local;			/* it changes a key, and has no list and no packet */
};

extern const struct soft_verb soft_verbs[KEEL_WR_OPCODES];

/*
 * Among a request's flags: some of its memory comes on demand. Admission sets it, and so does
 * whoever meets an absent page later, since a region can be registered again under the same key.
 */
#define SOFT_WQE_ON_DEMAND BIT(7)

struct soft_wqe {
	u64 wr_id;
	u32 length;			/* of inline data; that of a list once it is admitted */
	u8 opcode;			/* enum keel_wr_opcode, and one that the QP has */
	u8 flags;			/* enum keel_send_flags */
	u8 status;			/* an error that is to be reported in its turn */
	u8 num_sge;
	union {
		u32 immediate;		/* in host order */
		u32 invalidate_rkey;
		u32 new_rkey;		/* of a window */
	};
	u32 rkey;			/* the peer's, or the one to bind or to register */
	union {
		struct {
			u64 address;
			u64 operand;	/* to add, or to swap in */
			u64 compare;
		} remote;
		struct {
			u32 qpn;
			u32 qkey;
			u32 ah;		/* the handle's id */
		} datagram;
		struct {
			u64 address;
			u32 length;
			u8 placement;	/* enum ib_placement_type */
			u8 selectivity;	/* enum ib_selectivity_level */
		} flush;
		struct soft_bind bind;
		struct soft_registration registration;
	};
	struct keel_sge sge[];		/* or the inline data */
};

/* The room that sge[] needs. */
static inline size_t soft_wqe_room(const struct ib_uverbs_qp_cap *cap)
{
	return max_t(size_t, cap->max_send_sge * sizeof(struct keel_sge),
		     ALIGN(cap->max_inline_data, sizeof(u64)));
}

/* @opcodes has a bit for each that a QP has. */
static inline bool soft_has_opcode(u32 opcodes, u32 opcode)
{
	return opcode < KEEL_WR_OPCODES && (opcodes & BIT(opcode));
}

static inline const struct soft_verb *soft_verb_of(const struct soft_wqe *wqe)
{
	return &soft_verbs[wqe->opcode];
}

/* Takes the two operands as the verbs name them. */
static inline void soft_wqe_set_operands(struct soft_wqe *wqe, u64 compare_add, u64 swap)
{
	bool compares = wqe->opcode == KEEL_WR_ATOMIC_CMP_AND_SWP;

	wqe->remote.compare = compares ? compare_add : 0;
	wqe->remote.operand = compares ? swap : compare_add;
}

static inline void soft_wqe_copy(struct soft_wqe *to, const struct soft_wqe *from)
{
	*to = *from;
	memcpy(to->sge, from->sge, from->flags & KEEL_SEND_INLINE ?
	       from->length : from->num_sge * sizeof(*from->sge));
}

/* Opens a cursor at @offset in the request's local memory. */
static inline void soft_wqe_cursor(const struct keel_qp *qp, struct soft_wqe *wqe, u32 offset,
				   struct soft_cursor *cursor)
{
	u32 access = soft_verb_of(wqe)->writes_locally ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0;
	const struct soft_asker asker = soft_qp_asker(qp, access);

	if (wqe->flags & KEEL_SEND_INLINE)
		soft_cursor_init_flat(cursor, (void *)wqe->sge + offset, wqe->length - offset);
	else
		soft_cursor_init(cursor, &asker, wqe->sge, wqe->num_sge, offset);
}

static inline bool soft_wqe_is_on_demand(const struct soft_wqe *wqe)
{
	return wqe->flags & SOFT_WQE_ON_DEMAND;
}

/* Fills in the completion of a request that has ended. False if it is to have none. */
static inline bool soft_wqe_completion(struct keel_qp *qp, const struct soft_wqe *wqe,
				       enum keel_wc_status status, struct keel_wc *wc)
{
	if (!status && !(wqe->flags & KEEL_SEND_SIGNALED) && !qp->config.signal_all)
		return false;
	/*
	 * A request without a cqe has no handler to call. A storage target posts thousands of
	 * them in chains, and sizes its CQ without them, so flushing them must not overrun it.
	 */
	if (!wqe->wr_id && qp->config.send_cq->poll_context != KEEL_POLL_DIRECT)
		return false;
	*wc = (struct keel_wc){
		.wr_id		= wqe->wr_id,
		.qp		= qp,
		.status		= status,
		.opcode		= soft_verb_of(wqe)->wc_opcode,
		.byte_len	= status ? 0 : wqe->length,
	};
	return true;
}

/* From a ring that a process may be writing to. Each reads it once, and explains an error. */
enum keel_wc_status soft_wqe_fetch_inline(const struct keel_qp *qp, struct soft_wqe *wqe,
					  const void *data, u32 length);
enum keel_wc_status soft_wqe_fetch_list(const struct keel_qp *qp, struct soft_wqe *wqe,
					const void *list, u32 count);

/* From a kernel client. */
int soft_wqe_decode(const struct keel_qp *qp, u32 opcodes, struct soft_wqe *wqe,
		    const struct keel_send_wr *wr);

/* When the request's turn has come, with bottom halves off. These explain an error too. */
enum keel_wc_status soft_wqe_admit(const struct keel_qp *qp, struct soft_wqe *wqe);
enum keel_wc_status soft_wqe_execute(const struct keel_qp *qp, const struct soft_wqe *wqe);

#endif
