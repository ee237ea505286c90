// SPDX-License-Identifier: GPL-2.0

#include <keel/xarray.h>

#include "verbs.h"

static int check_attr(const struct keel_device *dev, const struct keel_srq_attr *attr)
{
	u32 max_sge = dev->attr.max_srq_sge ?: dev->attr.max_sge;
	u32 max_wr = dev->attr.max_srq_wr ?: dev->attr.max_wr;

	if (!attr->max_wr)
		return keel_refuse(-EINVAL, "an SRQ needs room for at least one request");
	return keel_check_limit("the SRQ's max_wr", attr->max_wr, max_wr) ?:
	       keel_check_limit("the SRQ's max_sge", attr->max_sge, max_sge) ?:
	       keel_check_limit("srq_limit", attr->limit, attr->max_wr);
}

static void keel_srq_release(struct keel_object *obj)
{
	struct keel_srq *srq = container_of(obj, struct keel_srq, obj);

	obj->dev->ops->destroy_srq(srq);
	keel_xa_finish(&srq->qps);
}

/* An SRQ starts with no limit armed, whatever @attr says. */
struct keel_srq *keel_srq_create_user(struct keel_pd *pd, const struct keel_srq_attr *attr,
				      const struct keel_callbacks *callbacks,
				      struct keel_udata *udata)
{
	struct keel_srq_attr first = { .max_wr = attr->max_wr, .max_sge = attr->max_sge };
	struct keel_device *dev = pd->obj.dev;
	int err = check_attr(dev, &first);
	struct keel_srq *srq;

	if (err)
		return ERR_PTR(err);
	srq = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_SRQ, .pd = pd, .callbacks = callbacks,
		.destroy = keel_srq_release,
	});
	if (IS_ERR(srq))
		return srq;
	srq->attr = first;
	xa_init_flags(&srq->qps, XA_FLAGS_ACCOUNT);
	return keel_object_publish(&srq->obj, dev->ops->create_srq(srq, udata));
}

/**
 * keel_srq_create() - make a shared receive queue
 * @pd: the protection domain of its buffers
 * @attr: its max_wr and max_sge; srq->attr has what it got
 * @callbacks: where its events go, or NULL
 *
 * Return: the SRQ, with no limit armed, or an error pointer.
 */
struct keel_srq *keel_srq_create(struct keel_pd *pd, const struct keel_srq_attr *attr,
				 const struct keel_callbacks *callbacks)
{
	int err = keel_check_kernel_verbs(pd->obj.dev, "SRQs");

	return err ? ERR_PTR(err) : keel_srq_create_user(pd, attr, callbacks, NULL);
}
EXPORT_SYMBOL_GPL(keel_srq_create);

int keel_srq_modify_user(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
			 struct keel_udata *udata)
{
	struct keel_device *dev = srq->obj.dev;
	bool is_iwarp = dev->attr.protocol == KEEL_PROTOCOL_IWARP;
	struct keel_srq_attr new;

	/* In the in-tree stack this is EOPNOTSUPP from siw, and EINVAL from the cards. */
	if ((mask & KEEL_SRQ_MAX_WR) && !(dev->attr.capabilities & IB_UVERBS_DEVICE_SRQ_RESIZE))
		return keel_refuse(is_iwarp ? -EOPNOTSUPP : -EINVAL,
				   "%s cannot resize an SRQ", dev->name);
	/* No other bit has a meaning, and no in-tree provider refuses one. */
	mask &= KEEL_SRQ_MAX_WR | KEEL_SRQ_LIMIT;

	guard(mutex)(&srq->obj.lock);
	new.max_wr = mask & KEEL_SRQ_MAX_WR ? attr->max_wr : srq->attr.max_wr;
	new.max_sge = srq->attr.max_sge;
	new.limit = mask & KEEL_SRQ_LIMIT ? attr->limit : READ_ONCE(srq->attr.limit);
	return check_attr(dev, &new) ?: dev->ops->modify_srq(srq, &new, mask, udata);
}

/**
 * keel_srq_modify() - arm an SRQ's limit
 * @srq: the SRQ
 * @attr: the limit: KEEL_EVENT_SRQ_LIMIT comes once when fewer requests are left
 * @mask: KEEL_SRQ_LIMIT; a kernel client's SRQ cannot be resized
 *
 * Return: 0 or an error.
 */
int keel_srq_modify(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask)
{
	if (mask & KEEL_SRQ_MAX_WR)
		return keel_refuse(-EOPNOTSUPP, "a kernel client's SRQ cannot be resized");
	return keel_srq_modify_user(srq, attr, mask, NULL);
}
EXPORT_SYMBOL_GPL(keel_srq_modify);
