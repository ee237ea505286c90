// SPDX-License-Identifier: GPL-2.0
/* Turns a request whose turn has come into packets, for the wire or for a QP of the same device. */

#include "ah.h"
#include "completer.h"
#include "mcast.h"
#include "presence.h"
#include "request.h"
#include "responder.h"
#include "retry.h"
#include "transmit.h"

static u32 offset_in_request(const struct roce_qp *qp, const struct roce_wqe *wqe)
{
	return (qp->sq.psn - wqe->first_psn) * qp->mtu;
}

/* Describes @psns packets' worth of a connected request, from @psn on, as one. */
static void describe(const struct roce_qp *qp, const struct roce_wqe *wqe, u32 psn, u32 psns,
		     struct roce_packet *packet)
{
	u32 offset = (psn - wqe->first_psn) * qp->mtu;
	u32 length = min(wqe->wr.length - offset, psns * qp->mtu);

	*packet = (struct roce_packet){
		.service	= qp->service,
		.op		= wqe->op,
		.qpn		= qp->base.attr.dest_qpn,
		.psn		= psn & ROCE_PSN_MASK,
		.psns		= psns,
		.length		= soft_verb_of(&wqe->wr)->writes_locally ? 0 : length,
		.address	= wqe->wr.remote.address + offset,
		.rkey		= wqe->wr.rkey,
		.rdma_length	= wqe->op == ROCE_READ ? length : wqe->wr.length,
		.operand	= wqe->wr.remote.operand,
		.compare	= wqe->wr.remote.compare,
		.imm_or_rkey		= wqe->wr.immediate,
	};
	if (unlikely(wqe->op == ROCE_FLUSH)) {
		packet->rdma_length = wqe->wr.flush.length;
		packet->placement = wqe->wr.flush.placement;
		packet->selectivity = wqe->wr.flush.selectivity;
	}
	if (!offset || wqe->op == ROCE_READ)
		packet->flags |= ROCE_FIRST;
	if (offset + length == wqe->wr.length || wqe->op == ROCE_READ)
		packet->flags |= ROCE_LAST | wqe->last_flags;
	if ((packet->flags & ROCE_LAST) && (wqe->wr.flags & KEEL_SEND_SOLICITED) &&
	    (wqe->op == ROCE_SEND || wqe->last_flags))
		packet->flags |= ROCE_SOLICITED;
}

/* Whether @wqe, which may be NULL, will go out after the one before it without any wait. */
static bool follows_at_once(struct roce_qp *qp, struct roce_wqe *wqe)
{
	return wqe && !wqe->wr.status && wqe->op != ROCE_NO_OP &&
	       !roce_op_is_rd_atomic(wqe->op) && !(wqe->wr.flags & KEEL_SEND_FENCE) &&
	       roce_psns_present(qp, wqe, wqe->first_psn, 1);
}

static bool is_signalled(const struct roce_qp *qp, const struct roce_wqe *wqe)
{
	return (wqe->wr.flags & KEEL_SEND_SIGNALED) || qp->base.config.signal_all;
}

/*
 * An ACK acknowledges every packet before it, so most packets need not ask for one. But a request
 * that nobody acknowledges never completes, and its room in the window is never freed. So a packet
 * asks if no other is sure to follow it at once. So does the last of a signalled request, unless
 * the next is short and signalled too. @packet is of the request at @index, and
 * there is @credit for it and for what follows.
 */
static bool wants_ack(struct roce_qp *qp, u32 index, const struct roce_packet *packet, u32 credit)
{
	const struct roce_wqe *wqe = roce_sq_wqe(&qp->sq, index);
	struct roce_wqe *next;

	if (credit <= packet->psns || qp->sq.probes || roce_op_is_rd_atomic(packet->op))
		return true;
	if (!(packet->flags & ROCE_LAST))
		return false;
	next = roce_sq_peek(qp, index + 1);
	if (is_signalled(qp, wqe))
		return !next || !roce_wqe_is_short(next) || !is_signalled(qp, next);
	return !follows_at_once(qp, next);
}

/* Reliable packets are about to be counted as in flight. */
static void track(struct roce_qp *qp, const struct roce_wqe *wqe, const struct roce_packet *packet)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_share *share = roce_wqe_share(sq, wqe);
	bool is_rd_atomic = roce_op_is_rd_atomic(packet->op);

	/* Only a packet that goes for the first time can be one of a run. */
	if (roce_psn_before(sq->psn, sq->fresh)) {
		roce_qp_count(qp, ROCE_RETRANSMITTED);
		sq->retransmitted++;
	} else if (!sq->timed && (packet->flags & ROCE_ACK_REQUEST) &&
		   roce_share_wants_sample(share)) {
		sq->timed = share;
		sq->timed_psn = is_rd_atomic ? sq->psn : sq->psn + packet->psns - 1;
		sq->timed_at = ktime_get_ns();
	}
	if (is_rd_atomic)
		roce_reads_sent(&sq->reads, sq->psn + packet->psns);
	if (sq->probes)
		return;
	if (!roce_awaits_response(sq))
		roce_expect_progress(sq);
	roce_share_sent(share, packet->psns);
}

/* Accounts for packets that have left. An unreliable request is then done with. */
static void advance(struct roce_qp *qp, const struct roce_wqe *wqe,
		    const struct roce_packet *packet)
{
	struct roce_sq *sq = &qp->sq;

	if (qp->service == ROCE_RC)
		track(qp, wqe, packet);
	sq->psn += packet->psns;
	if (roce_psn_before(sq->fresh, sq->psn))
		sq->fresh = sq->psn;
	sq->next += sq->psn == roce_wqe_end(wqe);

	if (qp->service != ROCE_RC) {
		sq->unacked = sq->psn;
		if (sq->next != sq->head)
			roce_sq_complete(qp, KEEL_WC_SUCCESS);
	}
}

/* A probe does not wait for a full queue. */
static u8 *stalls_of(struct roce_sq *sq)
{
	return sq->probes ? NULL : &sq->stalls;
}

static void stall(struct roce_qp *qp, const struct roce_wqe *wqe)
{
	/* The host's own queue is a bottleneck like any other. */
	roce_share_congested(roce_wqe_share(&qp->sq, wqe), 0, 0);
	roce_pause(qp, 1);
	/* No answer can come to a probe that has not left, so the QP just sends again. */
	qp->sq.probes = 0;
}

/* Takes the @outcome of sending @packet. Returns whether the next can follow with the cursor. */
static bool settle(struct roce_qp *qp, struct roce_wqe *wqe, const struct roce_packet *packet,
		   const struct soft_cursor *cursor, enum roce_outcome outcome)
{
	if (unlikely(outcome == ROCE_STALLED)) {
		stall(qp, wqe);
		return false;
	}
	if (outcome != ROCE_FAULTED)
		advance(qp, wqe, packet);
	if (unlikely(cursor->problem))
		roce_stop_on_memory(qp, wqe, cursor);
	return outcome == ROCE_SENT_OUT && !cursor->problem;
}

/*
 * A queue on the way may drop part of a batch without telling us, where it would have refused a
 * single packet. An unreliable QP could not repair that, and a reliable one that is repairing a
 * loss should not risk another. So those send packet by packet.
 */
static bool may_batch(const struct roce_qp *qp)
{
	return qp->service == ROCE_RC && qp->sq.psn == qp->sq.fresh;
}

/* Sends up to @psns of a request, which for a read is one packet. Returns the packets sent. */
static int send_message(struct roce_qp *qp, struct roce_wqe *wqe, const struct roce_route *route,
			u32 psns)
{
	struct roce_packet run __uninitialized;
	struct soft_cursor cursor __uninitialized;
	struct roce_sq *sq = &qp->sq;
	enum roce_outcome outcome;
	u32 left = psns;

	roce_wqe_cursor(qp, wqe, offset_in_request(qp, wqe), &cursor);
	do {
		describe(qp, wqe, sq->psn, wqe->op == ROCE_READ || may_batch(qp) ? left : 1, &run);
		if (qp->service == ROCE_RC &&
		    ((sq->awaits_page && run.psns == left) ||
		     wants_ack(qp, sq->next, &run, sq->shares[ROCE_OUTBOUND].credit)))
			run.flags |= ROCE_ACK_REQUEST;
		outcome = roce_transmit_run(qp, route, &run, &cursor, stalls_of(sq));
		left -= run.psns;
	} while (settle(qp, wqe, &run, &cursor, outcome) && left);
	soft_cursor_close(&cursor);
	return wqe->op == ROCE_READ ? 1 : psns - left;
}

/* Whether the request after the one at @index makes a packet of the same size. */
static bool has_twin(struct roce_qp *qp, u32 index)
{
	const struct roce_wqe *wqe = roce_sq_wqe(&qp->sq, index);
	const struct roce_wqe *next = roce_sq_peek(qp, index + 1);

	return next && roce_wqe_is_short(next) && next->wr.opcode == wqe->wr.opcode &&
	       next->wr.length == wqe->wr.length;
}

/* Adds the short request that is @batch's count after sq.next. Leaves its headers in @packet. */
static bool add_short(struct roce_qp *qp, struct roce_batch *batch, u32 credit,
		      struct roce_packet *packet)
{
	u32 index = qp->sq.next + batch->count;
	struct roce_wqe *wqe = roce_sq_wqe(&qp->sq, index);
	struct soft_cursor cursor __uninitialized;
	bool added;

	describe(qp, wqe, wqe->first_psn, 1, packet);
	if (wants_ack(qp, index, packet, credit))
		packet->flags |= ROCE_ACK_REQUEST;
	roce_wqe_cursor(qp, wqe, 0, &cursor);
	added = roce_batch_add(batch, packet, &cursor, credit);
	soft_cursor_close(&cursor);
	return added;
}

/*
 * Sends a row of short requests that are alike as one batch. Returns their number. That is 0 if
 * there is trouble with the first, which send_message() will meet too, and deal with.
 */
static int send_twins(struct roce_qp *qp, const struct roce_route *route)
{
	struct roce_packet packet __uninitialized;
	struct roce_batch batch __uninitialized;
	struct roce_sq *sq = &qp->sq;
	u32 credit = sq->shares[ROCE_OUTBOUND].credit, count;
	bool added;

	roce_batch_init(&batch, route);
	do {
		added = add_short(qp, &batch, credit - batch.count, &packet);
	} while (added && batch.count < min(credit, batch.limit) &&
		 has_twin(qp, sq->next + batch.count - 1));

	count = batch.count;
	if (unlikely(!count)) {
		roce_batch_send(&batch, qp->dev);
		return 0;
	}
	if (unlikely(roce_transmit_batch(qp, &batch, stalls_of(sq)) == ROCE_STALLED)) {
		stall(qp, roce_sq_wqe(sq, sq->next));
		return count;
	}
	for (u32 left = count; left; left--) {
		const struct roce_packet sent = {
			.op = packet.op, .psns = 1, .flags = left == 1 && added ? packet.flags : 0,
		};

		advance(qp, roce_sq_wqe(sq, sq->next), &sent);
	}
	return count;
}

int roce_send_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns)
{
	struct roce_route route __uninitialized;
	struct roce_sq *sq = &qp->sq;
	int sent = 0;

	roce_route_to_peer(&route, qp, &sq->hop);
	if (sq->shares[ROCE_OUTBOUND].credit > 1 && roce_wqe_is_short(wqe) && may_batch(qp) &&
	    has_twin(qp, sq->next))
		sent = send_twins(qp, &route);
	sent = sent ?: send_message(qp, wqe, &route, psns);
	/* A probe goes from any CPU, while the packets before it may still be in their backlog. */
	if (!sq->probes)
		roce_lane_note(&sq->lane);
	return sent;
}

/* Hands a packet to the responders of this device, as if it had gone out and come back. */
static void loop_back(struct roce_qp *qp, const struct keel_path *path,
		      const struct roce_packet *packet, struct soft_cursor *memory,
		      struct roce_packet *response)
{
	struct ipv6hdr ip_header;
	const struct roce_arrival arrival = {
		.packet		= packet,
		.netdev		= rcu_dereference(path->sgid->netdev),
		.source		= &path->sgid->addr,
		.destination	= &path->dest.dgid,
		.ip_header	= &ip_header,
		.sender		= qp,
		.memory		= memory,
		.response	= response,
	};

	if (!arrival.netdev) {
		roce_qp_count(qp, ROCE_DROP_NO_GID);
		return;
	}
	if (packet->service == ROCE_UD)
		roce_ip_header(&ip_header, path, packet);

	if (path->kind != KEEL_PATH_MULTICAST) {
		roce_qp_count(qp, ROCE_LOCAL_COPIES);
		roce_respond(qp->dev, &arrival);
	} else if (!(arrival.netdev->flags & IFF_LOOPBACK) && roce_mcast_deliver(&arrival)) {
		roce_qp_count(qp, ROCE_LOCAL_COPIES);
	}
}

/* The data goes from region to region, and the response is there when the call returns. */
static void copy_within_device(struct roce_qp *qp, struct roce_wqe *wqe,
			       const struct keel_path *path, const struct roce_packet *packet)
{
	struct roce_packet response = { .op = ROCE_NO_OP };
	struct soft_cursor cursor;

	roce_wqe_cursor(qp, wqe, offset_in_request(qp, wqe), &cursor);
	loop_back(qp, path, packet, &cursor, &response);
	soft_cursor_close(&cursor);
	if (cursor.problem) {
		roce_stop_on_memory(qp, wqe, &cursor);
		return;
	}
	advance(qp, wqe, packet);
	if (response.op != ROCE_NO_OP)
		roce_take_response(qp, &(struct roce_arrival){ .packet = &response });
}

int roce_send_within_device(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns)
{
	struct roce_packet packet;

	describe(qp, wqe, qp->sq.psn, psns, &packet);
	packet.flags |= ROCE_ACK_REQUEST;
	copy_within_device(qp, wqe, &qp->base.attr.path, &packet);
	return packet.psns;
}

static u32 datagram_mtu(const struct keel_path *path)
{
	return keel_mtu_bytes(keel_netdev_mtu(path->sgid->port->netdev));
}

static void send_datagram_by(struct roce_qp *qp, struct roce_wqe *wqe, struct roce_ah *ah)
{
	const struct keel_path *path = &ah->base.path;
	u32 qkey = wqe->wr.datagram.qkey;
	const struct roce_packet packet = {
		.service	= ROCE_UD,
		.op		= ROCE_SEND,
		.flags		= ROCE_ONLY | wqe->last_flags |
				  (wqe->wr.flags & KEEL_SEND_SOLICITED ? ROCE_SOLICITED : 0),
		.qpn		= wqe->wr.datagram.qpn,
		.psn		= qp->sq.psn & ROCE_PSN_MASK,
		.psns		= 1,
		.length		= wqe->wr.length,
		/* Only the QP's own Q_Key has been checked for the right to be a controlled one. */
		.qkey		= qkey & KEEL_CONTROLLED_QKEY ? qp->base.attr.qkey : qkey,
		.source_qpn	= qp->base.obj.id,
		.imm_or_rkey		= wqe->wr.immediate,
	};
	struct soft_cursor cursor;
	struct keel_next_hop hop;
	struct roce_route route;

	/* rxe reports success and sends nothing. Cards fail the request, which loses no data. */
	if (packet.length > datagram_mtu(path)) {
		roce_qp_explain(qp, -EMSGSIZE, "a datagram has %u bytes, and the MTU is %u",
				packet.length, datagram_mtu(path));
		roce_qp_count(qp, ROCE_DROP_TOO_LONG);
		wqe->wr.status = KEEL_WC_LOC_LEN_ERR;
		return;
	}
	roce_route_by_ah(&route, &hop, ah);
	if (!route.drop && hop.kind == KEEL_PATH_LOOPBACK) {
		copy_within_device(qp, wqe, path, &packet);
		return;
	}

	/* Members on this device get their copy first, and not again after a stall. */
	roce_wqe_cursor(qp, wqe, 0, &cursor);
	if (path->kind == KEEL_PATH_MULTICAST && !wqe->looped_back)
		loop_back(qp, path, &packet, &cursor, NULL);
	wqe->looped_back = true;
	roce_route_for_qp(&route, qp, packet.qpn);
	settle(qp, wqe, &packet, &cursor,
	       roce_transmit(qp, &route, &packet, &cursor, &qp->sq.stalls));
	soft_cursor_close(&cursor);
}

void roce_send_datagram(struct roce_qp *qp, struct roce_wqe *wqe)
{
	struct keel_object *ah = keel_object_enter(&qp->dev->soft.base, KEEL_OBJECT_AH,
						   wqe->wr.datagram.ah);

	if (ah && ah->pd == qp->base.obj.pd) {
		send_datagram_by(qp, wqe, container_of(ah, struct roce_ah, base.obj));
	} else {
		roce_qp_explain(qp, -EINVAL, "its PD has no address handle %u",
				wqe->wr.datagram.ah);
		wqe->wr.status = KEEL_WC_LOC_QP_OP_ERR;
	}
	if (ah)
		keel_object_leave(ah);
}
