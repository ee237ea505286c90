/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_PD_H
#define _CX_PD_H

#include "device.h"

struct cx_pd {
	struct keel_pd base;
	struct cx_resource *resource;
	struct cx_resource *dma_key;	/* only a kernel client's has one */
};

static inline u32 cx_pd_number(const struct keel_pd *pd)
{
	return container_of(pd, struct cx_pd, base)->resource->number;
}

int cx_create_pd(struct keel_pd *base, struct keel_udata *udata);
int cx_query_pd(struct keel_pd *base, struct keel_udata *udata);
void cx_destroy_pd(struct keel_pd *base);
void cx_describe_pd(struct keel_object *obj, struct keel_description *out);

#endif
