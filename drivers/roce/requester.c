// SPDX-License-Identifier: GPL-2.0
/*
 * Turns send requests into packets. It runs in the doorbell's system call, after
 * each response, and from the QP's work item, under RCU and with sq.lock held.
 */

#include "completer.h"
#include "mcast.h"
#include "requester.h"
#include "responder.h"
#include "sq.h"
#include "transmit.h"

/* Packets of writes in a row, after which their ACKs are worth saving. */
#define LONG_SERIES 64

/* A read is asked for in fixed chunks, so that a retry falls within the request that it repeats. */
static u32 rest_of_chunk(const struct roce_sq *sq, const struct roce_wqe *wqe)
{
	u32 index = sq->psn - wqe->first_psn;

	return min(wqe->psns - index, ROCE_CHUNK - index % ROCE_CHUNK);
}

static u32 offset_in_request(const struct roce_qp *qp, const struct roce_wqe *wqe)
{
	return (qp->sq.psn - wqe->first_psn) * qp->mtu;
}

/* Describes the next @psns packets' worth of a connected request as one. */
static void next_packet(const struct roce_qp *qp, const struct roce_wqe *wqe, u32 psns,
			struct roce_packet *packet)
{
	u32 offset = offset_in_request(qp, wqe);
	u32 length = min(wqe->length - offset, psns * qp->mtu);
	const struct roce_verb *verb = wqe->verb;

	*packet = (struct roce_packet){
		.service	= qp->service,
		.op		= verb->op,
		.qpn		= qp->base.attr.peer_qpn,
		.psn		= qp->sq.psn & ROCE_PSN_MASK,
		.psns		= psns,
		.length		= verb->writes_locally ? 0 : length,
		.address	= wqe->remote.address + offset,
		.rkey		= wqe->remote.rkey,
		.rdma_length	= verb->op == ROCE_READ ? length : wqe->length,
		.operand	= wqe->remote.operand,
		.compare	= wqe->remote.compare,
		.extra		= wqe->extra,
	};
	if (!offset || verb->op == ROCE_READ)
		packet->flags |= ROCE_FIRST;
	if (offset + length == wqe->length || verb->op == ROCE_READ)
		packet->flags |= ROCE_LAST | verb->flags;
	if ((packet->flags & ROCE_LAST) && (wqe->flags & KEEL_SEND_SOLICITED) &&
	    (verb->op == ROCE_SEND || verb->flags))
		packet->flags |= ROCE_SOLICITED;
}

/* Whether the request after this one will go out without waiting for anything. */
static bool more_follows(struct roce_qp *qp)
{
	const struct roce_wqe *wqe = roce_sq_peek(qp, qp->sq.next + 1);

	return wqe && !wqe->status && wqe->verb->op != ROCE_NO_OP &&
	       !roce_op_is_answered(wqe->verb->op) && !(wqe->flags & KEEL_SEND_FENCE);
}

/* A series that went on would have asked again in the jiffy between. */
static unsigned long series_end(const struct roce_sq *sq)
{
	return sq->asked_at + 2;
}

/*
 * An unsignalled write tells neither program anything. In a long series, it leaves
 * the asking to a later request, or to a trailer if none comes. It keeps its slot
 * meanwhile, so half of the ring is the limit.
 */
static bool can_wait(const struct roce_sq *sq, const struct roce_packet *packet)
{
	return packet->op == ROCE_WRITE && !(packet->flags & ROCE_IMMEDIATE) &&
	       sq->writes >= LONG_SERIES && time_before_eq(jiffies, sq->asked_at) &&
	       sq->psn == sq->fresh && sq->tail - sq->head <= sq->ring.mask / 2;
}

/* One ACK covers all before it: ask for a completion, to keep the window open, and at the end. */
static bool wants_ack(struct roce_qp *qp, const struct roce_wqe *wqe,
		      const struct roce_packet *packet)
{
	if (qp->sq.unasked + 1 >= qp->sq.window / 4 || roce_op_is_answered(packet->op))
		return true;
	return (packet->flags & ROCE_LAST) &&
	       ((wqe->flags & KEEL_SEND_SIGNALED) || qp->base.config.signal_all ||
		!(can_wait(&qp->sq, packet) || more_follows(qp)));
}

/* Accounts for a packet that has left. An unreliable request is then done with. */
static void advance(struct roce_qp *qp, const struct roce_wqe *wqe,
		    const struct roce_packet *packet)
{
	bool asks = packet->flags & ROCE_ACK_REQUEST;
	struct roce_sq *sq = &qp->sq;

	if (roce_psn_before(sq->psn, sq->fresh))
		roce_count(qp->dev, ROCE_RETRANSMITTED);
	else if (asks && !roce_awaits_response(sq) && qp->service == ROCE_RC)
		roce_expect_progress(qp);
	if (packet->op != ROCE_WRITE || time_after_eq(jiffies, series_end(sq)))
		sq->writes = 0;
	else if (sq->writes < LONG_SERIES)
		sq->writes++;
	if (asks)
		sq->asked_at = jiffies;

	sq->psn += packet->psns;
	if (roce_psn_before(sq->fresh, sq->psn))
		sq->fresh = sq->psn;
	sq->unasked = asks ? 0 : sq->unasked + 1;
	sq->reads += roce_op_is_answered(packet->op);
	sq->next += sq->psn == roce_wqe_end(wqe);

	if (qp->service != ROCE_RC) {
		sq->unacked = sq->psn;
		if (sq->next != sq->head)
			roce_sq_complete(qp, KEEL_WC_SUCCESS);
	}
}

/* The region has gone since the request was checked. */
static void blame_memory(struct roce_qp *qp, struct roce_wqe *wqe, const struct soft_cursor *cursor)
{
	soft_cursor_explain(cursor, &qp->base);
	wqe->status = KEEL_WC_LOCAL_PROTECTION;
	/* It waits for those before it, which counted on it to ask for their ACK. */
	if (qp->sq.next != qp->sq.head && qp->sq.unasked) {
		roce_go_back(qp);
		roce_expect_progress(qp);
	}
}

/* Returns whether the next packet can follow with the same cursor. */
static bool put_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, const struct keel_path *path,
			const struct roce_packet *packet, struct soft_cursor *cursor)
{
	enum roce_outcome outcome = roce_transmit(qp, path, packet, cursor, &qp->sq.stalls);

	if (outcome == ROCE_STALLED)
		roce_pause(qp, 1);
	else if (outcome == ROCE_FAULTED)
		blame_memory(qp, wqe, cursor);
	else
		advance(qp, wqe, packet);
	return outcome == ROCE_SENT_OUT;
}

static int send_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, int limit)
{
	struct roce_packet packet __uninitialized;
	struct soft_cursor cursor __uninitialized;
	int sent = 0;

	roce_wqe_cursor(qp, wqe, offset_in_request(qp, wqe), &cursor);
	do {
		next_packet(qp, wqe, wqe->verb->op == ROCE_READ ? rest_of_chunk(&qp->sq, wqe) : 1,
			    &packet);
		if (qp->service == ROCE_RC && wants_ack(qp, wqe, &packet))
			packet.flags |= ROCE_ACK_REQUEST;
		sent++;
	} while (put_on_wire(qp, wqe, &qp->base.attr.path, &packet, &cursor) &&
		 !(packet.flags & ROCE_LAST) && sent < limit);
	soft_cursor_close(&cursor);
	return sent;
}

/* Sending the last write again would ask too, but its owner may have taken the memory back. */
static int send_trailer(struct roce_qp *qp, struct roce_wqe *wqe)
{
	const struct roce_packet packet = {
		.service	= ROCE_RC,
		.op		= ROCE_WRITE,
		.flags		= ROCE_ONLY | ROCE_ACK_REQUEST,
		.qpn		= qp->base.attr.peer_qpn,
		.psn		= qp->sq.psn & ROCE_PSN_MASK,
		.psns		= 1,
		.address	= wqe->remote.address,
		.rkey		= wqe->remote.rkey,
	};

	put_on_wire(qp, wqe, &qp->base.attr.path, &packet, NULL);
	return 1;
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
		roce_count(qp->dev, ROCE_DROP_NO_GID);
		return;
	}
	if (packet->service == ROCE_UD)
		roce_ip_header(&ip_header, path, packet);

	if (path->kind == KEEL_PATH_LOOPBACK) {
		roce_count(qp->dev, ROCE_LOCAL_COPIES);
		roce_respond(qp->dev, &arrival);
	} else if (!(arrival.netdev->flags & IFF_LOOPBACK) &&
		   roce_mcast_deliver(qp->dev, &arrival)) {
		roce_count(qp->dev, ROCE_LOCAL_COPIES);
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
		blame_memory(qp, wqe, &cursor);
		return;
	}
	advance(qp, wqe, packet);
	if (response.op != ROCE_NO_OP)
		roce_take_response(qp, &(struct roce_arrival){ .packet = &response });
}

static int send_within_device(struct roce_qp *qp, struct roce_wqe *wqe)
{
	struct roce_packet packet;

	next_packet(qp, wqe, rest_of_chunk(&qp->sq, wqe), &packet);
	packet.flags |= ROCE_ACK_REQUEST;
	copy_within_device(qp, wqe, &qp->base.attr.path, &packet);
	return packet.psns;
}

static u32 datagram_mtu(const struct keel_path *path)
{
	const struct net_device *netdev = rcu_dereference(path->sgid->netdev);

	return keel_mtu_bytes(netdev ? keel_netdev_mtu(netdev) : KEEL_MTU_4096);
}

static void send_datagram_by(struct roce_qp *qp, struct roce_wqe *wqe, const struct keel_path *path)
{
	u32 qkey = wqe->datagram.qkey;
	const struct roce_packet packet = {
		.service	= ROCE_UD,
		.op		= ROCE_SEND,
		.flags		= ROCE_ONLY | wqe->verb->flags |
				  (wqe->flags & KEEL_SEND_SOLICITED ? ROCE_SOLICITED : 0),
		.qpn		= wqe->datagram.qpn,
		.psn		= qp->sq.psn & ROCE_PSN_MASK,
		.psns		= 1,
		.length		= wqe->length,
		/* Only the QP's own Q_Key has been checked for the right to be a controlled one. */
		.qkey		= qkey & KEEL_CONTROLLED_QKEY ? qp->base.attr.qkey : qkey,
		.source_qpn	= qp->base.obj.id,
		.extra		= wqe->extra,
	};
	struct soft_cursor cursor;

	/* The specification has this dropped with no error, so the reason is all that tells. */
	if (packet.length > datagram_mtu(path)) {
		roce_qp_explain(qp, -EMSGSIZE, "a datagram of %u bytes was dropped: the MTU is %u",
				packet.length, datagram_mtu(path));
		roce_count(qp->dev, ROCE_DROP_TOO_LONG);
		advance(qp, wqe, &packet);
		return;
	}
	if (path->kind == KEEL_PATH_LOOPBACK) {
		copy_within_device(qp, wqe, path, &packet);
		return;
	}

	/* Members on this device get their copy first, and not again after a stall. */
	roce_wqe_cursor(qp, wqe, 0, &cursor);
	if (path->kind == KEEL_PATH_MULTICAST && !wqe->looped_back)
		loop_back(qp, path, &packet, &cursor, NULL);
	wqe->looped_back = true;
	put_on_wire(qp, wqe, path, &packet, &cursor);
	soft_cursor_close(&cursor);
}

static void send_datagram(struct roce_qp *qp, struct roce_wqe *wqe)
{
	struct keel_object *ah = keel_object_enter(&qp->dev->soft.base, KEEL_OBJECT_AH,
						   wqe->datagram.ah);

	if (ah && ah->pd == qp->base.obj.pd) {
		send_datagram_by(qp, wqe, &container_of(ah, struct keel_ah, obj)->path);
	} else {
		roce_qp_explain(qp, -EINVAL, "its PD has no address handle %u", wqe->datagram.ah);
		wqe->status = KEEL_WC_LOCAL_OPERATION;
	}
	if (ah)
		keel_object_leave(ah);
}

static void change_window(struct roce_qp *qp, const struct roce_wqe *wqe)
{
	struct soft_asker asker = roce_qp_asker(qp, 0);
	bool bind = wqe->verb->wc_opcode == IB_UVERBS_WC_BIND_MW;
	const char *problem = bind ? soft_mw_bind(&asker, &wqe->bind) :
				     soft_mw_invalidate(&asker, wqe->extra);

	if (!problem) {
		roce_sq_complete(qp, KEEL_WC_SUCCESS);
		return;
	}
	roce_qp_explain(qp, -EACCES, "the %s of key %#x failed: %s", wqe->verb->name,
			bind ? wqe->bind.window_key : wqe->extra, problem);
	roce_sq_fail(qp, bind ? KEEL_WC_BIND_FAILED : KEEL_WC_LOCAL_OPERATION);
}

/* Does what it can of one request. Returns the budget used, or 0 if it has to wait. */
static int step(struct roce_qp *qp, struct roce_wqe *wqe, int budget)
{
	struct roce_sq *sq = &qp->sq;
	int room = sq->window - (sq->psn - sq->unacked);

	/* These wait their turn, so they complete in order and are never repeated. */
	if (wqe->status || wqe->verb->op == ROCE_NO_OP) {
		if (sq->next != sq->head)
			return 0;
		if (wqe->status)
			roce_sq_fail(qp, wqe->status);
		else
			change_window(qp, wqe);
		return 1;
	}
	if (qp->service == ROCE_UD) {
		send_datagram(qp, wqe);
		return 1;
	}

	if (room <= 0 || (sq->reads && (wqe->flags & KEEL_SEND_FENCE) && sq->psn == wqe->first_psn))
		return 0;
	if (roce_op_is_answered(wqe->verb->op) && sq->reads >= max(qp->base.attr.max_reads, 1))
		return 0;
	if (qp->base.attr.path.kind == KEEL_PATH_LOOPBACK)
		return send_within_device(qp, wqe);
	if (wqe->has_trailer && sq->psn + 1 == roce_wqe_end(wqe))
		return send_trailer(qp, wqe);
	return send_on_wire(qp, wqe, min(room, budget));
}

/* All has been sent, and the last of it is a write that has left the asking to another. */
static bool is_in_series(const struct roce_sq *sq)
{
	return sq->unasked && sq->psn == sq->assigned && sq->next != sq->head;
}

/* A series ends with a pause, or with a request that has no packet and waits for all before it. */
static struct roce_wqe *next_request(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_wqe *wqe = roce_sq_peek(qp, sq->next);

	if (!is_in_series(sq) || (!wqe && time_before(jiffies, series_end(sq))))
		return wqe;
	wqe = roce_sq_wqe(sq, --sq->next);
	wqe->has_trailer = true;
	wqe->psns++;
	sq->assigned++;
	return wqe;
}

static bool is_sending(const struct roce_qp *qp)
{
	enum keel_qp_state state = roce_qp_state(qp);

	return state == KEEL_QP_RTS || state == KEEL_QP_SQD;
}

/* Traffic keeps putting it off, so a healthy QP never needs its work item. */
static void set_timer(struct roce_qp *qp)
{
	const struct roce_sq *sq = &qp->sq;
	bool series = is_in_series(sq) && !sq->paused;

	if (roce_has_deadline(qp) && (!series || time_before(sq->deadline, series_end(sq))))
		mod_timer(&qp->sq_timer, sq->deadline);
	else if (series)
		mod_timer(&qp->sq_timer, series_end(sq));
}

static void run(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	int budget = ROCE_BUDGET, used = 1;
	struct roce_wqe *wqe;

	while (used && is_sending(qp) && !sq->paused && (wqe = next_request(qp))) {
		if (budget <= 0) {
			roce_qp_defer(qp);
			break;
		}
		used = step(qp, wqe, budget);
		budget -= used;
	}

	if (!is_sending(qp)) {
		roce_sq_flush(qp);
	} else if (sq->drain_event_due && sq->head == sq->tail) {
		sq->drain_event_due = false;
		keel_object_event(&qp->base.obj, KEEL_EVENT_QP_DRAINED);
	} else {
		set_timer(qp);
	}
}

/* From the work item: a deadline may have passed, or the budget had run out. */
void roce_requester_resume(struct roce_qp *qp)
{
	if (is_sending(qp))
		roce_check_deadline(qp);
	if (roce_qp_state(qp) >= KEEL_QP_RTS)
		run(qp);
}

/* A response from the wire, under RCU with bottom halves off. */
void roce_requester_receive(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	guard(spinlock)(&qp->sq.lock);

	if (qp->service != ROCE_RC) {
		roce_count(qp->dev, ROCE_DROP_BAD_OPCODE);
	} else if (!is_sending(qp)) {
		roce_count(qp->dev, ROCE_DROP_QP_STATE);
	} else if (!roce_is_from_peer(qp, arrival)) {
		roce_count(qp->dev, ROCE_DROP_WRONG_PEER);
	} else {
		roce_take_response(qp, arrival);
		run(qp);
	}
}

static int ring(struct roce_qp *qp)
{
	enum keel_qp_state state = roce_qp_state(qp);

	/* The caller is told that the post failed, so the request must not go out later. */
	if (unlikely(state < KEEL_QP_RTS)) {
		roce_sq_reset(qp);
		return keel_refuse(-EINVAL, "QP %u is in %s, and sends only from RTS on",
				   qp->base.obj.id, keel_qp_state_name(state));
	}
	/* A program that drains a QP posts to both queues, and rings for one. */
	if (unlikely(state == KEEL_QP_ERROR))
		roce_qp_defer(qp);

	guard(rcu)();
	run(qp);
	return 0;
}

int roce_doorbell(struct keel_qp *base)
{
	struct roce_qp *qp = to_roce_qp(base);

	scoped_guard(spinlock_bh, &qp->sq.lock) {
		if (likely(!roce_sq_is_cramped(qp)))
			return ring(qp);
	}
	roce_sq_widen(qp);
	guard(spinlock_bh)(&qp->sq.lock);
	return ring(qp);
}

int roce_post_datagram(struct keel_qp *base, const struct keel_datagram *datagram)
{
	struct roce_qp *qp = to_roce_qp(base);

	guard(spinlock_bh)(&qp->sq.lock);
	return roce_sq_post_datagram(qp, datagram) ?: ring(qp);
}
