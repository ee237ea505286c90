// SPDX-License-Identifier: GPL-2.0
/* Fast regions, which a kernel client registers and invalidates through a send queue. */

#include <linux/scatterlist.h>
#include <linux/sizes.h>

#include "verbs.h"

/* The part of a key that belongs to the region's owner. */
#define KEY_TAG 0xffU

static void keel_fast_mr_release(struct keel_object *obj)
{
	struct keel_mr *mr = container_of(obj, struct keel_mr, obj);

	obj->dev->ops->destroy_mr(mr);
	kvfree(mr->pages);
}

static int init_region(struct keel_mr *mr, u32 max_pages)
{
	int err;

	mr->kind = KEEL_MR_FAST;
	mr->pages = kvzalloc(struct_size(mr->pages, addresses, max_pages), GFP_KERNEL);
	if (!mr->pages)
		return keel_refuse(-ENOMEM, "no memory for a list of %u pages", max_pages);
	mr->pages->capacity = max_pages;
	err = mr->obj.dev->ops->create_mr(mr, NULL);
	if (err)
		kvfree(mr->pages);
	return err;
}

/**
 * keel_mr_create_fast() - make a region for fast registration
 * @pd: the protection domain
 * @max_pages: the most pages that it will map, up to attr.max_fast_pages of the device
 *
 * The region opens nothing until keel_mr_map_sg() and a KEEL_WR_REG_MR give it memory. It must
 * be invalidated, by KEEL_WR_LOCAL_INV or by the peer, before it is registered again.
 * Destroying it invalidates it too.
 *
 * Return: the region, or an error pointer.
 */
struct keel_mr *keel_mr_create_fast(struct keel_pd *pd, u32 max_pages)
{
	struct keel_device *dev = pd->obj.dev;
	struct keel_mr *mr;
	int err;

	err = keel_check_kernel_verbs(dev, "fast regions") ?:
	      keel_check_limit("a fast region's max_pages", max_pages, dev->attr.max_fast_pages);
	if (err)
		return ERR_PTR(err);
	mr = keel_object_alloc(&(struct keel_object_request){
		.type = KEEL_OBJECT_MR, .pd = pd, .destroy = keel_fast_mr_release,
	});
	return IS_ERR(mr) ? mr : keel_object_publish(&mr->obj, init_region(mr, max_pages));
}
EXPORT_SYMBOL_GPL(keel_mr_create_fast);

/*
 * Appends the bytes from @start to @end to the region, and returns how many of them fit.
 * A region is a run of whole pages of which only the two ends are cut off. So new bytes must
 * either follow the last ones directly, or start a page after the last ones have ended one.
 */
static u64 append(struct keel_mr *mr, u64 start, u64 end)
{
	struct keel_page_list *list = mr->pages;
	u64 size = BIT_ULL(list->page_shift), page = round_down(start, size);
	u64 used = (list->offset + mr->length) & (size - 1);	/* of the last page */

	if (!list->count) {
		list->offset = start - page;
		mr->iova = start;
	} else if (start - page != used || (used && page != list->addresses[list->count - 1])) {
		return 0;
	} else if (used) {
		page += size;
	}
	for (; page < end && list->count < list->capacity; page += size)
		list->addresses[list->count++] = page;
	end = clamp(page, start, end);
	mr->length += end - start;
	return end - start;
}

/**
 * keel_mr_map_sg() - choose the memory that a fast region's next registration opens
 * @mr: the region
 * @sg: a list that keel_dma_map_sg() has mapped
 * @nents: how many mapped entries it has
 * @offset: NULL, or the bytes to skip in the first entry. It then receives the bytes of the
 *	first entry not mapped in full that need no mapping again, for the next call.
 * @page_size: a power of two, at least 4 KiB, whatever PAGE_SIZE is
 *
 * Maps from the start of the list until the region is full, or until there is a gap: an entry
 * that ends or starts within a page and does not adjoin its neighbour. Sets mr->iova and
 * mr->length to what was mapped. A registration that is still valid is not disturbed, but a
 * KEEL_WR_REG_MR that has been posted must have been carried out.
 *
 * Context: any.
 * Return: how many entries were mapped in full, or -EINVAL.
 */
int keel_mr_map_sg(struct keel_mr *mr, struct scatterlist *sg, int nents, unsigned int *offset,
		   unsigned int page_size)
{
	unsigned int skip = offset ? *offset : 0;
	struct scatterlist *entry;
	int i;

	if (mr->kind != KEEL_MR_FAST)
		return keel_refuse(-EINVAL, "only a fast region can map a scatterlist");
	if (page_size < SZ_4K || !is_power_of_2(page_size))
		return keel_refuse(-EINVAL, "a region cannot have pages of %u bytes", page_size);
	if (nents <= 0 || skip > sg_dma_len(sg))
		return keel_refuse(-EINVAL, "the list is empty, or the offset is outside it");

	mr->pages->count = 0;
	mr->pages->page_shift = ilog2(page_size);
	mr->length = 0;
	for_each_sg(sg, entry, nents, i) {
		u64 start = sg_dma_address(entry);

		if (skip < sg_dma_len(entry))
			skip += append(mr, start + skip, start + sg_dma_len(entry));
		if (skip < sg_dma_len(entry))
			break;
		skip = 0;
	}
	if (offset)
		*offset = skip;
	return i;
}
EXPORT_SYMBOL_GPL(keel_mr_map_sg);

/**
 * keel_mr_next_key() - advance the low byte of a fast region's keys
 * @mr: the region
 *
 * Do this for each registration, so that a key from an earlier one opens nothing.
 *
 * Context: any.
 * Return: the new key, for the KEEL_WR_REG_MR. It is both mr->lkey and mr->rkey.
 */
u32 keel_mr_next_key(struct keel_mr *mr)
{
	mr->rkey = (mr->rkey & ~KEY_TAG) | ((mr->rkey + 1) & KEY_TAG);
	mr->lkey = mr->rkey;
	return mr->rkey;
}
EXPORT_SYMBOL_GPL(keel_mr_next_key);

/**
 * keel_mr_check_registration() - what every provider asks of a KEEL_WR_REG_MR request
 * @qp: the QP that it is posted to
 * @wr: the request
 * @denied: the access flags that a fast region of this device cannot have, besides the usual
 *
 * Context: any.
 * Return: 0 or a refusal.
 */
int keel_mr_check_registration(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 denied)
{
	const u32 allowed = IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_READ |
			    IB_UVERBS_ACCESS_REMOTE_WRITE | IB_UVERBS_ACCESS_REMOTE_ATOMIC;
	const struct keel_mr *mr = wr->reg.mr;

	if (!mr || mr->kind != KEEL_MR_FAST || mr->obj.pd != qp->obj.pd)
		return keel_refuse(-EINVAL, "QP %u registers only fast regions of its own PD",
				   qp->obj.id);
	if ((wr->reg.key ^ mr->rkey) & ~KEY_TAG)
		return keel_refuse(-EINVAL, "the key %#x differs from %#x beyond its low byte",
				   wr->reg.key, mr->rkey);
	if (wr->reg.access & (denied | ~allowed))
		return keel_refuse(-EINVAL, "a fast region cannot have the access flags %#x",
				   wr->reg.access);
	return 0;
}
EXPORT_SYMBOL_GPL(keel_mr_check_registration);
