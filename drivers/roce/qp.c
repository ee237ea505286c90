// SPDX-License-Identifier: GPL-2.0
/* What both halves of a QP do: complete a request, and fail the QP. */

#include "qp.h"
#include "roce/base/cq.h"

/* Either of the QP's locks is enough, because it is the work item that flushes the queues. */
void roce_qp_fail(struct roce_qp *qp)
{
	WRITE_ONCE(qp->base.attr.state, KEEL_QP_ERROR);
	roce_qp_defer(qp);
}

/* If the CQ is full, the owner will never learn of the request, so the QP fails. */
void roce_qp_complete(struct roce_qp *qp, struct keel_cq *cq, const struct keel_wc *wc,
		      bool solicited)
{
	if (likely(roce_cq_push(cq, wc, solicited)) || roce_qp_state(qp) == KEEL_QP_ERROR)
		return;
	roce_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
}
