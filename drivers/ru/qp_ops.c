// SPDX-License-Identifier: GPL-2.0
/* An RU QP's life: creation, changes of state, deferred work and destruction. */

#include <linux/rhashtable.h>
#include <keel/xarray.h>

#include "qp_ops.h"
#include "recovery.h"
#include "requester.h"
#include "rq.h"
#include "sq.h"
#include "target.h"

/* Numbers that we choose stay clear of those that programs do, such as their ranks. */
#define OUR_NUMBERS	XA_LIMIT(BIT(23), KEEL_RU_MAX_QPN)

/* Posting a receive rings no doorbell, so a QP in ERR keeps looking. */
#define FLUSH_INTERVAL	(HZ / 2)

static struct ru_qp *to_ru_qp(struct keel_qp *qp)
{
	return container_of(qp, struct ru_qp, base);
}

/* In ERR or, where completions go nowhere, in RESET. */
static void flush(struct ru_qp *qp)
{
	bool more;

	keel_waiter_clear(&qp->waiter);
	roce_hold_clear(&qp->hold);
	ru_flows_flush(qp, UINT_MAX);
	ru_contexts_flush(qp);
	more = ru_sq_flush(qp);
	more |= ru_rq_flush(qp);
	if (more)
		ru_qp_defer(qp);
	else if (qp->base.attr.state == KEEL_QP_ERROR)
		ru_qp_wake_at(qp, jiffies + FLUSH_INTERVAL);
}

static void ru_qp_work(struct work_struct *item)
{
	struct ru_qp *qp = container_of(item, struct ru_qp, work);

	guard(rcu)();
	guard(spinlock_bh)(&qp->lock);
	if (ru_qp_is_running(qp)) {
		ru_target_serve_held(qp);
		ru_contexts_expire(qp);
		ru_flows_expire(qp);
		ru_flows_run(qp);
	} else if (qp->base.attr.state == KEEL_QP_ERROR) {
		flush(qp);
	}
}

static void ru_qp_timer(struct timer_list *timer)
{
	ru_qp_defer(container_of(timer, struct ru_qp, timer));
}

static void ru_qp_initiator_wake(struct keel_waiter *waiter)
{
	ru_qp_defer(container_of(waiter, struct ru_qp, waiter));
}

static void ru_qp_target_wake(struct keel_waiter *waiter)
{
	ru_qp_defer(container_of(waiter, struct ru_qp, hold.waiter));
}

static int ru_doorbell(struct keel_qp *base)
{
	struct ru_qp *qp = to_ru_qp(base);

	guard(rcu)();
	guard(spinlock_bh)(&qp->lock);
	if (base->attr.state == KEEL_QP_RESET) {
		ru_sq_flush(qp);
		return keel_refuse(-EINVAL, "QP %u is in RESET", base->config.ru.qpn);
	}
	if (ru_qp_is_running(qp))
		ru_flows_run(qp);
	else
		flush(qp);
	return 0;
}

static int refuse_revoked(const struct ru_qp *qp)
{
	return keel_refuse(-EKEYREVOKED, "job %u has been revoked", qp->job->base.attr.id);
}

/* Last, because packets find the QP from here on. */
static int join_job(struct ru_qp *qp)
{
	struct keel_ru_config *config = &qp->base.config.ru;
	struct ru_job *job = qp->job;
	int err;

	guard(mutex)(&job->qps_lock);
	if (READ_ONCE(job->base.revoked))
		return refuse_revoked(qp);
	if (config->has_qpn)
		err = xa_insert(&job->qps, config->qpn, qp, GFP_KERNEL_ACCOUNT);
	else
		err = xa_alloc_cyclic(&job->qps, &config->qpn, qp, OUR_NUMBERS, &job->next_qpn,
				      GFP_KERNEL_ACCOUNT);
	/* This is how the ranks of a host find an entry of the table that is free. */
	if (err == -EBUSY) {
		keel_record_probe(-EADDRINUSE, "job %u already has a QP %u on %s",
				  job->base.attr.id, config->qpn, job->base.dev->name);
		return -EADDRINUSE;
	}
	return err < 0 ? keel_refuse(err, "no memory to index a QP") : 0;
}

static void free_queues(struct ru_qp *qp)
{
	ru_sq_free(qp);
	ru_rq_free(qp);
}

static int ru_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct rxe_create_qp_resp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct ru_qp *qp = to_ru_qp(base);
	int err;

	if (IS_ERR_OR_NULL(reply))
		return PTR_ERR(reply) ?: keel_refuse(-EOPNOTSUPP, "only a process has RU QPs");
	qp->dev = to_roce_device(base->obj.dev);
	qp->job = to_ru_job(base->config.ru.jkey->job);
	qp->running_since = jiffies;
	spin_lock_init(&qp->lock);
	INIT_WORK(&qp->work, ru_qp_work);
	timer_setup(&qp->timer, ru_qp_timer, 0);
	keel_waiter_init(&qp->waiter, ru_qp_initiator_wake);
	roce_hold_init(&qp->hold, ru_qp_target_wake);

	err = ru_sq_init(qp) ?: ru_rq_init(qp) ?: ru_flows_init(qp);
	if (err)
		goto free_queues;
	err = ru_contexts_init(qp);
	if (err)
		goto free_flows;
	err = join_job(qp);
	if (err)
		goto free_contexts;
	reply->sq_mi = roce_ring_mapping(&qp->send_ring);
	reply->rq_mi = roce_ring_mapping(&qp->recv_ring);
	return 0;

free_contexts:
	rhashtable_destroy(&qp->by_syn);
free_flows:
	rhashtable_destroy(&qp->flows);
free_queues:
	roce_hold_destroy(&qp->hold);
	free_queues(qp);
	return err;
}

static int ru_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr, u32 mask,
			struct keel_udata *udata)
{
	struct ru_qp *qp = to_ru_qp(base);

	guard(spinlock_bh)(&qp->lock);
	if (attr->state == KEEL_QP_RTS && READ_ONCE(qp->job->base.revoked))
		return refuse_revoked(qp);
	/* The core saw the state before we took the lock. */
	if (attr->state == KEEL_QP_RTS && base->attr.state == KEEL_QP_ERROR)
		return keel_refuse(-EINVAL, "QP %u has just failed", base->config.ru.qpn);

	if (!ru_qp_is_running(qp))
		qp->running_since = jiffies;
	base->attr = *attr;
	if (!ru_qp_is_running(qp))
		flush(qp);
	return 0;
}

static void ru_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	struct keel_qp *base = container_of(obj, struct keel_qp, obj);
	struct ru_qp *qp = to_ru_qp(base);
	const struct ru_flow *flow;

	keel_describe(out, "job", NULL, qp->job->base.attr.id);
	keel_describe(out, "qpn", NULL, base->config.ru.qpn);
	keel_describe(out, "src_id", NULL, base->config.ru.source_id);
	keel_describe(out, "flows", NULL, atomic_read(&qp->flows.nelems));
	keel_describe(out, "contexts", NULL, atomic_read(&qp->by_syn.nelems));
	if (READ_ONCE(qp->hold.count))
		keel_describe(out, "held", NULL, READ_ONCE(qp->hold.count));

	/* Each flow has its own path. This is that of the longest busy, or else of the last. */
	guard(spinlock_bh)(&qp->lock);
	keel_describe(out, "retrans", NULL, qp->retransmitted);
	flow = list_first_entry_or_null(&qp->busy, struct ru_flow, node);
	if (!flow && !list_empty(&qp->idle))
		flow = list_last_entry(&qp->idle, struct ru_flow, node);
	if (flow)
		roce_shares_describe(flow->shares, out);
}

/* In batches, because a close that overflows a queue is not sent again. */
static void close_flows(struct ru_qp *qp)
{
	for (bool more = true; more; cond_resched()) {
		guard(spinlock_bh)(&qp->lock);
		more = ru_flows_flush(qp, ROCE_BUDGET);
	}
}

static void ru_destroy_qp(struct keel_qp *base)
{
	struct ru_qp *qp = to_ru_qp(base);

	scoped_guard(mutex, &qp->job->qps_lock)
		xa_erase(&qp->job->qps, base->config.ru.qpn);
	/* Packets that have found the QP get no further than its lock after this. */
	scoped_guard(spinlock_bh, &qp->lock)
		base->attr.state = KEEL_QP_RESET;
	close_flows(qp);
	scoped_guard(spinlock_bh, &qp->lock)
		flush(qp);
	timer_shutdown_sync(&qp->timer);
	keel_waiter_destroy(&qp->waiter);
	roce_hold_destroy(&qp->hold);
	cancel_work_sync(&qp->work);
	keel_xa_finish(&qp->contexts);
	rhashtable_destroy(&qp->by_syn);
	rhashtable_destroy(&qp->flows);
	free_queues(qp);
}

const struct keel_qp_ops ru_qp_ops = {
	.create		= ru_create_qp,
	.modify		= ru_modify_qp,
	.describe	= ru_describe_qp,
	.destroy	= ru_destroy_qp,
	.doorbell	= ru_doorbell,
};
