/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_CONTEXT_H
#define _BC_CONTEXT_H

#include <rdma/bnxt_re-abi.h>

#include "device.h"

#define BC_MAX_PDS SZ_64K

struct bc_context {
	struct keel_context base;
	struct keel_shared *shared;	/* NULL for the kernel, like the next */
	struct bc_resource *page;	/* of doorbells; set once, when it is first needed */
	bool knows_message_table;
};

struct bc_pd {
	struct keel_pd base;
	struct bc_resource *resource;
};

static inline struct bc_context *to_bc_context(struct keel_context *ctx)
{
	return container_of(ctx, struct bc_context, base);
}

/* Each keeps for @resource what @obj has of that kind, and returns its number. */
static inline __le32 bc_need_pd(struct bc_resource *resource, const struct keel_object *obj)
{
	return bc_resource_need(resource, BC_NEEDS_PD,
				container_of(obj->pd, struct bc_pd, base)->resource);
}

static inline __le32 bc_need_page(struct bc_resource *resource, const struct keel_object *obj)
{
	return bc_resource_need(resource, BC_NEEDS_PAGE, READ_ONCE(to_bc_context(obj->ctx)->page));
}

int bc_check_request(const struct keel_udata *udata, size_t size);
int bc_context_claim_page(struct keel_context *ctx);

int bc_create_context(struct keel_context *ctx, struct keel_udata *udata);
void bc_destroy_context(struct keel_context *ctx);
int bc_find_registers(struct keel_context *ctx, unsigned long page,
		      struct keel_registers *registers);
void bc_describe_context(struct keel_object *obj, struct keel_description *out);

int bc_create_pd(struct keel_pd *pd, struct keel_udata *udata);
void bc_destroy_pd(struct keel_pd *pd);
void bc_describe_pd(struct keel_object *obj, struct keel_description *out);

#endif
