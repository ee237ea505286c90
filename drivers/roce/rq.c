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
		err = roce_wq_init_receives(&rq->wq, &qp->base.obj, &cap->max_recv_wr,
					    cap->max_recv_sge);
		if (err)
			return err;
	}
	rq->sge = kmalloc_array(max_sge(qp), sizeof(*rq->sge), GFP_KERNEL_ACCOUNT);
	return rq->sge ? 0 : keel_refuse(-ENOMEM, "no memory for a receive queue");
}

void roce_rq_free(struct roce_qp *qp)
{
	kfree(qp->rq.responses);
	kfree(qp->rq.sge);
	roce_wq_free(&qp->rq.wq);
}

/* Drops every request without a completion. */
void roce_rq_reset(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;

	roce_wq_discard(&rq->wq);
	roce_hold_clear(&rq->hold);
	memset_startat(rq, 0, has_request);
}

/* A list that is too long is not copied, and roce_rq_open() reports it. */
static void copy_request(struct roce_qp *qp, u64 wr_id, const void *list, u32 count)
{
	struct roce_rq *rq = &qp->rq;

	rq->has_request = true;
	rq->wr_id = wr_id;
	rq->num_sge = count;
	rq->capacity = 0;
	if (count <= max_sge(qp)) {
		roce_ring_fetch(rq->sge, list, count * sizeof(*rq->sge));
		rq->capacity = soft_list_bytes(rq->sge, count);
	}
}

static bool take_from(struct roce_qp *qp, struct roce_wq *wq)
{
	if (!roce_wq_posted(wq))
		return false;
	if (wq->kernel) {
		const struct soft_recv *recv = soft_queue_peek(wq->kernel, 0);

		copy_request(qp, recv->wr_id, recv->sge, recv->num_sge);
	} else {
		const struct rxe_recv_wqe *slot = roce_ring_slot(&wq->ring, wq->ring.index);

		copy_request(qp, READ_ONCE(slot->wr_id), slot->dma.sge,
			     READ_ONCE(slot->dma.num_sge));
	}
	roce_wq_consume(wq, 1);
	return true;
}

/* False if none is posted. A request that an abandoned message took is used again. */
bool roce_rq_take(struct roce_qp *qp)
{
	struct roce_srq *srq;

	if (qp->rq.has_request)
		return true;
	if (!qp->base.config.srq)
		return take_from(qp, &qp->rq.wq);

	srq = container_of(qp->base.config.srq, struct roce_srq, base);
	guard(spinlock)(&srq->lock);
	if (!take_from(qp, &srq->wq))
		return false;
	roce_srq_check_limit(srq);
	return true;
}

/* Points @cursor at where @length bytes go in the request that was taken, if they fit. */
enum keel_wc_status roce_rq_open(struct roce_qp *qp, u32 offset, u32 length,
				 struct soft_cursor *cursor)
{
	struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_LOCAL_WRITE);
	u64 end = (u64)offset + length;
	struct roce_rq *rq = &qp->rq;

	if (rq->num_sge > max_sge(qp)) {
		roce_qp_explain(qp, -EINVAL, "a receive has %u SGEs, and the limit is %u",
				rq->num_sge, max_sge(qp));
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	if (!soft_receive_fits(&qp->base, end, rq->capacity))
		return KEEL_WC_LOC_LEN_ERR;
	if (qp->base.config.srq)
		asker.pd = qp->base.config.srq->obj.pd;
	soft_cursor_init(cursor, &asker, rq->sge, rq->num_sge, offset);
	return KEEL_WC_SUCCESS;
}

static void retire(struct roce_qp *qp, struct keel_wc *wc, bool solicited)
{
	lockdep_assert_held(&qp->rq.lock);
	wc->wr_id = qp->rq.wr_id;
	wc->qp = &qp->base;
	qp->rq.has_request = false;
	roce_qp_complete(qp, qp->base.config.recv_cq, wc, solicited);
}

static void describe_datagram(struct roce_qp *qp, const struct roce_arrival *arrival,
			      struct keel_wc *wc)
{
	const struct keel_gid *gid;

	wc->flags = KEEL_WC_GRH;
	wc->src_qp = arrival->packet->source_qpn;
	wc->network = ipv6_addr_v4mapped(arrival->source) ? KEEL_NETWORK_IPV4 : KEEL_NETWORK_IPV6;
	if (!keel_object_is_kernel(&qp->base.obj))
		return;

	/* If the GID has just gone, the client must not take the datagram for another's. */
	gid = keel_gid_find(&qp->dev->soft.base.port, arrival->destination, arrival->netdev,
			    KEEL_GID_ROCE_V2);
	if (gid) {
		wc->flags |= KEEL_WC_WITH_GID_INDEX;
		wc->gid_index = gid->index;
	} else {
		wc->network = KEEL_NETWORK_UNKNOWN;
	}
}

/* @arrival is the message's last packet. */
void roce_rq_complete(struct roce_qp *qp, const struct roce_arrival *arrival, u32 length)
{
	const struct roce_packet *last = arrival->packet;
	struct keel_wc wc = {
		.opcode		= last->op == ROCE_WRITE ? KEEL_WC_RECV_WRITE_IMM : KEEL_WC_RECV,
		.byte_len	= length,
		.src_qp		= qp->base.attr.dest_qpn,
	};

	if (qp->service == ROCE_UD)
		describe_datagram(qp, arrival, &wc);
	if (last->flags & ROCE_IMMEDIATE) {
		wc.flags |= KEEL_WC_WITH_IMM;
		wc.imm_data = cpu_to_be32(last->imm_or_rkey);
	} else if (last->flags & ROCE_INVALIDATE) {
		wc.flags |= KEEL_WC_WITH_INV;
		wc.invalidated_rkey = last->imm_or_rkey;
	}
	roce_qp_count(qp, ROCE_RECEIVES);
	retire(qp, &wc, last->flags & ROCE_SOLICITED);
}

void roce_rq_abort(struct roce_qp *qp, enum keel_wc_status status)
{
	struct keel_wc wc = { .status = status, .opcode = KEEL_WC_RECV };

	retire(qp, &wc, false);
}

/*
 * In the error state. A process rings no doorbell when it posts a receive, so its QP keeps
 * looking, less often the longer it finds nothing. A kernel client's post asks for a flush.
 */
void roce_rq_flush(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;
	u32 left;

	roce_hold_clear(&rq->hold);
	if (rq->has_request)
		roce_rq_abort(qp, KEEL_WC_WR_FLUSH_ERR);

	if (qp->base.config.srq) {
		if (!rq->last_wqe_reported)
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_LAST_WQE);
		rq->last_wqe_reported = true;
		return;
	}

	/* Pairs with soft_post_recv(): we find the request, or its poster finds the state. */
	smp_mb();
	left = roce_qp_flush_quota(qp, roce_wq_posted(&rq->wq));
	rq->recheck = left ? 1 : clamp(rq->recheck * 2, 1, SLOWEST_RECHECK);
	while (left-- && take_from(qp, &rq->wq))
		roce_rq_abort(qp, KEEL_WC_WR_FLUSH_ERR);
	if (!rq->wq.kernel)
		timer_reduce(&qp->rq_timer, jiffies + rq->recheck);
}

int roce_post_recv(struct keel_qp *base, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr)
{
	struct roce_qp *qp = to_roce_qp(base);
	int err;

	if (unlikely(roce_qp_state(qp) == KEEL_QP_RESET)) {
		*bad_wr = wr;
		return keel_refuse(-EINVAL, "QP %u is in RESET", base->obj.id);
	}
	err = soft_post_recv(qp->rq.wq.kernel, wr, bad_wr);
	if (unlikely(roce_qp_state(qp) == KEEL_QP_ERROR))
		roce_qp_defer(qp);
	return err;
}
