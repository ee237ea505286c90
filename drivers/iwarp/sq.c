// SPDX-License-Identifier: GPL-2.0

#include "sq.h"

static_assert(sizeof(struct siw_sge) == sizeof(struct keel_sge));
static_assert(sizeof(struct keel_sge) * SIW_MAX_SGE >= SIW_MAX_INLINE);

static int init_for_process(struct iwarp_qp *qp)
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

	sq->wqe_mask = min(sq->ring.size, IWARP_SQ_WINDOW) - 1;
	sq->wqes = kvmalloc_array(sq->wqe_mask + 1, IWARP_WQE_SIZE, GFP_KERNEL_ACCOUNT);
	return sq->wqes ? 0 : keel_refuse(-ENOMEM, "no memory for a send queue");
}

int iwarp_sq_init(struct iwarp_qp *qp)
{
	struct soft_queue *queue;

	if (!keel_object_is_kernel(&qp->base.obj))
		return init_for_process(qp);
	queue = soft_send_queue_create(&qp->base.config.cap);
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	qp->sq.queue = queue;
	qp->sq.wqe_mask = IWARP_SQ_WINDOW - 1;
	return 0;
}

void iwarp_sq_exit(struct iwarp_qp *qp)
{
	keel_shared_free(qp->sq.ring.shared);
	soft_queue_free(qp->sq.queue);
	kvfree(qp->sq.wqes);
}

/* Drops every request without a completion. */
void iwarp_sq_reset(struct iwarp_qp *qp)
{
	struct iwarp_sq *sq = &qp->sq;

	if (sq->queue)
		soft_queue_consume(sq->queue, soft_queue_count(sq->queue));
	else
		iwarp_ring_drain(&sq->ring);
	memset_startat(sq, 0, head);
}

/*
 * Decodes all of a ring's entry but its data, and returns -1. An opcode that we lack is returned
 * instead. The request then counts as a send, since libsiw looks up a completion's opcode
 * without checking it.
 */
static int decode_header(struct soft_wqe *wqe, const struct siw_sqe *sqe)
{
	u16 flags = READ_ONCE(sqe->flags);
	u8 opcode = READ_ONCE(sqe->opcode);

	wqe->wr_id = READ_ONCE(sqe->id);
	wqe->length = 0;
	wqe->opcode = opcode == SIW_OP_WRITE ? KEEL_WR_RDMA_WRITE :
		      opcode == SIW_OP_READ ? KEEL_WR_RDMA_READ :
		      opcode == SIW_OP_SEND_REMOTE_INV ? KEEL_WR_SEND_WITH_INV : KEEL_WR_SEND;
	wqe->flags = (flags & SIW_WQE_SIGNALLED ? KEEL_SEND_SIGNALED : 0) |
		     (flags & SIW_WQE_SOLICITED ? KEEL_SEND_SOLICITED : 0) |
		     (flags & SIW_WQE_READ_FENCE ? KEEL_SEND_FENCE : 0) |
		     (flags & SIW_WQE_INLINE ? KEEL_SEND_INLINE : 0);
	wqe->status = KEEL_WC_SUCCESS;
	wqe->rkey = READ_ONCE(sqe->rkey);
	wqe->invalidate_rkey = wqe->rkey;
	wqe->remote.address = READ_ONCE(sqe->raddr);
	return wqe->opcode == KEEL_WR_SEND && opcode != SIW_OP_SEND ? opcode : -1;
}

/* Inline data follows the first SGE, which holds its length. */
static enum keel_wc_status decode_data(const struct keel_qp *qp, struct soft_wqe *wqe,
				       const struct siw_sqe *sqe)
{
	if (wqe->flags & KEEL_SEND_INLINE)
		return soft_wqe_fetch_inline(qp, wqe, &sqe->sge[1], READ_ONCE(sqe->sge[0].length));
	return soft_wqe_fetch_list(qp, wqe, sqe->sge, READ_ONCE(sqe->num_sge));
}

/* Whether an unanswered read is going to invalidate the region of @key. */
static bool awaits_invalidation(const struct iwarp_sq *sq, u32 key)
{
	for (u32 index = sq->head; index != sq->tail; index++) {
		const struct soft_wqe *wqe = iwarp_sq_wqe(sq, index);

		if (wqe->opcode == KEEL_WR_RDMA_READ_WITH_INV &&
		    !((wqe->sge->lkey ^ key) & ~SOFT_TAG_MASK))
			return true;
	}
	return false;
}

/*
 * Sends and writes are finished once their data is copied, so only reads can hold a request
 * back. An invalidation waits for all of them, because a response may still need the key.
 * A registration waits only for a read that invalidates its own region. Clients post one before
 * each read, and would otherwise never have more than one read outstanding.
 */
static bool may_start(const struct iwarp_qp *qp, const struct soft_wqe *wqe)
{
	const struct iwarp_sq *sq = &qp->sq;

	if (!sq->reads)
		return true;
	if ((wqe->flags & KEEL_SEND_FENCE) || wqe->opcode == KEEL_WR_LOCAL_INV)
		return false;
	if (wqe->opcode == KEEL_WR_REG_MR)
		return !awaits_invalidation(sq, wqe->rkey);
	return !iwarp_is_read(wqe) || sq->reads < qp->base.attr.max_rd_atomic;
}

/* Moves the ring's oldest entry to @wqe, if it may start. */
static bool take_from_ring(struct iwarp_qp *qp, struct soft_wqe *wqe)
{
	const struct siw_sqe *sqe = iwarp_ring_slot(&qp->sq.ring, 0);
	int unknown_opcode = decode_header(wqe, sqe);

	if (!may_start(qp, wqe))
		return false;
	if (likely(unknown_opcode < 0)) {
		wqe->status = decode_data(&qp->base, wqe, sqe);
	} else {
		soft_qp_explain(&qp->base, -EOPNOTSUPP, "iWARP has no opcode %d", unknown_opcode);
		wqe->status = KEEL_WC_LOC_QP_OP_ERR;
	}
	iwarp_ring_consume(&qp->sq.ring);
	return true;
}

static enum keel_wc_status admit(const struct keel_qp *qp, struct soft_wqe *wqe)
{
	if (iwarp_is_read(wqe) && !qp->attr.max_rd_atomic) {
		soft_qp_explain(qp, -EINVAL, "it cannot read, with an initiator_depth of 0");
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	if (wqe->opcode == KEEL_WR_RDMA_READ_WITH_INV && wqe->num_sge != 1) {
		soft_qp_explain(qp, -EINVAL, "a read that invalidates needs one SGE, and has %u",
				wqe->num_sge);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	return soft_wqe_admit(qp, wqe);
}

/*
 * The next request, if it may start now. It is then at tail - 1. One that has a status is to be
 * finished with that, and nothing is started after it.
 */
struct soft_wqe *iwarp_sq_take(struct iwarp_qp *qp)
{
	struct iwarp_sq *sq = &qp->sq;
	u32 started = sq->tail - sq->head;
	struct soft_wqe *wqe;

	lockdep_assert_held(&qp->lock);
	if (started > sq->wqe_mask || (started && iwarp_sq_wqe(sq, sq->tail - 1)->status) ||
	    !iwarp_sq_has_next(sq))
		return NULL;
	wqe = iwarp_sq_wqe(sq, sq->tail);
	if (sq->queue ? !may_start(qp, wqe) : !take_from_ring(qp, wqe))
		return NULL;

	__clear_bit(sq->tail++ % IWARP_SQ_WINDOW, sq->finished);
	wqe->status = wqe->status ?: admit(&qp->base, wqe);
	return wqe;
}

/* The request's place is freed first, since its done handler may post another at once. */
static void complete_oldest(struct iwarp_qp *qp, enum keel_wc_status status)
{
	struct iwarp_sq *sq = &qp->sq;
	struct keel_wc wc;
	bool signalled = soft_wqe_completion(&qp->base, iwarp_sq_wqe(sq, sq->head), status, &wc);

	sq->head++;
	if (sq->queue)
		soft_queue_consume(sq->queue, 1);
	if (signalled)
		iwarp_qp_complete(qp, qp->base.config.send_cq, &wc, false);
}

/* Requests complete in order. False if one that has failed did, which fails the QP. */
bool iwarp_sq_finish(struct iwarp_qp *qp, u32 index, enum keel_wc_status status)
{
	struct iwarp_sq *sq = &qp->sq;

	lockdep_assert_held(&qp->lock);
	iwarp_sq_wqe(sq, index)->status = status;
	__set_bit(index % IWARP_SQ_WINDOW, sq->finished);
	while (sq->head != sq->tail && iwarp_sq_is_finished(sq, sq->head)) {
		status = iwarp_sq_wqe(sq, sq->head)->status;
		if (status)
			iwarp_qp_fail(qp);
		complete_oldest(qp, status);
		if (status)
			return false;
	}
	return true;
}

/* Returns how many it has flushed that had not started. */
u32 iwarp_sq_flush(struct iwarp_qp *qp, u32 budget)
{
	struct iwarp_sq *sq = &qp->sq;
	u32 count = 0;

	lockdep_assert_held(&qp->lock);
	while (sq->head != sq->tail)
		complete_oldest(qp, iwarp_sq_wqe(sq, sq->head)->status ?: KEEL_WC_WR_FLUSH_ERR);
	for (; count < budget && iwarp_sq_has_next(sq); count++) {
		if (!sq->queue) {
			decode_header(iwarp_sq_wqe(sq, sq->tail), iwarp_ring_slot(&sq->ring, 0));
			iwarp_ring_consume(&sq->ring);
		}
		sq->tail++;
		complete_oldest(qp, KEEL_WC_WR_FLUSH_ERR);
	}
	return count;
}
