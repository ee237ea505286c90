// SPDX-License-Identifier: GPL-2.0
/*
 * Memory regions. The kernel's are like those of a process: no key here takes
 * physical addresses, and none can be changed by a work request.
 */

#include <linux/sizes.h>

#include "mr.h"

/* The list travels in the command, which this keeps to 128 MiB. */
#define MAX_PAGES SZ_16M

static struct cx_mr *to_cx_mr(struct keel_mr *mr)
{
	return container_of(mr, struct cx_mr, base);
}

static void set_access(const struct cx_function *function, void *mkc, u32 access)
{
	MLX5_SET(mkc, mkc, lr, 1);
	MLX5_SET(mkc, mkc, lw, !!(access & IB_UVERBS_ACCESS_LOCAL_WRITE));
	MLX5_SET(mkc, mkc, rr, !!(access & IB_UVERBS_ACCESS_REMOTE_READ));
	MLX5_SET(mkc, mkc, rw, !!(access & IB_UVERBS_ACCESS_REMOTE_WRITE));
	MLX5_SET(mkc, mkc, a, !!(access & IB_UVERBS_ACCESS_REMOTE_ATOMIC));
	if (access & IB_UVERBS_ACCESS_RELAXED_ORDERING) {
		MLX5_SET(mkc, mkc, relaxed_ordering_write,
			 cx_cap(function, relaxed_ordering_write));
		MLX5_SET(mkc, mkc, relaxed_ordering_read, cx_cap(function, relaxed_ordering_read));
	}
}

static int create_key(struct cx_mr *mr)
{
	struct cx_device *dev = cx_device_of(&mr->base.obj);
	const struct keel_dma *dma = &mr->resource->buffer.dma;
	const struct keel_mr_attr *attr = &mr->base.attr;
	size_t size = MLX5_ST_SZ_BYTES(create_mkey_in);
	u32 pairs = DIV_ROUND_UP(dma->page_count, 2);
	/* The card reuses an index at once. This byte keeps the old key from opening the new. */
	u8 variant = atomic_inc_return(&dev->next_key);
	void *in, *mkc;
	int err;

	if (dma->page_count > MAX_PAGES)
		return keel_refuse(-EINVAL,
				   "the region has %zu pages, and the limit is %u: use huge pages",
				   dma->page_count, MAX_PAGES);
	in = cx_resource_command(mr->resource, &size);
	if (IS_ERR(in))
		return PTR_ERR(in);

	MLX5_SET(create_mkey_in, in, translations_octword_actual_size, pairs);
	mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	MLX5_SET(mkc, mkc, access_mode_1_0, MLX5_MKC_ACCESS_MODE_MTT);
	MLX5_SET(mkc, mkc, translations_octword_size, pairs);
	MLX5_SET(mkc, mkc, log_page_size, dma->page_shift);
	MLX5_SET64(mkc, mkc, start_addr, attr->iova);
	MLX5_SET64(mkc, mkc, len, attr->umem->length);
	MLX5_SET(mkc, mkc, pd, cx_pd_number(mr->base.obj.pd));
	MLX5_SET(mkc, mkc, qpn, CX_NO_NUMBER);
	MLX5_SET(mkc, mkc, mkey_7_0, variant);
	set_access(dev->function, mkc, attr->access);

	err = cx_resource_create(mr->resource, in, size);
	kvfree(in);
	mr->base.lkey = mlx5_idx_to_mkey(mr->resource->number) | variant;
	mr->base.rkey = mr->base.lkey;
	return err;
}

int cx_create_mr(struct keel_mr *base, struct keel_udata *udata)
{
	struct cx_mr *mr = to_cx_mr(base);
	int err;

	if (!base->attr.umem->length)
		return keel_refuse(-EINVAL, "a region on %s needs at least one byte",
				   base->obj.dev->name);
	err = cx_resource_for(&base->obj, CX_KEY, &mr->resource) ?:
	      cx_resource_map_region(mr->resource, base->attr.umem, base->attr.iova) ?:
	      create_key(mr);
	if (err)
		cx_resource_put(mr->resource);
	return err;
}

/* The pages stay pinned until the key is gone, which may be later than this. */
void cx_destroy_mr(struct keel_mr *base)
{
	cx_resource_put(to_cx_mr(base)->resource);
}

void cx_describe_mr(struct keel_object *obj, struct keel_description *out)
{
	const struct cx_mr *mr = container_of(obj, struct cx_mr, base.obj);
	const struct keel_dma *dma = &mr->resource->buffer.dma;

	keel_describe(out, "page_size", NULL, BIT(dma->page_shift));
	keel_describe(out, "pages", NULL, dma->page_count);
}
