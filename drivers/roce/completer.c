// SPDX-License-Identifier: GPL-2.0

#include "completer.h"
#include "retry.h"

/* Moves unacked up to @psn, which is within the oldest request or at its end. */
static void progress(struct roce_qp *qp, u32 psn)
{
	struct roce_sq *sq = &qp->sq;
	bool overtakes = roce_psn_before(sq->psn, psn);

	/* After going back, the packets from sq->psn on hold no room in the window. */
	roce_share_acked(roce_oldest_share(sq), (overtakes ? sq->psn : psn) - sq->unacked);
	if (overtakes)
		sq->psn = psn;
	sq->unacked = psn;
	sq->timeouts = 0;
	sq->rnr_naks = 0;
	sq->recovering = false;
	keel_next_hop_confirm(&sq->hop);
	roce_expect_progress(sq);
	if (psn == roce_wqe_end(roce_sq_wqe(sq, sq->head)))
		roce_sq_complete(qp, KEEL_WC_SUCCESS);
}

/* The peer has done everything before @psn. False if a response among those has not come. */
static bool acknowledge_before(struct roce_qp *qp, u32 psn)
{
	struct roce_sq *sq = &qp->sq;

	while (sq->unacked != psn) {
		const struct roce_wqe *wqe = roce_sq_wqe(sq, sq->head);
		u32 end = roce_wqe_end(wqe);

		if (roce_op_is_rd_atomic(wqe->op))
			return false;
		progress(qp, roce_psn_before(psn, end) ? psn : end);
	}
	return true;
}

static bool takes_receive(const struct roce_wqe *wqe)
{
	return wqe->op == ROCE_SEND || soft_verb_of(&wqe->wr)->has_immediate;
}

static void take_rnr_nak(struct roce_qp *qp, u8 syndrome)
{
	u32 allowed = qp->base.attr.rnr_retry;
	struct roce_sq *sq = &qp->sq;

	roce_qp_count(qp, ROCE_RNR_RECEIVED);
	if (sq->paused && sq->psn == sq->unacked)
		return;
	if (allowed != ROCE_RNR_RETRY_FOR_EVER && sq->rnr_naks++ >= allowed) {
		roce_qp_count(qp, ROCE_RNR_RETRIES_EXCEEDED);
		roce_qp_explain(qp, -ENOBUFS, "the peer had no %s in %u tries",
				takes_receive(roce_sq_wqe(sq, sq->head)) ? "receive posted" :
									   "page present",
				sq->rnr_naks);
		roce_sq_fail(qp, KEEL_WC_RNR_RETRY_EXC_ERR);
		return;
	}
	sq->timeouts = 0;
	keel_next_hop_confirm(&sq->hop);
	roce_go_back(qp);
	roce_share_acked(roce_oldest_share(sq), 0);
	roce_pause(qp, 1 + usecs_to_jiffies(roce_rnr_microseconds(syndrome - ROCE_SYNDROME_RNR)));
}

static void take_fatal_nak(struct roce_qp *qp, u32 psn, u8 syndrome)
{
	static const struct {
		enum keel_wc_status status;
		const char *complaint;
	} naks[] = {
		{ KEEL_WC_REM_INV_REQ_ERR,
		  "it is too long, out of place or not enabled on that QP" },
		{ KEEL_WC_REM_ACCESS_ERR, "its key does not open that memory" },
		{ KEEL_WC_REM_OP_ERR, "the receive that it met is faulty" },
		{ KEEL_WC_BAD_RESP_ERR, "the reason is not one that we know" },
	};
	size_t nak = min_t(size_t, syndrome - ROCE_SYNDROME_INVALID, ARRAY_SIZE(naks) - 1);
	struct roce_sq *sq = &qp->sq;

	/* Responses that were lost before it will not come again, for the peer has failed. */
	roce_qp_fail(qp);
	while (!roce_psn_before(psn, roce_wqe_end(roce_sq_wqe(sq, sq->head))))
		roce_sq_complete(qp, KEEL_WC_WR_FLUSH_ERR);

	roce_qp_explain(qp, -EREMOTEIO, "the peer refused a %s: %s",
			soft_verb_of(&roce_sq_wqe(sq, sq->head)->wr)->name, naks[nak].complaint);
	roce_sq_fail(qp, naks[nak].status);
}

/*
 * A fatal NAK may have overtaken the responses to earlier reads, which can then still succeed.
 * They have until the QP's first time-out, or for a second. The peer repeats its NAK meanwhile.
 */
static bool responses_are_overdue(const struct roce_sq *sq)
{
	return sq->timeouts || time_after(jiffies, sq->waiting_since + HZ);
}

static void take_ack(struct roce_qp *qp, u32 psn, u8 syndrome)
{
	bool is_rnr = (syndrome & ROCE_SYNDROME_KIND) == ROCE_SYNDROME_RNR;
	bool is_nak = syndrome & ROCE_SYNDROME_KIND;
	bool is_fatal = is_nak && !is_rnr && syndrome != ROCE_SYNDROME_SEQUENCE;
	bool answered = acknowledge_before(qp, psn + !is_nak);

	if (is_fatal && (answered || responses_are_overdue(&qp->sq))) {
		take_fatal_nak(qp, psn, syndrome);
	} else if (!answered) {
		roce_recover_from_loss(qp);
	} else if (is_rnr) {
		take_rnr_nak(qp, syndrome);
	} else if (is_nak) {
		roce_qp_count(qp, ROCE_SEQUENCE_NAKS);
		roce_recover_from_loss(qp);
	}
}

static bool is_response_to(const struct roce_qp *qp, const struct roce_wqe *wqe, u32 index,
			   const struct roce_packet *packet)
{
	enum roce_op op = wqe->op;

	if (packet->syndrome & ROCE_SYNDROME_KIND)
		return false;
	if (op == ROCE_COMPARE_SWAP || op == ROCE_FETCH_ADD)
		return packet->op == ROCE_ATOMIC_RESPONSE;
	if (packet->op != ROCE_READ_RESPONSE || packet->psns > qp->sq.fresh - qp->sq.unacked)
		return false;
	if (op == ROCE_ATOMIC_WRITE || op == ROCE_FLUSH)
		return !packet->length;
	return op == ROCE_READ && packet->psns <= wqe->psns - index &&
	       packet->length == min(wqe->wr.length - index * qp->mtu, packet->psns * qp->mtu);
}

/* A read from the same device has placed its data already. */
static enum soft_problem place(struct roce_qp *qp, struct roce_wqe *wqe, u32 offset,
			       const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct soft_cursor cursor __uninitialized;

	roce_wqe_cursor(qp, wqe, offset, &cursor);
	if (packet->op == ROCE_ATOMIC_RESPONSE)
		soft_cursor_write(&cursor, &packet->operand, sizeof(packet->operand));
	else if (arrival->skb)
		roce_place_payload(&cursor, arrival);
	soft_cursor_close(&cursor);
	if (unlikely(cursor.problem))
		soft_cursor_explain(&cursor, &qp->base);
	return cursor.problem;
}

static void take_rd_atomic_response(struct roce_qp *qp, u32 psn, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_sq *sq = &qp->sq;
	struct roce_wqe *wqe = roce_sq_wqe(sq, sq->head);
	u32 index = psn - wqe->first_psn;
	enum soft_problem problem;

	if (!is_response_to(qp, wqe, index, packet)) {
		roce_qp_explain(qp, -EPROTO, "a response of %u bytes at PSN %u does not fit the %s",
				packet->length, packet->psn, soft_verb_of(&wqe->wr)->name);
		roce_sq_fail(qp, KEEL_WC_BAD_RESP_ERR);
		return;
	}
	problem = place(qp, wqe, index * qp->mtu, arrival);
	if (unlikely(problem == SOFT_ABSENT)) {
		/* It is asked for again when the page is there. The network is not to blame. */
		if (arrival->skb)
			roce_qp_count(qp, ROCE_DROP_NO_PAGE);
		wqe->wr.flags |= SOFT_WQE_ON_DEMAND;
		roce_go_back(qp);
		sq->awaits_page = true;
	} else if (problem) {
		roce_sq_fail(qp, KEEL_WC_LOC_PROT_ERR);
	} else {
		roce_reads_answered(&sq->reads, psn + packet->psns);
		progress(qp, psn + packet->psns);
	}
}

/* The timed packet asked for a response, so the first at or after it is the one. */
static void measure(struct roce_sq *sq, u32 psn)
{
	if (!sq->timed || roce_psn_before(psn, sq->timed_psn))
		return;
	roce_share_measured(sq->timed, ktime_get_ns() - sq->timed_at);
	sq->timed = NULL;
}

void roce_take_response(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet *packet = arrival->packet;
	struct roce_sq *sq = &qp->sq;
	u32 ahead = (packet->psn - sq->unacked) & ROCE_PSN_MASK;
	u32 psn = sq->unacked + ahead;

	lockdep_assert_held(&sq->lock);
	if (ahead >= sq->fresh - sq->unacked) {
		roce_qp_count(qp, ROCE_DROP_STALE_RESPONSE);
		return;
	}
	if (unlikely(sq->probes))
		roce_end_probing(qp, psn, packet);
	if (unlikely(arrival->marked) && packet->op != ROCE_ACK)
		roce_share_congested(&sq->shares[ROCE_INBOUND], 0, 0);
	measure(sq, psn);

	if (packet->op == ROCE_ACK) {
		take_ack(qp, psn, packet->syndrome);
	} else if (acknowledge_before(qp, psn)) {
		take_rd_atomic_response(qp, psn, arrival);
	} else {
		roce_qp_count(qp, ROCE_DROP_SEQUENCE);
		roce_recover_from_loss(qp);
	}
}
