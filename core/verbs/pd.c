// SPDX-License-Identifier: GPL-2.0

#include "verbs.h"

static void keel_pd_release(struct keel_object *obj)
{
	if (obj->dev->ops->destroy_pd)
		obj->dev->ops->destroy_pd(container_of(obj, struct keel_pd, obj));
}

struct keel_pd *keel_pd_create_user(struct keel_context *ctx, struct keel_udata *udata)
{
	const struct keel_device_ops *ops = ctx->obj.dev->ops;
	struct keel_pd *pd = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_PD, .ctx = ctx, .destroy = keel_pd_release,
	});

	if (IS_ERR(pd))
		return pd;
	if (ctx->kernel_name)
		pd->local_dma_lkey = ctx->obj.dev->attr.local_dma_lkey;
	return keel_object_publish(&pd->obj, ops->create_pd ? ops->create_pd(pd, udata) : 0);
}

/**
 * keel_pd_create() - make a protection domain
 * @ctx: the client's context on the device
 *
 * Return: the PD, or an error pointer.
 */
struct keel_pd *keel_pd_create(struct keel_context *ctx)
{
	return keel_pd_create_user(ctx, NULL);
}
EXPORT_SYMBOL_GPL(keel_pd_create);
