// SPDX-License-Identifier: GPL-2.0
/* Maps pinned memory for a card, and describes it in as few pages as its layout allows. */

#include <linux/dma-map-ops.h>
#include <linux/iommu-dma.h>

#include "dmabuf.h"

/*
 * A card finds a byte's page by the high bits of its iova, and keeps the low
 * ones. So those must agree with the bus address everywhere, and the addresses
 * may jump only between pages. Returns the bits that rule a size out: each forbids
 * every page that is larger than itself.
 */
static u64 misalignment(const struct sg_table *table, u64 iova)
{
	dma_addr_t end = sg_dma_address(table->sgl);
	struct scatterlist *run;
	u64 bits = 0;
	int i;

	for_each_sgtable_dma_sg(table, run, i) {
		if (sg_dma_address(run) != end)
			bits |= iova;
		bits |= sg_dma_address(run) ^ iova;
		end = sg_dma_address(run) + sg_dma_len(run);
		iova += sg_dma_len(run);
	}
	return bits;
}

static int choose_pages(struct keel_dma *dma, u64 iova, size_t size, u64 page_sizes)
{
	/* A page larger than the whole gains nothing. */
	u64 limit = misalignment(&dma->table, iova) | roundup_pow_of_two(size);
	u64 possible = page_sizes & GENMASK_ULL(__ffs64(limit), 0);

	if (!possible)
		return keel_refuse(-EINVAL, "none of the page sizes %#llx fits this memory",
				   page_sizes);
	dma->page_shift = ilog2(possible);
	dma->lead = iova & (BIT_ULL(dma->page_shift) - 1);
	dma->page_count = DIV_ROUND_UP(dma->lead + size, BIT_ULL(dma->page_shift));
	return 0;
}

static int map_pages(struct keel_dma *dma, struct device *device, struct keel_umem *umem)
{
	size_t longest = min_t(size_t, dma_get_max_seg_size(device), dma_max_mapping_size(device));
	int err = sg_alloc_table_from_pages_segment(&dma->table, umem->pages, umem->page_count, 0,
						    umem->page_count * PAGE_SIZE, longest,
						    GFP_KERNEL_ACCOUNT);

	if (err)
		return keel_refuse(err, "no memory to list %zu pages for DMA", umem->page_count);

	dma->direction = umem->writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
	err = dma_map_sgtable(device, &dma->table, dma->direction, DMA_ATTR_NO_WARN);
	if (!err)
		return 0;
	sg_free_table(&dma->table);
	return keel_refuse(err, "%zu pages cannot be mapped for %s", umem->page_count,
			   dev_name(device));
}

/*
 * A process never calls dma_sync_*(), so the card must see the very memory that it does, and not
 * a copy in a bounce buffer or a CPU's cache. dma_need_sync() is exact only for direct DMA. Behind
 * an IOMMU it says yes once any packet has bounced, although whole pages never do.
 */
static int check_coherent(const struct keel_dma *dma)
{
	bool direct = !use_dma_iommu(dma->device) && !get_dma_ops(dma->device);
	struct scatterlist *run;
	int i;

	if (!dev_is_dma_coherent(dma->device))
		return keel_refuse(-EOPNOTSUPP, "the DMA of %s is not cache-coherent",
				   dev_name(dma->device));
	for_each_sgtable_dma_sg(&dma->table, run, i) {
		if (direct && dma_need_sync(dma->device, sg_dma_address(run)))
			return keel_refuse(-EOPNOTSUPP,
					   "the DMA of %s goes through bounce buffers (swiotlb)",
					   dev_name(dma->device));
	}
	return 0;
}

/**
 * keel_dma_map() - let a card reach memory
 * @dma: the mapping, zeroed; memory of no length leaves it so
 * @device: the function that does the DMA
 * @umem: the memory, which must outlive the mapping
 * @iova: the card's address for the first byte, at the same offset in a system page
 * @page_sizes: the sum of those that the card has
 *
 * The first and last page can reach past @umem. The card must check the bounds.
 *
 * Return: 0 or a refusal.
 */
int keel_dma_map(struct keel_dma *dma, struct device *device, struct keel_umem *umem, u64 iova,
		 u64 page_sizes)
{
	size_t size = PAGE_ALIGN(offset_in_page(umem->address) + umem->length);
	int err;

	if (!umem->length)
		return 0;
	err = umem->dmabuf ? keel_dmabuf_map(dma, device, umem) : map_pages(dma, device, umem);
	if (err)
		return err;
	dma->device = device;

	err = check_coherent(dma) ?: choose_pages(dma, iova & PAGE_MASK, size, page_sizes);
	if (err)
		keel_dma_unmap(dma);
	return err;
}
EXPORT_SYMBOL_GPL(keel_dma_map);

/* Stores the bus address of each of the @dma->page_count pages. */
void keel_dma_list(const struct keel_dma *dma, u64 *addresses)
{
	u64 start = dma->lead, page = 0;	/* offsets from the start of the first page */
	struct scatterlist *run;
	int i;

	if (!dma->device)
		return;
	for_each_sgtable_dma_sg(&dma->table, run, i) {
		for (; page < start + sg_dma_len(run); page += BIT_ULL(dma->page_shift))
			*addresses++ = sg_dma_address(run) + page - start;
		start += sg_dma_len(run);
	}
}
EXPORT_SYMBOL_GPL(keel_dma_list);

/* Only when the card can no longer use the addresses. */
void keel_dma_unmap(struct keel_dma *dma)
{
	if (!dma->device)
		return;
	if (dma->attachment)
		keel_dmabuf_unmap(dma);
	else
		dma_unmap_sgtable(dma->device, &dma->table, dma->direction, 0);
	sg_free_table(&dma->table);
	dma->device = NULL;
}
EXPORT_SYMBOL_GPL(keel_dma_unmap);
