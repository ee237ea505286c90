// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "response.h"
#include "transmit.h"

/*
 * A long read is answered in parts, with a break in which this CPU can receive. On a virtual
 * link that includes the responses themselves, which would otherwise overflow its backlog.
 */
#define BREAK_NS	(20 * NSEC_PER_USEC)

/* The wait for a full queue or for the throttle. */
#define BUSY_NS		(2 * NSEC_PER_MSEC)

/* How long a page is waited for in silence at least. See silent_wait(). */
#define MIN_SILENT_WAIT	(HZ / 4)

struct roce_response *roce_responses_alloc(u32 count)
{
	return kcalloc(roundup_pow_of_two(count), sizeof(struct roce_response), GFP_KERNEL_ACCOUNT);
}

static struct roce_response *response_at(const struct roce_rq *rq, u32 index)
{
	return &rq->responses[index & rq->response_mask];
}

/* Installs a ring for the QP's new max_dest_rd_atomic, and moves the latest responses to it. */
void roce_responses_exchange(struct roce_qp *qp, struct roce_response **responses)
{
	u32 size = *responses ? roundup_pow_of_two(qp->base.attr.max_dest_rd_atomic) : 0;
	struct roce_rq *rq = &qp->rq;
	u32 kept = rq->responses ? min(size, rq->response_mask + 1) : 0;

	for (u32 index = rq->responses_made - kept; index != rq->responses_made; index++)
		(*responses)[index & (size - 1)] = *response_at(rq, index);
	rq->responses_sent = rq->responses_made - kept;
	rq->response_mask = size - 1;
	swap(rq->responses, *responses);
}

/* A peer that sends a new request no longer needs the oldest response replayed. */
bool roce_responses_have_room(const struct roce_qp *qp)
{
	const struct roce_response *oldest;

	if (!qp->rq.responses)
		return false;
	oldest = response_at(&qp->rq, qp->rq.responses_made);
	return !oldest->pending || oldest->replay;
}

static struct roce_packet blank_packet(const struct roce_qp *qp, enum roce_op op, u8 syndrome,
				       u32 psn)
{
	return (struct roce_packet){
		.service	= ROCE_RC,
		.op		= op,
		.flags		= ROCE_ONLY,
		.syndrome	= syndrome,
		.qpn		= qp->base.attr.dest_qpn,
		.psn		= psn & ROCE_PSN_MASK,
		.psns		= 1,
		.msn		= qp->rq.msn,
	};
}

/* Describes the next @psns packets' worth of a response as one. */
static void next_packet(const struct roce_qp *qp, const struct roce_response *response, u32 psns,
			struct roce_packet *packet)
{
	u32 left = response->source.length - response->sent * qp->mtu;
	bool has_value = response->op == ROCE_COMPARE_SWAP || response->op == ROCE_FETCH_ADD;

	*packet = blank_packet(qp, has_value ? ROCE_ATOMIC_RESPONSE : ROCE_READ_RESPONSE,
			       ROCE_SYNDROME_OK, response->psn + response->sent);
	packet->psns = psns;
	packet->length = min_t(u64, left, (u64)psns * qp->mtu);
	packet->flags = (response->sent ? 0 : ROCE_FIRST) |
			(packet->length == left ? ROCE_LAST : 0);
	packet->msn = response->msn;
	packet->operand = response->found;
}

static void send_ack(struct roce_qp *qp, u8 syndrome, u32 psn)
{
	struct roce_packet packet = blank_packet(qp, ROCE_ACK, syndrome, psn);
	struct roce_route route __uninitialized;

	roce_route_to_peer(&route, qp, &qp->rq.hop);
	roce_transmit(qp, &route, &packet, NULL, NULL);
}

/*
 * A program that sends no messages may allow few RNR NAKs or none, and its retries would outlast
 * a fault that those do not. We cannot know the peer's settings, so we go by our own, and keep
 * silent for three quarters of the time that they allow. Before RTS we have none.
 */
static unsigned long silent_wait(const struct roce_qp *qp)
{
	const struct keel_qp_attr *attr = &qp->base.attr;
	u64 ns = (attr->retry_cnt + 1) * ((u64)ROCE_TIMEOUT_UNIT_NS << attr->timeout);

	if (attr->rnr_retry == ROCE_RNR_RETRY_FOR_EVER)
		return 0;
	if (!attr->timeout && roce_qp_state(qp) != KEEL_QP_RTR)
		return MAX_JIFFY_OFFSET;
	return max_t(u64, MIN_SILENT_WAIT, nsecs_to_jiffies64(ns - ns / 4));
}

/*
 * The peer has repeated the request at @psn, which waits for a page. Silence would use up its
 * retries, so it gets an RNR NAK, for as long again as the fault has lasted.
 */
void roce_ask_for_patience(struct roce_qp *qp, u32 psn)
{
	unsigned long age = keel_waiter_age(&qp->rq.hold.waiter);

	if (age < silent_wait(qp))
		return;
	roce_qp_count(qp, ROCE_RNR_SENT);
	send_ack(qp, ROCE_SYNDROME_RNR | roce_rnr_code(jiffies_to_usecs(clamp(age, 1, HZ))), psn);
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
	    ((packet->flags & ROCE_ACK_REQUEST) || roce_op_is_rd_atomic(packet->op)))
		send_ack(qp, qp->rq.fatal_syndrome, qp->rq.fatal_psn);
}

/*
 * The region of a read has gone since the request came, which normally fails the QP. But a
 * replay may be for a delayed duplicate, whose data the peer got long ago, so that the key was
 * rightly given up. Then only a NAK is sent, which the peer ignores unless it is still waiting.
 */
static void fail_read(struct roce_qp *qp, struct roce_response *response,
		      const struct soft_cursor *cursor, u32 psn)
{
	response->pending = false;
	if (response->replay) {
		send_ack(qp, ROCE_SYNDROME_ACCESS, psn);
		if (cursor->problem > SOFT_ABSENT)
			soft_cursor_explain(cursor, &qp->base);
		roce_qp_count(qp, ROCE_DROP_ACCESS);
		roce_qp_defer(qp);
		return;
	}
	send_fatal_nak(qp, ROCE_SYNDROME_ACCESS, psn);
	soft_cursor_explain(cursor, &qp->base);
	roce_qp_fail(qp);
	keel_object_event(&qp->base.obj, KEEL_EVENT_QP_ACCESS_ERROR);
}

/* From a softirq of this CPU, which has the lane. */
static void send_rest_in(struct roce_qp *qp, u64 ns)
{
	hrtimer_start(&qp->response_timer, ns, HRTIMER_MODE_REL_PINNED_SOFT);
}

/* Returns the budget left, or -1 if there is no use in going on now. */
static int send_part(struct roce_qp *qp, struct roce_response *response, int budget)
{
	struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_REMOTE_READ);
	enum roce_outcome outcome;
	struct roce_packet packet;
	struct soft_cursor cursor;
	struct roce_route route;

	roce_route_to_peer(&route, qp, &qp->rq.hop);
	soft_cursor_init(&cursor, &asker, &response->source, 1, response->sent * qp->mtu);
	cursor.waiter = &qp->rq.hold.waiter;
	do {
		u32 left = roce_psns_for(response->source.length, qp->mtu) - response->sent;

		/* What has been lost once goes packet by packet, so that a full queue shows. */
		next_packet(qp, response, response->replay ? 1 : min_t(u32, left, budget), &packet);
		outcome = roce_transmit_run(qp, &route, &packet, &cursor, &qp->rq.stalls);
		if (outcome > ROCE_LOST)
			break;
		roce_throttle_sent(&qp->rq.throttle, packet.psns);
		response->sent += packet.psns;
		response->pending = !(packet.flags & ROCE_LAST);
		budget -= packet.psns;
	} while (budget && response->pending && outcome == ROCE_SENT_OUT && !cursor.problem);
	soft_cursor_close(&cursor);
	roce_lane_note(&qp->rq.lane);

	if (outcome == ROCE_STALLED)
		send_rest_in(qp, BUSY_NS);
	if (soft_cursor_waits(&cursor))
		qp->rq.response_awaits_page = true;
	else if (cursor.problem && outcome != ROCE_STALLED)
		fail_read(qp, response, &cursor, response->psn + response->sent);
	return outcome == ROCE_STALLED || cursor.problem ? -1 : budget;
}

/* One that has waited, unless there are still responses for it to follow. */
void roce_send_due_ack(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;

	if (!rq->ack_due || roce_responses_pending(qp))
		return;
	send_ack(qp, rq->ack_syndrome, rq->ack_psn);
	rq->ack_due = false;
}

void roce_responses_send(struct roce_qp *qp)
{
	struct roce_rq *rq = &qp->rq;
	u32 allowance = U32_MAX;
	int budget;

	lockdep_assert_held(&rq->lock);
	if (unlikely((roce_responses_pending(qp) || rq->ack_due) &&
		     roce_lane_is_elsewhere(&rq->lane))) {
		roce_lane_hand_over(&rq->lane);
		return;
	}
	rq->response_awaits_page = false;
	if (unlikely(rq->throttle.gap))
		allowance = roce_throttle_allowance(&rq->throttle, ktime_get_ns());
	budget = min_t(u32, allowance, ROCE_BUDGET);

	while (rq->responses_sent != rq->responses_made) {
		struct roce_response *response = response_at(rq, rq->responses_sent);

		if (!response->pending) {
			rq->responses_sent++;
			continue;
		}
		if (!budget)
			send_rest_in(qp, allowance > ROCE_BUDGET ? BREAK_NS : BUSY_NS);
		if (budget <= 0)
			return;
		budget = send_part(qp, response, budget);
	}
	roce_send_due_ack(qp);
}

/* A batch can have a hundred reads. Answered one by one, each would get a budget of its own. */
static void respond_soon(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	if (likely(!arrival->in_batch))
		roce_responses_send(qp);
	else if (!hrtimer_is_queued(&qp->response_timer))
		send_rest_in(qp, BREAK_NS);
}

static void defer_ack(struct roce_qp *qp, u8 syndrome, u32 psn)
{
	struct roce_rq *rq = &qp->rq;

	roce_qp_count(qp, ROCE_ACKS_DEFERRED);
	/* A NAK that waits says all that the ACK of a duplicate would. */
	if (rq->ack_due && rq->nak_sent && syndrome == ROCE_SYNDROME_OK)
		return;
	rq->ack_due = true;
	rq->ack_syndrome = syndrome;
	rq->ack_psn = psn;
}

/*
 * An ACK that overtook a read's responses would tell the peer that they were lost. They may be
 * still to send, or in another CPU's backlog.
 */
void roce_acknowledge(struct roce_qp *qp, const struct roce_arrival *arrival, u8 syndrome, u32 psn)
{
	struct roce_rq *rq = &qp->rq;

	if (arrival->response) {
		*arrival->response = blank_packet(qp, ROCE_ACK, syndrome, psn);
	} else if (unlikely(syndrome > ROCE_SYNDROME_SEQUENCE)) {
		send_fatal_nak(qp, syndrome, psn);
	} else if (unlikely(roce_responses_pending(qp) || rq->ack_due)) {
		defer_ack(qp, syndrome, psn);
	} else if (unlikely(roce_lane_is_elsewhere(&rq->lane))) {
		defer_ack(qp, syndrome, psn);
		roce_lane_hand_over(&rq->lane);
	} else {
		send_ack(qp, syndrome, psn);
	}
}

/* For a request that has just been executed, and has filled in its part of @response. */
void roce_response_start(struct roce_qp *qp, const struct roce_arrival *arrival,
			 struct roce_response *response)
{
	struct roce_rq *rq = &qp->rq;

	response->op = arrival->packet->op;
	response->first_psn = arrival->packet->psn;
	response->psn = response->first_psn;
	response->msn = rq->msn;

	/*
	 * Within the device a response cannot be lost, and a read has placed its data. But the
	 * requester of an atomic may find the page for the value absent, and then asks again.
	 */
	if (arrival->response) {
		next_packet(qp, response, response->psns, arrival->response);
		if (response->op == ROCE_READ)
			return;
	}

	response->pending = !arrival->response;
	*response_at(rq, rq->responses_made++) = *response;
	if (rq->responses_made - rq->responses_sent > rq->response_mask + 1)
		rq->responses_sent++;
	rq->ack_due = false;	/* the response acknowledges all before it */
	respond_soon(qp, arrival);
}

/*
 * For a duplicate. An atomic must not be executed twice, so the value that it found is sent again.
 * A read is executed again from the address that the peer now gives, but only within the PSNs of
 * the original request.
 */
void roce_response_replay(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	u32 psns = packet->op == ROCE_READ ? roce_psns_for(packet->rdma_length, qp->mtu) : 1;
	struct roce_rq *rq = &qp->rq;
	bool is_local_read = arrival->response && packet->op == ROCE_READ;
	u32 kept = rq->responses && !is_local_read ? rq->response_mask + 1 : 0;

	for (u32 age = 1; age <= kept; age++) {
		struct roce_response *response = response_at(rq, rq->responses_made - age);
		u32 skipped = (packet->psn - response->first_psn) & ROCE_PSN_MASK;

		if (response->op != packet->op || skipped + psns > response->psns)
			continue;
		if (arrival->response) {
			next_packet(qp, response, 1, arrival->response);
			return;
		}
		if (packet->op == ROCE_READ)
			response->source = (struct keel_sge){
				packet->address, packet->rdma_length, packet->rkey
			};
		response->psn = packet->psn;
		response->sent = 0;
		response->pending = true;
		response->replay = true;
		if (age > rq->responses_made - rq->responses_sent)
			rq->responses_sent = rq->responses_made - age;
		respond_soon(qp, arrival);
		if (rq->response_awaits_page && response == response_at(rq, rq->responses_sent))
			roce_ask_for_patience(qp, response->psn + response->sent);
		return;
	}
	roce_qp_count(qp, ROCE_DROP_SEQUENCE);
}
