/* SPDX-License-Identifier: GPL-2.0 */
/* The receive queue: requests from their work queue to their completion. Most need rq.lock. */
#ifndef _KEEL_ROCE_RQ_H
#define _KEEL_ROCE_RQ_H

#include "arrival.h"

int roce_rq_init(struct roce_qp *qp);
void roce_rq_free(struct roce_qp *qp);
void roce_rq_reset(struct roce_qp *qp);

bool roce_rq_take(struct roce_qp *qp);
enum keel_wc_status roce_rq_open(struct roce_qp *qp, u32 offset, u32 length,
				 struct soft_cursor *cursor);
void roce_rq_complete(struct roce_qp *qp, const struct roce_arrival *arrival, u32 length);
void roce_rq_abort(struct roce_qp *qp, enum keel_wc_status status);
void roce_rq_flush(struct roce_qp *qp);

/* From any context, without the lock. */
int roce_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr);

#endif
