/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_WQ_H
#define _BC_WQ_H

#include "cq.h"

/* What a completion needs to know of a request. */
struct bc_request {
	u64 wr_id;
	u32 length;
	u8 opcode;			/* enum keel_wc_opcode */
	bool signaled;
};

/*
 * One work queue of a kernel QP. Posting and polling have a lock each, and so do not wait for each
 * other. Each publishes its count with a release.
 */
struct bc_wq {
	struct bc_wq_pair *pair;
	struct bc_cq *cq;
	const struct bc_memory *ring;
	struct bc_request *requests;	/* one for each entry of the ring */
	u32 size;			/* 0 for the receives of a QP with an SRQ */
	u32 capacity;

	spinlock_t lock;		/* changes to the next two; nests inside the CQ's */
	u32 posted;
	bool failed;			/* the card has let go, and what is left is to be flushed */

	/* Under the CQ's lock. */
	struct list_head node;
	u32 completed;
	bool flushing;			/* a flush has begun: later CQEs are ignored */
};

struct bc_wq_pair {
	struct keel_qp *qp;
	struct bc_resource *resource;
	u32 handle;			/* in the QP's CQEs; not 0, and not soon reused */
	struct bc_wq sends;
	struct bc_wq receives;

	/* For the table of what to send again; under the lock of the sends. */
	u32 psn;
	u32 messages;

	/* A failed QP may still complete a request of its SRQ, until the card says otherwise. */
	bool left_srq;
	unsigned long leaves_srq_by;
};

static inline u32 bc_wq_outstanding(const struct bc_wq *wq)
{
	/* Each pairs with the release of the side that changes it. */
	u32 completed = smp_load_acquire(&wq->completed);

	return smp_load_acquire(&wq->posted) - completed;	/* see above */
}

static inline struct bc_request *bc_wq_request(const struct bc_wq *wq, u32 count)
{
	return &wq->requests[count & (wq->size - 1)];
}

static inline bool bc_wq_pair_has_failed(const struct bc_wq_pair *pair)
{
	return READ_ONCE(pair->sends.failed);
}

/*
 * The caller has set qp, resource and each size, and made the rings. Closing follows only success,
 * and may come after the resource has been put.
 */
int bc_wq_pair_open(struct bc_wq_pair *pair);
void bc_wq_pair_close(struct bc_wq_pair *pair);

void bc_wq_pair_fail(struct bc_wq_pair *pair);
void bc_wq_pair_leave_srq(struct bc_wq_pair *pair);
void bc_wq_pair_reset(struct bc_wq_pair *pair);
bool bc_wq_pair_has_requests(struct bc_wq_pair *pair);

#endif
