// SPDX-License-Identifier: GPL-2.0
/* An RU QP's life: creation, changes of state, deferred work and destruction. */

#include <linux/rhashtable.h>
#include <keel/xarray.h>

#include "flow.h"
#include "roce/cq.h"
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

void *ru_qp_alloc(struct ru_qp *qp, size_t size)
{
	struct mem_cgroup *old = set_active_memcg(qp->memcg);
	void *memory = kzalloc(size, RU_GFP);

	set_active_memcg(old);
	return memory;
}

/* The work item flushes, so the caller's flows and contexts stay as they are for now. */
static void fail(struct ru_qp *qp)
{
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_ERROR);
	ru_qp_defer(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
}

/* A QP that has lost a completion cannot go on. */
void ru_qp_complete(struct ru_qp *qp, struct keel_cq *cq, struct ib_uverbs_wc *wc)
{
	if (qp->base.attr.state == KEEL_QP_RESET)
		return;
	wc->vendor_err = qp->job->base.attr.id;
	wc->qp_num = qp->base.config.ru.qpn;
	wc->port_num = KEEL_PORT_NUMBER;
	if (unlikely(!roce_cq_push(cq, wc, false)) && ru_qp_is_running(qp))
		fail(qp);
}

/* In ERR or, where completions go nowhere, in RESET. */
static void flush(struct ru_qp *qp)
{
	bool more;

	ru_flows_flush(qp);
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

int ru_doorbell(struct keel_qp *base)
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
	if (err == -EBUSY)
		return keel_refuse(-EADDRINUSE, "job %u already has a QP %u on %s",
				   job->base.attr.id, config->qpn, job->base.dev->name);
	return err < 0 ? keel_refuse(err, "no memory to index a QP") : 0;
}

static void free_queues(struct ru_qp *qp)
{
	ru_sq_free(qp);
	ru_rq_free(qp);
	mem_cgroup_put(qp->memcg);
}

int ru_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct rxe_create_qp_resp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct ru_qp *qp = to_ru_qp(base);
	int err;

	if (IS_ERR_OR_NULL(reply))
		return PTR_ERR(reply) ?: keel_refuse(-EOPNOTSUPP, "only a process has RU QPs");
	qp->dev = to_roce_device(base->obj.dev);
	qp->job = to_ru_job(base->config.ru.jkey->job);
	qp->memcg = get_mem_cgroup_from_mm(current->mm);
	spin_lock_init(&qp->lock);
	INIT_WORK(&qp->work, ru_qp_work);
	timer_setup(&qp->timer, ru_qp_timer, 0);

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
	rhashtable_destroy(&qp->openings);
free_flows:
	rhashtable_destroy(&qp->flows);
free_queues:
	free_queues(qp);
	return err;
}

int ru_modify_qp(struct keel_qp *base, const struct keel_qp_attr *attr)
{
	struct ru_qp *qp = to_ru_qp(base);

	guard(spinlock_bh)(&qp->lock);
	if (attr->state == KEEL_QP_RTS && READ_ONCE(qp->job->base.revoked))
		return refuse_revoked(qp);
	/* The core saw the state before we took the lock. */
	if (attr->state == KEEL_QP_RTS && base->attr.state == KEEL_QP_ERROR)
		return keel_refuse(-EINVAL, "QP %u has just failed", base->config.ru.qpn);

	base->attr = *attr;
	if (!ru_qp_is_running(qp))
		flush(qp);
	return 0;
}

void ru_qp_revoke(struct ru_qp *qp)
{
	guard(spinlock_bh)(&qp->lock);
	if (ru_qp_is_running(qp)) {
		ru_qp_explain(qp, -EKEYREVOKED, "the job has been revoked");
		fail(qp);
	}
}

void ru_describe_qp(struct keel_qp *base, struct keel_description *out)
{
	struct ru_qp *qp = to_ru_qp(base);
	const struct ru_flow *flow;

	keel_describe(out, "job", NULL, qp->job->base.attr.id);
	keel_describe(out, "qpn", NULL, base->config.ru.qpn);
	keel_describe(out, "src_id", NULL, base->config.ru.source_id);
	keel_describe(out, "flows", NULL, atomic_read(&qp->flows.nelems));
	keel_describe(out, "contexts", NULL, atomic_read(&qp->openings.nelems));

	/* Each flow has its own path. This is that of the longest busy, or else of the last. */
	guard(spinlock_bh)(&qp->lock);
	keel_describe(out, "retrans", NULL, qp->retransmitted);
	flow = list_first_entry_or_null(&qp->busy, struct ru_flow, node);
	if (!flow && !list_empty(&qp->idle))
		flow = list_last_entry(&qp->idle, struct ru_flow, node);
	if (flow)
		roce_shares_describe(flow->shares, out);
}

void ru_destroy_qp(struct keel_qp *base)
{
	struct ru_qp *qp = to_ru_qp(base);

	scoped_guard(mutex, &qp->job->qps_lock)
		xa_erase(&qp->job->qps, base->config.ru.qpn);
	/* Packets that have found the QP get no further than its lock after this. */
	scoped_guard(spinlock_bh, &qp->lock) {
		base->attr.state = KEEL_QP_RESET;
		flush(qp);
	}
	timer_shutdown_sync(&qp->timer);
	cancel_work_sync(&qp->work);
	keel_xa_finish(&qp->contexts);
	rhashtable_destroy(&qp->openings);
	rhashtable_destroy(&qp->flows);
	free_queues(qp);
}
