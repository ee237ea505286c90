// SPDX-License-Identifier: GPL-2.0
/* Advice on on-demand regions: ibv_advise_mr(), with the errors that its manual page gives. */

#include "advice.h"
#include "odp/odp.h"

static int choose_pages(struct keel_mr *mr, const struct keel_pd *pd, const struct keel_sge *range,
			struct keel_advice *advice)
{
	u64 offset;

	guard(mutex)(&mr->obj.lock);
	offset = range->addr - mr->iova;
	if (mr->obj.pd != pd)
		return keel_refuse(-EPERM, "the key %#x is of another protection domain", mr->lkey);
	if (!keel_mr_odp(mr))
		return keel_refuse(-EINVAL, "the key %#x is not of an on-demand region", mr->lkey);
	advice->writable = keel_access_writes(mr->attr.access);
	if (advice->kind == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE && !advice->writable)
		return keel_refuse(-EPERM, "the key %#x grants no write access", mr->lkey);
	if (range->addr < mr->iova || range->length > mr->length ||
	    offset > mr->length - range->length ||
	    offset + range->length > keel_mr_odp(mr)->page_count << PAGE_SHIFT)
		return keel_refuse(-EFAULT, "%u bytes at %#llx are outside the range of key %#x",
				   range->length, range->addr, mr->lkey);

	offset += offset_in_page(mr->attr.umem->address);
	advice->odp = keel_odp_get(keel_mr_odp(mr));
	advice->index = PFN_DOWN(offset);
	advice->count = range->length ? PFN_UP(offset + range->length) - advice->index : 0;
	return 0;
}

/* Inside the gates. The caller has set the kind and wait. keel_advice_follow() must come next. */
int keel_advice_prepare(struct keel_advice *advice, struct keel_pd *pd,
			const struct keel_sge *range)
{
	struct keel_device *dev = pd->obj.dev;
	struct keel_mr *mr;
	int err;

	if (!dev->attr.on_demand_paging)
		return keel_refuse(-EOPNOTSUPP, "%s has no on-demand paging", dev->name);
	if (advice->kind > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return keel_refuse(-EOPNOTSUPP, "there is no advice %llu", advice->kind);
	mr = dev->ops->enter_mr(dev, range->lkey);
	if (!mr)
		return keel_refuse(-ENOENT, "no region has the key %#x", range->lkey);
	err = choose_pages(mr, pd, range, advice);
	keel_object_leave(&mr->obj);
	return err;
}

static int fetch_pages(const struct keel_advice *advice, unsigned int gup_flags)
{
	int err = keel_odp_prefetch(advice->odp, advice->index, advice->count, gup_flags,
				    advice->wait);

	if (!err || err == -EINTR)
		return err;
	if (err == -EAGAIN)
		return keel_refuse(err, "this user has too many prefetches queued");
	if (err == -ENOMEM)
		return keel_refuse(err, "no memory to prefetch %lu pages", advice->count);
	return keel_refuse(-EFAULT, "some of the %lu pages at %#lx cannot be had for %s",
			   advice->count, advice->odp->start + (advice->index << PAGE_SHIFT),
			   gup_flags & FOLL_WRITE ? "writing" : "reading");
}

/* Outside the gates, since a page can take for ever. */
int keel_advice_follow(struct keel_advice *advice)
{
	int err;

	if (advice->kind == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH)
		err = fetch_pages(advice, 0);
	else if (advice->kind == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE)
		err = fetch_pages(advice, FOLL_WRITE);
	else
		err = (advice->writable ? fetch_pages(advice, FOLL_NOFAULT | FOLL_WRITE) : 0) ?:
		      fetch_pages(advice, FOLL_NOFAULT);
	keel_odp_put(advice->odp);
	return err;
}
