// SPDX-License-Identifier: GPL-2.0
/* From requests to packets. One that is sent again is rebuilt from its request's memory. */

#include "flow.h"

#define ACK_INTERVAL 16

static u32 payload_size(const struct ru_qp *qp, const struct keel_job_address *to)
{
	const struct keel_gid *gid = &qp->dev->soft.base.port.gids[to->dest.sgid_index];
	const struct net_device *netdev = rcu_dereference(gid->netdev);
	u32 limit = netdev ? ru_payload_limit(netdev) : keel_mtu_bytes(KEEL_MTU_256);

	return min(limit, keel_mtu_bytes(qp->base.attr.mtu ?: KEEL_MTU_4096));
}

static void enqueue(struct ru_qp *qp, struct ru_op *op, const struct keel_job_address *to)
{
	const struct ru_peer peer = { to->dest.dgid, to->qpn, to->dest.sgid_index };
	struct ru_flow *flow = ru_flow_to(qp, &peer);

	if (!flow) {
		ru_qp_explain(qp, -ENOMEM, "no memory, or no free id, for a flow to %pISc",
			      keel_printable(&peer.address));
		ru_sq_complete(qp, op, KEEL_WC_LOCAL_OPERATION);
		return;
	}
	if (ru_flow_is_idle(flow)) {
		list_move_tail(&flow->node, &qp->busy);
		ru_flow_note_progress(flow);
	}
	flow->to = *to;
	op->message = flow->next_message++;
	op->mtu = payload_size(qp, to);
	op->packets = roce_psns_for(op->length, op->mtu);
	list_move_tail(&op->node, &flow->waiting);
	ru_flow_take_turn(flow);
}

static void describe(struct ru_packet *packet, const struct ru_op *op)
{
	u32 offset = ru_op_offset(op, packet->psn), length = ru_op_length_at(op, offset);

	packet->opcode = op->verb->opcode;
	packet->message = op->message;
	if (packet->opcode != RU_SEND) {
		packet->address = op->address;
		packet->key = op->rkey;
	}
	if (packet->opcode == RU_READ) {
		packet->flags = RU_FIRST | RU_LAST;
		packet->address += offset;
		packet->total = length;
		return;
	}
	packet->flags = op->verb->flags | (offset ? 0 : RU_FIRST) |
			(offset + length == op->length ? RU_LAST : 0);
	packet->immediate = packet->flags & RU_IMMEDIATE ? op->immediate : 0;
	packet->total = op->length;
	packet->offset = offset;
	packet->length = length;
}

static void send_packet(struct ru_flow *flow, u32 psn, u8 delivery)
{
	struct ru_op *op = flow->op[psn % RU_SPAN];
	struct ru_qp *qp = flow->qp;
	struct ru_packet packet = {
		.type		= RU_REQUEST,
		.delivery	= delivery | (flow->context ? 0 : RU_SYN),
		.flow		= flow->name.id,
		.context	= flow->context ?: psn - flow->first,
		.job		= qp->job->base.attr.id,
		.psn		= psn,
		.base		= flow->base,
		.qpn		= flow->peer.qpn,
		.source_id	= qp->base.config.ru.source_id,
	};
	struct soft_cursor cursor;
	bool built;

	describe(&packet, op);
	flow->departure[psn % RU_SPAN] = flow->departures++;
	ru_op_cursor(qp, op, packet.offset, &cursor);
	built = ru_transmit(qp->job, &flow->to, &packet, &cursor);
	soft_cursor_close(&cursor);
	if (unlikely(!built)) {
		ru_flow_fail_memory(flow, op, &cursor);
		ru_flow_settle(flow);
	}
}

/* Until the target has answered, a SYN must be able to say where the flow began. */
static u32 span(const struct ru_flow *flow)
{
	return flow->next - (flow->context ? flow->base : flow->first);
}

/*
 * A message that took the peer's last receive must be able to finish although an
 * earlier one, which found none, holds the window still. So it begins only if all
 * of it can be sent, or if every earlier one has its receive.
 */
static bool may_send(const struct ru_flow *flow, struct ru_op *op)
{
	if (!op->sent) {
		op->fits_window = span(flow) + op->packets <= flow->window;
		if (!op->fits_window && op->verb->needs_receive && flow->unmatched)
			return false;
	}
	return span(flow) < (op->fits_window ? RU_SPAN : flow->window);
}

static void send_fresh(struct ru_flow *flow, struct ru_op *op)
{
	u32 psn = flow->next++;
	bool ask = span(flow) >= flow->window || psn % ACK_INTERVAL == 0;

	if (!op->sent++) {
		op->first_psn = psn;
		flow->unmatched += op->verb->needs_receive;
	}
	if (op->sent == op->packets) {
		list_move_tail(&op->node, &flow->sent);
		ask |= op->verb->needs_receive || list_empty(&flow->waiting);
	}
	flow->op[psn % RU_SPAN] = op;
	flow->pending |= BIT_ULL(psn - flow->base);
	send_packet(flow, psn, ask ? RU_ACK_REQUEST : 0);
}

/* Returns whether there was a packet to send. */
static bool send_next(struct ru_flow *flow)
{
	struct ru_op *op = list_first_entry_or_null(&flow->waiting, struct ru_op, node);

	if (flow->lost) {
		unsigned int bit = ru_take_bit(&flow->lost);

		flow->repeated |= BIT_ULL(bit);
		roce_count(flow->qp->dev, ROCE_RETRANSMITTED);
		send_packet(flow, flow->base + bit, RU_REPEATED | RU_ACK_REQUEST);
		return true;
	}
	if (!op || !may_send(flow, op))
		return false;
	send_fresh(flow, op);
	return true;
}

/* Takes new requests, and gives each flow that has something to send a packet in turn. */
void ru_flows_run(struct ru_qp *qp)
{
	for (int budget = ROCE_BUDGET; ru_sq_can_take(qp); budget--) {
		const struct keel_job_address *to;
		struct ru_op *op;

		if (!budget) {
			ru_qp_defer(qp);
			break;
		}
		op = ru_sq_take(qp, &to);
		if (op)
			enqueue(qp, op, to);
	}

	for (int budget = ROCE_BUDGET; budget && ru_qp_is_running(qp) && !list_empty(&qp->ready);) {
		struct ru_flow *flow = list_first_entry(&qp->ready, struct ru_flow, turn);

		list_move_tail(&flow->turn, &qp->ready);
		if (send_next(flow))
			budget--;
		else
			list_del_init(&flow->turn);
	}
	if (!list_empty(&qp->ready) || ru_sq_can_take(qp))
		ru_qp_defer(qp);
}
