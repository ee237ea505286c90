// SPDX-License-Identifier: MIT

#include "send.h"

static bool goes_eagerly(const struct op *op)
{
	return op->call.len <= EAGER_MAX && op->call.len + MESSAGE_COST <= op->peer->credit &&
	       !(op->call.flags & FI_MATCH_COMPLETE);
}

static struct request *add_envelope(struct op *op, enum packet_type type)
{
	struct request *request = queue_add_packet(op->peer, op, type);
	const struct call *call = &op->call;

	if (!request)
		return NULL;
	request->header.flags = htole16((call->flags & FI_TAGGED ? HEADER_TAGGED : 0) |
					(call->flags & FI_REMOTE_CQ_DATA ? HEADER_CQ_DATA : 0));
	request->header.message = htole32(op->message);
	request->header.length = htole64(call->len);
	request->header.tag = htole64(call->tag);
	request->header.cq_data = htole64(call->flags & FI_REMOTE_CQ_DATA ? call->cq_data : 0);
	return request;
}

static void send_eagerly(struct op *op)
{
	op->peer->credit -= op->call.len + MESSAGE_COST;
	do {
		struct request *request = add_envelope(op, PACKET_EAGER);

		if (!request)
			return;
		request->header.start = htole32(op->begun);
		request->data = op->call.buf + op->begun;
		request->length = MIN(op->call.len - op->begun, PAYLOAD_MAX);
		op->begun += request->length;
	} while (op->begun < op->call.len);
}

void send_start(struct op *op)
{
	op->message = op->peer->next_sent++;
	if (goes_eagerly(op)) {
		send_eagerly(op);
	} else if (add_envelope(op, PACKET_OFFER)) {
		TAILQ_INSERT_TAIL(&op->peer->offered, op, node);
		return;
	}
	op_put(op);
}

/* Straight from the application's buffer. False if that cannot be pinned. */
static bool write_window(struct op *op, const struct header *grant)
{
	void *data = op->call.buf + le64toh(grant->offset);
	struct keel_mr *pin = job_pin(&op->ep->domain->job, data, le32toh(grant->size), 0);
	struct request *request = pin ? queue_add(op->peer, op, VERB_WRITE_WINDOW) : NULL;

	if (!request) {
		if (pin)
			keel_dereg_mr(pin);
		return false;
	}
	request->header.window = grant->window;
	request->data = data;
	request->length = le32toh(grant->size);
	request->pin = pin;
	request->lkey = pin->lkey;
	request->rkey = le32toh(grant->key);
	request->remote_address = le64toh(grant->address);
	return true;
}

static void copy_window(struct op *op, const struct header *grant)
{
	uint64_t offset = le64toh(grant->offset), end = offset + le32toh(grant->size);

	for (; offset < end; offset += PAYLOAD_MAX) {
		struct request *request = queue_add_packet(op->peer, op, PACKET_DATA);

		if (!request)
			return;
		request->header.window = grant->window;
		request->header.offset = htole64(offset);
		request->data = op->call.buf + offset;
		request->length = MIN(end - offset, PAYLOAD_MAX);
	}
}

static struct op *find_offer(struct peer *peer, uint32_t message)
{
	struct op *op = TAILQ_FIRST(&peer->offered);

	while (op && op->message != message)
		op = TAILQ_NEXT(op, node);
	return op;
}

/* Grants come in any order. Each says how much is wanted in all, so the last one is known. */
bool send_on_grant(struct peer *peer, const struct header *grant)
{
	uint64_t wanted = le64toh(grant->length), offset = le64toh(grant->offset);
	struct op *op = find_offer(peer, le32toh(grant->message));
	uint32_t size = le32toh(grant->size);

	if (!op || wanted > op->call.len || offset > wanted || size > wanted - offset ||
	    size > WINDOW_MAX || op->begun + size > wanted)
		return false;
	if (!grant->key || !size || !write_window(op, grant))
		copy_window(op, grant);
	op->begun += size;
	if (op->begun == wanted) {
		TAILQ_REMOVE(&peer->offered, op, node);
		op_put(op);
	}
	return true;
}

void send_abort(struct peer *peer)
{
	struct op *op;

	while ((op = TAILQ_FIRST(&peer->offered))) {
		TAILQ_REMOVE(&peer->offered, op, node);
		op_end(op, peer->cause);
	}
}
