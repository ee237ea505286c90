// SPDX-License-Identifier: MIT

#include "transfer.h"

#define REGISTERED_PIECE	(1024U * 1024 * 1024)
#define PINNED_PIECE		(2U * 1024 * 1024)

/* A buffer with no descriptor is pinned meanwhile. If it is short, or that fails, it is copied. */
static void choose_memory(struct request *request, const struct op *op)
{
	const struct keel_mr *region = op->call.flags & FI_INJECT ? NULL : op->call.desc;
	unsigned int access = request->verb == VERB_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
	const struct job *job = &op->ep->domain->job;
	size_t left = op->call.len - op->begun;

	request->data = op->call.buf + op->begun;
	request->length = MIN(left, region ? REGISTERED_PIECE : PINNED_PIECE);
	if (!region && left > PAYLOAD_MAX) {
		request->pin = job_pin(job, request->data, request->length, access);
		region = request->pin;
	}
	if (region)
		request->lkey = region->lkey;
	else
		request->length = MIN(left, PAYLOAD_MAX);
}

static void move_piece(struct op *op)
{
	enum verb verb = op->call.flags & FI_READ ? VERB_READ : VERB_WRITE;
	struct request *request = queue_add(op->peer, op, verb);

	if (!request)
		return;
	choose_memory(request, op);
	request->rkey = op->call.key;
	request->remote_address = op->call.remote_address + op->begun;
	op->begun += request->length;
}

void transfer_start(struct op *op)
{
	if (op->call.key > UINT32_MAX) {
		op_end(op, CAUSE_REMOTE_KEY);
		return;
	}
	move_piece(op);
	op_put(op);
}

/* A piece has landed. Nothing is ordered, so the peer is told only after the last. */
void transfer_continue(struct op *op)
{
	struct request *notice;

	if (op->begun < op->call.len) {
		move_piece(op);
		return;
	}
	if (!(op->call.flags & FI_REMOTE_CQ_DATA))
		return;
	notice = queue_add_packet(op->peer, op, PACKET_NOTICE);
	if (!notice)
		return;
	notice->header.length = htole64(op->call.len);
	notice->header.cq_data = htole64(op->call.cq_data);
}
