/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_BASE_CQ_H
#define _KEEL_ROCE_BASE_CQ_H

#include "ring.h"
#include "soft/cq.h"

/* The CQ of a process. That of a kernel client is a struct soft_cq. */
struct roce_cq {
	struct keel_cq base;
	spinlock_t lock;		/* the rest */
	struct roce_ring ring;
	enum soft_arming arming;
	bool overran;
};

bool roce_cq_push(struct keel_cq *cq, const struct keel_wc *wc, bool solicited);

int roce_create_cq(struct keel_cq *cq, struct keel_udata *udata);
int roce_resize_cq(struct keel_cq *cq, u32 entries, struct keel_udata *udata);
void roce_arm_cq(struct keel_cq *cq, bool solicited_only);
void roce_describe_cq(struct keel_object *obj, struct keel_description *out);
void roce_destroy_cq(struct keel_cq *cq);

#endif
