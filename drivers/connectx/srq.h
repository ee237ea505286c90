/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_SRQ_H
#define _CX_SRQ_H

#include "context.h"

struct cx_srq {
	struct keel_srq base;
	struct cx_resource *resource;
};

static inline struct cx_srq *to_cx_srq(struct keel_srq *srq)
{
	return container_of(srq, struct cx_srq, base);
}

int cx_create_idle_srq(struct cx_device *dev);
int cx_create_srq(struct keel_srq *base, struct keel_udata *udata);
int cx_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata);
void cx_destroy_srq(struct keel_srq *base);
void cx_describe_srq(struct keel_object *obj, struct keel_description *out);

#endif
