/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_MR_H
#define _BC_MR_H

#include "context.h"

struct bc_mr {
	struct keel_mr base;
	struct bc_resource *resource;
};

int bc_create_mr(struct keel_mr *mr, struct keel_udata *udata);
void bc_destroy_mr(struct keel_mr *mr);
void bc_describe_mr(struct keel_object *obj, struct keel_description *out);

#endif
