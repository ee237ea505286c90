/* SPDX-License-Identifier: GPL-2.0 */
/* The receive queue. Messages take its requests in order, and may finish in any. */
#ifndef _KEEL_RU_RQ_H
#define _KEEL_RU_RQ_H

#include "qp.h"

/* A message that is coming in, and the receive that it has taken. */
struct ru_message {
	struct list_head node;		/* in its context's list, or the QP's abandoned */
	u32 last_psn;			/* tells it from the others of its context */
	u32 total;
	u32 placed;
	u32 immediate;
	u8 result;			/* unless RU_OK, its receive has been completed */

	u64 wr_id;
	u64 capacity;
	u32 num_sge;
	struct keel_sge sge[];
};

int ru_rq_init(struct ru_qp *qp);
void ru_rq_free(struct ru_qp *qp);

/* With the QP's lock. */
struct ru_message *ru_rq_take(struct ru_qp *qp);
bool ru_rq_place(struct ru_qp *qp, struct ru_message *message, const struct ru_arrival *arrival);
void ru_rq_complete(struct ru_qp *qp, struct ru_message *message, const struct ru_packet *last);
void ru_rq_abandon(struct ru_qp *qp, struct ru_message *message);
bool ru_rq_flush(struct ru_qp *qp);

#endif
