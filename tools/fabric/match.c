// SPDX-License-Identifier: MIT

#include "match.h"
#include "window.h"

static bool matches(const struct op *op, const struct message *message)
{
	return !((op->call.flags ^ message->flags) & FI_TAGGED) &&
	       !((op->call.tag ^ message->tag) & ~op->call.ignore) &&
	       (!op->peer || op->peer == message->peer);
}

static void describe(struct op *op, const struct message *message)
{
	op->peer = message->peer;
	op->message = message->number;
	op->length = message->length;
	op->call.flags |= message->flags;
	op->call.tag = message->tag;
	op->call.cq_data = message->cq_data;
}

static void deliver(struct op *op, struct message *message)
{
	bool offered = message->offered;

	describe(op, message);
	if (!(op->call.flags & FI_DISCARD)) {
		op->wanted = MIN(op->length, op->call.len);
		op->cause = op->wanted < op->length ? CAUSE_TRUNCATED : CAUSE_NONE;
	}
	if (!offered && !message->receive && op->wanted)
		memcpy(op->call.buf, message->payload, op->wanted);
	message_drop(message);
	if (offered)
		window_fetch(op);
	else
		op_put(op);
}

static void unpost(struct op *op)
{
	TAILQ_REMOVE(&op->ep->posted, op, node);
	if (op->peer)
		op->peer->posted--;
}

static struct op *find_posted(const struct message *message)
{
	struct op *op = TAILQ_FIRST(&message->peer->ep->posted);

	while (op && !matches(op, message))
		op = TAILQ_NEXT(op, node);
	return op;
}

/* It is the next in its peer's order, but lacks a part. Matching it now may spare it a copy. */
void match_ahead(struct message *message)
{
	struct op *op = find_posted(message);

	if (!op || op->call.len < message->length)
		return;
	unpost(op);
	describe(op, message);
	message->receive = op;
}

/* It is the next in its peer's order. */
void match_message(struct message *message)
{
	struct endpoint *ep = message->peer->ep;
	struct op *op = message->receive ?: find_posted(message);

	if (op) {
		if (!message->receive)
			unpost(op);
		deliver(op, message);
		return;
	}
	message = message_keep(message);
	if (!message)
		return;
	TAILQ_INSERT_TAIL(&ep->unexpected, message, node);
	TAILQ_INSERT_TAIL(&message->peer->unexpected, message, of_peer);
}

/* A directed receive does not look at what the other peers have sent. */
static struct message *find_unexpected(const struct op *op)
{
	const struct messages *list = op->peer ? &op->peer->unexpected : &op->ep->unexpected;
	struct message *message = TAILQ_FIRST(list);

	while (message && !matches(op, message))
		message = op->peer ? TAILQ_NEXT(message, of_peer) : TAILQ_NEXT(message, node);
	return message;
}

static struct message *take_unexpected(struct message *message)
{
	TAILQ_REMOVE(&message->peer->ep->unexpected, message, node);
	TAILQ_REMOVE(&message->peer->unexpected, message, of_peer);
	return message;
}

/* What a peer sent before it went can still be received. */
void match_receive(struct op *op)
{
	struct message *message = find_unexpected(op);

	if (message) {
		deliver(op, take_unexpected(message));
	} else if (op->peer && op->peer->cause) {
		op_end(op, op->peer->cause);
	} else {
		TAILQ_INSERT_TAIL(&op->ep->posted, op, node);
		if (op->peer)
			op->peer->posted++;
	}
}

void match_peek(struct op *op)
{
	struct message *message = find_unexpected(op);

	if (!message) {
		if (op->peer)
			op->peer->peeked = true;
		op_end(op, op->peer && op->peer->cause ? op->peer->cause : CAUSE_NO_MESSAGE);
		return;
	}
	if (op->call.flags & FI_DISCARD) {
		deliver(op, take_unexpected(message));
		return;
	}
	if (op->call.flags & FI_CLAIM) {
		take_unexpected(message)->claimant = op->call.context;
		TAILQ_INSERT_TAIL(&op->ep->claimed, message, node);
	}
	describe(op, message);
	op_put(op);
}

void match_claimed(struct op *op)
{
	struct message *message = TAILQ_FIRST(&op->ep->claimed);

	while (message && message->claimant != op->call.context)
		message = TAILQ_NEXT(message, node);
	if (!message) {
		op_end(op, CAUSE_NO_MESSAGE);
		return;
	}
	TAILQ_REMOVE(&op->ep->claimed, message, node);
	deliver(op, message);
}

/* Only a receive that has not matched can be cancelled. */
void match_cancel(struct endpoint *ep, void *context)
{
	struct op *op = TAILQ_FIRST(&ep->posted);

	while (op && op->call.context != context)
		op = TAILQ_NEXT(op, node);
	if (!op)
		return;
	unpost(op);
	op_end(op, CAUSE_CANCELED);
}

/* Ends the receives that wait for a peer that has failed, or all if the endpoint has. */
void match_abort(struct endpoint *ep)
{
	struct op *op, *next;

	for (op = TAILQ_FIRST(&ep->posted); op; op = next) {
		enum cause cause = ep->cause ?: op->peer ? op->peer->cause : CAUSE_NONE;

		next = TAILQ_NEXT(op, node);
		if (!cause)
			continue;
		unpost(op);
		op_end(op, cause);
	}
}

/* For an endpoint that has stopped. */
void match_forget(struct endpoint *ep)
{
	struct message *message;

	TAILQ_CONCAT(&ep->unexpected, &ep->claimed, node);
	while ((message = TAILQ_FIRST(&ep->unexpected))) {
		TAILQ_REMOVE(&ep->unexpected, message, node);
		free(message);
	}
}
