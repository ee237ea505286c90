// SPDX-License-Identifier: GPL-2.0
/* A context is one process's, or one kernel client's, use of a device. */

#include <keel/xarray.h>

#include "verbs.h"

static void release_context(struct keel_context *ctx)
{
	if (ctx->net)
		put_net(ctx->net);
	keel_xa_finish(&ctx->shared);
	mutex_destroy(&ctx->shared_lock);
}

static void destroy_context(struct keel_object *obj)
{
	if (obj->dev->ops->destroy_context)
		obj->dev->ops->destroy_context(obj->ctx);
	release_context(obj->ctx);
}

static struct keel_context *create_context(struct keel_device *dev, const char *kernel_name,
					   struct net *net, struct keel_udata *udata)
{
	struct keel_context *ctx = keel_object_alloc(&(struct keel_object_request){
		.type		= KEEL_OBJECT_CONTEXT,
		.dev		= dev,
		.for_kernel	= kernel_name,
		.destroy	= destroy_context,
	});
	int err;

	if (IS_ERR(ctx))
		return ctx;
	ctx->kernel_name = kernel_name;
	ctx->net = net ? get_net(net) : NULL;
	mutex_init(&ctx->shared_lock);
	xa_init_flags(&ctx->shared, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

	err = dev->ops->create_context ? dev->ops->create_context(ctx, udata) : 0;
	if (err)
		release_context(ctx);
	return keel_object_publish(&ctx->obj, err);
}

/* For the core's own use of a device, which ends only after the kernel clients have left. */
struct keel_context *keel_context_create_core(struct keel_device *dev, const char *kernel_name)
{
	return create_context(dev, kernel_name, NULL, NULL);
}

/**
 * keel_context_create() - begin a kernel client's use of a device
 * @dev: a device from a client's add(), or from keel_cm_device()
 * @kernel_name: what "rdma resource" shows in place of a process; it must outlive the context
 *
 * The device's removal waits until the context is destroyed.
 *
 * Return: the context, or an ERR_PTR(). That is -ENODEV if the device is being removed.
 */
struct keel_context *keel_context_create(struct keel_device *dev, const char *kernel_name)
{
	struct keel_context *ctx;

	if (!keel_gate_enter(&dev->kernel_users))
		return ERR_PTR(keel_refuse(-ENODEV, "%s takes no kernel clients", dev->name));
	ctx = create_context(dev, kernel_name, NULL, NULL);
	if (IS_ERR(ctx))
		keel_gate_leave(&dev->kernel_users);
	else
		ctx->holds_device = true;
	return ctx;
}
EXPORT_SYMBOL_GPL(keel_context_create);

struct keel_context *keel_context_create_user(struct keel_device *dev, struct net *net,
					      struct keel_udata *udata)
{
	return create_context(dev, NULL, net, udata);
}
