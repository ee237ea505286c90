// SPDX-License-Identifier: GPL-2.0

#include "rq.h"

static struct iwarp_srq *to_iwarp_srq(struct keel_srq *srq)
{
	return container_of(srq, struct iwarp_srq, base);
}

static int init_receives(struct iwarp_receives *posted, struct keel_object *owner, u32 *max_wr,
			 u32 *max_sge)
{
	struct soft_queue *queue;
	int err;

	if (keel_object_is_kernel(owner)) {
		queue = soft_recv_queue_create(*max_wr, *max_sge);
		if (!IS_ERR(queue))
			posted->queue = queue;
		return PTR_ERR_OR_ZERO(queue);
	}
	err = iwarp_ring_init(&posted->ring, owner->ctx, *max_wr, sizeof(struct siw_rqe), 0);
	*max_wr = posted->ring.size;
	*max_sge = SIW_MAX_SGE;
	return err;
}

static void free_receives(struct iwarp_receives *posted)
{
	keel_shared_free(posted->ring.shared);
	soft_queue_free(posted->queue);
}

static bool has_at_least(const struct iwarp_receives *posted, u32 count)
{
	if (posted->queue)
		return soft_queue_count(posted->queue) >= count;
	return iwarp_ring_has(&posted->ring, count - 1);
}

int iwarp_rq_init(struct iwarp_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;

	if (qp->base.config.srq)
		return 0;
	return init_receives(&qp->rq.posted, &qp->base.obj, &cap->max_recv_wr, &cap->max_recv_sge);
}

void iwarp_rq_exit(struct iwarp_qp *qp)
{
	free_receives(&qp->rq.posted);
}

/* Drops every request without a completion. */
void iwarp_rq_reset(struct iwarp_qp *qp)
{
	struct soft_queue *queue = qp->rq.posted.queue;

	if (queue)
		soft_queue_consume(queue, soft_queue_count(queue));
	else
		iwarp_ring_drain(&qp->rq.posted.ring);
	memset_startat(&qp->rq, 0, has_request);
}

static bool take_from(struct iwarp_rq *rq, struct iwarp_receives *posted)
{
	if (!has_at_least(posted, 1))
		return false;
	if (posted->queue) {
		const struct soft_recv *recv = soft_queue_peek(posted->queue, 0);

		rq->wr_id = recv->wr_id;
		rq->num_sge = recv->num_sge;
		memcpy(rq->sge, recv->sge, recv->num_sge * sizeof(*rq->sge));
		soft_queue_consume(posted->queue, 1);
	} else {
		const struct siw_rqe *rqe = iwarp_ring_slot(&posted->ring, 0);

		rq->wr_id = READ_ONCE(rqe->id);
		rq->num_sge = READ_ONCE(rqe->num_sge);
		memcpy(rq->sge, rqe->sge, sizeof(rq->sge));
		iwarp_ring_consume(&posted->ring);
	}
	rq->has_request = true;
	return true;
}

/* False if none is posted. */
bool iwarp_rq_take(struct iwarp_qp *qp)
{
	struct iwarp_srq *srq;

	lockdep_assert_held(&qp->lock);
	if (qp->rq.has_request)
		return true;
	if (!qp->base.config.srq)
		return take_from(&qp->rq, &qp->rq.posted);

	srq = to_iwarp_srq(qp->base.config.srq);
	guard(spinlock)(&srq->lock);
	if (!take_from(&qp->rq, &srq->posted))
		return false;
	if (srq->base.attr.limit && !has_at_least(&srq->posted, srq->base.attr.limit)) {
		WRITE_ONCE(srq->base.attr.limit, 0);
		keel_object_event(&srq->base.obj, KEEL_EVENT_SRQ_LIMIT);
	}
	return true;
}

/* Appends to the request that was taken. */
enum keel_wc_status iwarp_rq_place(struct iwarp_qp *qp, const u8 *payload, u32 length)
{
	struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_LOCAL_WRITE);
	struct iwarp_rq *rq = &qp->rq;
	u64 end = (u64)rq->placed + length;
	struct soft_cursor cursor;

	if (rq->num_sge > SIW_MAX_SGE) {
		soft_qp_explain(&qp->base, -EINVAL, "a receive has %u SGEs, and the limit is %d",
				rq->num_sge, SIW_MAX_SGE);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	if (!soft_receive_fits(&qp->base, end, soft_list_bytes(rq->sge, rq->num_sge)))
		return KEEL_WC_LOC_LEN_ERR;

	if (qp->base.config.srq)
		asker.pd = qp->base.config.srq->obj.pd;
	soft_cursor_init(&cursor, &asker, rq->sge, rq->num_sge, rq->placed);
	soft_cursor_write(&cursor, payload, length);
	soft_cursor_close(&cursor);
	soft_cursor_explain(&cursor, &qp->base);
	rq->placed = end;
	return cursor.problem ? KEEL_WC_LOC_PROT_ERR : KEEL_WC_SUCCESS;
}

/* @invalidated is NULL, or points to the key that the send has invalidated. */
void iwarp_rq_complete(struct iwarp_qp *qp, enum keel_wc_status status, bool solicited,
		       const u32 *invalidated)
{
	struct iwarp_rq *rq = &qp->rq;
	const struct keel_wc wc = {
		.wr_id		= rq->wr_id,
		.qp		= &qp->base,
		.status		= status,
		.opcode		= KEEL_WC_RECV,
		.byte_len	= status ? 0 : rq->placed,
		.flags		= invalidated ? KEEL_WC_WITH_INV : 0,
		.invalidated_rkey = invalidated ? *invalidated : 0,
	};

	rq->has_request = false;
	rq->placed = 0;
	rq->msn++;
	iwarp_qp_complete(qp, qp->base.config.recv_cq, &wc, solicited);
}

/* Returns how many it has flushed that had not been taken. */
u32 iwarp_rq_flush(struct iwarp_qp *qp, u32 budget)
{
	struct iwarp_rq *rq = &qp->rq;
	u32 count = 0;

	lockdep_assert_held(&qp->lock);
	if (rq->has_request)
		iwarp_rq_complete(qp, KEEL_WC_WR_FLUSH_ERR, false, NULL);
	if (qp->base.config.srq) {
		if (!rq->last_wqe_reported)
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_LAST_WQE);
		rq->last_wqe_reported = true;
		return 0;
	}
	for (; count < budget && take_from(rq, &rq->posted); count++)
		iwarp_rq_complete(qp, KEEL_WC_WR_FLUSH_ERR, false, NULL);
	return count;
}

int iwarp_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct siw_uresp_create_srq *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_srq *srq = to_iwarp_srq(base);
	int err = PTR_ERR_OR_ZERO(reply) ?:
		  init_receives(&srq->posted, &base->obj, &base->attr.max_wr, &base->attr.max_sge);

	if (err)
		return err;
	spin_lock_init(&srq->lock);
	if (reply) {
		reply->num_rqe = srq->posted.ring.size;
		reply->srq_key = srq->posted.ring.shared->offset;
	}
	return 0;
}

int iwarp_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		     struct keel_udata *udata)
{
	guard(spinlock_bh)(&to_iwarp_srq(base)->lock);
	if (mask & KEEL_SRQ_LIMIT)
		WRITE_ONCE(base->attr.limit, attr->limit);
	return 0;
}

int iwarp_post_srq_recv(struct keel_srq *base, const struct keel_recv_wr *wr,
			const struct keel_recv_wr **bad_wr)
{
	return soft_post_recv(to_iwarp_srq(base)->posted.queue, wr, bad_wr);
}

void iwarp_destroy_srq(struct keel_srq *base)
{
	free_receives(&to_iwarp_srq(base)->posted);
}
