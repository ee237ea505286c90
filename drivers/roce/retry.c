// SPDX-License-Identifier: GPL-2.0
/*
 * Two clocks run while packets are in flight and nothing is acknowledged.
 *
 * One follows the measured round trip, and repairs a loss that no later packet reveals. It
 * sends the oldest packet again as a probe, at doubling intervals, and nothing else goes out
 * until there is an answer. The other is the program's: each time that the QP's timeout
 * passes it spends one of retry_cnt and sends a probe too, and when none is left the QP fails.
 */

#include "retry.h"

void roce_pause(struct roce_qp *qp, unsigned long duration)
{
	qp->sq.paused = true;
	qp->sq.held_until = jiffies + duration;
}

void roce_go_back(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	lockdep_assert_held(&sq->lock);
	roce_sq_write_off(sq);
	sq->psn = sq->unacked;
	sq->next = sq->head;
	roce_reads_seek(&sq->reads, sq->psn);
	sq->timed = NULL;
	sq->recovering = true;
}

/* Undoes going back: the packets up to @psn are still in flight. */
static void go_forward(struct roce_sq *sq, u32 psn)
{
	while (roce_psn_before(sq->psn, psn)) {
		const struct roce_wqe *wqe = roce_sq_wqe(sq, sq->next);
		u32 end = roce_psn_before(psn, roce_wqe_end(wqe)) ? psn : roce_wqe_end(wqe);

		roce_share_sent(roce_wqe_share(sq, wqe), end - sq->psn);
		sq->psn = end;
		sq->next += end == roce_wqe_end(wqe);
	}
	roce_reads_seek(&sq->reads, sq->psn);
}

/* Everything that was in flight behind a loss shows the same loss, so go back only once. */
void roce_recover_from_loss(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	if (sq->recovering)
		return;
	roce_qp_count(qp, ROCE_RETRIES);
	roce_share_congested(roce_oldest_share(sq), 0, sq->psn - sq->unacked);
	roce_go_back(qp);
}

/*
 * The first @response after a probe, for @psn, tells what had happened. An ACK of more than
 * the probe shows that the packets had arrived, and that the answer was only late or lost.
 * Then the rest need not go again, and the window stays as it is.
 */
void roce_end_probing(struct roce_qp *qp, u32 psn, const struct roce_packet *response)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_share *share = roce_oldest_share(sq);

	sq->probes = 0;
	sq->probe_booked = false;
	/* The peer has had the packets all along, and was waiting itself. */
	if (response->op == ROCE_ACK &&
	    (response->syndrome & ROCE_SYNDROME_KIND) == ROCE_SYNDROME_RNR)
		return;
	if (ktime_get_ns() - sq->probe_sent_at > roce_share_rtt_bound(share))
		roce_share_answered_late(share, roce_age_since(sq->waiting_since));
	if (response->op == ROCE_ACK && !(response->syndrome & ROCE_SYNDROME_KIND) &&
	    psn != sq->unacked && share == &sq->shares[ROCE_OUTBOUND])
		go_forward(sq, sq->probed_from);
	else
		roce_share_congested(share, roce_age_since(sq->waiting_since), 0);
}

/*
 * Each time-out in a row doubles the next, up to the four times that the specification
 * allows. None is shorter than an answer takes on this path. The first also has the margin
 * of a probe's, so that no retry is spent on an answer that is merely slow.
 */
static unsigned long retry_time(struct roce_qp *qp)
{
	u64 ns = max_t(u64, (u64)ROCE_TIMEOUT_UNIT_NS << qp->base.attr.timeout, ROCE_MIN_RTO_NS);
	struct roce_sq *sq = &qp->sq;
	unsigned long timeout = 1 + DIV_ROUND_UP(ns << min(sq->timeouts, 2), TICK_NSEC);
	unsigned long rto = roce_share_rto(roce_oldest_share(sq), !sq->timeouts);

	return sq->retried_at + max(timeout, sq->timeouts ? rto / 2 : rto);
}

/* Within the device nothing is lost, so there is no share and no probe of its own. */
static bool has_deadline(const struct roce_qp *qp)
{
	return qp->sq.paused || (roce_awaits_response(&qp->sq) &&
				 (qp->base.attr.timeout || roce_sq_has_window(&qp->sq)));
}

static unsigned long deadline(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	unsigned long probe, retry;

	if (sq->paused || sq->probe_booked)
		return sq->held_until;
	retry = retry_time(qp);
	if (!roce_sq_has_window(sq))
		return retry;
	probe = sq->probed_at + roce_share_probe_interval(roce_oldest_share(sq), sq->probes);
	return qp->base.attr.timeout && time_before(retry, probe) ? retry : probe;
}

/* Traffic keeps putting it off, so a healthy QP never needs its work item. */
void roce_set_timer(struct roce_qp *qp)
{
	if (has_deadline(qp))
		mod_timer(&qp->sq_timer, deadline(qp));
	/* The page may be that of a peer on this device. If that QP goes, nothing tells us. */
	else if (unlikely(qp->sq.awaits_page) && !roce_sq_has_window(&qp->sq))
		mod_timer(&qp->sq_timer, jiffies + HZ);
}

/* A repeated probe may have to wait behind those of other QPs. No retry is spent meanwhile. */
static bool probe_must_wait(struct roce_sq *sq)
{
	unsigned long wait = 0;

	if (sq->probes && !sq->probe_booked)
		wait = roce_share_book_probe(roce_oldest_share(sq));
	sq->probe_booked = wait;
	sq->held_until = jiffies + wait;
	return wait;
}

/* False if there was none left, and the QP has failed. */
static bool spend_retry(struct roce_qp *qp)
{
	const struct keel_qp_attr *attr = &qp->base.attr;
	struct roce_sq *sq = &qp->sq;

	sq->retried_at = jiffies;
	if (sq->timeouts++ < attr->retry_cnt)
		return true;
	roce_qp_count(qp, ROCE_RETRIES_EXCEEDED);
	roce_qp_explain(qp, -ETIMEDOUT, "QP %u at %pISc (%pM) did not answer PSN %u in %u tries",
			attr->dest_qpn, keel_printable(&attr->path.dest.dgid),
			sq->hop.state == KEEL_NEXT_HOP_VALID ? sq->hop.mac : attr->path.dmac,
			sq->unacked & ROCE_PSN_MASK, sq->timeouts);
	roce_sq_fail(qp, KEEL_WC_RETRY_EXC_ERR);
	return false;
}

/* True if the QP has gone back, and the caller is to send the next packet as a probe. */
bool roce_check_deadline(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	if (!has_deadline(qp) || time_before(jiffies, deadline(qp)))
		return false;
	if (sq->paused) {
		sq->paused = false;
		return false;
	}
	if (probe_must_wait(sq))
		return false;
	if (qp->base.attr.timeout && time_after_eq(jiffies, retry_time(qp)) && !spend_retry(qp))
		return false;

	roce_qp_count(qp, ROCE_RETRIES);
	if (roce_share_timed_out(roce_oldest_share(sq), roce_age_since(sq->waiting_since)))
		keel_next_hop_solicit(&sq->hop, &qp->base.attr.path);
	if (!sq->probes)
		sq->probed_from = sq->psn;
	sq->probes += sq->probes < U8_MAX;
	sq->probed_at = jiffies;
	sq->probe_sent_at = ktime_get_ns();
	roce_go_back(qp);
	return true;
}
