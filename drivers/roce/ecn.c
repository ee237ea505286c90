// SPDX-License-Identifier: GPL-2.0
/*
 * Explicit congestion notification. A switch marks a packet instead of dropping it, the
 * receiving QP answers with a congestion notification packet (CNP), and the sender slows down.
 */

#include "ecn.h"
#include "transmit.h"

/* More would tell the sender nothing new, and would load the way back. */
#define CNP_INTERVAL_NS (50 * NSEC_PER_USEC)

/* For a marked packet that @qp has accepted as being for it. With either of its locks. */
void roce_send_cnp(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct roce_packet cnp = {
		.service	= ROCE_CN,
		.op		= ROCE_CNP,
		.qpn		= qp->service == ROCE_UD ? arrival->packet->source_qpn :
							   qp->base.attr.dest_qpn,
	};
	const struct roce_origin origin = roce_frame_origin(arrival->skb, arrival->netdev);
	u64 now = ktime_get_ns();
	struct keel_next_hop hop;
	struct roce_route route;

	if (keel_addr_is_multicast(arrival->destination) ||
	    keel_addr_is_multicast(arrival->source) ||
	    now - READ_ONCE(qp->cnp_sent_at) < CNP_INTERVAL_NS)
		return;
	WRITE_ONCE(qp->cnp_sent_at, now);

	roce_route_back(&route, &hop, &origin, arrival->netdev, arrival->destination,
			arrival->source);
	route.dest.service_level = qp->base.attr.path.dest.service_level;
	roce_route_for_qp(&route, qp, cnp.qpn);
	if (roce_transmit(qp, &route, &cnp, NULL, NULL) == ROCE_SENT_OUT)
		roce_qp_count(qp, ROCE_CNPS_SENT);
}

/* Returns the counter of the reason to drop a CNP, or 0. */
static enum roce_counter check_cnp(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	enum keel_qp_state state = roce_qp_state(qp);

	/* The others do not send ECT, so none of their packets has been marked. */
	if (qp->service != ROCE_RC)
		return ROCE_DROP_BAD_OPCODE;
	if (state < KEEL_QP_RTR || state == KEEL_QP_ERROR)
		return ROCE_DROP_QP_STATE;
	return roce_is_from_peer(qp, arrival) ? 0 : ROCE_DROP_WRONG_PEER;
}

/* A CNP does not say which half's packet was marked, so both slow down. */
void roce_take_cnp(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	struct roce_sq *sq = &qp->sq;
	enum roce_counter drop;
	bool only_reads;

	guard(spinlock)(&sq->lock);
	roce_count_arrival(qp, arrival);
	drop = check_cnp(qp, arrival);
	roce_qp_count(qp, drop ?: ROCE_CNPS_HANDLED);
	if (drop)
		return;

	/* If only reads are in flight, it can have been one of their requests. */
	only_reads = sq->shares[ROCE_INBOUND].held && !sq->shares[ROCE_OUTBOUND].held;
	roce_share_congested(&sq->shares[only_reads ? ROCE_INBOUND : ROCE_OUTBOUND], 0, 0);
	guard(spinlock)(&qp->rq.lock);
	roce_throttle_tighten(&qp->rq.throttle, ktime_get_ns());
}
