/* SPDX-License-Identifier: GPL-2.0 */
/* When a reliable send queue sends again, and when it gives up. All with sq.lock held. */
#ifndef _KEEL_ROCE_RETRY_H
#define _KEEL_ROCE_RETRY_H

#include "sq.h"

/* A QP that only waits for its turn has nothing in flight, and so spends no retry. */
static inline bool roce_awaits_response(const struct roce_sq *sq)
{
	return sq->psn != sq->unacked;
}

/* The first packet in flight has left, or some have been acknowledged. */
static inline void roce_expect_progress(struct roce_sq *sq)
{
	sq->waiting_since = jiffies;
	sq->probed_at = sq->waiting_since;
	sq->retried_at = sq->waiting_since;
}

void roce_pause(struct roce_qp *qp, unsigned long duration);
void roce_go_back(struct roce_qp *qp);
void roce_recover_from_loss(struct roce_qp *qp);
void roce_end_probing(struct roce_qp *qp, u32 psn, const struct roce_packet *response);
void roce_set_timer(struct roce_qp *qp);
bool roce_check_deadline(struct roce_qp *qp);

#endif
