// SPDX-License-Identifier: GPL-2.0

#include "poll.h"
#include "verbs.h"

static int check_entries(const struct keel_device *dev, u32 entries)
{
	if (!entries)
		return keel_refuse(-EINVAL, "a CQ needs at least one entry");
	return keel_check_limit("the CQ's size", entries, dev->attr.max_cqe);
}

static void keel_cq_release(struct keel_object *obj)
{
	struct keel_cq *cq = container_of(obj, struct keel_cq, obj);

	keel_poll_stop(cq);
	obj->dev->ops->destroy_cq(cq);
}

static struct keel_cq *create_cq(struct keel_context *ctx, const struct keel_cq_config *config,
				 u32 flags, const struct keel_callbacks *callbacks,
				 struct keel_udata *udata)
{
	struct keel_device *dev = ctx->obj.dev;
	struct keel_cq *cq;
	int err;

	err = check_entries(dev, config->entries) ?:
	      keel_check_limit("the completion vector", config->vector, dev->attr.vector_count - 1);
	if (err)
		return ERR_PTR(err);
	cq = keel_object_alloc(&(struct keel_object_request){
		.type		= KEEL_OBJECT_CQ,
		.ctx		= ctx,
		.callbacks	= callbacks,
		.destroy	= keel_cq_release,
	});
	if (IS_ERR(cq))
		return cq;
	cq->entries = config->entries;
	cq->vector = config->vector;
	cq->flags = flags;
	cq->context = config->context;
	cq->done = config->done;
	cq->poll_context = config->poll_context;

	err = dev->ops->create_cq(cq, udata);
	if (!err)
		keel_poll_start(cq);
	return keel_object_publish(&cq->obj, err);
}

struct keel_cq *keel_cq_create_user(struct keel_context *ctx, u32 entries, u32 vector, u32 flags,
				    const struct keel_callbacks *callbacks,
				    struct keel_udata *udata)
{
	const struct keel_cq_config config = { .entries = entries, .vector = vector };
	u32 unknown = flags & ~ctx->obj.dev->attr.cq_flags;

	if (unknown)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "the CQ flags %#x are not supported",
					   unknown));
	return create_cq(ctx, &config, flags, callbacks, udata);
}

/**
 * keel_cq_create() - make a completion queue
 * @ctx: the client's context on the device
 * @config: its size, and who polls it
 *
 * A CQ that the core polls is armed from the start, and all its requests must have a cqe.
 *
 * Return: the CQ, or an error pointer.
 */
struct keel_cq *keel_cq_create(struct keel_context *ctx, const struct keel_cq_config *config)
{
	const struct keel_callbacks callbacks = {
		.event = config->event, .completion = config->notify, .data = config->context,
	};

	if (config->poll_context > KEEL_POLL_WORKQUEUE)
		return ERR_PTR(keel_refuse(-EINVAL, "there is no polling context %u",
					   config->poll_context));
	if (config->notify && config->poll_context != KEEL_POLL_DIRECT)
		return ERR_PTR(keel_refuse(-EINVAL, "a CQ that the core polls notifies nobody"));
	return create_cq(ctx, config, 0, &callbacks, NULL);
}
EXPORT_SYMBOL_GPL(keel_cq_create);

int keel_cq_resize(struct keel_cq *cq, u32 entries, struct keel_udata *udata)
{
	struct keel_device *dev = cq->obj.dev;

	if (!dev->ops->resize_cq)
		return keel_refuse(-EOPNOTSUPP, "%s cannot resize a CQ", dev->name);

	guard(mutex)(&cq->obj.lock);
	return check_entries(dev, entries) ?: dev->ops->resize_cq(cq, entries, udata);
}
