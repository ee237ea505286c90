// SPDX-License-Identifier: MIT

#include "arrival.h"
#include "failure.h"
#include "progress.h"
#include "transfer.h"

#define BATCH 32

static bool is_rma_piece(const struct request *request)
{
	return request->op && (request->verb == VERB_READ || request->verb == VERB_WRITE);
}

/* A bad key is the fault of one RMA operation. Any other failure leaves a gap in the protocol. */
static enum cause judge(const struct request *request, enum ibv_wc_status status)
{
	if (is_rma_piece(request) && status == IBV_WC_REM_ACCESS_ERR)
		return CAUSE_REMOTE_KEY;
	if (is_rma_piece(request) && status == IBV_WC_LOC_PROT_ERR)
		return CAUSE_LOCAL_KEY;

	/* The key of a window stops working when its owner closes or gives up. */
	if (status == IBV_WC_RETRY_EXC_ERR || status == IBV_WC_REM_ACCESS_ERR)
		peer_blame(request->peer, CAUSE_PEER_GONE);
	else
		peer_blame(request->peer, CAUSE_TRANSPORT);
	return request->peer->cause;
}

static void take_completion(struct endpoint *ep, const struct ibv_wc *wc)
{
	struct request *request = request_of(wc);

	/* Revoking empties the table a moment before it stops the QP. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR ||
	    (wc->status && job_diagnose(&ep->domain->job) == CAUSE_REVOKED)) {
		endpoint_blame(ep);
	} else if (!request) {
		arrival_take(ep, wc);
	} else if (request->peer->untried) {
		request->peer->untried = false;
		queue_complete(request, CAUSE_NONE);
	} else if (wc->status) {
		queue_complete(request, judge(request, wc->status));
	} else {
		if (is_rma_piece(request))
			transfer_continue(request->op);
		queue_complete(request, CAUSE_NONE);
	}
}

static void tick_if_due(struct endpoint *ep)
{
	int64_t now = now_ms();

	if (now < ep->next_tick)
		return;
	ep->next_tick = now + TICK_MS;
	failure_tick(ep);
}

bool progress(struct endpoint *ep)
{
	struct ibv_wc wcs[BATCH];
	int count;

	if (ep->stopped)
		return false;
	ep->unpolled = 0;
	count = ibv_poll_cq(ep->queue.cq, BATCH, wcs);
	for (int i = 0; i < count && !ep->cause; i++)
		take_completion(ep, &wcs[i]);
	tick_if_due(ep);
	if (ep->needs_sweep)
		failure_sweep(ep);
	queue_flush(ep);
	return count == BATCH || ep->needs_sweep;
}

bool progress_domain(struct domain *domain)
{
	bool more = false;

	for (struct endpoint *ep = TAILQ_FIRST(&domain->endpoints); ep; ep = TAILQ_NEXT(ep, node))
		more |= progress(ep);
	return more;
}
