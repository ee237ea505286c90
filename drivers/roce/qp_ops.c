// SPDX-License-Identifier: GPL-2.0
/* A QP's life: creation, changes of state, deferred work and destruction. */

#include "compat.h"
#include "doorbell.h"
#include "qp_ops.h"
#include "requester.h"
#include "responder.h"
#include "response.h"
#include "rq.h"
#include "soft/cq.h"
#include "sq.h"

static void run_responder(struct roce_qp *qp)
{
	if (roce_qp_state(qp) == KEEL_QP_ERROR) {
		if (!qp->rq.fatal_syndrome)
			roce_send_due_ack(qp);
		roce_rq_flush(qp);
		return;
	}
	roce_responses_send(qp);
	roce_respond_to_held(qp);
}

static void roce_qp_work(struct work_struct *item)
{
	struct roce_qp *qp = container_of(item, struct roce_qp, work);

	guard(rcu)();
	scoped_guard(spinlock_bh, &qp->sq.lock)
		roce_requester_resume(qp);
	scoped_guard(spinlock_bh, &qp->rq.lock)
		run_responder(qp);
}

static void resume_responder(struct roce_qp *qp)
{
	guard(rcu)();
	guard(spinlock)(&qp->rq.lock);
	run_responder(qp);
}

static enum hrtimer_restart roce_qp_response_timer(struct hrtimer *timer)
{
	resume_responder(container_of(timer, struct roce_qp, response_timer));
	return HRTIMER_NORESTART;
}

static void roce_qp_rq_lane_send(struct roce_lane *lane)
{
	resume_responder(container_of(lane, struct roce_qp, rq.lane));
}

static void take_turn(struct roce_qp *qp)
{
	guard(spinlock)(&qp->sq.lock);
	roce_requester_resume(qp);
}

static void roce_qp_sq_lane_send(struct roce_lane *lane)
{
	take_turn(container_of(lane, struct roce_qp, sq.lane));
}

static void roce_qp_outbound_turn(struct roce_share *share)
{
	take_turn(container_of(share, struct roce_qp, sq.shares[ROCE_OUTBOUND]));
}

static void roce_qp_inbound_turn(struct roce_share *share)
{
	take_turn(container_of(share, struct roce_qp, sq.shares[ROCE_INBOUND]));
}

static void roce_qp_sq_timer(struct timer_list *timer)
{
	roce_qp_defer(container_of(timer, struct roce_qp, sq_timer));
}

static void roce_qp_rq_timer(struct timer_list *timer)
{
	roce_qp_defer(container_of(timer, struct roce_qp, rq_timer));
}

static void roce_qp_sq_wake(struct keel_waiter *waiter)
{
	roce_qp_defer(container_of(waiter, struct roce_qp, sq.waiter));
}

static void roce_qp_rq_wake(struct keel_waiter *waiter)
{
	roce_qp_defer(container_of(waiter, struct roce_qp, rq.hold.waiter));
}

static int roce_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct rxe_create_qp_resp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct roce_qp *qp = to_roce_qp(base);
	int err;

	if (IS_ERR(reply))
		return PTR_ERR(reply);
	qp->dev = to_roce_device(base->obj.dev);
	qp->service = keel_qp_is_datagram(base) ? ROCE_UD :
		      base->config.type == KEEL_QP_UC ? ROCE_UC : ROCE_RC;
	INIT_WORK(&qp->work, roce_qp_work);
	roce_share_init(&qp->sq.shares[ROCE_OUTBOUND], roce_qp_outbound_turn);
	roce_share_init(&qp->sq.shares[ROCE_INBOUND], roce_qp_inbound_turn);
	for (int i = 0; i < ROCE_DIRECTIONS; i++)
		qp->sq.shares[i].has_lane = true;
	timer_setup(&qp->sq_timer, roce_qp_sq_timer, 0);
	timer_setup(&qp->rq_timer, roce_qp_rq_timer, 0);
	hrtimer_setup(&qp->response_timer, roce_qp_response_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_PINNED_SOFT);
	hrtimer_setup(&qp->cork_timer, roce_cork_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_PINNED_SOFT);
	roce_lane_init(&qp->sq.lane, roce_qp_sq_lane_send);
	roce_lane_init(&qp->rq.lane, roce_qp_rq_lane_send);

	err = roce_sq_init(qp) ?: roce_rq_init(qp);
	if (err) {
		roce_sq_free(qp);
		roce_rq_free(qp);
		return err;
	}
	keel_waiter_init(&qp->sq.waiter, roce_qp_sq_wake);
	roce_hold_init(&qp->rq.hold, roce_qp_rq_wake);
	if (reply) {
		reply->sq_mi = roce_ring_mapping(&qp->sq.wq.ring);
		reply->rq_mi = roce_ring_mapping(&qp->rq.wq.ring);
	}
	return 0;
}

/* With both locks. */
static void enter_state(struct roce_qp *qp, enum keel_qp_state from, u32 mask)
{
	const struct keel_qp_attr *attr = &qp->base.attr;

	qp->mtu = keel_mtu_bytes(attr->mtu);
	if (mask & KEEL_QP_RQ_PSN)
		qp->rq.psn = attr->rq_psn;
	if (mask & KEEL_QP_SQ_PSN)
		roce_sq_start(qp, attr->sq_psn);
	if (attr->state != from)
		qp->sq.drain_event_due = attr->state == KEEL_QP_SQD && attr->notify_drained;

	if (attr->state == KEEL_QP_RESET) {
		roce_sq_reset(qp);
		roce_rq_reset(qp);
	} else if (attr->state == KEEL_QP_ERROR) {
		roce_sq_flush(qp);
		roce_rq_flush(qp);
	} else if (from >= KEEL_QP_RTS) {
		roce_qp_defer(qp);
	}
}

/* What a change of attributes needs, allocated before the locks are taken. */
struct resources {
	struct roce_response *responses;
	struct roce_reads reads;
	struct roce_congestion *contexts[ROCE_DIRECTIONS];
};

/* With both locks. It takes over the counts on @contexts, which may be NULL. */
static void change_path(struct roce_qp *qp, struct roce_congestion **contexts)
{
	for (int i = 0; i < ROCE_DIRECTIONS; i++) {
		roce_share_join(&qp->sq.shares[i], contexts[i]);
		contexts[i] = NULL;
	}
	qp->sq.hop = (struct keel_next_hop){};
	qp->rq.hop = qp->sq.hop;
}

/* Success leaves in @supplies what the QP no longer needs. */
static int commit(struct roce_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		  struct resources *resources)
{
	enum keel_qp_state from;

	guard(spinlock_bh)(&qp->sq.lock);
	guard(spinlock)(&qp->rq.lock);

	/* The core saw the state before it took these locks. */
	from = roce_qp_state(qp);
	if (from == KEEL_QP_ERROR && attr->state != KEEL_QP_RESET && attr->state != KEEL_QP_ERROR)
		return keel_refuse(-EINVAL, "QP %u has just failed", qp->base.obj.id);
	if (from == KEEL_QP_SQD && attr->state == KEEL_QP_SQD && qp->sq.head != qp->sq.tail)
		return keel_refuse(-EINVAL, "QP %u has not drained yet", qp->base.obj.id);
	/* Those that are still in the ring were posted to a failed queue. */
	if (from == KEEL_QP_SQE && attr->state == KEEL_QP_RTS && roce_wq_posted(&qp->sq.wq))
		return keel_refuse(-EBUSY, "QP %u has not flushed its sends yet", qp->base.obj.id);

	qp->base.attr = *attr;
	if ((mask & KEEL_QP_MAX_DEST_RD_ATOMIC) || attr->state == KEEL_QP_RESET)
		roce_responses_exchange(qp, &resources->responses);
	if (mask & KEEL_QP_MAX_RD_ATOMIC) {
		swap(qp->sq.reads, resources->reads);
		qp->sq.shares[ROCE_INBOUND].depth = max(attr->max_rd_atomic, 1U);
	}
	if ((mask & KEEL_QP_PATH) || attr->state == KEEL_QP_RESET)
		change_path(qp, resources->contexts);
	enter_state(qp, from, mask);
	return 0;
}

static int alloc_resources(const struct roce_qp *qp, const struct keel_qp_attr *attr, u32 mask,
			   struct resources *resources)
{
	if ((mask & KEEL_QP_MAX_DEST_RD_ATOMIC) && attr->max_dest_rd_atomic) {
		resources->responses = roce_responses_alloc(attr->max_dest_rd_atomic);
		if (!resources->responses)
			return keel_refuse(-ENOMEM, "no memory to track %u reads",
					   attr->max_dest_rd_atomic);
	}
	if ((mask & KEEL_QP_MAX_RD_ATOMIC) &&
	    roce_reads_init(&resources->reads, attr->max_rd_atomic))
		return keel_refuse(-ENOMEM, "no memory to track %u reads", attr->max_rd_atomic);

	if (!(mask & KEEL_QP_PATH) || qp->service != ROCE_RC ||
	    attr->path.kind == KEEL_PATH_LOOPBACK)
		return 0;
	for (int i = 0; i < ROCE_DIRECTIONS; i++) {
		resources->contexts[i] = roce_congestion_get(&attr->path, qp->base.obj.owner.uid, i,
							     GFP_KERNEL_ACCOUNT);
		if (!resources->contexts[i])
			return keel_refuse(-ENOMEM, "no memory for a path's congestion window");
	}
	return 0;
}

/* A program may end its QP as soon as it has seen the last message, whose ACK must still go. */
static void send_held_back(struct roce_qp *qp)
{
	bool ack_due;

	roce_send_held_back(qp);
	scoped_guard(spinlock_bh, &qp->rq.lock)
		ack_due = qp->rq.ack_due;
	if (ack_due)
		roce_lane_flush(&qp->rq.lane);
}

static int roce_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
			  struct keel_udata *udata)
{
	struct roce_qp *qp = to_roce_qp(base);
	struct resources resources = {};
	int err;

	send_held_back(qp);
	err = alloc_resources(qp, attr, mask, &resources) ?: commit(qp, attr, mask, &resources);
	kfree(resources.responses);
	kfree(resources.reads.ends);
	for (int i = 0; i < ROCE_DIRECTIONS; i++)
		roce_congestion_put(resources.contexts[i]);
	return err;
}

static void roce_query_qp(struct keel_qp *base, struct keel_qp_attr *attr)
{
	struct roce_qp *qp = to_roce_qp(base);

	/* A snapshot of moving numbers, which is not worth stopping traffic for. */
	attr->sq_psn = READ_ONCE(qp->sq.fresh) & ROCE_PSN_MASK;
	attr->rq_psn = READ_ONCE(qp->rq.psn);
	attr->draining = attr->state == KEEL_QP_SQD &&
			 READ_ONCE(qp->sq.head) != READ_ONCE(qp->sq.tail);
}

static void roce_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	struct roce_qp *qp = container_of(obj, struct roce_qp, base.obj);
	const struct keel_path *path = &qp->base.attr.path;

	keel_describe(out, "sends_posted", NULL, roce_wq_posted(&qp->sq.wq));
	if (!qp->base.config.srq)
		keel_describe(out, "recvs_posted", NULL, roce_wq_posted(&qp->rq.wq));
	if (READ_ONCE(qp->rq.hold.count))
		keel_describe(out, "held", NULL, READ_ONCE(qp->rq.hold.count));
	if (path->sgid)
		keel_describe(out, "via", path->kind == KEEL_PATH_LOOPBACK ? "copy" : "wire", 0);

	guard(spinlock_bh)(&qp->sq.lock);
	roce_shares_describe(qp->sq.shares, out);
	if (roce_sq_has_window(&qp->sq))
		keel_describe(out, "retrans", NULL, qp->sq.retransmitted);
}

/* A request leaves its queue and enters the CQ under one lock, so it is not missed in between. */
static bool roce_qp_has_requests(struct keel_qp *base)
{
	struct roce_qp *qp = to_roce_qp(base);

	guard(spinlock_bh)(&qp->sq.lock);
	guard(spinlock)(&qp->rq.lock);
	return roce_wq_posted(&qp->sq.wq) || qp->rq.has_request ||
	       (!base->config.srq && roce_wq_posted(&qp->rq.wq)) || soft_qp_has_completions(base);
}

static void roce_destroy_qp(struct keel_qp *base)
{
	struct roce_congestion *none[ROCE_DIRECTIONS] = {};
	struct roce_qp *qp = to_roce_qp(base);

	send_held_back(qp);
	/* Packets that have found the QP get no further than its locks after this. */
	scoped_guard(spinlock_bh, &qp->sq.lock) {
		guard(spinlock)(&qp->rq.lock);
		base->attr.state = KEEL_QP_RESET;
		change_path(qp, none);
		roce_sq_reset(qp);
		roce_rq_reset(qp);
	}
	timer_shutdown_sync(&qp->sq_timer);
	timer_shutdown_sync(&qp->rq_timer);
	hrtimer_cancel(&qp->response_timer);
	hrtimer_cancel(&qp->cork_timer);
	roce_lane_flush(&qp->sq.lane);
	roce_lane_flush(&qp->rq.lane);
	keel_waiter_destroy(&qp->sq.waiter);
	roce_hold_destroy(&qp->rq.hold);
	cancel_work_sync(&qp->work);
	if (keel_object_is_kernel(&base->obj))
		soft_qp_purge_completions(base);
	roce_sq_free(qp);
	roce_rq_free(qp);
}

const struct keel_qp_ops roce_qp_ops = {
	.create		= roce_create_qp,
	.modify		= roce_modify_qp,
	.query		= roce_query_qp,
	.describe	= roce_describe_qp,
	.destroy	= roce_destroy_qp,
	.doorbell	= roce_doorbell,
	.post_send	= roce_post_send,
	.post_recv	= roce_post_recv,
	.has_requests	= roce_qp_has_requests,
};
