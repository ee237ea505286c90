/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_MR_H
#define _CX_MR_H

#include "context.h"

struct cx_mr {
	struct keel_mr base;
	struct cx_resource *resource;
};

int cx_create_mr(struct keel_mr *base, struct keel_udata *udata);
void cx_destroy_mr(struct keel_mr *base);
void cx_describe_mr(struct keel_object *obj, struct keel_description *out);

#endif
