/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_MR_H
#define _BC_MR_H

#include "context.h"

struct bc_mr {
	struct keel_mr base;
	struct bc_resource *resource;
	u8 table;			/* which of a fast region's two was written last */
};

static inline struct bc_mr *to_bc_mr(struct keel_mr *mr)
{
	return container_of(mr, struct bc_mr, base);
}

u8 bc_mr_rights(u32 access);
u64 bc_mr_write_table(struct bc_mr *mr);

int bc_create_mr(struct keel_mr *mr, struct keel_udata *udata);
void bc_destroy_mr(struct keel_mr *mr);
void bc_describe_mr(struct keel_object *obj, struct keel_description *out);

#endif
