/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_AH_H
#define _BC_AH_H

#include "context.h"

struct bc_ah {
	struct keel_ah base;
	struct bc_resource *resource;
};

static inline struct bc_ah *to_bc_ah(struct keel_ah *ah)
{
	return container_of(ah, struct bc_ah, base);
}

int bc_create_ah(struct keel_ah *ah, struct keel_udata *udata);
void bc_destroy_ah(struct keel_ah *ah);

#endif
