/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_SRQ_H
#define _BC_SRQ_H

#include "context.h"

struct bc_srq {
	struct keel_srq base;
	struct bc_resource *resource;
};

static inline struct bc_srq *to_bc_srq(struct keel_srq *srq)
{
	return container_of(srq, struct bc_srq, base);
}

int bc_create_srq(struct keel_srq *srq, struct keel_udata *udata);
int bc_modify_srq(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata);
void bc_destroy_srq(struct keel_srq *srq);
void bc_describe_srq(struct keel_object *obj, struct keel_description *out);

#endif
