/* SPDX-License-Identifier: GPL-2.0 */
/* What responses, and their absence, do to a reliable send queue. With sq.lock held. */
#ifndef _KEEL_ROCE_COMPLETER_H
#define _KEEL_ROCE_COMPLETER_H

#include "arrival.h"

/* For the send queue's 32-bit PSNs. */
static inline bool roce_psn_before(u32 psn, u32 other)
{
	return (s32)(psn - other) < 0;
}

/* The peer owes nothing until a packet in flight has asked. */
static inline bool roce_awaits_response(const struct roce_sq *sq)
{
	return sq->fresh - sq->unacked > sq->unasked;
}

static inline bool roce_has_deadline(const struct roce_qp *qp)
{
	return qp->sq.paused || (roce_awaits_response(&qp->sq) && qp->base.attr.timeout);
}

void roce_expect_progress(struct roce_qp *qp);
void roce_pause(struct roce_qp *qp, unsigned long duration);
void roce_go_back(struct roce_qp *qp);
void roce_check_deadline(struct roce_qp *qp);
void roce_take_response(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
