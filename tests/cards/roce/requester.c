// SPDX-License-Identifier: GPL-2.0
/* The sending half of a QP. It finishes one request before it takes the next. */
#include "engine.h"

#define WINDOW		32	/* packets in flight, and the size of a piece of a read */
#define RNR_FOREVER	7
#define OWN_QKEY	BIT(31)

/* An emulated peer is slow, so no timeout is less than 4.096 us << 17, about half a second. */
#define MIN_TIMEOUT	17
#define MIN_RNR_DELAY	1000

static bool is_atomic(enum roce_op op)
{
	return op == ROCE_COMPARE_SWAP || op == ROCE_FETCH_ADD;
}

static bool fetches(enum roce_op op)
{
	return op == ROCE_READ || is_atomic(op);
}

static void finish(struct roce_qp *qp, enum roce_status status)
{
	qp->requester.busy = false;
	qp->port->ops->complete_send(qp, &qp->requester.send, status);
	if (qp->state == ROCE_ERROR)
		return;
	qp_set_timer(qp, NEVER);
	if (status == ROCE_OK)
		qp->send_psn += qp->requester.packets;
	else
		roce_set_state(qp, qp->transport == ROCE_RC ? ROCE_ERROR : ROCE_SQ_ERROR);
}

static bool gather(struct roce_qp *qp, const struct roce_send *send, u64 offset, u8 *to, u32 size)
{
	u32 start = MIN(offset, send->inlined), inlined = MIN(send->inlined - start, size);

	memcpy(to, send->data + start, inlined);
	return sgl_use(qp, &send->sgl, offset - start, to + inlined, size - inlined,
		       ROCE_MAY_GATHER);
}

/* Send the next packet. Returns false if the memory has lost its key. */
static bool send_packet(struct roce_qp *qp)
{
	const struct roce_send *send = &qp->requester.send;
	u32 index = qp->requester.sent, end = index + 1;
	u64 offset = (u64)index * qp->mtu;
	bool datagram = qp->transport == ROCE_UD;
	u8 payload[ROCE_MAX_MTU];
	struct packet packet = {
		.transport = qp->transport,
		.op = send->op,
		.first = true,
		.last = true,
		.qpn = datagram ? send->qpn : qp->remote_qpn,
		.psn = qp->send_psn + index,
		.qkey = send->qkey & OWN_QKEY ? qp->qkey : send->qkey,
		.source_qpn = qp->number,
		.address = send->address + offset,
		.rkey = send->rkey,
		.length = send->sgl.length,
		.swap_or_add = send->swap_or_add,
		.compare = send->compare,
		.immediate = send->immediate,
		.payload = payload,
	};

	if (send->op == ROCE_READ) {
		/* Pieces end at fixed places, so a repeated request lies within the first. */
		end = MIN(roundup(end, WINDOW), qp->requester.packets);
		packet.length = MIN((u64)end * qp->mtu, send->sgl.length) - offset;
	} else if (!is_atomic(send->op)) {
		packet.first = !index;
		packet.last = end == qp->requester.packets;
		packet.has_immediate = packet.last && send->has_immediate;
		packet.invalidates = packet.last && send->invalidates;
		packet.solicited = packet.last && send->solicited;
		packet.size = MIN(qp->mtu, send->sgl.length - offset);
		if (!gather(qp, send, offset, payload, packet.size))
			return false;
	}
	packet.wants_ack = qp->transport == ROCE_RC && (packet.last || !(end % (WINDOW / 2)));
	packet_send(qp, datagram ? &send->path : &qp->path, &packet);
	qp->requester.sent = end;
	return true;
}

/* Send what the window allows, or complete the request if nothing is left. */
static void advance(struct roce_qp *qp)
{
	u32 window = fetches(qp->requester.send.op) ? 1 : WINDOW;

	while (qp->requester.sent < qp->requester.packets &&
	       qp->requester.sent - qp->requester.acked < window) {
		if (!send_packet(qp))
			return finish(qp, ROCE_LOCAL_PROTECTION);
		if (qp->transport != ROCE_RC)
			qp->requester.acked = qp->requester.sent;
	}
	if (qp->requester.acked == qp->requester.packets)
		finish(qp, ROCE_OK);
	else
		qp_set_timer(qp, qp->timeout ? (4096ULL << MAX(qp->timeout, MIN_TIMEOUT)) / 1000 :
					       NEVER);
}

static enum roce_status check(struct roce_qp *qp, const struct roce_send *send)
{
	if (qp->state != ROCE_RTS)
		return ROCE_FLUSHED;
	if (send->status || send->op <= ROCE_LOCAL)
		return send->status;
	if ((qp->transport == ROCE_UD && send->op != ROCE_SEND) ||
	    (send->invalidates && qp->transport != ROCE_RC) ||
	    (fetches(send->op) && (qp->transport != ROCE_RC || send->inlined)))
		return ROCE_BAD_REQUEST;
	if (send->sgl.length > (qp->transport == ROCE_UD ? qp->mtu : qp->max_message) ||
	    (is_atomic(send->op) && send->sgl.length != sizeof(u64)))
		return ROCE_LOCAL_LENGTH;
	if (!sgl_use(qp, &send->sgl, 0, NULL, send->sgl.length - send->inlined,
		     fetches(send->op) ? ROCE_MAY_FETCH : ROCE_MAY_GATHER))
		return ROCE_LOCAL_PROTECTION;
	return ROCE_OK;
}

void roce_doorbell(struct roce_qp *qp)
{
	struct roce_send *send = &qp->requester.send;

	while (qp->state >= ROCE_RTS && !qp->requester.busy) {
		enum roce_status status;

		memset(&qp->requester, 0, sizeof(qp->requester));
		if (!qp->port->ops->next_send(qp, send))
			return;
		status = check(qp, send);
		if (!status && send->op == ROCE_LOCAL)
			status = qp->port->ops->run_local(qp, send);
		if (status || send->op <= ROCE_LOCAL) {
			finish(qp, status);
			continue;
		}
		qp->requester.busy = true;
		qp->requester.packets = packets_in(qp, send->sgl.length);
		advance(qp);
	}
}

void requester_flush(struct roce_qp *qp)
{
	if (qp->requester.busy)
		finish(qp, ROCE_FLUSHED);
	roce_doorbell(qp);
}

static void go_back(struct roce_qp *qp)
{
	if (qp->requester.backing_off)
		qp->requester.backing_off = false;
	else if (qp->requester.retried++ == qp->retries)
		return finish(qp, ROCE_RETRIES_EXCEEDED);
	qp->requester.sent = qp->requester.acked;
	advance(qp);
}

void requester_timeout(struct roce_qp *qp)
{
	if (!qp->requester.backing_off)
		qp_event(qp, ROCE_TIMED_OUT);
	go_back(qp);
	roce_doorbell(qp);
}

/* The delays go 10, 20, 30, 40, 60, 80, 120 us and so on; code 0 comes after 31. */
static u64 rnr_delay(u8 code)
{
	code = code ?: 32;
	return MAX((code % 2 ? 15ULL : 10ULL) << code / 2, MIN_RNR_DELAY);
}

static void back_off(struct roce_qp *qp, u8 code)
{
	qp_event(qp, ROCE_GOT_RNR_NAK);
	if (qp->rnr_retries != RNR_FOREVER && qp->requester.rnr_retried++ == qp->rnr_retries)
		return finish(qp, ROCE_RNR_EXCEEDED);
	qp->requester.backing_off = true;
	qp_set_timer(qp, rnr_delay(code));
}

static void acknowledged(struct roce_qp *qp, u32 packets)
{
	qp->requester.acked = packets;
	qp->requester.retried = 0;
	advance(qp);
}

static void take_ack(struct roce_qp *qp, u32 index, u8 syndrome)
{
	static const enum roce_status fatal[SYNDROME_CODE + 1] = {
		[NAK_INVALID & SYNDROME_CODE] = ROCE_REMOTE_INVALID,
		[NAK_ACCESS & SYNDROME_CODE] = ROCE_REMOTE_ACCESS,
		[NAK_FAILURE & SYNDROME_CODE] = ROCE_REMOTE_FAILURE,
	};
	bool awaits_data = fetches(qp->requester.send.op);

	if ((syndrome & SYNDROME_KIND) == SYNDROME_ACK) {
		if (!awaits_data)
			acknowledged(qp, index + 1);
		return;
	}
	if (!awaits_data && index > qp->requester.acked) {
		qp->requester.acked = index;
		qp->requester.retried = 0;
	}
	if ((syndrome & SYNDROME_KIND) == SYNDROME_RNR) {
		back_off(qp, syndrome & SYNDROME_CODE);
	} else if (syndrome == NAK_SEQUENCE) {
		qp_event(qp, ROCE_GOT_SEQUENCE_NAK);
		go_back(qp);
	} else {
		finish(qp, fatal[syndrome & SYNDROME_CODE] ?: ROCE_BAD_RESPONSE);
	}
}

static void take_data(struct roce_qp *qp, u32 index, const struct packet *packet)
{
	const struct roce_send *send = &qp->requester.send;
	u64 offset = (u64)index * qp->mtu, size = MIN(qp->mtu, send->sgl.length - offset);
	bool atomic = packet->op == ROCE_ATOMIC_ACK;
	const void *data = atomic ? (const void *)&packet->original : packet->payload;

	if (atomic ? !is_atomic(send->op) : send->op != ROCE_READ || packet->size != size)
		finish(qp, ROCE_BAD_RESPONSE);
	else if (!sgl_use(qp, &send->sgl, offset, (void *)data, size, ROCE_MAY_FETCH))
		finish(qp, ROCE_LOCAL_PROTECTION);
	else
		acknowledged(qp, index + 1);
}

void requester_input(struct roce_qp *qp, const struct packet *packet)
{
	u32 index = (packet->psn - qp->send_psn) & PSN_MASK;

	if (!qp->requester.busy || qp->requester.backing_off ||
	    index < qp->requester.acked || index >= qp->requester.sent)
		return;

	/* Data after a gap is ignored, and the timer asks again. */
	if (packet->op == ROCE_ACK)
		take_ack(qp, index, packet->syndrome);
	else if (index == qp->requester.acked)
		take_data(qp, index, packet);
	roce_doorbell(qp);
}
