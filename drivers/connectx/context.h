/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_CONTEXT_H
#define _CX_CONTEXT_H

#include <rdma/mlx5-abi.h>

#include "device.h"

#define CX_MAX_REGISTERS	32	/* for send doorbells, in one context; twice the default */
#define CX_MAX_PAGES		(CX_MAX_REGISTERS / MLX5_NON_FP_BFREGS_PER_UAR)

struct cx_context {
	struct keel_context base;
	struct cx_resource *pages[CX_MAX_PAGES];
	unsigned int page_count;
	bool has_user_index;		/* its completions name QPs by the library's own number */

	unsigned int register_count;
	unsigned int first_exclusive;	/* libmlx5 takes no lock on those from here on */
	spinlock_t lock;		/* users */
	unsigned int users[CX_MAX_REGISTERS];
};

/* Where a process rings a QP's send doorbell. */
struct cx_register {
	unsigned int slot;
	u32 uar;			/* for the card */
	u32 index;			/* for the library */
};

struct cx_pd {
	struct keel_pd base;
	struct cx_resource *resource;
};

static inline struct cx_context *to_cx_context(struct keel_context *ctx)
{
	return container_of(ctx, struct cx_context, base);
}

static inline u32 cx_pd_number(const struct keel_pd *pd)
{
	return container_of(pd, struct cx_pd, base)->resource->number;
}

int cx_create_context(struct keel_context *base, struct keel_udata *udata);
void cx_destroy_context(struct keel_context *base);
int cx_find_registers(struct keel_context *base, unsigned long page,
		      struct keel_registers *registers);
void cx_describe_context(struct keel_object *obj, struct keel_description *out);
u32 cx_cq_uar(struct keel_context *base);
void cx_register_get(struct keel_context *base, struct cx_register *reg);
void cx_register_put(struct keel_context *base, const struct cx_register *reg);

int cx_create_pd(struct keel_pd *base, struct keel_udata *udata);
void cx_destroy_pd(struct keel_pd *base);
void cx_describe_pd(struct keel_object *obj, struct keel_description *out);

#endif
