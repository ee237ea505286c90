/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_LEDGER_H
#define _BC_LEDGER_H

#include "cq.h"

/* The requests in one ring of a kernel QP. */
struct bc_ledger {
	struct bc_ledgers *pair;
	struct bc_cq *cq;		/* its lock guards the last five */
	const struct bc_memory *ring;
	u32 size;
	u32 capacity;

	struct list_head node;
	u64 *wr_ids;
	u32 posted;
	u32 completed;
	bool flushing;			/* the card's completions come too late */
};

struct bc_ledgers {
	struct keel_qp *qp;
	struct bc_resource *resource;
	u64 handle;			/* in the QP's completions; never 0, and never used again */
	bool failed;			/* what the card has not completed is to be flushed */
	struct bc_ledger sends;
	struct bc_ledger receives;
};

/* The caller has set qp, resource, handle and each size. Closing follows only success. */
int bc_ledgers_open(struct bc_ledgers *pair);
void bc_ledgers_close(struct bc_ledgers *pair);
void bc_ledgers_fail(struct bc_ledgers *pair);
void bc_ledgers_reset(struct bc_ledgers *pair);

int bc_ledgers_send(struct bc_ledgers *pair, const struct keel_datagram *datagram);
int bc_ledgers_receive(struct bc_ledgers *pair, u64 wr_id, const struct ib_uverbs_sge *buffer);
bool bc_poll_cq(struct keel_cq *cq, struct ib_uverbs_wc *wc);

#endif
