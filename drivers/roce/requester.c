// SPDX-License-Identifier: GPL-2.0
/*
 * Turns send requests into packets. It runs in the doorbell's system call, after
 * each response, when its turn in the window comes and from the QP's work item,
 * under RCU and with sq.lock held.
 */

#include "ah.h"
#include "completer.h"
#include "ecn.h"
#include "mcast.h"
#include "presence.h"
#include "requester.h"
#include "responder.h"
#include "retry.h"
#include "transmit.h"

static u32 offset_in_request(const struct roce_qp *qp, const struct roce_wqe *wqe)
{
	return (qp->sq.psn - wqe->first_psn) * qp->mtu;
}

/* Describes the next @psns packets' worth of a connected request as one. */
static void next_packet(const struct roce_qp *qp, const struct roce_wqe *wqe, u32 psns,
			struct roce_packet *packet)
{
	u32 offset = offset_in_request(qp, wqe);
	u32 length = min(wqe->wr.length - offset, psns * qp->mtu);

	*packet = (struct roce_packet){
		.service	= qp->service,
		.op		= wqe->op,
		.qpn		= qp->base.attr.dest_qpn,
		.psn		= qp->sq.psn & ROCE_PSN_MASK,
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

/* Whether the request after this one will go out without waiting for anything. */
static bool more_follows(struct roce_qp *qp)
{
	struct roce_wqe *wqe = roce_sq_peek(qp, qp->sq.next + 1);

	return wqe && !wqe->wr.status && wqe->op != ROCE_NO_OP &&
	       !roce_op_is_rd_atomic(wqe->op) && !(wqe->wr.flags & KEEL_SEND_FENCE) &&
	       roce_psns_present(qp, wqe, wqe->first_psn, 1);
}

/*
 * An ACK acknowledges every packet before it, so most packets need not ask for one. But a request
 * that nobody acknowledges never completes, and its room in the window is never freed. So a packet
 * asks if it ends a signalled request, or if no other packet is sure to follow it at once.
 */
static bool wants_ack(struct roce_qp *qp, const struct roce_wqe *wqe,
		      const struct roce_packet *packet)
{
	if (qp->sq.shares[ROCE_OUTBOUND].credit <= 1 || roce_op_is_rd_atomic(packet->op))
		return true;
	return (packet->flags & ROCE_LAST) &&
	       ((wqe->wr.flags & KEEL_SEND_SIGNALED) || qp->base.config.signal_all ||
		!more_follows(qp));
}

/* A reliable packet is about to be counted as in flight. */
static void track(struct roce_qp *qp, const struct roce_wqe *wqe, const struct roce_packet *packet)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_share *share = roce_wqe_share(sq, wqe);

	if (roce_psn_before(sq->psn, sq->fresh)) {
		roce_qp_count(qp, ROCE_RETRANSMITTED);
		sq->retransmitted++;
	} else if (!sq->timed && (packet->flags & ROCE_ACK_REQUEST) &&
		   roce_share_wants_sample(share)) {
		sq->timed = share;
		sq->timed_psn = sq->psn;
		sq->timed_at = ktime_get_ns();
	}
	if (roce_op_is_rd_atomic(packet->op))
		roce_reads_sent(&sq->reads, sq->psn + packet->psns);
	if (sq->probes)
		return;
	if (!roce_awaits_response(sq))
		roce_expect_progress(sq);
	roce_share_sent(share, packet->psns);
}

/* Accounts for a packet that has left. An unreliable request is then done with. */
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

/* Returns whether the next packet can follow with the same cursor. */
static bool put_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, const struct roce_route *route,
			const struct roce_packet *packet, struct soft_cursor *cursor)
{
	struct roce_sq *sq = &qp->sq;
	enum roce_outcome outcome = roce_transmit(qp, route, packet, cursor,
						  sq->probes ? NULL : &sq->stalls);

	if (outcome == ROCE_STALLED) {
		/* The host's own queue is a bottleneck like any other. */
		roce_share_congested(roce_wqe_share(sq, wqe), 0, 0);
		roce_pause(qp, 1);
		/* No answer can come to a probe that has not left, so the QP just sends again. */
		sq->probes = 0;
	} else if (outcome == ROCE_FAULTED) {
		roce_stop_on_memory(qp, wqe, cursor);
	} else {
		advance(qp, wqe, packet);
	}
	return outcome == ROCE_SENT_OUT;
}

/* Sends up to @psns of a request, which for a read is one packet. Returns the packets sent. */
static int send_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns)
{
	struct roce_packet packet __uninitialized;
	struct soft_cursor cursor __uninitialized;
	struct roce_route route __uninitialized;
	int sent = 0;

	roce_route_to_peer(&route, qp, &qp->sq.hop);
	roce_wqe_cursor(qp, wqe, offset_in_request(qp, wqe), &cursor);
	do {
		next_packet(qp, wqe, wqe->op == ROCE_READ ? psns : 1, &packet);
		sent++;
		if (qp->service == ROCE_RC &&
		    (qp->sq.probes || (qp->sq.awaits_page && sent == psns) ||
		     wants_ack(qp, wqe, &packet)))
			packet.flags |= ROCE_ACK_REQUEST;
	} while (put_on_wire(qp, wqe, &route, &packet, &cursor) && !(packet.flags & ROCE_LAST) &&
		 sent < psns);
	soft_cursor_close(&cursor);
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

static int send_within_device(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns)
{
	struct roce_packet packet;

	next_packet(qp, wqe, psns, &packet);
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
	put_on_wire(qp, wqe, &route, &packet, &cursor);
	soft_cursor_close(&cursor);
}

static void send_datagram(struct roce_qp *qp, struct roce_wqe *wqe)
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

/*
 * A request that changes a key, or has failed, has no packets. Returns false if it must wait.
 *
 * Most wait until they are the oldest. An invalidation must: a request before it may have to
 * be sent again from that very region. A registration takes nothing away from earlier requests,
 * and storage clients put one before each command, so a wait would allow only one command per
 * round trip. It is executed at once, and then completes in order. If the QP goes back
 * meanwhile, it is passed over.
 */
static bool step_locally(struct roce_qp *qp, struct roce_wqe *wqe)
{
	struct roce_sq *sq = &qp->sq;
	bool is_oldest = sq->next == sq->head;
	bool may_be_early = wqe->wr.opcode == KEEL_WR_REG_MR && !(wqe->wr.flags & KEEL_SEND_FENCE);

	if (!wqe->wr.status && !wqe->executed && (is_oldest || may_be_early)) {
		wqe->wr.status = soft_wqe_execute(&qp->base, &wqe->wr);
		wqe->executed = !wqe->wr.status;
	}
	if (!is_oldest) {
		sq->next += wqe->executed;
		return wqe->executed;
	}
	if (wqe->wr.status)
		roce_sq_fail(qp, wqe->wr.status);
	else
		roce_sq_complete(qp, KEEL_WC_SUCCESS);
	return true;
}

/* Sends what @credit allows of the @span PSNs that could go. Returns the budget used. */
static int send_connected(struct roce_qp *qp, struct roce_wqe *wqe, u32 span, u32 credit)
{
	struct roce_sq *sq = &qp->sq;
	u32 psns = min(span, credit);

	if (roce_op_is_rd_atomic(wqe->op))
		psns = roce_reads_fit(&sq->reads, span, credit, !roce_awaits_response(sq));
	if (!psns)
		return 0;
	if (qp->base.attr.path.kind == KEEL_PATH_LOOPBACK)
		return send_within_device(qp, wqe, psns);
	return send_on_wire(qp, wqe, psns);
}

/* The PSNs of a request that could go now, if the window allowed. */
static u32 span_of(const struct roce_qp *qp, const struct roce_wqe *wqe)
{
	const struct roce_sq *sq = &qp->sq;

	if (sq->reads.in_flight && (wqe->wr.flags & KEEL_SEND_FENCE) && sq->psn == wqe->first_psn)
		return 0;
	if (roce_op_is_rd_atomic(wqe->op))
		return roce_reads_span(&sq->reads, sq->psn, roce_wqe_end(wqe),
				       qp->base.attr.max_rd_atomic);
	return roce_wqe_end(wqe) - sq->psn;
}

static u32 credit_for(struct roce_qp *qp, const struct roce_wqe *wqe, u32 span, int budget)
{
	struct roce_sq *sq = &qp->sq;
	u32 ahead = sq->next - sq->head + 1;

	/* A copy is answered before it returns, unless its peer is not there. */
	if (qp->base.attr.path.kind == KEEL_PATH_LOOPBACK)
		return roce_awaits_response(sq) ? 0 : ROCE_CHUNK;
	if (!roce_sq_has_window(sq))
		return budget;
	/* The requests behind this one have a packet each at least, and can share its batch. */
	if (!roce_op_is_rd_atomic(wqe->op))
		span += max(roce_wq_posted(&sq->wq), ahead) - ahead;
	return roce_share_claim(roce_wqe_share(sq, wqe), span);
}

/* The part of @credit that the request's memory is there for. Less stops the requester after it. */
static u32 limit_to_present(struct roce_qp *qp, struct roce_wqe *wqe, u32 span, u32 credit)
{
	u32 wanted = min(span, credit), present = roce_psns_present(qp, wqe, qp->sq.psn, wanted);

	if (likely(present == wanted))
		return credit;
	qp->sq.awaits_page = !wqe->wr.status;
	return present;
}

/* Does what it can of one request. Returns the budget used, or 0 if it has to wait. */
static int step(struct roce_qp *qp, struct roce_wqe *wqe, int budget)
{
	u32 span, credit;

	if (wqe->wr.status || wqe->op == ROCE_NO_OP)
		return step_locally(qp, wqe);
	if (qp->service == ROCE_UD) {
		/* Once one member of a group has got its copy, it is too late to wait. */
		if (limit_to_present(qp, wqe, 1, 1))
			send_datagram(qp, wqe);
		return 1;
	}

	span = span_of(qp, wqe);
	if (!span)
		return 0;
	credit = credit_for(qp, wqe, span, budget);
	if (roce_sq_has_window(&qp->sq))
		credit = limit_to_present(qp, wqe, span, credit);
	return wqe->wr.status ? 1 : send_connected(qp, wqe, span, credit);
}

static bool is_sending(const struct roce_qp *qp)
{
	enum keel_qp_state state = roce_qp_state(qp);

	return state == KEEL_QP_RTS || state == KEEL_QP_SQD;
}

static void send_requests(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	int budget = ROCE_BUDGET, used = 1;
	struct roce_wqe *wqe;

	sq->awaits_page = false;
	while (used && is_sending(qp) && !sq->paused && !sq->probes && !sq->awaits_page &&
	       (wqe = roce_sq_peek(qp, sq->next))) {
		/* Never stop within a batch: only its last packet asks for an ACK. */
		if (budget <= 0 && !sq->shares[ROCE_OUTBOUND].credit) {
			/* If a response is due, that will bring us back. */
			if (!roce_awaits_response(sq))
				roce_qp_defer(qp);
			break;
		}
		used = step(qp, wqe, budget);
		budget -= used;
	}
	/* A batch that has stalled keeps its credit, since it has not asked for its ACK yet. */
	if (!sq->paused || !roce_awaits_response(sq))
		roce_share_yield(&sq->shares[ROCE_OUTBOUND]);
	roce_share_yield(&sq->shares[ROCE_INBOUND]);
}

static void run_requester(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	lockdep_assert_held(&sq->lock);
	send_requests(qp);
	if (!is_sending(qp)) {
		roce_sq_flush(qp);
	} else if (sq->drain_event_due && sq->head == sq->tail) {
		sq->drain_event_due = false;
		keel_object_event(&qp->base.obj, KEEL_EVENT_QP_DRAINED);
	} else {
		roce_set_timer(qp);
	}
}

static void send_probe(struct roce_qp *qp)
{
	struct roce_wqe *wqe = roce_sq_wqe(&qp->sq, qp->sq.next);

	send_connected(qp, wqe, span_of(qp, wqe), 1);
}

/* A deadline may have passed, the budget had run out, or the QP's turn has come. */
void roce_requester_resume(struct roce_qp *qp)
{
	if (is_sending(qp) && roce_check_deadline(qp))
		send_probe(qp);
	if (roce_qp_state(qp) >= KEEL_QP_RTS)
		run_requester(qp);
}

/* A response from the wire, under RCU with bottom halves off. */
void roce_requester_receive(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	guard(spinlock)(&qp->sq.lock);

	roce_count_arrival(qp, arrival);
	if (qp->service != ROCE_RC) {
		roce_qp_count(qp, ROCE_DROP_BAD_OPCODE);
	} else if (!is_sending(qp)) {
		roce_qp_count(qp, ROCE_DROP_QP_STATE);
	} else if (!roce_is_from_peer(qp, arrival)) {
		roce_qp_count(qp, ROCE_DROP_WRONG_PEER);
	} else {
		if (unlikely(arrival->marked))
			roce_send_cnp(qp, arrival);
		roce_take_response(qp, arrival);
		run_requester(qp);
	}
}

static int refuse_early(const struct roce_qp *qp, enum keel_qp_state state)
{
	return keel_refuse(-EINVAL, "QP %u is in %s, and sends only from RTS on", qp->base.obj.id,
			   keel_qp_state_name(state));
}

static int ring_doorbell(struct roce_qp *qp)
{
	enum keel_qp_state state = roce_qp_state(qp);

	/* The caller is told that the post failed, so the request must not go out later. */
	if (unlikely(state < KEEL_QP_RTS)) {
		roce_sq_reset(qp);
		return refuse_early(qp, state);
	}
	/* A program that drains a QP posts to both queues, and rings for one. */
	if (unlikely(state == KEEL_QP_ERROR))
		roce_qp_defer(qp);

	guard(rcu)();
	run_requester(qp);
	return 0;
}

int roce_doorbell(struct keel_qp *base)
{
	struct roce_qp *qp = to_roce_qp(base);

	scoped_guard(spinlock_bh, &qp->sq.lock) {
		if (likely(!roce_sq_must_grow(qp)))
			return ring_doorbell(qp);
	}
	roce_sq_grow(qp);
	guard(spinlock_bh)(&qp->sq.lock);
	return ring_doorbell(qp);
}

int roce_post_send(struct keel_qp *base, const struct keel_send_wr *wr,
		   const struct keel_send_wr **bad_wr)
{
	struct roce_qp *qp = to_roce_qp(base);
	enum keel_qp_state state = roce_qp_state(qp);
	int err;

	if (unlikely(state < KEEL_QP_RTS)) {
		*bad_wr = wr;
		return refuse_early(qp, state);
	}
	err = roce_sq_post(qp, wr, bad_wr);
	if (!soft_can_send_here()) {
		roce_qp_defer(qp);
		return err;
	}

	guard(rcu)();
	guard(spinlock_bh)(&qp->sq.lock);
	if (likely(roce_qp_state(qp) >= KEEL_QP_RTS))
		run_requester(qp);
	return err;
}
