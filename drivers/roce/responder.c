// SPDX-License-Identifier: GPL-2.0
/* Which requests a QP carries out, in what order, and what it does when one fails. */

#include "ecn.h"
#include "execute.h"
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

	if (result == ROCE_DONE)
		return;
	qp->rq.op = ROCE_NO_OP;
	if (result > ROCE_TOO_LONG)
		fail(qp, result);
	else if (drops[result])
		roce_count(qp->dev, drops[result]);
	if (result == ROCE_TOO_LONG)
		roce_rq_abort(qp, KEEL_WC_LOC_LEN_ERR);
}

static void respond_to_datagram(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct net *net = qp->base.obj.ctx->net;

	if (net && !net_eq(net, dev_net_rcu(arrival->netdev))) {
		roce_count(qp->dev, ROCE_DROP_WRONG_PEER);
	} else if (arrival->packet->qkey != qp->base.attr.qkey) {
		roce_count(qp->dev, ROCE_DROP_BAD_QKEY);
	} else {
		if (unlikely(arrival->marked))
			roce_send_cnp(qp, arrival);
		finish_unreliable(qp, roce_execute_datagram(qp, arrival));
	}
}

/* After a gap, the message under way is given up, and the next one starts afresh. */
static void respond_unreliably(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_rq *rq = &qp->rq;

	if (packet->psn != rq->psn || (packet->flags & ROCE_FIRST))
		rq->op = ROCE_NO_OP;
	rq->psn = (packet->psn + packet->psns) & ROCE_PSN_MASK;
	if (rq->op == ROCE_NO_OP && !(packet->flags & ROCE_FIRST))
		roce_count(qp->dev, ROCE_DROP_SEQUENCE);
	else
		finish_unreliable(qp, roce_execute(qp, arrival, NULL));
}

static void respond_in_sequence(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_response response = { .psns = packet->psns };
	enum roce_result result = roce_execute(qp, arrival, &response);
	struct roce_rq *rq = &qp->rq;

	rq->nak_sent = result == ROCE_NOT_READY;
	if (result == ROCE_DONE) {
		rq->psn = (rq->psn + response.psns) & ROCE_PSN_MASK;
		rq->msn += !!(packet->flags & ROCE_LAST);
		if (roce_op_is_rd_atomic(packet->op))
			roce_response_start(qp, arrival, &response);
		else if (packet->flags & ROCE_ACK_REQUEST)
			roce_acknowledge(qp, arrival, ROCE_SYNDROME_OK, rq->psn - 1);
	} else if (result == ROCE_NOT_READY) {
		roce_count(qp->dev, ROCE_RNR_SENT);
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_RNR | qp->base.attr.min_rnr_timer,
				 rq->psn);
	} else if (unlikely(roce_responses_pending(qp))) {
		/* Failing now would lose the data of earlier reads. Have it sent again instead. */
		rq->nak_sent = true;
		roce_acknowledge(qp, arrival, ROCE_SYNDROME_SEQUENCE, rq->psn);
	} else if (result != ROCE_WITHDRAWN) {
		roce_acknowledge(qp, arrival, failures[result].syndrome, rq->psn);
		fail(qp, result);
	}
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

static void respond_reliably(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_rq *rq = &qp->rq;
	s32 distance = roce_psn_distance(packet->psn, rq->psn);

	if (likely(!distance)) {
		respond_in_sequence(qp, arrival);
	} else if (distance > 0) {
		roce_count(qp->dev, ROCE_OUT_OF_SEQUENCE);
		if (!rq->nak_sent)
			roce_acknowledge(qp, arrival, ROCE_SYNDROME_SEQUENCE, rq->psn);
		rq->nak_sent = true;
	} else {
		roce_count(qp->dev, ROCE_DUPLICATES);
		respond_again(qp, arrival);
	}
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

	if (arrival->packet->service != qp->service) {
		roce_count(qp->dev, ROCE_DROP_BAD_OPCODE);
	} else if (state < KEEL_QP_RTR || state == KEEL_QP_ERROR) {
		roce_count(qp->dev, ROCE_DROP_QP_STATE);
		roce_repeat_fatal_nak(qp, arrival);
	} else if (qp->service == ROCE_UD) {
		respond_to_datagram(qp, arrival);
	} else if (!roce_is_from_peer(qp, arrival) || is_from_wrong_local_qp(qp, arrival)) {
		roce_count(qp->dev, ROCE_DROP_WRONG_PEER);
	} else {
		if (unlikely(state == KEEL_QP_RTR) && !qp->rq.established) {
			qp->rq.established = true;
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_ESTABLISHED);
		}
		if (unlikely(arrival->marked))
			roce_send_cnp(qp, arrival);
		if (qp->service == ROCE_RC)
			respond_reliably(qp, arrival);
		else
			respond_unreliably(qp, arrival);
	}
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
