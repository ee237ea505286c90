/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_VERBS_ADVICE_H
#define _KEEL_VERBS_ADVICE_H

#include "verbs.h"

/* What is to be done for one range. */
struct keel_advice {
	u64 kind;			/* enum ib_uverbs_advise_mr_advice */
	bool wait;			/* until the pages are there */

	struct keel_odp *odp;
	bool writable;			/* by the region's access flags */
	unsigned long index;
	unsigned long count;
};

int keel_advice_prepare(struct keel_advice *advice, struct keel_pd *pd,
			const struct keel_sge *range);
int keel_advice_follow(struct keel_advice *advice);

#endif
