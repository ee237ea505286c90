/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_MR_H
#define _CX_MR_H

#include "pd.h"

struct cx_mr {
	struct keel_mr base;
	struct cx_resource *resource;
};

static inline struct cx_mr *to_cx_mr(struct keel_mr *mr)
{
	return container_of(mr, struct cx_mr, base);
}

u64 cx_max_mr_size(const struct cx_function *function);
int cx_create_mr(struct keel_mr *base, struct keel_udata *udata);
void cx_destroy_mr(struct keel_mr *base);
void cx_describe_mr(struct keel_object *obj, struct keel_description *out);

#endif
