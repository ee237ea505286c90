// SPDX-License-Identifier: GPL-2.0
/* From responses to completions. */

#include "completer.h"
#include "recovery.h"
#include "requester.h"

static void acknowledge(struct ru_flow *flow, u32 psn)
{
	const struct ru_slot *slot = ru_slot_at(&flow->board, psn);
	struct ru_op *op = slot->op;

	roce_share_acked(ru_op_share(flow, op), slot->state == RU_IN_FLIGHT);
	ru_scoreboard_set(&flow->board, psn, RU_DONE);
	if (!op->acked++)
		flow->unmatched -= op->needs_receive;
	if (op->acked == op->packets)
		ru_sq_complete(flow->qp, op, KEEL_WC_SUCCESS);
}

static void on_read_data(struct ru_flow *flow, struct ru_op *op, const struct ru_arrival *arrival)
{
	u32 offset = ru_op_offset(op, arrival->packet.psn);
	struct soft_cursor cursor;
	bool placed;

	if (op->opcode != RU_READ || arrival->packet.length != ru_op_length_at(op, offset)) {
		ru_qp_explain(flow->qp, -EPROTO, "%pISc sent data that was not asked for",
			      keel_printable(&flow->peer.address));
		ru_flow_fail_op(flow, op, KEEL_WC_BAD_RESP_ERR);
		return;
	}
	ru_op_cursor(flow->qp, op, offset, &cursor);
	placed = soft_cursor_write(&cursor, arrival->payload, arrival->packet.length);
	soft_cursor_close(&cursor);
	if (placed)
		acknowledge(flow, arrival->packet.psn);
	else
		ru_flow_stop_on_memory(flow, arrival->packet.psn, &cursor);
}

static void on_error(struct ru_flow *flow, struct ru_op *op, u8 result)
{
	static const struct meaning {
		u8 result;
		u8 status;
		const char *reason;
	} meanings[] = {
		{ RU_BAD_KEY, KEEL_WC_REM_ACCESS_ERR, "the key does not open that memory to it" },
		{ RU_FORBIDDEN, KEEL_WC_REM_ACCESS_ERR, "the QP's access flags do not allow it" },
		{ RU_TOO_LONG, KEEL_WC_REM_INV_REQ_ERR, "it exceeds the receive, or the MTU" },
		{ 0, KEEL_WC_REM_OP_ERR, "it could not be carried out" },
	};
	const struct meaning *meaning = meanings;

	while (meaning->result && meaning->result != result)
		meaning++;
	ru_qp_explain(flow->qp, -EREMOTEIO, "%pISc refused a request: %s",
		      keel_printable(&flow->peer.address), meaning->reason);
	ru_flow_fail_op(flow, op, meaning->status);
}

/* The target has carried out @psn; but only its data acknowledges a read. True if it is news. */
static bool take_seen(struct ru_flow *flow, u32 psn)
{
	const struct ru_slot *slot = ru_slot_pending(&flow->board, psn);

	if (!slot || slot->op->opcode == RU_READ)
		return false;
	acknowledge(flow, psn);
	return true;
}

/* @op is that of the packet that the ACK is for, if that is pending. False if nothing is new. */
static bool on_ack(struct ru_flow *flow, struct ru_op *op, const struct ru_arrival *arrival)
{
	const struct ru_packet *ack = &arrival->packet;
	const struct ru_scoreboard *board = &flow->board;
	bool news = op && (ack->code != RU_OK || ack->opcode == RU_READ);

	flow->max_span = max(flow->max_span, ack->span);
	if (news && ack->code != RU_OK)
		on_error(flow, op, ack->code);
	else if (news)
		on_read_data(flow, op, arrival);

	for (u32 psn = board->base; psn != board->next && (s32)(psn - ack->base) < 0; psn++)
		news |= take_seen(flow, psn);
	for (u64 bits = ack->seen; bits; bits &= bits - 1)
		news |= take_seen(flow, ack->seen_from + __ffs64(bits));
	return news;
}

/* A packet that found no receive goes again, for as long as the peer says so. */
static bool on_nack(struct ru_flow *flow, const struct ru_packet *nack)
{
	if (nack->code == RU_NOT_READY) {
		roce_qp_count(flow->qp, ROCE_RNR_RECEIVED);
		ru_flow_note_rnr(flow, nack->psn);
		return true;
	}
	/* If an inquiry has been granted a context, the next probe is an ordinary packet. */
	if (nack->code != RU_NO_CONTEXT || nack->context)
		return false;
	if (!flow->context) {
		if (!ru_flow_is_inquiring(flow))
			return false;
		ru_flow_give_up(flow);
		return true;
	}
	ru_qp_explain(flow->qp, -ECONNRESET, "QP %u at %pISc has gone, or been reset",
		      flow->peer.qpn, keel_printable(&flow->peer.address));
	ru_flow_fail(flow, KEEL_WC_RETRY_EXC_ERR, false);
	return true;
}

/* The request, or this response to it, has met congestion. Either way @op is to slow down. */
static void on_mark(struct ru_flow *flow, const struct ru_op *op, const struct ru_packet *response)
{
	if (response->delivery & RU_MARKED)
		roce_qp_count(flow->qp, ROCE_CNPS_HANDLED);
	roce_share_congested(op ? ru_op_share(flow, op) : &flow->shares[ROCE_OUTBOUND], 0, 0);
}

static void take_response(struct ru_flow *flow, struct ru_op *op, const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	bool progress;

	if (unlikely(arrival->marked || (packet->delivery & RU_MARKED)))
		on_mark(flow, op, packet);
	if (op)
		ru_flow_note_response(flow, packet);
	flow->context = flow->context ?: packet->context;
	flow->remembered = packet->delivery & RU_PATIENT;
	progress = packet->type == RU_NACK ? on_nack(flow, packet) : on_ack(flow, op, arrival);
	if (!progress)
		return;

	keel_next_hop_confirm(&flow->hop);
	ru_flow_settle(flow);
	ru_flow_find_losses(flow, packet->type == RU_ACK);
	flow->probes = 0;
	if (ru_scoreboard_span(&flow->board))
		ru_flow_expect_progress(flow);
}

/* False if it is for no packet that the flow has sent lately. */
static bool deliver(struct ru_flow *flow, const struct ru_arrival *arrival)
{
	const struct ru_packet *packet = &arrival->packet;
	const struct ru_scoreboard *board = &flow->board;
	struct ru_replies *replies = arrival->replies;
	const struct ru_slot *slot;

	guard(spinlock)(&flow->qp->lock);
	ru_count_arrival(flow->qp, arrival);
	if (flow->closed || !ru_scoreboard_span(board) || !ru_qp_is_running(flow->qp) ||
	    board->next - packet->psn - 1 >= ru_scoreboard_span(board) + flow->max_span)
		return false;
	slot = ru_slot_pending(board, packet->psn);
	if (packet->type == RU_NACK ? !slot : !packet->context)
		return false;

	take_response(flow, slot ? slot->op : NULL, arrival);
	if (replies && (!replies->answered || replies->answered == flow->qp))
		replies->answered = flow->qp;
	else
		ru_flows_run(flow->qp);
	return true;
}

/* At the end of a batch of responses. */
void ru_flows_resume(struct ru_qp *qp)
{
	guard(spinlock)(&qp->lock);
	if (ru_qp_is_running(qp))
		ru_flows_run(qp);
}

void ru_flow_receive(const struct ru_arrival *arrival)
{
	const struct ru_flow_name name = { arrival->job, *arrival->source, arrival->packet.flow };
	struct ru_flow *flow = ru_flow_find(&name);

	if (!flow || !deliver(flow, arrival))
		roce_count(arrival->dev, ROCE_DROP_STALE_RESPONSE);
}

/*
 * A NACK for a job with a secret, from a host that does not have it. Anybody could have made
 * it, so all that it can do is to end the wait of a flow that has heard nothing for long.
 */
void ru_flow_receive_unsigned(const struct ru_arrival *arrival)
{
	const struct ru_flow_name name = { arrival->job, *arrival->source, arrival->packet.flow };
	struct ru_flow *flow = ru_flow_find(&name);

	if (!flow)
		return;
	guard(spinlock)(&flow->qp->lock);
	if (flow->closed || !ru_qp_is_running(flow->qp) || !ru_flow_is_inquiring(flow) ||
	    !ru_slot_pending(&flow->board, arrival->packet.psn))
		return;
	ru_flow_give_up(flow);
	ru_flow_settle(flow);
	ru_flows_run(flow->qp);
}
