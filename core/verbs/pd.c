// SPDX-License-Identifier: GPL-2.0

#include "verbs.h"

static void destroy_pd(struct keel_object *obj)
{
	if (obj->dev->ops->destroy_pd)
		obj->dev->ops->destroy_pd(container_of(obj, struct keel_pd, obj));
}

struct keel_pd *keel_pd_create(struct keel_context *ctx, struct keel_udata *udata)
{
	const struct keel_device_ops *ops = ctx->obj.dev->ops;
	struct keel_pd *pd = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_PD, .ctx = ctx, .destroy = destroy_pd,
	});

	if (IS_ERR(pd))
		return pd;
	return keel_object_publish(&pd->obj, ops->create_pd ? ops->create_pd(pd, udata) : 0);
}
