/* SPDX-License-Identifier: GPL-2.0 */
/* The send queue: requests from their ring to their completion. Most need the QP's lock. */
#ifndef _KEEL_IWARP_SQ_H
#define _KEEL_IWARP_SQ_H

#include "qp.h"

/* A response is placed by its request's own list, so the peer need not learn a real key. */
#define IWARP_SINK_STAG 1

static inline struct iwarp_wqe *iwarp_sq_wqe(const struct iwarp_sq *sq, u32 index)
{
	return &sq->wqes[index & sq->wqe_mask];
}

int iwarp_sq_init(struct iwarp_qp *qp);
void iwarp_sq_reset(struct iwarp_qp *qp);

struct iwarp_wqe *iwarp_sq_take(struct iwarp_qp *qp);
void iwarp_wqe_cursor(struct iwarp_qp *qp, struct iwarp_wqe *wqe, u32 offset,
		      struct soft_cursor *cursor);
bool iwarp_sq_finish(struct iwarp_qp *qp, struct iwarp_wqe *wqe, enum siw_wc_status status);
u32 iwarp_sq_flush(struct iwarp_qp *qp, u32 budget);

#endif
