// SPDX-License-Identifier: MIT

#include <sys/eventfd.h>

#include "cq.h"
#include "endpoint.h"

/* See report_lost() in failure.c. */
#define REPORT_DELAY 5

static void count(struct op *op, int change)
{
	if (!op->peer || !call_transmits(&op->call))
		return;
	op->peer->sends += change;
	if (op->call.flags & FI_INJECT)
		op->peer->injects += change;
	if (call_is_unwatched(&op->call))
		op->ep->unwatched += change;
}

struct op *op_new(struct endpoint *ep, struct peer *peer, const struct call *call)
{
	size_t copied = call->flags & FI_INJECT ? call->len : 0;
	struct op *op = malloc(sizeof(*op) + copied);

	if (!op)
		return NULL;
	*op = (struct op){ .call = *call, .ep = ep, .peer = peer, .holds = 1 };
	if (copied)
		op->call.buf = memcpy(op->copy, call->buf, copied);
	count(op, 1);
	return op;
}

static bool needs_entry(const struct op *op)
{
	struct peer *peer = op->peer;
	bool of_peer = peer && op->cause == peer->cause;

	if (op->ep->closing)
		return false;
	if (!op->cause)
		return op->call.flags & FI_COMPLETION;
	if (!call_is_unwatched(&op->call)) {
		if (of_peer)
			peer->reported = true;
		return true;
	}
	if (of_peer && !peer->reported && !peer->report_in)
		peer->report_in = REPORT_DELAY;

	/* Reading the CQ of an endpoint that has failed gives the cause in any case. */
	return !of_peer && !op->ep->cause;
}

void op_put(struct op *op)
{
	struct cq *cq = call_transmits(&op->call) ? op->ep->tx.cq : op->ep->rx.cq;

	if (--op->holds)
		return;
	count(op, -1);
	if (!cq || !needs_entry(op)) {
		free(op);
		return;
	}
	op->index = op->peer ? op->peer->address.index : NO_INDEX;
	if (cq->sleepers && TAILQ_EMPTY(&cq->entries))
		eventfd_write(cq->wake_fd, 1);
	TAILQ_INSERT_TAIL(&cq->entries, op, node);
}

/* Lets go with a result. The first failure counts, but any other outweighs a truncation. */
void op_end(struct op *op, enum cause cause)
{
	if (cause && (!op->cause || op->cause == CAUSE_TRUNCATED))
		op->cause = cause;
	op_put(op);
}
