/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_CONTEXT_H
#define _CX_CONTEXT_H

#include <rdma/mlx5-abi.h>

#include "device.h"

struct cx_context {
	struct keel_context base;
	bool has_user_index;		/* its completions name QPs by the library's own number */
	bool has_first_page;		/* its library cannot ask for doorbell pages */

	struct mutex lock;		/* changes to the rest, and to a page's use */
	struct xarray pages;		/* of doorbells, numbered from 0; none leaves early */
	unsigned int page_count;
	u8 last_port;			/* the affinity of its latest QP, or 0 */
};

static inline struct cx_context *to_cx_context(struct keel_context *ctx)
{
	return container_of(ctx, struct cx_context, base);
}

int cx_create_context(struct keel_context *base, struct keel_udata *udata);
int cx_query_context(struct keel_context *base, struct keel_udata *udata);
u8 cx_next_affinity(struct cx_context *ctx);
void cx_destroy_context(struct keel_context *base);
void cx_describe_context(struct keel_object *obj, struct keel_description *out);

#endif
