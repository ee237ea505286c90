// SPDX-License-Identifier: GPL-2.0
/*
 * Decides how much of the send queue can go. It runs in the doorbell's system call, after
 * each response, when its turn in the window comes and from the QP's work item,
 * under RCU and with sq.lock held.
 */

#include "completer.h"
#include "ecn.h"
#include "presence.h"
#include "request.h"
#include "requester.h"
#include "retry.h"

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
		return roce_send_within_device(qp, wqe, psns);
	return roce_send_on_wire(qp, wqe, psns);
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
			roce_send_datagram(qp, wqe);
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

/* Whether a packet from this CPU could overtake earlier ones. */
static bool could_overtake(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	return roce_lane_is_elsewhere(&sq->lane) &&
	       (qp->service == ROCE_UC || sq->unacked != sq->fresh);
}

static void send_requests(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	int budget = ROCE_BUDGET, used = 1;
	struct roce_wqe *wqe;

	sq->awaits_page = false;
	while (used && is_sending(qp) && !sq->paused && !sq->probes && !sq->awaits_page &&
	       (wqe = roce_sq_peek(qp, sq->next))) {
		/* The other CPU also takes over any credit that has been granted. */
		if (unlikely(could_overtake(qp))) {
			roce_lane_hand_over(&sq->lane);
			return;
		}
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

void roce_requester_run(struct roce_qp *qp)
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
		roce_requester_run(qp);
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
		roce_requester_run(qp);
	}
}

/* The same for a run of a read's responses. False if they are to come again one by one. */
bool roce_requester_receive_run(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	guard(spinlock)(&qp->sq.lock);

	if (!is_sending(qp) || !roce_run_suits(qp, arrival) ||
	    arrival->packet->psn != (qp->sq.unacked & ROCE_PSN_MASK))
		return false;
	roce_count_arrival(qp, arrival);
	roce_take_response(qp, arrival);
	roce_requester_run(qp);
	return true;
}
