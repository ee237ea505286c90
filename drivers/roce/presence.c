// SPDX-License-Identifier: GPL-2.0
/*
 * A packet whose page is absent simply waits, but the requester looks ahead all the same. Only the
 * last packet of a batch asks for an ACK, so it must know where the batch will end, or the packets
 * before the absent page would time out. And the response to a read has nowhere to wait.
 */

#include "presence.h"
#include "retry.h"

static void fail_request(struct roce_qp *qp, struct roce_wqe *wqe, const struct soft_cursor *cursor)
{
	soft_cursor_explain(cursor, &qp->base);
	wqe->wr.status = KEEL_WC_LOC_PROT_ERR;
}

/* @cursor has stopped in the request that is being sent. */
void roce_stop_on_memory(struct roce_qp *qp, struct roce_wqe *wqe, const struct soft_cursor *cursor)
{
	struct roce_sq *sq = &qp->sq;

	/* No answer can come to a probe that has not left. */
	sq->probes = 0;
	if (soft_cursor_waits(cursor)) {
		sq->awaits_page = true;
		return;
	}
	fail_request(qp, wqe, cursor);
	/*
	 * The error is reported only once the earlier requests have completed. Their packets may
	 * have left it to this one to ask for an ACK, so they are sent again, and now ask.
	 */
	if (sq->next != sq->head)
		roce_go_back(qp);
}

u32 __roce_psns_present(struct roce_qp *qp, struct roce_wqe *wqe, u32 psn, u32 psns)
{
	u32 mtu = qp->service == ROCE_UD ? ROCE_MAX_PAYLOAD : qp->mtu;
	u32 offset = (psn - wqe->first_psn) * mtu;
	u32 length = min_t(u64, wqe->wr.length - offset, (u64)psns * mtu), reached;
	struct soft_cursor cursor;

	roce_wqe_cursor(qp, wqe, offset, &cursor);
	reached = soft_cursor_reach(&cursor, length);
	if (reached == length)
		return psns;
	if (soft_cursor_waits(&cursor))
		return reached / mtu;

	if (psn == qp->sq.psn)
		roce_stop_on_memory(qp, wqe, &cursor);
	else
		fail_request(qp, wqe, &cursor);
	return 0;
}
