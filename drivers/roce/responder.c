// SPDX-License-Identifier: GPL-2.0
/* Which requests a QP carries out, in what order, and what it does when one fails. */

#include "ecn.h"
#include "execute.h"
#include "held.h"
#include "responder.h"
#include "response.h"
#include "roce/base/address.h"
#include "rq.h"

#define SUSPICIOUS_REPEATS 2

/* What each way of failing means for a reliable connection, which does not survive it. */
static const struct {
	u8 syndrome;
	u8 status;			/* for the receive that was being filled, or else: */
	u8 event;
} failures[] = {
	[ROCE_INVALID]	    = { ROCE_SYNDROME_INVALID, .event = KEEL_EVENT_QP_REQUEST_ERROR },
	[ROCE_FORBIDDEN]    = { ROCE_SYNDROME_ACCESS, .event = KEEL_EVENT_QP_ACCESS_ERROR },
	[ROCE_TOO_LONG]	    = { ROCE_SYNDROME_INVALID, KEEL_WC_LOC_LEN_ERR },
	[ROCE_BAD_KEY]	    = { ROCE_SYNDROME_ACCESS, KEEL_WC_LOC_ACCESS_ERR },
	[ROCE_BAD_RECEIVE]  = { ROCE_SYNDROME_OPERATION, KEEL_WC_LOC_QP_OP_ERR },
	[ROCE_BAD_BUFFER]   = { ROCE_SYNDROME_OPERATION, KEEL_WC_LOC_PROT_ERR },
};

static void fail(struct roce_qp *qp, enum roce_result result)
{
	roce_qp_fail(qp);
	if (failures[result].status)
		roce_rq_abort(qp, failures[result].status);
	else
		keel_object_event(&qp->base.obj, failures[result].event);
}

/* A sender can waste an unreliable QP's receives, but only its owner can make it fail. */
static void finish_unreliable(struct roce_qp *qp, enum roce_result result)
{
	static const enum roce_counter drops[] = {
		[ROCE_NOT_READY]	= ROCE_DROP_NO_RECEIVE,
		[ROCE_INVALID]		= ROCE_DROP_SEQUENCE,
		[ROCE_FORBIDDEN]	= ROCE_DROP_ACCESS,
		[ROCE_TOO_LONG]		= ROCE_DROP_TOO_LONG,
	};

	if (result <= ROCE_ABSENT)
		return;
	qp->rq.op = ROCE_NO_OP;
	if (result > ROCE_TOO_LONG)
		fail(qp, result);
	else
		roce_qp_count(qp, drops[result]);
	if (result == ROCE_TOO_LONG)
		roce_rq_abort(qp, KEEL_WC_LOC_LEN_ERR);
}

/* This and the next two return false if the request is to wait for a page. */
static bool respond_to_datagram(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	struct soft_cursor *memory = arrival->memory, start __uninitialized;
	enum roce_result result;

	if (memory)
		start = *memory;	/* which has nothing open yet */
	result = roce_execute_datagram(qp, arrival);
	finish_unreliable(qp, result);
	if (likely(result != ROCE_ABSENT))
		return true;

	/* The sender's data is about to be read again, for the hold. */
	if (memory) {
		soft_cursor_close(memory);
		*memory = start;
	}
	return false;
}

/* After a gap, the message under way is given up, and the next one starts afresh. */
static bool respond_unreliably(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	enum roce_result result = ROCE_INVALID;
	struct roce_rq *rq = &qp->rq;

	if (packet->psn != rq->psn || (packet->flags & ROCE_FIRST))
		rq->op = ROCE_NO_OP;
	if (rq->op != ROCE_NO_OP || (packet->flags & ROCE_FIRST))
		result = roce_execute(qp, arrival, NULL);
	finish_unreliable(qp, result);

	/* What has waited for memory comes again. */
	rq->psn = packet->psn;
	if (result != ROCE_WITHDRAWN && result != ROCE_ABSENT)
		rq->psn = (packet->psn + packet->psns) & ROCE_PSN_MASK;
	return result != ROCE_ABSENT;
}

static bool respond_in_sequence(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_response response = { .psns = packet->psns };
	enum roce_result result = roce_execute(qp, arrival, &response);
	struct roce_rq *rq = &qp->rq;

	rq->nak_sent = result == ROCE_NOT_READY;
	if (result == ROCE_DONE) {
		/* A requester whose responses do not arrive soon sends nothing new. */
		keel_next_hop_confirm(&rq->hop);
		rq->psn = (rq->psn + response.psns) & ROCE_PSN_MASK;
		rq->msn += !!(packet->flags & ROCE_LAST);
		rq->ended_silently = (packet->flags & ROCE_LAST) &&
				     !(packet->flags & ROCE_ACK_REQUEST) &&
				     !roce_op_is_rd_atomic(packet->op);
		if (roce_op_is_rd_atomic(packet->op))
			roce_response_start(qp, arrival, &response);
		else if (packet->flags & ROCE_ACK_REQUEST)
			roce_acknowledge(qp, arrival, ROCE_SYNDROME_OK, rq->psn - 1);
	} else if (result == ROCE_NOT_READY) {
		roce_qp_count(qp, ROCE_RNR_SENT);
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_RNR | qp->base.attr.min_rnr_timer,
				 rq->psn);
	} else if (result <= ROCE_ABSENT) {
		return result != ROCE_ABSENT;
	} else if (unlikely(roce_responses_pending(qp))) {
		/* Failing now would lose the data of earlier reads. Have it sent again instead. */
		rq->nak_sent = true;
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_SEQUENCE, rq->psn);
	} else {
		roce_acknowledge(qp, arrival, failures[result].syndrome, rq->psn);
		fail(qp, result);
	}
	return true;
}

/* For a duplicate. If it keeps coming our responses are lost, maybe to a changed MAC. */
static void respond_again(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_rq *rq = &qp->rq;

	if (roce_op_is_rd_atomic(packet->op))
		roce_response_replay(qp, arrival);
	else if (packet->flags & ROCE_ACK_REQUEST)
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_OK, rq->psn - 1);
	else
		return;

	rq->repeats = packet->psn == rq->repeated_psn ? rq->repeats + 1 : 0;
	rq->repeated_psn = packet->psn;
	if (rq->repeats >= SUSPICIOUS_REPEATS)
		keel_next_hop_solicit(&rq->hop, &qp->base.attr.path);
}

static void report_gap(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	struct roce_rq *rq = &qp->rq;

	if (!rq->nak_sent)
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_SEQUENCE, rq->psn);
	rq->nak_sent = true;
}

static bool respond_reliably(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	s32 distance = roce_psn_distance(arrival->packet->psn, qp->rq.psn);

	if (likely(!distance))
		return respond_in_sequence(qp, arrival);
	if (distance > 0) {
		roce_qp_count(qp, ROCE_OUT_OF_SEQUENCE);
		report_gap(qp, arrival);
	} else {
		roce_qp_count(qp, ROCE_DUPLICATES);
		respond_again(qp, arrival);
	}
	return true;
}

/* False if the request is to wait for a page. */
static bool respond(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	if (qp->service == ROCE_RC)
		return respond_reliably(qp, arrival);
	if (qp->service == ROCE_UC)
		return respond_unreliably(qp, arrival);
	return respond_to_datagram(qp, arrival);
}

static void hold(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	u32 psns = packet->op == ROCE_READ ? roce_psns_for(packet->rdma_length, qp->mtu) : 1;
	struct roce_rq *rq = &qp->rq;

	/* The peer has counted on this one's ACK, and its earlier requests need not wait too. */
	if (rq->ended_silently)
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_OK, rq->psn - 1);
	rq->ended_silently = false;
	if (roce_held_add(qp, arrival)) {
		rq->held_end = (packet->psn + psns) & ROCE_PSN_MASK;
	} else if (!arrival->memory || !arrival->memory->problem) {
		roce_qp_count(qp, ROCE_DROP_NO_PAGE);
		rq->held_short = !roce_hold_is_empty(&rq->hold);
	}
}

/* Nothing overtakes a request that is held. A reliable QP holds each PSN once, and in order. */
static void hold_behind(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	u32 psn = arrival->packet->psn;
	struct roce_rq *rq = &qp->rq;

	if (qp->service != ROCE_RC || psn == rq->held_end) {
		hold(qp, arrival);
	} else if (roce_psn_distance(psn, rq->psn) < 0) {
		respond_reliably(qp, arrival);
	} else if (roce_psn_distance(psn, rq->held_end) > 0) {
		roce_qp_count(qp, ROCE_OUT_OF_SEQUENCE);
		rq->held_short = true;
	} else {
		roce_qp_count(qp, ROCE_DUPLICATES);
		if (psn == rq->psn && !roce_responses_pending(qp))
			roce_ask_for_patience(qp, psn);
	}
}

static void accept(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	if (unlikely(arrival->marked))
		roce_send_cnp(qp, arrival);
	if (!roce_hold_is_empty(&qp->rq.hold))
		hold_behind(qp, arrival);
	else if (unlikely(!respond(qp, arrival)))
		hold(qp, arrival);
}

/* Goes on with the requests that are held. Under RCU, with rq.lock. */
void roce_respond_to_held(struct roce_qp *qp)
{
	struct roce_arrival arrival = {};
	struct roce_rq *rq = &qp->rq;

	for (int budget = ROCE_BUDGET; !roce_hold_is_empty(&rq->hold); budget--) {
		if (!budget || roce_qp_state(qp) == KEEL_QP_ERROR) {
			roce_qp_defer(qp);
			return;
		}
		roce_held_peek(qp, &arrival);
		if (!respond(qp, &arrival))
			return;
		roce_held_remove(qp);
	}
	if (rq->held_short && qp->service == ROCE_RC && roce_qp_state(qp) != KEEL_QP_ERROR)
		report_gap(qp, &arrival);
	rq->held_short = false;
}

static void receive_datagram(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct net *net = qp->base.obj.ctx->net;

	if (net && !net_eq(net, dev_net_rcu(arrival->netdev)))
		roce_qp_count(qp, ROCE_DROP_WRONG_PEER);
	else if (arrival->packet->qkey != qp->base.attr.qkey)
		roce_qp_count(qp, ROCE_DROP_BAD_QKEY);
	else
		accept(qp, arrival);
}

/*
 * All users of a device send from its addresses, so an address does not prove who the sender is.
 * Within the device the sending QP is known. If it is another user's, it must be the one that
 * this QP is connected to, or any user could write to any connection of the host.
 */
static bool is_from_wrong_local_qp(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_qp *sender = arrival->sender;

	return sender && sender->base.obj.id != qp->base.attr.dest_qpn &&
	       !uid_eq(sender->base.obj.owner.uid, qp->base.obj.owner.uid);
}

void roce_respond_as(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	enum keel_qp_state state;

	guard(spinlock)(&qp->rq.lock);
	state = roce_qp_state(qp);

	roce_count_arrival(qp, arrival);
	if (arrival->packet->service != qp->service) {
		roce_qp_count(qp, ROCE_DROP_BAD_OPCODE);
	} else if (state < KEEL_QP_RTR || state == KEEL_QP_ERROR) {
		roce_qp_count(qp, ROCE_DROP_QP_STATE);
		roce_repeat_fatal_nak(qp, arrival);
	} else if (qp->service == ROCE_UD) {
		receive_datagram(qp, arrival);
	} else if (!roce_is_from_peer(qp, arrival) || is_from_wrong_local_qp(qp, arrival)) {
		roce_qp_count(qp, ROCE_DROP_WRONG_PEER);
	} else {
		if (unlikely(state == KEEL_QP_RTR) && !qp->rq.established) {
			qp->rq.established = true;
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_ESTABLISHED);
		}
		accept(qp, arrival);
	}
}

/*
 * Takes a run in one go if it is just what the QP expects. Otherwise, and if it would have to be
 * held, this returns false and the packets are to come again one by one.
 */
bool roce_respond_to_run(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	struct roce_rq *rq = &qp->rq;
	enum keel_qp_state state;

	guard(spinlock)(&rq->lock);
	state = roce_qp_state(qp);
	if (!(state == KEEL_QP_RTS || (state == KEEL_QP_RTR && rq->established)) ||
	    !roce_run_suits(qp, arrival) || arrival->packet->psn != rq->psn ||
	    !roce_hold_is_empty(&rq->hold) || !respond_in_sequence(qp, arrival))
		return false;
	roce_count_arrival(qp, arrival);
	return true;
}

/* A sender on the same interface need not be of the same device. */
static struct roce_qp *find_on_other_device(const struct roce_arrival *arrival)
{
	u32 qpn = arrival->packet->qpn;
	struct roce_device *dev = roce_device_with_qp(arrival->netdev, arrival->destination, qpn);

	return dev ? roce_qp_find(dev, qpn) : NULL;
}

void roce_respond(struct roce_device *dev, const struct roce_arrival *arrival)
{
	struct roce_qp *qp = roce_qp_find(dev, arrival->packet->qpn);

	if (unlikely(!qp) && arrival->sender)
		qp = find_on_other_device(arrival);
	if (qp)
		roce_respond_as(qp, arrival);
	else
		roce_count(dev, ROCE_DROP_NO_QP);
}
