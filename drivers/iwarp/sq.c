// SPDX-License-Identifier: GPL-2.0

#include "sq.h"

#define OPCODES (BIT(SIW_OP_WRITE) | BIT(SIW_OP_READ) | BIT(SIW_OP_SEND) | \
		 BIT(SIW_OP_SEND_REMOTE_INV))

static_assert(sizeof(struct siw_sge) == sizeof(struct ib_uverbs_sge));

int iwarp_sq_init(struct iwarp_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	struct iwarp_sq *sq = &qp->sq;
	int err = iwarp_ring_init(&sq->ring, qp->base.obj.ctx, cap->max_send_wr,
				  sizeof(struct siw_sqe), 0);

	if (err)
		return err;
	cap->max_send_wr = sq->ring.size;
	cap->max_send_sge = SIW_MAX_SGE;
	cap->max_inline_data = SIW_MAX_INLINE;

	sq->wqe_mask = min(sq->ring.size, IWARP_MAX_READS) - 1;
	sq->wqes = kvmalloc_array(sq->wqe_mask + 1, sizeof(*sq->wqes), GFP_KERNEL_ACCOUNT);
	return sq->wqes ? 0 : keel_refuse(-ENOMEM, "no memory for a send queue");
}

/* Drops every request without a completion. */
void iwarp_sq_reset(struct iwarp_qp *qp)
{
	iwarp_ring_drain(&qp->sq.ring);
	memset_startat(&qp->sq, 0, head);
}

void iwarp_wqe_cursor(struct iwarp_qp *qp, struct iwarp_wqe *wqe, u32 offset,
		      struct soft_cursor *cursor)
{
	struct siw_sqe *sqe = &wqe->sqe;
	struct soft_asker asker =
		iwarp_qp_asker(qp, sqe->opcode == SIW_OP_READ ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0);

	if (sqe->flags & SIW_WQE_INLINE)
		soft_cursor_init_flat(cursor, (u8 *)&sqe->sge[1] + offset, wqe->length - offset);
	else
		soft_cursor_init(cursor, &asker, (void *)sqe->sge, sqe->num_sge, offset);
}

static enum siw_wc_status check_list(struct iwarp_qp *qp, struct iwarp_wqe *wqe)
{
	static const u8 statuses[] = {
		[KEEL_WC_SUCCESS]		= SIW_WC_SUCCESS,
		[KEEL_WC_LOCAL_LENGTH]		= SIW_WC_LOC_LEN_ERR,
		[KEEL_WC_LOCAL_PROTECTION]	= SIW_WC_LOC_PROT_ERR,
	};
	struct soft_cursor cursor;

	if (wqe->sqe.num_sge > SIW_MAX_SGE) {
		soft_qp_explain(&qp->base, -EINVAL, "a request has %u SGEs, and the limit is %d",
				wqe->sqe.num_sge, SIW_MAX_SGE);
		return SIW_WC_LOC_QP_OP_ERR;
	}
	iwarp_wqe_cursor(qp, wqe, 0, &cursor);
	return statuses[soft_cursor_admit(&cursor, &qp->base, &wqe->length)];
}

static bool is_known(u8 opcode)
{
	return opcode < SIW_NUM_OPCODES && (BIT(opcode) & OPCODES);
}

static enum siw_wc_status check_request(struct iwarp_qp *qp, struct iwarp_wqe *wqe)
{
	const struct siw_sqe *sqe = &wqe->sqe;
	bool is_read = sqe->opcode == SIW_OP_READ;

	if (!is_known(sqe->opcode)) {
		soft_qp_explain(&qp->base, -EOPNOTSUPP, "iWARP has no opcode %u", sqe->opcode);
		return SIW_WC_LOC_QP_OP_ERR;
	}
	if (is_read && !qp->base.attr.max_reads) {
		soft_qp_explain(&qp->base, -EINVAL, "it cannot read, with an initiator_depth of 0");
		return SIW_WC_LOC_QP_OP_ERR;
	}
	if (!(sqe->flags & SIW_WQE_INLINE))
		return check_list(qp, wqe);

	wqe->length = sqe->sge[0].length;
	if (!is_read && wqe->length <= SIW_MAX_INLINE)
		return SIW_WC_SUCCESS;
	soft_qp_explain(&qp->base, -EINVAL, "a %s of %u bytes cannot be inline",
			is_read ? "read" : "request", wqe->length);
	return SIW_WC_LOC_QP_OP_ERR;
}

/* The next request, if it may start now. One that has a status is to be finished with that. */
struct iwarp_wqe *iwarp_sq_take(struct iwarp_qp *qp)
{
	struct iwarp_sq *sq = &qp->sq;
	struct iwarp_wqe *wqe = iwarp_sq_wqe(sq, sq->tail);
	u32 held = sq->tail - sq->head;

	if (held > sq->wqe_mask || (held && iwarp_sq_wqe(sq, sq->tail - 1)->status) ||
	    !iwarp_ring_peek(&sq->ring, &wqe->sqe, sizeof(wqe->sqe)))
		return NULL;
	if (sq->reads && ((wqe->sqe.flags & SIW_WQE_READ_FENCE) ||
			  (wqe->sqe.opcode == SIW_OP_READ && sq->reads >= qp->base.attr.max_reads)))
		return NULL;

	iwarp_ring_consume(&sq->ring);
	sq->tail++;
	wqe->done = false;
	wqe->status = check_request(qp, wqe);
	return wqe;
}

/* The library looks the opcode up in a table, unchecked. */
static void complete_request(struct iwarp_qp *qp, const struct siw_sqe *sqe, u32 length,
			     enum siw_wc_status status)
{
	struct siw_cqe cqe = {
		.id	= sqe->id,
		.opcode	= is_known(sqe->opcode) ? sqe->opcode : SIW_OP_SEND,
		.status	= status,
		.bytes	= status ? 0 : length,
	};

	if (status || (sqe->flags & SIW_WQE_SIGNALLED) || qp->base.config.signal_all)
		iwarp_qp_complete(qp, qp->base.config.send_cq, &cqe, false);
}

/* Requests complete in order. False if one that has failed did, which fails the QP. */
bool iwarp_sq_finish(struct iwarp_qp *qp, struct iwarp_wqe *wqe, enum siw_wc_status status)
{
	struct iwarp_sq *sq = &qp->sq;

	wqe->done = true;
	wqe->status = status;
	while (sq->head != sq->tail && (wqe = iwarp_sq_wqe(sq, sq->head))->done) {
		sq->head++;
		if (wqe->status)
			iwarp_qp_fail(qp);
		complete_request(qp, &wqe->sqe, wqe->length, wqe->status);
		if (wqe->status)
			return false;
	}
	return true;
}

/* Returns how many it has flushed from the ring. */
u32 iwarp_sq_flush(struct iwarp_qp *qp, u32 budget)
{
	struct iwarp_sq *sq = &qp->sq;
	struct siw_sqe sqe;
	u32 count = 0;

	while (sq->head != sq->tail) {
		const struct iwarp_wqe *wqe = iwarp_sq_wqe(sq, sq->head++);

		complete_request(qp, &wqe->sqe, 0, wqe->status ?: SIW_WC_WR_FLUSH_ERR);
	}
	for (; count < budget && iwarp_ring_peek(&sq->ring, &sqe, sizeof(sqe)); count++) {
		iwarp_ring_consume(&sq->ring);
		complete_request(qp, &sqe, 0, SIW_WC_WR_FLUSH_ERR);
	}
	return count;
}
