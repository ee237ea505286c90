// SPDX-License-Identifier: GPL-2.0
/* A QP's life: creation, changes of state, deferred work and destruction. */

#include "answer.h"
#include "cq.h"
#include "requester.h"
#include "rq.h"
#include "sq.h"

/* The work item flushes both queues, so the caller needs only the lock that it has. */
void roce_qp_fail(struct roce_qp *qp)
{
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_ERROR);
	roce_qp_defer(qp);
}

/* A QP that has lost a completion cannot go on. */
void roce_qp_complete(struct roce_qp *qp, struct keel_cq *cq, struct ib_uverbs_wc *wc,
		      bool solicited)
{
	wc->qp_num = qp->base.obj.id;
	wc->port_num = KEEL_PORT_NUMBER;
	if (likely(roce_cq_push(cq, wc, solicited)) || roce_qp_state(qp) == KEEL_QP_ERROR)
		return;
	roce_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
}

static void run_responder(struct roce_qp *qp)
{
	if (roce_qp_state(qp) == KEEL_QP_ERROR)
		roce_rq_flush(qp);
	else
		roce_answers_send(qp);
}

static void work(struct work_struct *item)
{
	struct roce_qp *qp = container_of(item, struct roce_qp, work);

	guard(rcu)();
	scoped_guard(spinlock_bh, &qp->sq.lock)
		roce_requester_resume(qp);
	scoped_guard(spinlock_bh, &qp->rq.lock)
		run_responder(qp);
}

static void on_sq_timer(struct timer_list *timer)
{
	roce_qp_defer(container_of(timer, struct roce_qp, sq_timer));
}

static void on_rq_timer(struct timer_list *timer)
{
	roce_qp_defer(container_of(timer, struct roce_qp, rq_timer));
}

int roce_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct rxe_create_qp_resp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct roce_qp *qp = to_roce_qp(base);
	int err;

	if (IS_ERR(reply))
		return PTR_ERR(reply);
	qp->dev = to_roce_device(base->obj.dev);
	qp->service = keel_qp_is_datagram(base) ? ROCE_UD :
		      base->config.type == KEEL_QP_UC ? ROCE_UC : ROCE_RC;
	INIT_WORK(&qp->work, work);
	timer_setup(&qp->sq_timer, on_sq_timer, 0);
	timer_setup(&qp->rq_timer, on_rq_timer, 0);

	err = roce_sq_init(qp) ?: roce_rq_init(qp);
	if (err) {
		roce_sq_free(qp);
		roce_rq_free(qp);
		return err;
	}
	if (reply) {
		reply->sq_mi = roce_ring_mapping(&qp->sq.ring);
		reply->rq_mi = roce_ring_mapping(&qp->rq.ring);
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

/* Success exchanges @answers for the QP's old ones. */
static int commit(struct roce_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		  struct roce_answer **answers)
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
	if (from == KEEL_QP_SQE && attr->state == KEEL_QP_RTS && roce_ring_posted(&qp->sq.ring))
		return keel_refuse(-EBUSY, "QP %u has not flushed its sends yet", qp->base.obj.id);

	qp->base.attr = *attr;
	if ((mask & KEEL_QP_MAX_PEER_READS) || attr->state == KEEL_QP_RESET)
		roce_answers_exchange(qp, answers);
	enter_state(qp, from, mask);
	return 0;
}

int roce_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
		   struct keel_udata *udata)
{
	struct roce_answer *answers = NULL;
	int err;

	if ((mask & KEEL_QP_MAX_PEER_READS) && attr->max_peer_reads) {
		answers = roce_answers_alloc(attr->max_peer_reads);
		if (!answers)
			return keel_refuse(-ENOMEM, "no memory to track %u reads",
					   attr->max_peer_reads);
	}
	err = commit(to_roce_qp(base), attr, mask, &answers);
	kfree(answers);
	return err;
}

void roce_query_qp(struct keel_qp *base, struct keel_qp_attr *attr)
{
	struct roce_qp *qp = to_roce_qp(base);

	/* A snapshot of moving numbers, which is not worth stopping traffic for. */
	attr->sq_psn = READ_ONCE(qp->sq.fresh) & ROCE_PSN_MASK;
	attr->rq_psn = READ_ONCE(qp->rq.psn);
	attr->draining = attr->state == KEEL_QP_SQD &&
			 READ_ONCE(qp->sq.head) != READ_ONCE(qp->sq.tail);
}

void roce_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	struct roce_qp *qp = container_of(obj, struct roce_qp, base.obj);
	const struct keel_path *path = &qp->base.attr.path;

	keel_describe(out, "sends_posted", NULL, roce_ring_posted(&qp->sq.ring));
	if (qp->rq.ring.buf)
		keel_describe(out, "recvs_posted", NULL, roce_ring_posted(&qp->rq.ring));
	if (path->sgid)
		keel_describe(out, "via", path->kind == KEEL_PATH_LOOPBACK ? "copy" : "wire", 0);
}

void roce_destroy_qp(struct keel_qp *base)
{
	struct roce_qp *qp = to_roce_qp(base);

	/* Packets that have found the QP get no further than its locks after this. */
	scoped_guard(spinlock_bh, &qp->sq.lock) {
		guard(spinlock)(&qp->rq.lock);
		base->attr.state = KEEL_QP_RESET;
		roce_sq_reset(qp);
		roce_rq_reset(qp);
	}
	timer_shutdown_sync(&qp->sq_timer);
	timer_shutdown_sync(&qp->rq_timer);
	cancel_work_sync(&qp->work);
	roce_sq_free(qp);
	roce_rq_free(qp);
}
