/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_IWARP_CQ_H
#define _KEEL_IWARP_CQ_H

#include "ring.h"

struct iwarp_cq {
	struct keel_cq base;
	spinlock_t lock;		/* the rest */
	struct iwarp_ring ring;
	bool overran;
};

bool iwarp_cq_push(struct keel_cq *cq, const struct siw_cqe *cqe, bool solicited);

int iwarp_create_cq(struct keel_cq *cq, struct keel_udata *udata);
void iwarp_arm_cq(struct keel_cq *cq, bool solicited_only);
void iwarp_destroy_cq(struct keel_cq *cq);

#endif
