// SPDX-License-Identifier: GPL-2.0
/* The receiving half of a QP. Each step returns the syndrome to answer with, or 0 for success. */
#include "engine.h"

static struct packet response(const struct roce_qp *qp, enum roce_op op, u32 psn)
{
	return (struct packet){
		.op = op,
		.first = true,
		.last = true,
		.qpn = qp->remote_qpn,
		.psn = psn,
		.syndrome = SYNDROME_ACK | NO_CREDITS,
		.msn = qp->responder.msn,
	};
}

static void acknowledge(struct roce_qp *qp, u32 psn, u8 syndrome)
{
	struct packet ack = response(qp, ROCE_ACK, psn);

	ack.syndrome = syndrome ?: ack.syndrome;
	if (qp->transport == ROCE_RC)
		packet_send(qp, &qp->path, &ack);
}

static bool hold_receive(struct roce_qp *qp)
{
	if (!qp->responder.holds_receive && qp->port->ops->next_receive(qp, &qp->responder.receive))
		qp->responder.holds_receive = true;
	return qp->responder.holds_receive;
}

static u8 not_ready(struct roce_qp *qp)
{
	qp_event(qp, ROCE_NO_BUFFER);
	return SYNDROME_RNR | qp->rnr_timer;
}

static void complete(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	qp->responder.holds_receive = false;
	qp->port->ops->complete_receive(qp, &qp->responder.receive, arrival);
}

static struct roce_arrival arrival_of(const struct roce_qp *qp, const struct packet *packet)
{
	return (struct roce_arrival){
		.op = packet->op,
		.solicited = packet->solicited,
		.has_immediate = packet->has_immediate,
		.immediate = packet->immediate,
		.invalidated = packet->invalidates,
		.rkey = packet->rkey,
		.length = qp->responder.offset + packet->size,
		.source_qpn = qp->transport == ROCE_UD ? packet->source_qpn & 0xffffff :
							 qp->remote_qpn,
		.ipv6 = packet->layers.ipv6,
		.v1 = packet->v1,
		.tagged = packet->layers.tagged,
		.tci = packet->layers.tci,
	};
}

void responder_flush(struct roce_qp *qp)
{
	while (qp->responder.holds_receive || (!qp->shares_receives && hold_receive(qp)))
		complete(qp, &(struct roce_arrival){ .status = ROCE_FLUSHED });
}

/* A fault of the receive's own is reported by its completion, and with no event. */
static u8 fail_receive(struct roce_qp *qp, enum roce_status status)
{
	complete(qp, &(struct roce_arrival){ .status = status });
	roce_set_state(qp, ROCE_ERROR);
	return status == ROCE_LOCAL_LENGTH ? NAK_INVALID : NAK_FAILURE;
}

static u8 take_send(struct roce_qp *qp, const struct packet *packet)
{
	const struct roce_sgl *sgl = &qp->responder.receive.sgl;
	struct roce_arrival arrival = arrival_of(qp, packet);

	if (!hold_receive(qp))
		return not_ready(qp);
	if (arrival.length > sgl->length)
		return fail_receive(qp, ROCE_LOCAL_LENGTH);
	if (packet->first && packet->size && packet->size <= qp->unscattered)
		arrival.data = packet->payload;
	else if (!sgl_use(qp, sgl, qp->responder.offset, (void *)packet->payload, packet->size,
			  ROCE_MAY_RECEIVE))
		return fail_receive(qp, ROCE_LOCAL_PROTECTION);
	if (packet->invalidates &&
	    !(qp->port->ops->invalidate && qp->port->ops->invalidate(qp, packet->rkey)))
		return NAK_ACCESS;
	if (packet->last)
		complete(qp, &arrival);
	return 0;
}

/* An empty range needs no key. */
static bool use_target(struct roce_qp *qp, struct roce_sge range, enum roce_access access,
		       const void *data, bool store)
{
	return !range.length || qp->port->ops->use_key(qp, range, access, (void *)data, store);
}

static struct roce_sge range_of(const struct packet *packet)
{
	return (struct roce_sge){ packet->address, packet->rkey, packet->length };
}

static u8 take_write(struct roce_qp *qp, const struct packet *packet)
{
	struct roce_sge *target = &qp->responder.target, part;
	struct roce_arrival arrival = arrival_of(qp, packet);

	if (packet->first) {
		*target = range_of(packet);
		if (!use_target(qp, *target, ROCE_MAY_WRITE, NULL, true))
			return NAK_ACCESS;
	}
	if (packet->last ? arrival.length != target->length : arrival.length >= target->length)
		return NAK_INVALID;
	if (packet->has_immediate && !hold_receive(qp))
		return not_ready(qp);

	part = (struct roce_sge){ target->address, target->key, packet->size };
	part.address += qp->responder.offset;
	if (!use_target(qp, part, ROCE_MAY_WRITE, packet->payload, true))
		return NAK_ACCESS;
	if (packet->has_immediate)
		complete(qp, &arrival);
	if (packet->last)
		qp_event(qp, ROCE_GOT_WRITE);
	return 0;
}

static u8 take_read(struct roce_qp *qp, const struct packet *packet)
{
	struct roce_sge part = range_of(packet);
	u32 count = packets_in(qp, packet->length);
	u8 payload[ROCE_MAX_MTU];

	if (!use_target(qp, part, ROCE_MAY_READ, NULL, false))
		return NAK_ACCESS;
	for (u32 i = 0; i < count; i++, part.address += qp->mtu) {
		struct packet answer = response(qp, ROCE_READ_RESPONSE, packet->psn + i);

		part.length = MIN(qp->mtu, packet->length - (u64)i * qp->mtu);
		use_target(qp, part, ROCE_MAY_READ, payload, false);
		answer.first = !i;
		answer.last = i == count - 1;
		answer.payload = payload;
		answer.size = part.length;
		packet_send(qp, &qp->path, &answer);
	}
	qp_event(qp, ROCE_GOT_READ);
	return 0;
}

/* Answer an atomic request that has been carried out, if its result is still known. */
static void answer_atomic(struct roce_qp *qp, u32 psn)
{
	struct packet answer = response(qp, ROCE_ATOMIC_ACK, psn);

	for (unsigned int age = 1; age <= MIN(qp->responder.atomics, ROCE_MAX_READS); age++) {
		unsigned int i = (qp->responder.atomics - age) % ROCE_MAX_READS;

		if (qp->responder.replay[i].psn == psn) {
			answer.original = qp->responder.replay[i].original;
			return packet_send(qp, &qp->path, &answer);
		}
	}
}

static u8 take_atomic(struct roce_qp *qp, const struct packet *packet)
{
	struct roce_sge word = { packet->address, packet->rkey, sizeof(u64) };
	unsigned int i = qp->responder.atomics % ROCE_MAX_READS;
	u64 value;

	if (word.address % sizeof(value))
		return NAK_INVALID;
	if (!use_target(qp, word, ROCE_MAY_ATOMIC, &value, false))
		return NAK_ACCESS;
	qp->responder.replay[i].psn = packet->psn;
	qp->responder.replay[i].original = value;
	qp->responder.atomics++;

	if (packet->op == ROCE_FETCH_ADD)
		value += packet->swap_or_add;
	else if (value == packet->compare)
		value = packet->swap_or_add;
	use_target(qp, word, ROCE_MAY_ATOMIC, &value, true);
	answer_atomic(qp, packet->psn);
	qp_event(qp, ROCE_GOT_ATOMIC);
	return 0;
}

static u8 execute(struct roce_qp *qp, const struct packet *packet)
{
	static const struct {
		u8 (*run)(struct roce_qp *qp, const struct packet *packet);
		enum roce_access access;
	} steps[] = {
		[ROCE_SEND] = { take_send },
		[ROCE_WRITE] = { take_write, ROCE_MAY_WRITE },
		[ROCE_READ] = { take_read, ROCE_MAY_READ },
		[ROCE_COMPARE_SWAP] = { take_atomic, ROCE_MAY_ATOMIC },
		[ROCE_FETCH_ADD] = { take_atomic, ROCE_MAY_ATOMIC },
	};

	if (!steps[packet->op].run || steps[packet->op].access & ~qp->access ||
	    ((packet->op > ROCE_WRITE || packet->invalidates) && qp->transport != ROCE_RC) ||
	    qp->responder.op != (packet->first ? ROCE_NOP : packet->op) ||
	    (packet->last ? packet->size > qp->mtu : packet->size != qp->mtu))
		return NAK_INVALID;
	if (packet->first)
		qp->responder.offset = 0;
	return steps[packet->op].run(qp, packet);
}

/* The IP header goes before the payload; that of IPv4 takes the last 20 of the 40 bytes. */
static void take_datagram(struct roce_qp *qp, const struct packet *packet)
{
	size_t header = packet->layers.ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr);
	u8 bytes[ROCE_GRH_SIZE + ROCE_MAX_MTU] = {};
	struct packet whole = *packet;

	if (packet->op != ROCE_SEND || !packet->first || !packet->last || packet->invalidates ||
	    packet->size > qp->mtu) {
		qp->port->drops[ROCE_DROP_MALFORMED]++;
	} else if (packet->qkey != qp->qkey) {
		qp->port->drops[ROCE_DROP_QKEY]++;
	} else {
		memcpy(bytes + ROCE_GRH_SIZE - header, packet->frame + packet->layers.network,
		       header);
		memcpy(bytes + ROCE_GRH_SIZE, packet->payload, packet->size);
		whole.payload = bytes;
		whole.size += ROCE_GRH_SIZE;
		take_send(qp, &whole);
	}
}

static void take_duplicate(struct roce_qp *qp, const struct packet *packet)
{
	qp_event(qp, ROCE_GOT_DUPLICATE);
	if (packet->op == ROCE_READ && qp->access & ROCE_MAY_READ)
		take_read(qp, packet);
	else if (packet->op > ROCE_READ)
		answer_atomic(qp, packet->psn);
	else if (packet->wants_ack)
		acknowledge(qp, qp->receive_psn - 1, 0);
}

/* Is this the packet to carry out next? If not, do what RC or UC does about it. */
static bool in_order(struct roce_qp *qp, const struct packet *packet)
{
	u32 ahead = (packet->psn - qp->receive_psn) & PSN_MASK;

	if (qp->transport == ROCE_UC) {
		if (ahead || packet->first)
			qp->responder.op = ROCE_NOP;
		return packet->first || qp->responder.op;
	}
	if (ahead > PSN_MASK / 2) {
		take_duplicate(qp, packet);
	} else if (ahead && !qp->responder.complained) {
		qp->responder.complained = true;
		qp_event(qp, ROCE_GOT_OUT_OF_ORDER);
		acknowledge(qp, qp->receive_psn, NAK_SEQUENCE);
	}
	return !ahead;
}

static void refuse(struct roce_qp *qp, const struct packet *packet, u8 syndrome)
{
	acknowledge(qp, packet->psn, syndrome);
	if (qp->transport == ROCE_UC) {
		qp->responder.op = ROCE_NOP;
	} else if ((syndrome & SYNDROME_KIND) == SYNDROME_RNR) {
		qp->responder.complained = true;
	} else if (qp->state != ROCE_ERROR) {
		qp_event(qp, syndrome == NAK_ACCESS ? ROCE_ACCESS_VIOLATION : ROCE_INVALID_REQUEST);
		roce_set_state(qp, ROCE_ERROR);
	}
}

void responder_input(struct roce_qp *qp, const struct packet *packet)
{
	u8 syndrome;

	if (qp->transport == ROCE_UD)
		return take_datagram(qp, packet);
	if (qp->state == ROCE_RTR && !qp->responder.established) {
		qp->responder.established = true;
		qp_event(qp, ROCE_ESTABLISHED);
	}
	if (!in_order(qp, packet))
		return;

	syndrome = execute(qp, packet);
	if (syndrome)
		return refuse(qp, packet, syndrome);
	qp->receive_psn = packet->psn + 1;
	if (packet->op == ROCE_READ)
		qp->receive_psn += packets_in(qp, packet->length) - 1;
	qp->responder.complained = false;
	qp->responder.offset += packet->size;
	qp->responder.op = packet->last ? ROCE_NOP : packet->op;
	qp->responder.msn += packet->last;
	if (packet->wants_ack && packet->op <= ROCE_WRITE)
		acknowledge(qp, packet->psn, 0);
}
