// SPDX-License-Identifier: GPL-2.0
/* A QP's state, timer and memory. */
#include "engine.h"

/* A receive has no doorbell, so a QP in error looks for new ones this often. */
#define FLUSH_PERIOD	5000

static LIST_HEAD(roce_qps, roce_qp) qps;
static u64 earliest = NEVER;		/* no QP's deadline is before this */

void qp_set_timer(struct roce_qp *qp, u64 delay)
{
	qp->deadline = delay == NEVER ? NEVER : microseconds() + delay;
	earliest = MIN(earliest, qp->deadline);
}

void roce_qp_add(struct roce_qp *qp)
{
	qp->deadline = NEVER;
	LIST_INSERT_HEAD(&qps, qp, link);
}

void roce_qp_remove(struct roce_qp *qp)
{
	while (roce_leave(qp, NULL))
		;
	LIST_REMOVE(qp, link);
}

static void flush(struct roce_qp *qp)
{
	requester_flush(qp);
	responder_flush(qp);
	qp_set_timer(qp, FLUSH_PERIOD);
}

void roce_set_state(struct roce_qp *qp, enum roce_state state)
{
	if (state == qp->state)
		return;
	qp->state = state;
	if (state == ROCE_RESET) {
		memset(&qp->requester, 0, sizeof(qp->requester));
		memset(&qp->responder, 0, sizeof(qp->responder));
		qp_set_timer(qp, NEVER);
	} else if (state == ROCE_ERROR) {
		flush(qp);
		qp_event(qp, ROCE_ENTERED_ERROR);
	}
}

u64 roce_run_timers(u64 now)
{
	if (now < earliest)
		return earliest;

	earliest = NEVER;
	for (struct roce_qp *qp = LIST_FIRST(&qps); qp; qp = LIST_NEXT(qp, link)) {
		if (qp->deadline > now)
			earliest = MIN(earliest, qp->deadline);
		else if (qp->state == ROCE_ERROR)
			flush(qp);
		else
			requester_timeout(qp);
	}
	return earliest;
}

/* Store or load a part of a list, which must be long enough. With no @data, only check it. */
bool sgl_use(struct roce_qp *qp, const struct roce_sgl *sgl, u64 offset, void *data, u64 length,
	     enum roce_access access)
{
	for (const struct roce_sge *entry = sgl->entries; length; entry++) {
		struct roce_sge part = *entry;

		if (offset >= part.length) {
			offset -= part.length;
			continue;
		}
		part.address += offset;
		part.length = MIN(part.length - offset, length);
		if (!qp->port->ops->use_key(qp, part, access, data, access != ROCE_MAY_GATHER))
			return false;
		if (data)
			data += part.length;
		length -= part.length;
		offset = 0;
	}
	return true;
}
