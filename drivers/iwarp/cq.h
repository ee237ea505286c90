/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. That of a process is libsiw's ring, and that of the kernel is keel_soft's. */
#ifndef _KEEL_IWARP_CQ_H
#define _KEEL_IWARP_CQ_H

#include "ring.h"
#include "soft/cq.h"

struct iwarp_user_cq {
	struct keel_cq base;
	spinlock_t lock;		/* the rest */
	struct iwarp_ring ring;
	bool overran;
};

union iwarp_cq {
	struct iwarp_user_cq user;
	struct soft_cq kernel;
};

bool iwarp_cq_push(struct keel_cq *cq, const struct keel_wc *wc, bool solicited);

int iwarp_create_cq(struct keel_cq *cq, struct keel_udata *udata);
void iwarp_arm_cq(struct keel_cq *cq, bool solicited_only);
void iwarp_destroy_cq(struct keel_cq *cq);

#endif
