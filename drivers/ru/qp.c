// SPDX-License-Identifier: GPL-2.0
/* What all parts of an RU QP do: allocate, complete a request, and fail the QP. */

#include "qp.h"
#include "roce/base/cq.h"

/* Traffic arrives in anybody's context, so the QP's maker is charged explicitly. */
void *ru_qp_alloc(struct ru_qp *qp, size_t size)
{
	struct mem_cgroup *old = set_active_memcg(qp->hold.memcg);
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

/* If the CQ is full, the owner will never learn of the request, so the QP fails. */
void ru_qp_complete(struct ru_qp *qp, struct keel_cq *cq, struct keel_wc *wc)
{
	lockdep_assert_held(&qp->lock);
	if (qp->base.attr.state == KEEL_QP_RESET)
		return;
	wc->vendor_err = qp->job->base.attr.id;
	wc->qp = &qp->base;
	if (unlikely(!roce_cq_push(cq, wc, false)) && ru_qp_is_running(qp))
		fail(qp);
}

void ru_qp_revoke(struct ru_qp *qp)
{
	guard(spinlock_bh)(&qp->lock);
	if (ru_qp_is_running(qp)) {
		ru_qp_explain(qp, -EKEYREVOKED, "the job has been revoked");
		fail(qp);
	}
}
