// SPDX-License-Identifier: GPL-2.0
/* From requests to packets. One that is sent again is rebuilt from its request's memory. */

#include "requester.h"

/* A flow's turn at the QP's sending. Its packets share a batch, a time and an open region. */
struct turn {
	struct ru_flow *flow;
	struct ru_batch batch;
	u32 now;
	struct soft_cursor cursor;
	const struct ru_op *op;		/* while the cursor is open, it is in this request */
	u32 offset;			/* and there */
};

static u32 payload_size(const struct ru_qp *qp, const struct keel_path *path)
{
	const struct net_device *netdev = rcu_dereference(path->sgid->netdev);
	u32 limit = netdev ? ru_payload_limit(netdev) : keel_mtu_bytes(KEEL_MTU_256);

	return min(limit, keel_mtu_bytes(qp->base.attr.mtu ?: KEEL_MTU_4096));
}

/* The flow's turn in a window has come. It may have been closed since. */
static void ru_flow_resume(struct ru_flow *flow)
{
	guard(spinlock)(&flow->qp->lock);
	if (flow->closed || !ru_qp_is_running(flow->qp))
		return;
	ru_flow_take_turn(flow);
	ru_flows_run(flow->qp);
}

static void ru_flow_outbound_turn(struct roce_share *share)
{
	ru_flow_resume(container_of(share, struct ru_flow, shares[ROCE_OUTBOUND]));
}

static void ru_flow_inbound_turn(struct roce_share *share)
{
	ru_flow_resume(container_of(share, struct ru_flow, shares[ROCE_INBOUND]));
}

static const struct ru_resumers resumers = {
	.by_direction[ROCE_OUTBOUND]	= ru_flow_outbound_turn,
	.by_direction[ROCE_INBOUND]	= ru_flow_inbound_turn,
};

static void enqueue(struct ru_qp *qp, struct ru_op *op, const struct keel_job_address *to)
{
	struct ru_flow *flow = ru_flow_to(qp, to, &resumers);

	if (!flow) {
		ru_qp_explain(qp, -ENOMEM, "no memory, or no free id, for a flow to %pISc",
			      keel_printable(&to->dest.dgid));
		ru_sq_complete(qp, op, KEEL_WC_LOC_QP_OP_ERR);
		return;
	}
	if (ru_flow_is_idle(flow))
		list_move_tail(&flow->node, &qp->busy);
	op->message = flow->next_message++;
	op->mtu = payload_size(qp, &flow->path);
	op->packets = max(DIV_ROUND_UP(op->wr.length, op->mtu), 1U);
	list_move_tail(&op->node, &flow->waiting);
	ru_flow_take_turn(flow);
}

static void describe(struct ru_packet *packet, const struct ru_op *op)
{
	u32 offset = ru_op_offset(op, packet->psn), length = ru_op_length_at(op, offset);

	packet->opcode = op->opcode;
	packet->message = op->message;
	if (packet->opcode != RU_SEND) {
		packet->address = op->wr.remote.address;
		packet->key = op->wr.rkey;
	}
	if (packet->opcode == RU_READ) {
		packet->flags = RU_FIRST | RU_LAST;
		packet->address += offset;
		packet->total = length;
		return;
	}
	packet->flags = (soft_verb_of(&op->wr)->has_immediate ? RU_IMMEDIATE : 0) |
			(offset ? 0 : RU_FIRST) | (offset + length == op->wr.length ? RU_LAST : 0);
	packet->immediate = packet->flags & RU_IMMEDIATE ? op->wr.immediate : 0;
	packet->total = op->wr.length;
	packet->offset = offset;
	packet->length = length;
}

static void begin_turn(struct turn *turn, struct ru_flow *flow)
{
	turn->flow = flow;
	turn->now = ru_now();
	ru_flow_begin_batch(flow, &turn->batch);
	soft_cursor_init_flat(&turn->cursor, NULL, 0);
}

static void end_turn(struct turn *turn)
{
	soft_cursor_close(&turn->cursor);
	ru_batch_send(&turn->batch);
}

static void seek(struct turn *turn, struct ru_op *op, const struct ru_packet *packet)
{
	if (!soft_cursor_is_open(&turn->cursor) || turn->op != op ||
	    turn->offset != packet->offset) {
		soft_cursor_close(&turn->cursor);
		ru_op_cursor(turn->flow->qp, op, packet->offset, &turn->cursor);
	}
	turn->op = op;
	turn->offset = packet->offset + packet->length;
}

static void send_packet(struct turn *turn, u32 psn, u8 delivery, u32 expected)
{
	struct ru_flow *flow = turn->flow;
	struct ru_slot *slot = ru_slot_at(&flow->board, psn);
	struct ru_op *op = slot->op;
	struct ru_qp *qp = flow->qp;
	bool opens = !flow->context && !ru_flow_is_inquiring(flow);
	struct ru_packet packet = {
		.type		= RU_REQUEST,
		.delivery	= delivery | RU_PATIENT | (opens ? RU_SYN : 0),
		.flow		= flow->name.id,
		.context	= opens ? psn - flow->first : flow->context,
		.job		= qp->job->base.attr.id,
		.psn		= psn,
		.base		= flow->board.base,
		.qpn		= flow->peer.qpn,
		.source_id	= qp->base.config.ru.source_id,
	};

	describe(&packet, op);
	if (unlikely(!flow->context && !opens)) {
		packet.first_psn = flow->first;
		packet.silence = jiffies_to_msecs(jiffies - flow->waiting_since);
	}
	slot->sent_at = turn->now;
	seek(turn, op, &packet);
	if (unlikely(!ru_batch_add(&turn->batch, qp->job, &packet, &turn->cursor, expected))) {
		soft_cursor_close(&turn->cursor);
		ru_flow_stop_on_memory(flow, psn, &turn->cursor);
		ru_flow_settle(flow);
	}
}

static void send_again(struct turn *turn, u32 psn)
{
	struct ru_qp *qp = turn->flow->qp;

	ru_slot_at(&turn->flow->board, psn)->repeated = true;
	roce_qp_count(qp, ROCE_RETRANSMITTED);
	qp->retransmitted++;
	send_packet(turn, psn, RU_REPEATED | RU_ACK_REQUEST, 1);
}

/* Sends an overdue packet again, outside the window. */
void ru_flow_probe(struct ru_flow *flow, u32 psn)
{
	struct turn turn;

	begin_turn(&turn, flow);
	send_again(&turn, psn);
	end_turn(&turn);
}

/* Until the target has answered, a SYN must be able to say where the flow began. */
static u32 span(const struct ru_flow *flow)
{
	return flow->board.next - (flow->context ? flow->board.base : flow->first);
}

/* Whether @packets more fit both the target and the scoreboard, which grows if it can. */
static bool has_room(struct ru_flow *flow, u32 packets)
{
	struct ru_scoreboard *board = &flow->board;
	u32 needed = span(flow) + packets, capacity;
	struct ru_slot *slots;

	if (needed > flow->max_span)
		return false;
	if (likely(needed <= board->capacity))
		return true;
	capacity = roundup_pow_of_two(needed);
	slots = ru_qp_alloc(flow->qp, capacity * sizeof(*slots));
	if (slots)
		ru_scoreboard_move(board, slots, capacity);
	return slots;
}

/*
 * Packets are reordered, so a later message can take the peer's last receive while an earlier one
 * finds none. The earlier one's PSN then keeps the flow's range of PSNs from moving on. If the
 * later message did not fit that range it could never finish, and a peer that posts its next
 * receive only after a completion would wait for ever. So a message begins only if all of it fits,
 * or if every earlier one is known to have its receive. While the peer is short of receives, the
 * range is also kept small.
 */
static bool may_begin(struct ru_flow *flow, const struct ru_op *op)
{
	if (flow->board.skipped ||
	    (flow->refused_end != flow->board.base && span(flow) >= RU_ACK_BITS))
		return false;
	return !op->needs_receive || !flow->unmatched || has_room(flow, op->packets);
}

/* The request whose next packet could go now, if the window allowed. */
static struct ru_op *next_op(struct ru_flow *flow)
{
	struct ru_op *op = list_first_entry_or_null(&flow->waiting, struct ru_op, node);

	return op && (op->sent || may_begin(flow, op)) && has_room(flow, 1) ? op : NULL;
}

/* Counts a packet as in flight. If it is the only one, the wait for an answer begins. */
static void charge(const struct turn *turn, struct roce_share *share, u32 psn)
{
	struct ru_flow *flow = turn->flow;
	const struct ru_scoreboard *board = &flow->board;

	roce_share_sent(share, 1);
	if (board->count[RU_IN_FLIGHT] + board->count[RU_OVERDUE] > 1)
		return;
	flow->newest_psn = psn;
	flow->newest_sent_at = turn->now;
	ru_flow_expect_progress(flow);
}

static bool probe_memory(struct ru_flow *flow, struct ru_op *op, u32 offset)
{
	struct soft_cursor cursor;

	ru_op_cursor(flow->qp, op, offset, &cursor);
	soft_cursor_reach(&cursor, ru_op_length_at(op, offset));
	if (soft_cursor_waits(&cursor)) {
		flow->awaits_page = true;
	} else if (cursor.problem) {
		soft_cursor_explain(&cursor, &flow->qp->base);
		op->wr.status = KEEL_WC_LOC_PROT_ERR;
	}
	return !cursor.problem;
}

/*
 * Whether the local memory of a request's packet is there. If not, it has been asked for, or the
 * request has got a status. A read looks too, since its data would have nowhere to wait.
 */
static bool is_present(struct ru_flow *flow, struct ru_op *op, u32 packet)
{
	return likely(!soft_wqe_is_on_demand(&op->wr)) ||
	       (!op->wr.status && probe_memory(flow, op, packet * op->mtu));
}

/* A packet asks for an ACK if a receive hangs on it, or if no other is sure to follow at once. */
static bool wants_ack(struct ru_flow *flow, const struct ru_op *op)
{
	struct ru_op *next;

	if (!ru_op_share(flow, op)->credit || (op->sent == op->packets && op->needs_receive))
		return true;
	next = next_op(flow);
	return !next || ru_op_share(flow, next) != ru_op_share(flow, op) ||
	       !is_present(flow, next, next->sent);
}

static void send_fresh(struct turn *turn, struct ru_op *op)
{
	struct ru_flow *flow = turn->flow;
	struct roce_share *share = ru_op_share(flow, op);
	u32 psn = ru_scoreboard_add(&flow->board, op);

	if (!op->sent++) {
		op->first_psn = psn;
		flow->unmatched += op->needs_receive;
	}
	if (op->sent == op->packets)
		list_move_tail(&op->node, &flow->sent);
	charge(turn, share, psn);

	/* A short tail is not worth a batch and an ACK of its own. */
	if (!share->credit && op->sent < op->packets && list_is_singular(&flow->waiting))
		roce_share_claim_tail(share, op->packets - op->sent);
	send_packet(turn, psn, wants_ack(flow, op) ? RU_ACK_REQUEST : 0, share->credit + 1);
}

static void send_lost(struct turn *turn, struct roce_share *share)
{
	struct ru_scoreboard *board = &turn->flow->board;
	u32 psn = ru_scoreboard_first_lost(board);

	ru_scoreboard_set(board, psn, RU_IN_FLIGHT);
	charge(turn, share, psn);
	send_again(turn, psn);
}

/* The request that the flow has a packet of to send, and how many it could use room for. */
static struct ru_op *choose(struct ru_flow *flow, u32 *wanted)
{
	struct ru_scoreboard *board = &flow->board;
	struct ru_op *op;

	*wanted = board->count[RU_LOST];
	if (*wanted)
		return ru_slot_at(board, ru_scoreboard_first_lost(board))->op;
	op = next_op(flow);
	if (op)
		*wanted = list_is_singular(&flow->waiting) ? op->packets - op->sent : U32_MAX;
	return op;
}

/* The number, within the request that choose() has returned, of the packet that is to go. */
static u32 chosen_packet(struct ru_flow *flow, const struct ru_op *op)
{
	if (flow->board.count[RU_LOST])
		return ru_scoreboard_first_lost(&flow->board) - op->first_psn;
	return op->sent;
}

/* Sends one batch at most, and perhaps a shorter tail. Returns its number of packets. */
static int take_turn(struct ru_flow *flow)
{
	struct turn turn __uninitialized;
	struct roce_share *share;
	struct ru_op *op;
	int sent = 0;
	u32 wanted;

	while (!flow->probes && (op = choose(flow, &wanted))) {
		if (soft_wqe_is_on_demand(&op->wr) &&
		    !is_present(flow, op, chosen_packet(flow, op))) {
			if (!op->wr.status)
				break;
			/* Settling may close the flow, which must not overtake its packets. */
			if (sent)
				ru_batch_send(&turn.batch);
			ru_flow_fail_op(flow, op, op->wr.status);
			ru_flow_settle(flow);
			continue;
		}
		share = ru_op_share(flow, op);
		if (!roce_share_claim(share, wanted) && !flow->keep_alive)
			break;
		flow->keep_alive = false;
		if (!sent++)
			begin_turn(&turn, flow);
		if (flow->board.count[RU_LOST])
			send_lost(&turn, share);
		else
			send_fresh(&turn, op);
		if (!share->credit)
			break;
	}
	if (sent)
		end_turn(&turn);
	ru_flow_yield(flow);
	return sent;
}

/* Each batch asks for an ACK. If only one flow is ready, that or its probe will bring us back. */
static bool needs_worker(struct ru_qp *qp)
{
	const struct ru_flow *flow = list_first_entry_or_null(&qp->ready, struct ru_flow, turn);

	return flow && !(list_is_singular(&qp->ready) && flow->board.count[RU_IN_FLIGHT]);
}

/* Takes new requests, and gives each flow that has something to send a batch in turn. */
void ru_flows_run(struct ru_qp *qp)
{
	bool was_full;

	lockdep_assert_held(&qp->lock);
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
	was_full = list_empty(&qp->free_ops);

	for (int budget = ROCE_BUDGET;
	     budget > 0 && ru_qp_is_running(qp) && !list_empty(&qp->ready);) {
		struct ru_flow *flow = list_first_entry(&qp->ready, struct ru_flow, turn);
		int sent;

		list_move_tail(&flow->turn, &qp->ready);
		sent = take_turn(flow);
		budget -= sent;
		if (!sent || !ru_flow_has_unsent(flow))
			list_del_init(&flow->turn);
	}
	/* What has been posted meanwhile has a doorbell coming, which a worker would only fight. */
	if (needs_worker(qp) || (was_full && ru_sq_can_take(qp)))
		ru_qp_defer(qp);
}
