/* SPDX-License-Identifier: GPL-2.0 */
/* What a requester does about its own memory being absent or gone. All with sq.lock held. */
#ifndef _KEEL_ROCE_PRESENCE_H
#define _KEEL_ROCE_PRESENCE_H

#include "sq.h"

void roce_stop_on_memory(struct roce_qp *qp, struct roce_wqe *wqe,
			 const struct soft_cursor *cursor);
u32 __roce_psns_present(struct roce_qp *qp, struct roce_wqe *wqe, u32 psn, u32 psns);

/*
 * How many of a request's @psns from @psn on have their local memory present. If that is not
 * all, the rest has been asked for, or the request has got a status.
 */
static inline u32 roce_psns_present(struct roce_qp *qp, struct roce_wqe *wqe, u32 psn, u32 psns)
{
	if (likely(!soft_wqe_is_on_demand(&wqe->wr)))
		return psns;
	return __roce_psns_present(qp, wqe, psn, psns);
}

#endif
