// SPDX-License-Identifier: GPL-2.0

#include "rq.h"

static struct iwarp_srq *to_iwarp_srq(struct keel_srq *srq)
{
	return container_of(srq, struct iwarp_srq, base);
}

static int make_ring(struct iwarp_ring *ring, struct keel_object *owner, u32 *max_wr, u32 *max_sge)
{
	int err = iwarp_ring_init(ring, owner->ctx, *max_wr, sizeof(struct siw_rqe), 0);

	*max_wr = ring->size;
	*max_sge = SIW_MAX_SGE;
	return err;
}

int iwarp_rq_init(struct iwarp_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;

	if (qp->base.config.srq)
		return 0;
	return make_ring(&qp->rq.ring, &qp->base.obj, &cap->max_recv_wr, &cap->max_recv_sge);
}

/* Drops every request without a completion. */
void iwarp_rq_reset(struct iwarp_qp *qp)
{
	iwarp_ring_drain(&qp->rq.ring);
	memset_startat(&qp->rq, 0, has_request);
}

static bool take_from(struct iwarp_rq *rq, struct iwarp_ring *ring)
{
	rq->has_request = iwarp_ring_peek(ring, &rq->request, sizeof(rq->request));
	if (rq->has_request)
		iwarp_ring_consume(ring);
	return rq->has_request;
}

/* False if none is posted. */
bool iwarp_rq_take(struct iwarp_qp *qp)
{
	struct iwarp_srq *srq;

	if (qp->rq.has_request)
		return true;
	if (!qp->base.config.srq)
		return take_from(&qp->rq, &qp->rq.ring);

	srq = to_iwarp_srq(qp->base.config.srq);
	guard(spinlock)(&srq->lock);
	if (!take_from(&qp->rq, &srq->ring))
		return false;
	if (srq->base.attr.limit && !iwarp_ring_has(&srq->ring, srq->base.attr.limit - 1)) {
		WRITE_ONCE(srq->base.attr.limit, 0);
		keel_object_event(&srq->base.obj, KEEL_EVENT_SRQ_LIMIT);
	}
	return true;
}

/* Appends to the request that was taken. */
enum siw_wc_status iwarp_rq_place(struct iwarp_qp *qp, const u8 *payload, u32 length)
{
	struct soft_asker asker = iwarp_qp_asker(qp, IB_UVERBS_ACCESS_LOCAL_WRITE);
	const struct siw_rqe *request = &qp->rq.request;
	const struct ib_uverbs_sge *list = (const void *)request->sge;
	u64 end = (u64)qp->rq.placed + length;
	struct soft_cursor cursor;

	if (request->num_sge > SIW_MAX_SGE) {
		soft_qp_explain(&qp->base, -EINVAL, "a receive has %u SGEs, and the limit is %d",
				request->num_sge, SIW_MAX_SGE);
		return SIW_WC_LOC_QP_OP_ERR;
	}
	if (!soft_receive_fits(&qp->base, end, soft_list_bytes(list, request->num_sge)))
		return SIW_WC_LOC_LEN_ERR;

	if (qp->base.config.srq)
		asker.pd = qp->base.config.srq->obj.pd;
	soft_cursor_init(&cursor, &asker, list, request->num_sge, qp->rq.placed);
	soft_cursor_write(&cursor, payload, length);
	soft_cursor_close(&cursor);
	soft_cursor_explain(&cursor, &qp->base);
	qp->rq.placed = end;
	return cursor.problem ? SIW_WC_LOC_PROT_ERR : SIW_WC_SUCCESS;
}

void iwarp_rq_complete(struct iwarp_qp *qp, enum siw_wc_status status, bool solicited)
{
	struct iwarp_rq *rq = &qp->rq;
	struct siw_cqe cqe = {
		.id = rq->request.id, .opcode = SIW_OP_RECEIVE, .status = status,
		.bytes = status ? 0 : rq->placed,
	};

	rq->has_request = false;
	rq->placed = 0;
	rq->msn++;
	iwarp_qp_complete(qp, qp->base.config.recv_cq, &cqe, solicited);
}

/* Returns how many it has flushed from the ring. */
u32 iwarp_rq_flush(struct iwarp_qp *qp, u32 budget)
{
	struct iwarp_rq *rq = &qp->rq;
	u32 count = 0;

	if (rq->has_request)
		iwarp_rq_complete(qp, SIW_WC_WR_FLUSH_ERR, false);
	if (qp->base.config.srq && !rq->last_wqe_reported)
		keel_object_event(&qp->base.obj, KEEL_EVENT_QP_LAST_WQE);
	rq->last_wqe_reported = true;

	for (; rq->ring.shared && count < budget && take_from(rq, &rq->ring); count++)
		iwarp_rq_complete(qp, SIW_WC_WR_FLUSH_ERR, false);
	return count;
}

int iwarp_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct siw_uresp_create_srq *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_srq *srq = to_iwarp_srq(base);
	int err = PTR_ERR_OR_ZERO(reply) ?:
		  make_ring(&srq->ring, &base->obj, &base->attr.max_wr, &base->attr.max_sge);

	if (err)
		return err;
	spin_lock_init(&srq->lock);
	reply->num_rqe = srq->ring.size;
	reply->srq_key = srq->ring.shared->offset;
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

void iwarp_destroy_srq(struct keel_srq *base)
{
	keel_shared_free(to_iwarp_srq(base)->ring.shared);
}
