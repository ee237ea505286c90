/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_LEDGER_H
#define _CX_LEDGER_H

#include "cq.h"

/* The requests on one queue of a kernel QP. Each of them completes, and in order. */
struct cx_ledger {
	struct list_head node;		/* in its CQ's list */
	u32 number;			/* the card's for the QP */
	u32 id;				/* the core's */
	bool sends;
	u32 size;			/* a power of two, or 0 */
	u32 posted;			/* under the lock of the one who posts */
	u32 completed;			/* written under the CQ's lock */
	u64 *wr_ids;
};

void cx_ledger_open(struct keel_cq *base, struct cx_ledger *ledger);
void cx_ledger_reset(struct keel_cq *base, struct cx_ledger *ledger);
void cx_ledger_close(struct keel_cq *base, struct cx_ledger *ledger);
bool cx_poll_cq(struct keel_cq *base, struct ib_uverbs_wc *wc);

#endif
