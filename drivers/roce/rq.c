// SPDX-License-Identifier: GPL-2.0

#include "rq.h"
#include "srq.h"

#define SLOWEST_RECHECK HZ

static u32 max_sge(const struct roce_qp *qp)
{
	const struct keel_qp_config *config = &qp->base.config;

	return config->srq ? config->srq->attr.max_sge : config->cap.max_recv_sge;
}

int roce_rq_init(struct roce_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	struct roce_rq *rq = &qp->rq;

	spin_lock_init(&rq->lock);
	if (!qp->base.config.srq) {
		int err;

		cap->max_recv_sge = max(cap->max_recv_sge, 1);
		err = roce_ring_init(&rq->ring, qp->base.obj.ctx, cap->max_recv_wr,
				     roce_receive_entry_size(cap->max_recv_sge));
		if (err)
			return err;
		cap->max_recv_wr = rq->ring.mask;
	}
	rq->sge = kmalloc_array(max_sge(qp), sizeof(*rq->sge), GFP_KERNEL_ACCOUNT);
	return rq->sge ? 0 : keel_refuse(-ENOMEM, "no memory for a receive queue");
}

void roce_rq_free(struct roce_qp *qp)
{
	kfree(qp->rq.answers);
	kfree(qp->rq.sge);
	roce_ring_free(&qp->rq.ring);
}

/* Drops every request without a completion. */
void roce_rq_reset(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;

	if (rq->ring.buf)
		roce_ring_consume(&rq->ring, roce_ring_posted(&rq->ring));
	memset_startat(rq, 0, has_request);
}

static bool take_from(struct roce_qp *qp, struct roce_ring *ring)
{
	const struct rxe_recv_wqe *slot = roce_ring_slot(ring, ring->index);
	struct roce_rq *rq = &qp->rq;

	if (!roce_ring_posted(ring))
		return false;
	rq->wr_id = READ_ONCE(slot->wr_id);
	rq->sge_count = READ_ONCE(slot->dma.num_sge);
	rq->capacity = 0;
	if (rq->sge_count <= max_sge(qp)) {
		roce_ring_fetch(rq->sge, slot->dma.sge, rq->sge_count * sizeof(*rq->sge));
		rq->capacity = soft_list_bytes(rq->sge, rq->sge_count);
	}
	roce_ring_consume(ring, 1);
	rq->has_request = true;
	return true;
}

/* False if none is posted. A request that an abandoned message took is used again. */
bool roce_rq_take(struct roce_qp *qp)
{
	struct roce_srq *srq;

	if (qp->rq.has_request)
		return true;
	if (!qp->base.config.srq)
		return take_from(qp, &qp->rq.ring);

	srq = container_of(qp->base.config.srq, struct roce_srq, base);
	guard(spinlock)(&srq->lock);
	if (!take_from(qp, &srq->ring))
		return false;
	roce_srq_check_limit(srq);
	return true;
}

/* Points @cursor at where @length bytes go in the request that was taken, if they fit. */
enum keel_wc_status roce_rq_open(struct roce_qp *qp, u32 offset, u32 length,
				 struct soft_cursor *cursor)
{
	struct soft_asker asker = roce_qp_asker(qp, IB_UVERBS_ACCESS_LOCAL_WRITE);
	u64 end = (u64)offset + length;
	struct roce_rq *rq = &qp->rq;

	if (rq->sge_count > max_sge(qp)) {
		roce_qp_explain(qp, -EINVAL, "a receive has %u SGEs, and the limit is %u",
				rq->sge_count, max_sge(qp));
		return KEEL_WC_LOCAL_OPERATION;
	}
	if (!soft_receive_fits(&qp->base, end, rq->capacity))
		return KEEL_WC_LOCAL_LENGTH;
	if (qp->base.config.srq)
		asker.pd = qp->base.config.srq->obj.pd;
	soft_cursor_init(cursor, &asker, rq->sge, rq->sge_count, offset);
	return KEEL_WC_SUCCESS;
}

static void retire(struct roce_qp *qp, struct ib_uverbs_wc *wc, bool solicited)
{
	wc->wr_id = qp->rq.wr_id;
	qp->rq.has_request = false;
	roce_qp_complete(qp, qp->base.config.recv_cq, wc, solicited);
}

/* @arrival is the message's last packet. */
void roce_rq_complete(struct roce_qp *qp, const struct roce_arrival *arrival, u32 length)
{
	const struct roce_packet *last = arrival->packet;
	bool datagram = qp->service == ROCE_UD;
	struct ib_uverbs_wc wc = {
		.opcode		= last->op == ROCE_WRITE ? KEEL_WC_RECV_WRITE_IMM : KEEL_WC_RECV,
		.byte_len	= length,
		.src_qp		= datagram ? last->source_qpn : qp->base.attr.peer_qpn,
		.wc_flags	= datagram ? KEEL_WC_GRH : 0,
	};

	/* ConnectX says here which IP header the buffer starts with, and UCX counts on it. */
	if (datagram)
		wc.sl = ipv6_addr_v4mapped(arrival->source) ? KEEL_WC_SL_IPV4 : KEEL_WC_SL_IPV6;
	if (qp->base.config.type == KEEL_QP_GSI) {
		const struct keel_gid *gid =
			keel_gid_find(&qp->dev->soft.base.port, arrival->destination,
				      arrival->netdev);

		wc.slid = gid ? gid->index : U16_MAX;
	}
	if (last->flags & ROCE_IMMEDIATE) {
		wc.wc_flags |= KEEL_WC_WITH_IMM;
		wc.ex.imm_data = cpu_to_be32(last->extra);
	} else if (last->flags & ROCE_INVALIDATE) {
		wc.wc_flags |= KEEL_WC_WITH_INV;
		wc.ex.invalidate_rkey = last->extra;
	}
	roce_count(qp->dev, ROCE_RECEIVES);
	retire(qp, &wc, last->flags & ROCE_SOLICITED);
}

void roce_rq_abort(struct roce_qp *qp, enum keel_wc_status status)
{
	struct ib_uverbs_wc wc = { .status = status, .opcode = KEEL_WC_RECV };

	retire(qp, &wc, false);
}

/*
 * In the error state. Posting a receive rings no doorbell, so a QP with a queue
 * of its own keeps looking, less often the longer it finds nothing.
 */
void roce_rq_flush(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;
	u32 left;

	if (rq->has_request)
		roce_rq_abort(qp, KEEL_WC_FLUSHED);

	if (qp->base.config.srq) {
		if (!rq->last_wqe_reported)
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_LAST_WQE);
		rq->last_wqe_reported = true;
		return;
	}

	left = roce_qp_ration(qp, roce_ring_posted(&rq->ring));
	rq->recheck = left ? 1 : clamp(rq->recheck * 2, 1, SLOWEST_RECHECK);
	while (left-- && take_from(qp, &rq->ring))
		roce_rq_abort(qp, KEEL_WC_FLUSHED);
	timer_reduce(&qp->rq_timer, jiffies + rq->recheck);
}

/* Does for a kernel client what librxe does for a process. */
int roce_post_recv(struct keel_qp *base, u64 wr_id, const struct ib_uverbs_sge *buffer)
{
	struct roce_qp *qp = to_roce_qp(base);
	struct roce_ring *ring = &qp->rq.ring;
	struct rxe_recv_wqe *slot;

	guard(spinlock_bh)(&qp->rq.lock);
	if (!ring->buf || roce_qp_state(qp) == KEEL_QP_RESET)
		return keel_refuse(-EINVAL, "QP %u is in RESET, or receives from an SRQ",
				   base->obj.id);
	if (roce_ring_posted(ring) == ring->mask)
		return -ENOMEM;

	slot = roce_ring_slot(ring, roce_ring_producer(ring));
	slot->wr_id = wr_id;
	slot->dma.num_sge = 1;
	memcpy(slot->dma.sge, buffer, sizeof(*buffer));
	roce_ring_set_producer(ring, roce_ring_producer(ring) + 1);
	return 0;
}
