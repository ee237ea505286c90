/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_KEY_H
#define _CX_KEY_H

#include <linux/mlx5/qp.h>

#include "device.h"

/* A UMR (user-mode registration) is a work request that changes a key. This follows its control. */
struct cx_umr_segments {
	struct mlx5_wqe_umr_ctrl_seg umr;
	u32 mkc[MLX5_ST_SZ_DW(mkc)];	/* the fields that its mask names */
};

/* It takes a list of pages in whole blocks, and counts them in pairs. */
#define CX_PAGES_PER_BLOCK	(MLX5_SEND_WQE_BB / sizeof(__be64))

/* What every UMR sets that makes a key valid. */
#define CX_UMR_VALIDATES	(MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_KEY | MLX5_MKEY_MASK_LEN | \
				 MLX5_MKEY_MASK_START_ADDR | MLX5_MKEY_MASK_PAGE_SIZE | \
				 MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_RR | \
				 MLX5_MKEY_MASK_RW)

static inline bool cx_umr_loads_pages(const struct cx_function *function)
{
	return !cx_cap(function, umr_modify_entity_size_disabled);
}

static inline u64 cx_umr_atomic_mask(const struct cx_function *function)
{
	return cx_cap(function, atomic) && !cx_cap(function, umr_modify_atomic_disabled) ?
	       MLX5_MKEY_MASK_A : 0;
}

void cx_key_set_access(const struct cx_function *function, void *mkc, u32 access);
void cx_key_use_ats(const struct cx_function *function, void *mkc);
void cx_key_set_range(void *mkc, u64 iova, u64 length, unsigned int page_shift);
void cx_key_set_free(void *mkc, size_t pages);
int cx_key_create(struct cx_device *dev, struct cx_resource *resource, void *in, size_t size,
		  u32 *key);
int cx_key_create_dma(struct cx_device *dev, u32 pd, struct cx_resource **resource, u32 *key);
size_t cx_key_encode_pages(__be64 *entries, const u64 *pages, size_t count);
void cx_key_list_pages(const struct cx_resource *owner, const u64 *pages, size_t count, u32 lkey,
		       struct mlx5_wqe_data_seg *segment);

#endif
