// SPDX-License-Identifier: GPL-2.0
/* From responses, and the lack of them, to completions and to packets that are to go again. */

#include "flow.h"

#define MIN_WINDOW	8U

/* A packet is lost once one that left this many later has been acknowledged. */
#define REORDERING	3

/* The time-out doubles up to a second, but less while the peer only lacks a receive. */
#define MAX_BACKOFF	6
#define NOT_READY_BACKOFF 2

static void shrink_window(struct ru_flow *flow)
{
	if ((s32)(flow->base - flow->recovery) < 0)
		return;
	flow->recovery = flow->next;
	flow->window = max(flow->window / 2, MIN_WINDOW);
}

static void time_out(struct ru_flow *flow)
{
	struct ru_qp *qp = flow->qp;

	if (time_after_eq(jiffies, flow->patience)) {
		roce_count(qp->dev, ROCE_RETRIES_EXCEEDED);
		ru_qp_explain(qp, -ETIMEDOUT, "QP %u at %pISc did not answer in %u s",
			      flow->peer.qpn, keel_printable(&flow->peer.address),
			      RU_PATIENCE / HZ);
		ru_flow_fail(flow, KEEL_WC_RETRIES_EXCEEDED, true);
	} else {
		roce_count(qp->dev, ROCE_RETRIES);
		flow->lost = flow->pending;
		flow->backoff = min(flow->backoff + 1, MAX_BACKOFF);
		shrink_window(flow);
		ru_flow_await_progress(flow);
	}
	ru_flow_settle(flow);
}

void ru_flows_expire(struct ru_qp *qp)
{
	struct ru_flow *flow, *next;

	list_for_each_entry_safe(flow, next, &qp->busy, node) {
		if (time_before(jiffies, flow->deadline))
			ru_qp_wake_at(qp, flow->deadline);
		else
			time_out(flow);
	}
	list_for_each_entry_safe(flow, next, &qp->idle, node) {
		if (time_before(jiffies, flow->deadline)) {
			ru_qp_wake_at(qp, flow->deadline);
			return;
		}
		ru_flow_close(flow);
	}
}

/* The packet that left as number @departure has arrived. */
static void infer_losses(struct ru_flow *flow, u16 departure)
{
	for (u64 bits = flow->pending & ~flow->lost; bits;) {
		unsigned int bit = ru_take_bit(&bits);

		if ((s16)(departure - flow->departure[ru_flow_slot(flow, bit)]) >= REORDERING) {
			flow->lost |= BIT_ULL(bit);
			shrink_window(flow);
		}
	}
}

static void acknowledge(struct ru_flow *flow, unsigned int bit)
{
	struct ru_op *op = flow->op[ru_flow_slot(flow, bit)];

	flow->pending &= ~BIT_ULL(bit);
	if (!op->acked++)
		flow->unmatched -= op->verb->needs_receive;
	if (op->acked == op->packets)
		ru_sq_complete(flow->qp, op, KEEL_WC_SUCCESS);
}

static void on_read_data(struct ru_flow *flow, unsigned int bit, const struct ru_arrival *arrival)
{
	struct ru_op *op = flow->op[ru_flow_slot(flow, bit)];
	u32 offset = ru_op_offset(op, arrival->packet.psn);
	struct soft_cursor cursor;
	bool placed;

	if (op->verb->opcode != RU_READ || arrival->packet.length != ru_op_length_at(op, offset)) {
		ru_qp_explain(flow->qp, -EPROTO, "%pISc sent data that was not asked for",
			      keel_printable(&flow->peer.address));
		ru_flow_fail_op(flow, op, KEEL_WC_BAD_RESPONSE);
		return;
	}
	ru_op_cursor(flow->qp, op, offset, &cursor);
	placed = soft_cursor_write(&cursor, arrival->payload, arrival->packet.length);
	soft_cursor_close(&cursor);
	if (placed)
		acknowledge(flow, bit);
	else
		ru_flow_fail_memory(flow, op, &cursor);
}

static void on_error(struct ru_flow *flow, unsigned int bit, u8 result)
{
	static const struct meaning {
		u8 result;
		u8 status;
		const char *reason;
	} meanings[] = {
		{ RU_BAD_KEY, KEEL_WC_REMOTE_ACCESS, "the key does not open that memory to it" },
		{ RU_FORBIDDEN, KEEL_WC_REMOTE_ACCESS, "the QP's access flags do not allow it" },
		{ RU_TOO_LONG, KEEL_WC_REMOTE_INVALID, "it exceeds the receive, or the MTU" },
		{ 0, KEEL_WC_REMOTE_OPERATION, "it could not be carried out" },
	};
	const struct meaning *meaning = meanings;

	while (meaning->result && meaning->result != result)
		meaning++;
	ru_qp_explain(flow->qp, -EREMOTEIO, "%pISc refused a request: %s",
		      keel_printable(&flow->peer.address), meaning->reason);
	ru_flow_fail_op(flow, flow->op[ru_flow_slot(flow, bit)], meaning->status);
}

/* The PSNs that the target has carried out, in the terms of our bitmaps. */
static u64 seen_by_target(const struct ru_flow *flow, const struct ru_packet *ack)
{
	s32 ahead = ack->base - flow->base;

	if (ahead >= RU_SPAN)
		return U64_MAX;
	if (ahead >= 0)
		return ack->seen << ahead | (BIT_ULL(ahead) - 1);
	return ahead > -RU_SPAN ? ack->seen >> -ahead : 0;
}

/* @answered is the bit of the packet that the ACK is for, if that is pending. */
static void on_ack(struct ru_flow *flow, u64 answered, const struct ru_arrival *arrival)
{
	const struct ru_packet *ack = &arrival->packet;
	u64 before = flow->pending;

	if (answered && ack->code != RU_OK)
		on_error(flow, __ffs64(answered), ack->code);
	else if (answered && ack->opcode == RU_READ)
		on_read_data(flow, __ffs64(answered), arrival);

	/* Only its data acknowledges a read. */
	for (u64 bits = flow->pending & seen_by_target(flow, ack); bits;) {
		unsigned int bit = ru_take_bit(&bits);

		if (flow->op[ru_flow_slot(flow, bit)]->verb->opcode != RU_READ)
			acknowledge(flow, bit);
	}
	if (flow->pending == before)
		return;

	flow->window = min(flow->window + 1, RU_SPAN);
	/* The ACK of a first copy says nothing of when the second left. */
	if (answered && (!(flow->repeated & answered) || (ack->delivery & RU_REPEATED)))
		infer_losses(flow, flow->departure[ack->psn % RU_SPAN]);
	ru_flow_note_progress(flow);
	ru_flow_settle(flow);
}

/* The timer sends a packet again that found no receive, for as long as the peer says so. */
static void on_nack(struct ru_flow *flow, const struct ru_packet *nack)
{
	if (nack->code == RU_NOT_READY) {
		roce_count(flow->qp->dev, ROCE_RNR_RECEIVED);
		flow->patience = jiffies + RU_PATIENCE;
		flow->backoff = min_t(u8, flow->backoff, NOT_READY_BACKOFF - 1);
	} else if (nack->code == RU_NO_CONTEXT && flow->context) {
		ru_qp_explain(flow->qp, -ECONNRESET, "QP %u at %pISc has gone, or been reset",
			      flow->peer.qpn, keel_printable(&flow->peer.address));
		ru_flow_fail(flow, KEEL_WC_RETRIES_EXCEEDED, false);
		ru_flow_note_progress(flow);
		ru_flow_settle(flow);
	}
}

/* False if it is for no packet that the flow has sent lately. */
static bool deliver(struct ru_flow *flow, const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	s32 ahead;
	u64 answered;

	guard(spinlock)(&flow->qp->lock);
	ahead = packet->psn - flow->base;
	if (flow->closed || !flow->pending || !ru_qp_is_running(flow->qp) || ahead < -RU_SPAN ||
	    ahead >= RU_SPAN)
		return false;
	answered = ahead < 0 ? 0 : flow->pending & BIT_ULL(ahead);
	if (packet->type == RU_NACK ? !answered : !packet->context)
		return false;

	flow->context = flow->context ?: packet->context;
	if (packet->type == RU_NACK)
		on_nack(flow, packet);
	else
		on_ack(flow, answered, arrival);
	ru_flows_run(flow->qp);
	return true;
}

void ru_flow_receive(const struct ru_arrival *arrival)
{
	const struct ru_flow_name name = { arrival->job, *arrival->source, arrival->packet.flow };
	struct ru_flow *flow = ru_flow_find(&name);

	if (!flow || !deliver(flow, arrival))
		roce_count(arrival->dev, ROCE_DROP_STALE_RESPONSE);
}
