// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "answer.h"
#include "transmit.h"

/*
 * A long read is answered in parts, with a break in which this CPU can receive. On a virtual
 * link that includes the responses themselves, which would otherwise overflow its backlog.
 */
#define BREAK_NS	(20 * NSEC_PER_USEC)

/* The wait for a full queue or for the throttle. */
#define BUSY_NS		(2 * NSEC_PER_MSEC)

struct roce_answer *roce_answers_alloc(u32 count)
{
	return kcalloc(roundup_pow_of_two(count), sizeof(struct roce_answer), GFP_KERNEL_ACCOUNT);
}

static struct roce_answer *answer_at(const struct roce_rq *rq, u32 index)
{
	return &rq->answers[index & rq->answer_mask];
}

/* Installs the ring for the max_peer_reads that the QP has now, with the latest answers in it. */
void roce_answers_exchange(struct roce_qp *qp, struct roce_answer **answers)
{
	u32 size = *answers ? roundup_pow_of_two(qp->base.attr.max_peer_reads) : 0;
	struct roce_rq *rq = &qp->rq;
	u32 kept = rq->answers ? min(size, rq->answer_mask + 1) : 0;

	for (u32 index = rq->answers_made - kept; index != rq->answers_made; index++)
		(*answers)[index & (size - 1)] = *answer_at(rq, index);
	rq->answers_sent = rq->answers_made - kept;
	rq->answer_mask = size - 1;
	swap(rq->answers, *answers);
}

/* A peer that sends a new request no longer needs the oldest answer repeated. */
bool roce_answers_have_room(const struct roce_qp *qp)
{
	const struct roce_answer *oldest;

	if (!qp->rq.answers)
		return false;
	oldest = answer_at(&qp->rq, qp->rq.answers_made);
	return !oldest->pending || oldest->replay;
}

static struct roce_packet response(const struct roce_qp *qp, enum roce_op op, u8 syndrome, u32 psn)
{
	return (struct roce_packet){
		.service	= ROCE_RC,
		.op		= op,
		.flags		= ROCE_ONLY,
		.syndrome	= syndrome,
		.qpn		= qp->base.attr.peer_qpn,
		.psn		= psn & ROCE_PSN_MASK,
		.psns		= 1,
		.msn		= qp->rq.msn,
	};
}

/* Describes the next @psns packets' worth of an answer as one. */
static void next_packet(const struct roce_qp *qp, const struct roce_answer *answer, u32 psns,
			struct roce_packet *packet)
{
	u32 left = answer->source.length - answer->sent * qp->mtu;
	bool has_value = answer->op == ROCE_COMPARE_SWAP || answer->op == ROCE_FETCH_ADD;

	*packet = response(qp, has_value ? ROCE_ATOMIC_RESPONSE : ROCE_READ_RESPONSE,
			   ROCE_SYNDROME_OK, answer->psn + answer->sent);
	packet->psns = psns;
	packet->length = min_t(u64, left, (u64)psns * qp->mtu);
	packet->flags = (answer->sent ? 0 : ROCE_FIRST) | (packet->length == left ? ROCE_LAST : 0);
	packet->msn = answer->msn;
	packet->operand = answer->found;
}

static void send_ack(struct roce_qp *qp, u8 syndrome, u32 psn)
{
	struct roce_packet packet = response(qp, ROCE_ACK, syndrome, psn);
	struct roce_route route __uninitialized;

	roce_route_to_peer(&route, qp, &qp->rq.hop);
	roce_transmit(qp, &route, &packet, NULL, NULL);
}

/* The QP fails with this NAK. */
static void send_fatal_nak(struct roce_qp *qp, u8 syndrome, u32 psn)
{
	qp->rq.fatal_syndrome = syndrome;
	qp->rq.fatal_psn = psn;
	send_ack(qp, syndrome, psn);
}

/*
 * A fatal NAK can be lost like any packet. If the failed QP were then silent, its peer would
 * retry to the end and report a time-out instead of the cause. So it says the same again.
 */
void roce_repeat_fatal_nak(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;

	if (qp->rq.fatal_syndrome && roce_is_from_peer(qp, arrival) &&
	    ((packet->flags & ROCE_ACK_REQUEST) || roce_op_is_answered(packet->op)))
		send_ack(qp, qp->rq.fatal_syndrome, qp->rq.fatal_psn);
}

/*
 * The region has gone since the request came. If this is a repeat, the peer may
 * have had the data long ago and let the key go: it fails only if it still waits.
 */
static void fail_read(struct roce_qp *qp, struct roce_answer *answer,
		      const struct soft_cursor *cursor, u32 psn)
{
	answer->pending = false;
	if (answer->replay) {
		send_ack(qp, ROCE_SYNDROME_ACCESS, psn);
		roce_count(qp->dev, ROCE_DROP_ACCESS);
		roce_qp_defer(qp);
		return;
	}
	send_fatal_nak(qp, ROCE_SYNDROME_ACCESS, psn);
	soft_cursor_explain(cursor, &qp->base);
	roce_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_ACCESS_ERROR);
}

/* From a softirq of this CPU, since a virtual link keeps frames in order only for one CPU. */
static void send_rest_in(struct roce_qp *qp, u64 ns)
{
	hrtimer_start(&qp->answer_timer, ns, HRTIMER_MODE_REL_PINNED_SOFT);
}

/* Returns the budget left, or -1 if there is no use in going on now. */
static int send_part(struct roce_qp *qp, struct roce_answer *answer, int budget)
{
	struct soft_asker asker = roce_qp_asker(qp, IB_UVERBS_ACCESS_REMOTE_READ);
	enum roce_outcome outcome;
	struct roce_packet packet;
	struct soft_cursor cursor;
	struct roce_route route;

	roce_route_to_peer(&route, qp, &qp->rq.hop);
	soft_cursor_init(&cursor, &asker, &answer->source, 1, answer->sent * qp->mtu);
	do {
		next_packet(qp, answer, 1, &packet);
		outcome = roce_transmit(qp, &route, &packet, &cursor, &qp->rq.stalls);
		if (outcome > ROCE_LOST)
			break;
		roce_throttle_sent(&qp->rq.throttle, 1);
		answer->sent++;
		answer->pending = !(packet.flags & ROCE_LAST);
	} while (--budget && answer->pending && outcome == ROCE_SENT_OUT);
	soft_cursor_close(&cursor);

	if (outcome == ROCE_STALLED)
		send_rest_in(qp, BUSY_NS);
	else if (outcome == ROCE_FAULTED)
		fail_read(qp, answer, &cursor, packet.psn);
	return outcome > ROCE_LOST ? -1 : budget;
}

void roce_answers_send(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;
	u32 allowance = U32_MAX;
	int budget;

	lockdep_assert_held(&rq->lock);
	if (unlikely(rq->throttle.gap))
		allowance = roce_throttle_allowance(&rq->throttle, ktime_get_ns());
	budget = min_t(u32, allowance, ROCE_BUDGET);

	while (rq->answers_sent != rq->answers_made) {
		struct roce_answer *answer = answer_at(rq, rq->answers_sent);

		if (!answer->pending) {
			rq->answers_sent++;
			continue;
		}
		if (!budget)
			send_rest_in(qp, allowance > ROCE_BUDGET ? BREAK_NS : BUSY_NS);
		if (budget <= 0)
			return;
		budget = send_part(qp, answer, budget);
	}
	if (rq->ack_due)
		send_ack(qp, rq->ack_syndrome, rq->ack_psn);
	rq->ack_due = false;
}

/* An ACK that overtook a read's responses would tell the peer that they were lost. */
void roce_acknowledge(struct roce_qp *qp, const struct roce_arrival *arrival, u8 syndrome, u32 psn)
{
	struct roce_rq *rq = &qp->rq;

	if (arrival->response) {
		*arrival->response = response(qp, ROCE_ACK, syndrome, psn);
	} else if (unlikely(syndrome > ROCE_SYNDROME_SEQUENCE)) {
		send_fatal_nak(qp, syndrome, psn);
	} else if (likely(!roce_answers_pending(qp))) {
		send_ack(qp, syndrome, psn);
	} else {
		roce_count(qp->dev, ROCE_ACKS_DEFERRED);
		/* A NAK that waits says all that the ACK of a duplicate would. */
		if (rq->ack_due && rq->nak_sent && syndrome == ROCE_SYNDROME_OK)
			return;
		rq->ack_due = true;
		rq->ack_syndrome = syndrome;
		rq->ack_psn = psn;
	}
}

/* For a request that has just been executed, and has filled in its part of @answer. */
void roce_answer(struct roce_qp *qp, const struct roce_arrival *arrival, struct roce_answer *answer)
{
	struct roce_rq *rq = &qp->rq;

	answer->op = arrival->packet->op;
	answer->first_psn = arrival->packet->psn;
	answer->psn = answer->first_psn;
	answer->msn = rq->msn;

	/* Within the device a response cannot be lost, so there is nothing to keep. */
	if (arrival->response) {
		next_packet(qp, answer, answer->psns, arrival->response);
		return;
	}

	answer->pending = true;
	*answer_at(rq, rq->answers_made++) = *answer;
	if (rq->answers_made - rq->answers_sent > rq->answer_mask + 1)
		rq->answers_sent++;
	rq->ack_due = false;	/* the answer acknowledges all before it */
	roce_answers_send(qp);
}

/* An atomic is not done twice. A read is, from where the peer says, but within its old PSNs. */
void roce_answer_again(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	u32 psns = packet->op == ROCE_READ ? roce_psns_for(packet->rdma_length, qp->mtu) : 1;
	struct roce_rq *rq = &qp->rq;

	for (u32 age = 1; rq->answers && !arrival->response && age <= rq->answer_mask + 1; age++) {
		struct roce_answer *answer = answer_at(rq, rq->answers_made - age);
		u32 skipped = (packet->psn - answer->first_psn) & ROCE_PSN_MASK;

		if (answer->op != packet->op || skipped + psns > answer->psns)
			continue;
		if (packet->op == ROCE_READ)
			answer->source = (struct ib_uverbs_sge){
				packet->address, packet->rdma_length, packet->rkey
			};
		answer->psn = packet->psn;
		answer->sent = 0;
		answer->pending = true;
		answer->replay = true;
		if (age > rq->answers_made - rq->answers_sent)
			rq->answers_sent = rq->answers_made - age;
		roce_answers_send(qp);
		return;
	}
	roce_count(qp->dev, ROCE_DROP_SEQUENCE);
}
