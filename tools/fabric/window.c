// SPDX-License-Identifier: MIT
/*
 * A long message is pinned a window at a time, at both ends. So its size is not bound by
 * RLIMIT_MEMLOCK, and no registration is cached that a change of mapping could make stale.
 */

#include "window.h"

/* From one peer. While one is being written, the grants of the others are on their way. */
#define OPEN_WINDOWS 4

struct window {
	TAILQ_ENTRY(window) node;
	struct op *op;			/* which it holds */
	struct keel_mr *pin;		/* or NULL */
	size_t offset;
	uint32_t size;
	uint32_t filled;
	uint32_t number;
};

static struct header *add_grant(struct op *op, struct op *held)
{
	struct request *request = queue_add_packet(op->peer, held, PACKET_GRANT);

	if (!request)
		return NULL;
	request->header.message = htole32(op->message);
	request->header.length = htole64(op->wanted);
	return &request->header;
}

static bool open_window(struct peer *peer, struct op *op)
{
	struct window *window = malloc(sizeof(*window));
	struct header *grant = window ? add_grant(op, NULL) : NULL;
	void *data = op->call.buf + op->begun;

	if (!grant) {
		free(window);
		peer_blame(peer, CAUSE_NO_MEMORY);
		return false;
	}
	*window = (struct window){
		.op	= op,
		.offset	= op->begun,
		.size	= MIN(op->wanted - op->begun, WINDOW_MAX),
		.number	= op->ep->next_window++,
	};
	/* What fits one packet is copied sooner than it is pinned. */
	if (window->size > PAYLOAD_MAX)
		window->pin = job_pin(&op->ep->domain->job, data, window->size,
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	TAILQ_INSERT_TAIL(&peer->windows, window, node);
	peer->open_windows++;
	op->holds++;
	op->begun += window->size;

	grant->window = htole32(window->number);
	grant->offset = htole64(window->offset);
	grant->size = htole32(window->size);
	grant->address = htole64((uintptr_t)data);
	grant->key = htole32(window->pin ? window->pin->rkey : 0);
	return true;
}

static void open_windows(struct peer *peer)
{
	struct op *op;

	while (peer->open_windows < OPEN_WINDOWS && (op = TAILQ_FIRST(&peer->matched)) &&
	       open_window(peer, op)) {
		if (op->begun < op->wanted)
			continue;
		TAILQ_REMOVE(&peer->matched, op, node);
		op_put(op);
	}
}

void window_fetch(struct op *op)
{
	struct peer *peer = op->peer;

	if (peer->cause) {
		op_end(op, peer->cause);
	} else if (op->wanted) {
		TAILQ_INSERT_TAIL(&peer->matched, op, node);
		open_windows(peer);
	} else {
		/* The sender waits for this grant, so the receive does too. */
		add_grant(op, op);
		op_put(op);
	}
}

static void close_window(struct peer *peer, struct window *window, enum cause cause)
{
	TAILQ_REMOVE(&peer->windows, window, node);
	peer->open_windows--;
	if (window->pin)
		keel_dereg_mr(window->pin);
	op_end(window->op, cause);
	free(window);
}

static struct window *find_window(struct peer *peer, uint32_t number)
{
	struct window *window = TAILQ_FIRST(&peer->windows);

	while (window && window->number != number)
		window = TAILQ_NEXT(window, node);
	return window;
}

static void count_filled(struct peer *peer, struct window *window, uint32_t size)
{
	window->filled += size;
	if (window->filled < window->size)
		return;
	close_window(peer, window, CAUSE_NONE);
	open_windows(peer);
}

bool window_on_write(struct peer *peer, uint32_t number, uint32_t size)
{
	struct window *window = find_window(peer, number);

	if (!window || !window->pin || window->filled || size != window->size)
		return false;
	count_filled(peer, window, size);
	return true;
}

bool window_on_data(struct peer *peer, const struct buffer *packet, uint32_t size)
{
	struct window *window = find_window(peer, le32toh(packet->header.window));
	uint64_t offset = le64toh(packet->header.offset);

	if (!window || size > window->size - window->filled || offset < window->offset ||
	    offset - window->offset > window->size - size)
		return false;
	memcpy(window->op->call.buf + offset, packet->payload, size);
	count_filled(peer, window, size);
	return true;
}

void window_abort(struct peer *peer)
{
	struct op *op;

	while (!TAILQ_EMPTY(&peer->windows))
		close_window(peer, TAILQ_FIRST(&peer->windows), peer->cause);
	while ((op = TAILQ_FIRST(&peer->matched))) {
		TAILQ_REMOVE(&peer->matched, op, node);
		op_end(op, peer->cause);
	}
}
