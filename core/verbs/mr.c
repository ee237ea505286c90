// SPDX-License-Identifier: GPL-2.0
/* Memory regions and the windows onto them. */

#include "job.h"

#define ACCESS_REMOTE_CHANGE	(IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define ACCESS_HINTS		(IB_UVERBS_ACCESS_HUGETLB | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
#define ACCESS_BASIC		(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_READ | \
				 IB_UVERBS_ACCESS_MW_BIND | IB_UVERBS_ACCESS_ZERO_BASED | \
				 ACCESS_REMOTE_CHANGE | ACCESS_HINTS)
#define ACCESS_DEFINED		((IB_UVERBS_ACCESS_FLUSH_PERSISTENT * 2 - 1) | ACCESS_HINTS)

/* Whether the pages must be pinned for writing. */
bool keel_access_writes(u32 access)
{
	return access & (IB_UVERBS_ACCESS_LOCAL_WRITE | ACCESS_REMOTE_CHANGE);
}

/* Everything that can be said about a region before its pages are pinned. */
int keel_mr_check(const struct keel_device *dev, u64 address, u64 length, u64 iova, u32 access)
{
	u32 unsupported = access & ~ACCESS_BASIC & ~keel_flush_access(dev);

	if (dev->attr.on_demand_paging)
		unsupported &= ~IB_UVERBS_ACCESS_ON_DEMAND;
	if ((access & ACCESS_REMOTE_CHANGE) && !(access & IB_UVERBS_ACCESS_LOCAL_WRITE))
		return keel_refuse(-EINVAL,
				   "remote write or atomic access needs local write access");
	if (unsupported)
		return keel_refuse(access & ~ACCESS_DEFINED ? -EINVAL : -EOPNOTSUPP,
				   "the access flags %#x are not supported", unsupported);
	if (offset_in_page(address) != offset_in_page(iova))
		return keel_refuse(-EINVAL,
				   "the address %#llx and the iova %#llx differ within a page",
				   address, iova);
	if (length && iova + (length - 1) < iova)
		return keel_refuse(-EINVAL, "%llu bytes at the iova %#llx wrap around", length,
				   iova);
	if (access & IB_UVERBS_ACCESS_ON_DEMAND)
		return 0;
	return keel_check_limit("the region's length", length, dev->attr.max_mr_size);
}

/* Memory of the calling process for a region. It may wait for any process. */
struct keel_umem *keel_mr_get_memory(const struct keel_device *dev, u64 address, u64 length,
				     u64 iova, u32 access)
{
	int err = keel_mr_check(dev, address, length, iova, access);

	if (err)
		return ERR_PTR(err);
	if (access & IB_UVERBS_ACCESS_ON_DEMAND)
		return keel_umem_follow(address, length);
	return keel_umem_pin(address, length, keel_access_writes(access));
}

/* Whether a region with that access can keep @umem. */
bool keel_access_suits(u32 access, const struct keel_umem *umem)
{
	return !(access & IB_UVERBS_ACCESS_ON_DEMAND) == !umem->odp &&
	       (umem->writable || !keel_access_writes(access));
}

static int check_attr(const struct keel_device *dev, const struct keel_mr_attr *attr)
{
	if (!keel_access_suits(attr->access, attr->umem))
		return keel_refuse(-EACCES, "the region's pages are %s",
				   attr->umem->odp ? "not pinned" :
				   attr->umem->writable ? "pinned" : "pinned for reading only");
	return keel_mr_check(dev, attr->umem->address, attr->umem->length, attr->iova,
			     attr->access);
}

/* Providers know nothing of zero-based regions: to them, such a one simply has the iova 0. */
static void apply_zero_base(struct keel_mr_attr *attr)
{
	if (attr->access & IB_UVERBS_ACCESS_ZERO_BASED)
		attr->iova = 0;
}

/* The iova that a region has if it is registered again without being zero-based. */
u64 keel_mr_given_iova(const struct keel_mr_attr *attr)
{
	return attr->access & IB_UVERBS_ACCESS_ZERO_BASED ? attr->umem->address : attr->iova;
}

static void keel_mr_release(struct keel_object *obj)
{
	struct keel_mr *mr = container_of(obj, struct keel_mr, obj);

	obj->dev->ops->destroy_mr(mr);
	keel_umem_release(mr->attr.umem);
	keel_jkey_unuse(mr->attr.jkey);
}

static struct keel_mr *create_mr(struct keel_pd *pd, enum keel_mr_kind kind,
				 const struct keel_mr_attr *attr, struct keel_udata *udata)
{
	struct keel_device *dev = pd->obj.dev;
	int err = check_attr(dev, attr);
	struct keel_mr *mr;

	if (err)
		return ERR_PTR(err);
	/* A kernel region that is not a fast one is only a DMA mapping, and is not listed. */
	mr = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_MR, .pd = pd, .destroy = keel_mr_release,
		.unnumbered = !!pd->obj.ctx->kernel_name,
	});
	if (IS_ERR(mr))
		return mr;
	mr->kind = kind;
	mr->attr = *attr;
	apply_zero_base(&mr->attr);
	mr->iova = mr->attr.iova;
	mr->length = attr->umem->length;
	err = keel_jkey_use(attr->jkey, pd);
	if (!err) {
		err = dev->ops->create_mr(mr, udata);
		if (err)
			keel_jkey_unuse(attr->jkey);
	}
	return keel_object_publish(&mr->obj, err);
}

struct keel_mr *keel_mr_create_user(struct keel_pd *pd, const struct keel_mr_attr *attr,
				    struct keel_udata *udata)
{
	return create_mr(pd, attr->umem->dmabuf ? KEEL_MR_DMABUF : KEEL_MR_USER, attr, udata);
}

/**
 * keel_mr_create_buffer() - register a kernel buffer for local access
 * @pd: the protection domain
 * @buffer: memory from vmalloc()
 * @size: its size
 *
 * Requests name the memory by its kernel address and mr->lkey. Every device has such regions.
 *
 * Return: the region, or an error pointer.
 */
struct keel_mr *keel_mr_create_buffer(struct keel_pd *pd, void *buffer, size_t size)
{
	const struct keel_mr_attr attr = {
		.umem	= keel_umem_wrap(buffer, size),
		.iova	= (uintptr_t)buffer,
		.access	= IB_UVERBS_ACCESS_LOCAL_WRITE,
	};
	struct keel_mr *mr;

	if (IS_ERR(attr.umem))
		return ERR_CAST(attr.umem);
	mr = create_mr(pd, KEEL_MR_BUFFER, &attr, NULL);
	if (IS_ERR(mr))
		keel_umem_release(attr.umem);
	return mr;
}
EXPORT_SYMBOL_GPL(keel_mr_create_buffer);

/**
 * keel_mr_modify() - register a region again; a failure leaves it as it was
 * @mr: the region, which keeps its keys
 * @pd: its new protection domain, or NULL
 * @attr: its new pages and iova, if @attr->umem is set
 * @set_access: whether @attr->access is new too
 *
 * Return: 0 or a refusal.
 */
int keel_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr,
		   bool set_access)
{
	struct keel_device *dev = mr->obj.dev;
	struct keel_mr_attr new;
	int err;

	if (!dev->ops->modify_mr)
		return keel_refuse(-EOPNOTSUPP, "%s cannot register a region again", dev->name);

	guard(mutex)(&mr->obj.lock);
	if (mr->attr.jkey || attr->jkey)
		return keel_refuse(-EOPNOTSUPP, "a region of a job cannot be registered again");
	if (mr->kind == KEEL_MR_DMABUF)
		return keel_refuse(-EOPNOTSUPP, "a region of a dma-buf cannot be registered again");
	pd = pd ?: mr->obj.pd;
	new = attr->umem ? *attr : mr->attr;
	new.iova = attr->umem ? attr->iova : keel_mr_given_iova(&mr->attr);
	new.access = set_access ? attr->access : mr->attr.access;

	err = check_attr(dev, &new) ?: keel_object_depend(&pd->obj);
	if (err)
		return err;
	apply_zero_base(&new);
	err = dev->ops->modify_mr(mr, pd, &new);
	if (!err) {
		swap(mr->obj.pd, pd);
		swap(mr->attr, new);
		mr->iova = mr->attr.iova;
		mr->length = mr->attr.umem->length;
		if (attr->umem)
			keel_umem_release(new.umem);
	}
	keel_object_unuse(&pd->obj);
	return err;
}

static void keel_mw_release(struct keel_object *obj)
{
	obj->dev->ops->destroy_mw(container_of(obj, struct keel_mw, obj));
}

struct keel_mw *keel_mw_create(struct keel_pd *pd, enum keel_mw_type type, struct keel_udata *udata)
{
	struct keel_mw *mw;

	if (type != KEEL_MW_TYPE_1 && type != KEEL_MW_TYPE_2)
		return ERR_PTR(keel_refuse(-EINVAL, "a window's type is 1 or 2, not %u", type));
	mw = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_MW, .pd = pd, .destroy = keel_mw_release,
	});
	if (IS_ERR(mw))
		return mw;
	mw->type = type;
	return keel_object_publish(&mw->obj, pd->obj.dev->ops->create_mw(mw, udata));
}
