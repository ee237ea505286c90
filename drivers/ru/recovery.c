// SPDX-License-Identifier: GPL-2.0
/*
 * Which packets go again, and when a peer is given up.
 *
 * Nothing is ordered, so being overtaken does not make a packet lost. It is lost once it
 * has been overtaken and is older than a round trip may be. If no later packet can show
 * that, a time-out sends the oldest one again as a probe, and the answer to that does.
 */

#include "recovery.h"
#include "requester.h"
#include "soft/patience.h"

/* How often a packet that found no receive is tried, while no other traffic prompts it. */
#define NOT_READY_INTERVAL	(HZ / 50)

/* The scoreboard is searched at most this often in a round trip. */
#define SCANS			8

static bool left_before(const struct ru_slot *slot, u32 psn, u32 other_sent_at, u32 other_psn)
{
	return (s32)(slot->sent_at - other_sent_at ?: psn - other_psn) < 0;
}

/* A flow whose target has never answered may only be early, which is not congestion. */
static void report_loss(struct ru_flow *flow, const struct ru_slot *slot, u64 age)
{
	if (flow->context)
		roce_share_congested(ru_op_share(flow, slot->op), age, 0);
}

/* An ACK or a NACK has come for a pending packet. It says which copy it is for. */
void ru_flow_note_response(struct ru_flow *flow, const struct ru_packet *response)
{
	const struct ru_slot *slot = ru_slot_at(&flow->board, response->psn);
	struct roce_share *share = ru_op_share(flow, slot->op);
	bool of_repeat = response->delivery & RU_REPEATED;

	if (!slot->repeated && roce_share_wants_sample(share))
		roce_share_measured(share, (u64)(ru_now() - slot->sent_at + 1) * NSEC_PER_USEC);
	else if (slot->repeated && !of_repeat)
		roce_share_answered_late(share, roce_age_since(flow->waiting_since));
	else if (slot->repeated && slot->state == RU_OVERDUE)
		report_loss(flow, slot, roce_age_since(flow->waiting_since));

	/* The answer to a first copy says nothing of when the second left. */
	if (slot->repeated == of_repeat &&
	    (flow->probes || !left_before(slot, response->psn, flow->newest_sent_at,
					  flow->newest_psn))) {
		flow->newest_psn = response->psn;
		flow->newest_sent_at = slot->sent_at;
	}
}

/* The packet has arrived but found no receive, so the peer is there and the network is not full. */
void ru_flow_note_rnr(struct ru_flow *flow, u32 psn)
{
	struct ru_scoreboard *board = &flow->board;

	if (!board->count[RU_REFUSED]) {
		flow->retry_at = jiffies + NOT_READY_INTERVAL;
		ru_qp_wake_at(flow->qp, flow->retry_at);
	}
	if ((s32)(psn - flow->refused_end) >= 0)
		flow->refused_end = psn + 1;
	ru_flow_write_off(flow, psn, RU_REFUSED);
	roce_share_acked(ru_op_share(flow, ru_slot_at(board, psn)->op), 0);
}

/* Only the oldest few try for a receive, and those whose message has found one since. */
static void retry_refused(struct ru_scoreboard *board, u32 psn)
{
	if (psn - board->base < RU_ACK_BITS || ru_slot_at(board, psn)->op->acked)
		ru_scoreboard_set(board, psn, RU_LOST);
}

/* After an answer. If the peer has @accepted something, it may have receives again too. */
void ru_flow_find_losses(struct ru_flow *flow, bool accepted)
{
	struct ru_scoreboard *board = &flow->board;
	const struct ru_slot *oldest = ru_slot_pending(board, board->base);
	u32 patience, now;

	/* With no hole, the oldest is a first copy that nothing has overtaken. */
	if (!oldest || (!oldest->repeated &&
			!left_before(oldest, board->base, flow->newest_sent_at, flow->newest_psn)))
		return;
	now = ru_now();
	patience = roce_share_rtt_bound(ru_op_share(flow, oldest->op)) / NSEC_PER_USEC;
	if (!flow->probes && now - flow->scanned_at < patience / SCANS)
		return;
	flow->scanned_at = now;

	for (u32 psn = board->base; psn != board->next; psn++) {
		const struct ru_slot *slot = ru_slot_at(board, psn);

		if (slot->state == RU_DONE || now - slot->sent_at <= patience ||
		    !left_before(slot, psn, flow->newest_sent_at, flow->newest_psn))
			continue;
		if (slot->state == RU_REFUSED && accepted) {
			retry_refused(board, psn);
		} else if (ru_slot_is_unacked(slot)) {
			report_loss(flow, slot, (u64)(now - slot->sent_at) * NSEC_PER_USEC);
			ru_flow_write_off(flow, psn, RU_LOST);
		}
	}
}

static unsigned long give_up_after(const struct ru_qp *qp)
{
	return clamp(soft_tcp_patience(qp->base.obj.ctx->net, 0), RU_MIN_PATIENCE, RU_MAX_PATIENCE);
}

/* The caller settles the flow. */
void ru_flow_give_up(struct ru_flow *flow)
{
	struct ru_qp *qp = flow->qp;

	roce_qp_count(qp, ROCE_RETRIES_EXCEEDED);
	ru_qp_explain(qp, -ETIMEDOUT, "QP %u at %pISc did not answer in %lu s", flow->peer.qpn,
		      keel_printable(&flow->peer.address), (jiffies - flow->waiting_since) / HZ);
	ru_flow_fail(flow, KEEL_WC_RETRY_EXC_ERR, true);
}

static void time_out(struct ru_flow *flow)
{
	struct ru_scoreboard *board = &flow->board;
	u32 oldest = board->base;

	for (u32 psn = board->base; board->count[RU_IN_FLIGHT]; psn++) {
		if (ru_slot_at(board, psn)->state == RU_IN_FLIGHT)
			ru_flow_write_off(flow, psn, RU_OVERDUE);
	}
	while (ru_slot_at(board, oldest)->state != RU_OVERDUE)
		oldest++;

	roce_qp_count(flow->qp, ROCE_RETRIES);
	if (roce_share_timed_out(ru_op_share(flow, ru_slot_at(board, oldest)->op),
				 roce_age_since(flow->waiting_since)))
		keel_next_hop_solicit(&flow->hop, &flow->path);
	flow->probes += flow->probes < U8_MAX;
	ru_flow_start_timer(flow);
	ru_flow_probe(flow, oldest);
}

/* Whether @time has come. If it has not, the QP's timer is set for it. */
static bool has_come(struct ru_qp *qp, unsigned long time)
{
	if (time_after_eq(jiffies, time))
		return true;
	ru_qp_wake_at(qp, time);
	return false;
}

static void expire(struct ru_flow *flow)
{
	struct ru_scoreboard *board = &flow->board;

	if (flow->awaits_page) {
		flow->awaits_page = false;
		ru_flow_take_turn(flow);
	}
	if (board->count[RU_REFUSED] && has_come(flow->qp, flow->retry_at)) {
		for (u32 psn = board->base; psn != board->next; psn++) {
			if (ru_slot_at(board, psn)->state == RU_REFUSED)
				retry_refused(board, psn);
		}
		flow->retry_at = jiffies + NOT_READY_INTERVAL;
		ru_qp_wake_at(flow->qp, flow->retry_at);
		ru_flow_take_turn(flow);
	}

	/*
	 * A flow that only waits for its turn has nothing in flight, and no patience to lose.
	 * But if the queue is very long it must send something, or its target would forget it.
	 */
	if (!ru_scoreboard_has_unacked(board)) {
		if (flow->context && has_come(flow->qp, flow->waiting_since + RU_KEEP_ALIVE)) {
			flow->keep_alive = true;
			ru_flow_take_turn(flow);
		}
		return;
	}
	if (!has_come(flow->qp, flow->deadline))
		return;
	if (time_after_eq(jiffies, flow->waiting_since + give_up_after(flow->qp)))
		ru_flow_give_up(flow);
	else
		time_out(flow);
	ru_flow_settle(flow);
}

void ru_flows_expire(struct ru_qp *qp)
{
	struct ru_flow *flow, *next;
	int budget = ROCE_BUDGET;

	list_for_each_entry_safe(flow, next, &qp->busy, node)
		expire(flow);
	list_for_each_entry_safe(flow, next, &qp->idle, node) {
		if (!has_come(qp, flow->deadline))
			return;
		if (!budget--) {
			ru_qp_defer(qp);
			return;
		}
		ru_flow_send_close(flow);
		ru_flow_close(flow);
	}
}
