/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_CQ_H
#define _BC_CQ_H

#include "context.h"

struct bc_cq {
	struct keel_cq base;
	struct bc_resource *resource;

	/* Only the kernel's use these: see ledger.c. */
	spinlock_t lock;		/* the rest, and the ledgers in the list */
	u32 consumed;
	struct list_head ledgers;
};

static inline struct bc_cq *to_bc_cq(struct keel_cq *cq)
{
	return container_of(cq, struct bc_cq, base);
}

static inline u32 bc_cq_size(const struct bc_cq *cq)
{
	return cq->base.entries + 1;
}

int bc_create_cq(struct keel_cq *cq, struct keel_udata *udata);
void bc_arm_cq(struct keel_cq *cq, bool solicited_only);
void bc_destroy_cq(struct keel_cq *cq);
void bc_describe_cq(struct keel_object *obj, struct keel_description *out);

#endif
