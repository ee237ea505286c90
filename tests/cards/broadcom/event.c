// SPDX-License-Identifier: GPL-2.0
/* Completion queues, notification queues, and the errors that the firmware reports. */
#include "broadcom.h"

enum { ENTRY_CQ = 0x30, ENTRY_SRQ = 0x32, ENTRY_QP_EVENT = 0x38 };
enum { EVENT_QP_ERROR = 0xc0, EVENT_CQ_ERROR };

#define SRQ_THRESHOLD	1
#define CQ_OVERFLOW	5
#define CQ_COALESCES	0x8	/* which the card is free not to do */

/* If set, a RoCE CQ's notification waits until after the CQ has been destroyed. */
bool hold_notifications;

static void interrupt_if_due(struct nq *nq)
{
	if (nq->armed && nq->ring.produced != nq->ring.consumed) {
		nq->armed = false;
		pci_interrupt(&nq->object.fn->pci, nq->vector);
	}
}

void nq_post(struct nq *nq, void *entry)
{
	if (ring_is_full(&nq->ring, 1))
		return violation("port %u: NQ %#x overflows", nq->object.fn->index, nq->object.id);
	ring_produce(nq->object.fn, &nq->ring, entry);
	interrupt_if_due(nq);
}

void nq_doorbell(struct nq *nq, u32 index, bool arm)
{
	ring_polled(&nq->object, &nq->ring, index);
	nq->armed = arm;
	interrupt_if_due(nq);
}

void release_nq(struct object *object)
{
	struct firmware *fw = &object->fn->fw;
	struct nq *nq = container_of(object, struct nq, object);

	if (fw->creq == nq)
		fw->creq = NULL;
	if (fw->events == nq)
		fw->events = NULL;
}

static void report(struct function *fn, void *entry)
{
	if (fn->fw.creq)
		nq_post(fn->fw.creq, entry);
}

static void notify(struct nq *nq, u64 handle)
{
	nq_post(nq, &(struct nq_cn){
		.type = ENTRY_CQ,
		.cq_handle_low = handle,
		.cq_handle_high = handle >> 32,
	});
}

static void notify_late(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);

	if (hold_notifications && object->kind == CQ)
		return;
	cq->notifying = false;
	notify(cq->nq, cq->handle);
}

/* A notification uses up the arming, and for RoCE also the kernel's leave to be armed. */
void cq_notify_if_due(struct cq *cq)
{
	u64 newest = cq->armed == ARMED ? cq->ring.produced : cq->solicited;

	if (!cq->enabled || !cq->armed || cq->notifying || newest <= cq->ring.consumed)
		return;
	cq->armed = DISARMED;
	cq->enabled = cq->object.kind == L2_CQ;
	cq->notifying = true;
	cq->notifications++;
	object_defer(&cq->object, notify_late);
}

/* Returns false if the entry is lost. */
bool cq_post(struct cq *cq, void *entry, bool solicited)
{
	struct function *fn = cq->object.fn;

	if (cq->overrun)
		return false;
	if (ring_is_full(&cq->ring, 1)) {
		cq->overrun = true;
		note("port %u: %s %#x overflows", fn->index, kind_names[cq->object.kind],
		     cq->object.id);
		report(fn, &(struct creq_cq_error_notification){
			.type = ENTRY_QP_EVENT,
			.cq_err_reason = CQ_OVERFLOW,
			.xid = cq->object.id,
			.event = EVENT_CQ_ERROR,
		});
		return false;
	}
	ring_produce(fn, &cq->ring, entry);
	if (solicited)
		cq->solicited = cq->ring.produced;
	cq_notify_if_due(cq);
	return true;
}

void create_cq(struct command *cmd)
{
	const struct cmdq_create_cq *in = cmd->in;
	struct cq *cq = object_make(cmd, CQ);

	if (!cq)
		return;
	cq->handle = in->cq_handle;
	cq->page = in->dpi;
	cq->nq = object_hold(cmd, NQ, in->cq_fco_cnq_id);
	cq->ring = (struct ring){ .entries = in->cq_size, .stride = sizeof(struct cq_req) };
	expect(cmd, cq->nq != cmd->fn->fw.creq && cq->nq != cmd->fn->fw.events);
	expect(cmd, in->dpi < DOORBELL_PAGES && in->cq_size <= MAX_CQ + 1);
	expect(cmd, !in->flags || (in->flags == CQ_COALESCES && is_current(cmd->fn)));
	ring_init(cmd, &cq->ring, in->pbl, in->pg_size_lvl & 3, in->pg_size_lvl >> 2, 0);
}

/* The reply counts a notification that is still on its way. */
void destroy_cq(struct command *cmd)
{
	const struct cmdq_destroy_cq *in = cmd->in;
	struct creq_destroy_cq_resp *reply = cmd->reply;
	struct cq *cq = object_find(cmd->fn, CQ, in->cq_cid), last = cq ? *cq : (struct cq){};

	object_destroy(cmd, CQ, in->cq_cid);
	if (cmd->failed)
		return;
	reply->total_cnq_events = last.notifications;
	if (last.notifying) {
		cmd->fn->late_notifications++;
		notify(last.nq, last.handle);
	}
}

void srq_took(struct srq *srq)
{
	if (!srq->enabled || srq->ring.produced - srq->ring.consumed >= srq->limit)
		return;
	srq->enabled = false;
	srq->limit = 0;
	nq_post(srq->nq, &(struct nq_srq_event){
		.type = ENTRY_SRQ,
		.event = SRQ_THRESHOLD,
		.srq_handle_low = srq->handle,
		.srq_handle_high = srq->handle >> 32,
	});
}

void qp_report_error(struct qp *qp, u8 reason)
{
	report(qp->object.fn, &(struct creq_qp_error_notification){
		.type = ENTRY_QP_EVENT,
		.xid = qp->object.id,
		.event = EVENT_QP_ERROR,
		.res_err_state_reason = reason,
	});
}
