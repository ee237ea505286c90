/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, a QP's own and shared ones. Most need the QP's lock. */
#ifndef _KEEL_IWARP_RQ_H
#define _KEEL_IWARP_RQ_H

#include "qp.h"

struct iwarp_srq {
	struct keel_srq base;
	spinlock_t lock;		/* taking a receive, and base.attr.limit */
	struct iwarp_receives posted;
};

/* iwarp_rq_exit() follows even if iwarp_rq_init() fails. */
int iwarp_rq_init(struct iwarp_qp *qp);
void iwarp_rq_exit(struct iwarp_qp *qp);
void iwarp_rq_reset(struct iwarp_qp *qp);

bool iwarp_rq_take(struct iwarp_qp *qp);
enum keel_wc_status iwarp_rq_place(struct iwarp_qp *qp, const u8 *payload, u32 length);
void iwarp_rq_complete(struct iwarp_qp *qp, enum keel_wc_status status, bool solicited,
		       const u32 *invalidated);
u32 iwarp_rq_flush(struct iwarp_qp *qp, u32 budget);

int iwarp_create_srq(struct keel_srq *srq, struct keel_udata *udata);
int iwarp_modify_srq(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		     struct keel_udata *udata);
int iwarp_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
			const struct keel_recv_wr **bad_wr);
void iwarp_destroy_srq(struct keel_srq *srq);

#endif
