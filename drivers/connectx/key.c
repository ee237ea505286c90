// SPDX-License-Identifier: GPL-2.0
/* The context of a memory key and its list of pages, as commands and UMR requests carry them. */

#include "key.h"

/* Newer firmware offers it for reads only if PCI's configuration allows it. */
static bool has_relaxed_reads(const struct cx_function *function)
{
	return cx_cap(function, relaxed_ordering_read) ||
	       (cx_cap(function, relaxed_ordering_read_pci_enabled) &&
		pcie_relaxed_ordering_enabled(function->mdev->pdev));
}

void cx_key_set_access(const struct cx_function *function, void *mkc, u32 access)
{
	MLX5_SET(mkc, mkc, qpn, CX_NO_NUMBER);
	MLX5_SET(mkc, mkc, lr, 1);
	MLX5_SET(mkc, mkc, lw, !!(access & IB_UVERBS_ACCESS_LOCAL_WRITE));
	MLX5_SET(mkc, mkc, rr, !!(access & IB_UVERBS_ACCESS_REMOTE_READ));
	MLX5_SET(mkc, mkc, rw, !!(access & IB_UVERBS_ACCESS_REMOTE_WRITE));
	MLX5_SET(mkc, mkc, a, !!(access & IB_UVERBS_ACCESS_REMOTE_ATOMIC));
	if (access & IB_UVERBS_ACCESS_RELAXED_ORDERING) {
		MLX5_SET(mkc, mkc, relaxed_ordering_write,
			 cx_cap(function, relaxed_ordering_write));
		MLX5_SET(mkc, mkc, relaxed_ordering_read, has_relaxed_reads(function));
	}
}

/* With PCIe's address translation, traffic to another device need not pass the IOMMU. */
void cx_key_use_ats(const struct cx_function *function, void *mkc)
{
	MLX5_SET(mkc, mkc, ma_translation_mode, cx_cap(function, ats));
}

void cx_key_set_range(void *mkc, u64 iova, u64 length, unsigned int page_shift)
{
	MLX5_SET(mkc, mkc, access_mode_1_0, MLX5_MKC_ACCESS_MODE_MTT);
	MLX5_SET(mkc, mkc, log_page_size, page_shift);
	MLX5_SET64(mkc, mkc, start_addr, iova);
	MLX5_SET64(mkc, mkc, len, length);
}

/* The key opens nothing until a UMR has given it at most @pages. */
void cx_key_set_free(void *mkc, size_t pages)
{
	MLX5_SET(mkc, mkc, free, 1);
	MLX5_SET(mkc, mkc, umr_en, 1);
	MLX5_SET(mkc, mkc, translations_octword_size, round_up(pages, CX_PAGES_PER_BLOCK) / 2);
}

int cx_key_create(struct cx_device *dev, struct cx_resource *resource, void *in, size_t size,
		  u32 *key)
{
	/* The card reuses an index at once. A new low byte keeps a stale key from matching. */
	u8 variant = atomic_inc_return(&dev->next_key);
	int err;

	MLX5_SET(create_mkey_in, in, memory_key_mkey_entry.mkey_7_0, variant);
	err = cx_resource_create(resource, in, size);
	*key = mlx5_idx_to_mkey(resource->number) | variant;
	return err;
}

/* A key to every bus address, with no right for a peer. The caller puts it even after a failure. */
int cx_key_create_dma(struct cx_device *dev, u32 pd, struct cx_resource **resource, u32 *key)
{
	u32 in[MLX5_ST_SZ_DW(create_mkey_in)] = {};
	void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);

	MLX5_SET(mkc, mkc, access_mode_1_0, MLX5_MKC_ACCESS_MODE_PA);
	MLX5_SET(mkc, mkc, length64, 1);
	MLX5_SET(mkc, mkc, pd, pd);
	cx_key_set_access(dev->function, mkc,
			  IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_RELAXED_ORDERING);
	cx_key_use_ats(dev->function, mkc);
	return cx_resource_alloc(dev->function, CX_KEY, CX_KERNEL, resource) ?:
	       cx_key_create(dev, *resource, in, sizeof(in), key);
}

/* Fills whole blocks, and returns their size. The key's own rights say what a page is open to. */
size_t cx_key_encode_pages(__be64 *entries, const u64 *pages, size_t count)
{
	size_t padded = round_up(count, CX_PAGES_PER_BLOCK);

	for (size_t i = 0; i < padded; i++)
		entries[i] = i < count ? cpu_to_be64(pages[i] | MLX5_EN_RD | MLX5_EN_WR) : 0;
	return padded * sizeof(*entries);
}

/* Puts @pages in the list of @owner, and points @segment at it by the local DMA key @lkey. */
void cx_key_list_pages(const struct cx_resource *owner, const u64 *pages, size_t count, u32 lkey,
		       struct mlx5_wqe_data_seg *segment)
{
	size_t size = round_up(count, CX_PAGES_PER_BLOCK) * sizeof(__be64);
	struct device *device = &owner->function->mdev->pdev->dev;
	const struct cx_list *list = &owner->list;

	dma_sync_single_for_cpu(device, list->address, size, DMA_TO_DEVICE);
	cx_key_encode_pages(list->entries, pages, count);
	dma_sync_single_for_device(device, list->address, size, DMA_TO_DEVICE);
	*segment = (struct mlx5_wqe_data_seg){
		.byte_count	= cpu_to_be32(size),
		.lkey		= cpu_to_be32(lkey),
		.addr		= cpu_to_be64(list->address),
	};
}
