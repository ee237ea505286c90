// SPDX-License-Identifier: GPL-2.0

#include "verbs.h"

static int check_entries(const struct keel_device *dev, u32 entries)
{
	if (!entries)
		return keel_refuse(-EINVAL, "a CQ needs at least one entry");
	return keel_check_limit("the CQ's size", entries, dev->attr.max_cqe);
}

static void destroy_cq(struct keel_object *obj)
{
	obj->dev->ops->destroy_cq(container_of(obj, struct keel_cq, obj));
}

struct keel_cq *keel_cq_create(struct keel_context *ctx, u32 entries, u32 vector,
			       const struct keel_callbacks *callbacks, struct keel_udata *udata)
{
	struct keel_device *dev = ctx->obj.dev;
	struct keel_cq *cq;
	int err;

	err = check_entries(dev, entries) ?:
	      keel_check_limit("the completion vector", vector, dev->attr.vector_count - 1);
	if (err)
		return ERR_PTR(err);
	cq = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_CQ, .ctx = ctx, .callbacks = callbacks, .destroy = destroy_cq,
	});
	if (IS_ERR(cq))
		return cq;
	cq->entries = entries;
	cq->vector = vector;
	return keel_object_publish(&cq->obj, dev->ops->create_cq(cq, udata));
}

int keel_cq_resize(struct keel_cq *cq, u32 entries, struct keel_udata *udata)
{
	struct keel_device *dev = cq->obj.dev;

	if (!dev->ops->resize_cq)
		return keel_refuse(-EOPNOTSUPP, "%s cannot resize a CQ", dev->name);

	guard(mutex)(&cq->obj.lock);
	return check_entries(dev, entries) ?: dev->ops->resize_cq(cq, entries, udata);
}

/* Asks for one callback, at the next completion. Earlier ones may be there to poll. */
void keel_cq_arm(struct keel_cq *cq, bool solicited_only)
{
	cq->obj.dev->ops->arm_cq(cq, solicited_only);
}

bool keel_cq_poll(struct keel_cq *cq, struct ib_uverbs_wc *wc)
{
	return cq->obj.dev->ops->poll_cq(cq, wc);
}
