/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_CQ_H
#define _KEEL_ROCE_CQ_H

#include "ring.h"

struct roce_cq {
	struct keel_cq base;
	spinlock_t lock;		/* the rest */
	struct roce_ring ring;
	enum { ROCE_CQ_QUIET, ROCE_CQ_SOLICITED, ROCE_CQ_ANY } armed;
	bool overran;
};

bool roce_cq_push(struct keel_cq *cq, const struct ib_uverbs_wc *wc, bool solicited);

int roce_create_cq(struct keel_cq *cq, struct keel_udata *udata);
int roce_resize_cq(struct keel_cq *cq, u32 entries, struct keel_udata *udata);
void roce_arm_cq(struct keel_cq *cq, bool solicited_only);
bool roce_poll_cq(struct keel_cq *cq, struct ib_uverbs_wc *wc);
void roce_describe_cq(struct keel_object *obj, struct keel_description *out);
void roce_destroy_cq(struct keel_cq *cq);

#endif
