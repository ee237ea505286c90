// SPDX-License-Identifier: GPL-2.0
/* Memory regions. */

#include <linux/sizes.h>

#include "flush.h"
#include "key.h"
#include "mr.h"
#include "umr.h"

/*
 * mlx5_core cuts a command into mailboxes of 64 pages, and the firmware reads them one by one. A
 * longer list than this goes by UMR, which the card itself carries out.
 */
#define MAX_COMMAND_PAGES	512

/* Without UMR the whole list travels in the command, which this keeps to 128 MiB. */
#define MAX_PAGES_WITHOUT_UMR	SZ_16M

/* Without the extended offset, a UMR reaches only this far into a list. */
#define MAX_PLAIN_UMR_PAGES	SZ_64K

/* It holds whatever the size of the memory's pages is, and wherever in one the region starts. */
u64 cx_max_mr_size(const struct cx_function *function)
{
	if (cx_umr_loads_pages(function) && cx_cap(function, umr_extended_translation_offset))
		return 512ULL * SZ_1G;
	return (MAX_PAGES_WITHOUT_UMR - 1ULL) * SZ_4K;
}

static bool goes_by_umr(const struct cx_device *dev, size_t pages)
{
	return dev->umr && pages > MAX_COMMAND_PAGES &&
	       (pages < MAX_PLAIN_UMR_PAGES ||
		cx_cap(dev->function, umr_extended_translation_offset));
}

static void fill_context(const struct cx_mr *mr, void *mkc)
{
	const struct keel_mr_attr *attr = &mr->base.attr;

	MLX5_SET(mkc, mkc, pd, cx_pd_number(mr->base.obj.pd));
	cx_key_set_access(mr->resource->function, mkc, attr->access);
	/* Behind a PCIe switch, a translated request reaches a GPU only with relaxed ordering. */
	if (mr->base.kind == KEEL_MR_DMABUF && (attr->access & IB_UVERBS_ACCESS_RELAXED_ORDERING))
		cx_key_use_ats(mr->resource->function, mkc);
	cx_key_set_range(mkc, attr->iova, attr->umem->length, mr->resource->buffer.dma.page_shift);
}

static int create_by_command(struct cx_mr *mr)
{
	u32 pairs = DIV_ROUND_UP(mr->resource->buffer.dma.page_count, 2);
	size_t size = MLX5_ST_SZ_BYTES(create_mkey_in);
	void *in = cx_resource_command(mr->resource, &size), *mkc;
	int err;

	if (IS_ERR(in))
		return PTR_ERR(in);
	mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	fill_context(mr, mkc);
	MLX5_SET(mkc, mkc, translations_octword_size, pairs);
	MLX5_SET(create_mkey_in, in, translations_octword_actual_size, pairs);
	err = cx_key_create(cx_device_of(&mr->base.obj), mr->resource, in, size, &mr->base.lkey);
	kvfree(in);
	return err;
}

/* The key is in the driver's own PD until it is complete, so that no process can touch it. */
static int create_by_umr(struct cx_mr *mr)
{
	struct cx_device *dev = cx_device_of(&mr->base.obj);
	u32 in[MLX5_ST_SZ_DW(create_mkey_in)] = {};
	void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	int err;

	fill_context(mr, mkc);
	cx_key_set_free(mkc, mr->resource->buffer.dma.page_count);
	MLX5_SET(mkc, mkc, pd, cx_umr_pd(dev->umr));
	err = cx_key_create(dev, mr->resource, in, sizeof(in), &mr->base.lkey);
	if (err)
		return err;
	MLX5_SET(mkc, mkc, free, 0);
	MLX5_SET(mkc, mkc, pd, cx_pd_number(mr->base.obj.pd));
	return cx_umr_load(dev->umr, mr->resource, mr->base.lkey, mkc);
}

static int create_pinned(struct cx_mr *mr)
{
	struct cx_device *dev = cx_device_of(&mr->base.obj);
	const struct keel_mr_attr *attr = &mr->base.attr;
	int err;

	if (!attr->umem->length)
		return keel_refuse(-EINVAL, "a region on %s needs at least one byte",
				   dev->base.name);
	if (offset_in_page(attr->iova ^ attr->umem->address))
		return keel_refuse(-EINVAL, "a zero-based region on %s must start a page",
				   dev->base.name);
	err = cx_resource_map_region(mr->resource, attr->umem, attr->iova);
	if (err)
		return err;
	return goes_by_umr(dev, mr->resource->buffer.dma.page_count) ? create_by_umr(mr) :
								       create_by_command(mr);
}

/* send.c gives it its pages. One block of them fits in the request, and more need a list. */
static int create_fast(struct cx_mr *mr)
{
	u32 pages = max(mr->base.pages->capacity, 1), in[MLX5_ST_SZ_DW(create_mkey_in)] = {};
	void *mkc = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);

	MLX5_SET(mkc, mkc, pd, cx_pd_number(mr->base.obj.pd));
	cx_key_set_access(mr->resource->function, mkc, IB_UVERBS_ACCESS_RELAXED_ORDERING);
	cx_key_use_ats(mr->resource->function, mkc);
	cx_key_set_range(mkc, 0, 0, PAGE_SHIFT);
	cx_key_set_free(mkc, pages);
	return (pages > CX_PAGES_PER_BLOCK ? cx_resource_alloc_list(mr->resource, pages) : 0) ?:
	       cx_key_create(cx_device_of(&mr->base.obj), mr->resource, in, sizeof(in),
			     &mr->base.lkey);
}

int cx_create_mr(struct keel_mr *base, struct keel_udata *udata)
{
	struct cx_mr *mr = to_cx_mr(base);
	int err = cx_resource_for(&base->obj, CX_KEY, &mr->resource) ?:
		  (base->kind == KEEL_MR_FAST ? create_fast(mr) : create_pinned(mr));

	if (err)
		cx_resource_put(mr->resource);
	base->rkey = base->lkey;
	return err;
}

/* Pinned pages stay so until the key is gone, which may be later. A fast region's are not ours. */
void cx_destroy_mr(struct keel_mr *base)
{
	struct cx_resource *key = to_cx_mr(base)->resource;

	if (base->kind == KEEL_MR_FAST)
		cx_resource_destroyed(key, cx_insist(cx_device_of(&base->obj), key,
						     MLX5_CMD_OP_DESTROY_MKEY));
	cx_resource_put(key);
}

void cx_describe_mr(struct keel_object *obj, struct keel_description *out)
{
	const struct cx_mr *mr = container_of(obj, struct cx_mr, base.obj);
	const struct keel_dma *dma = &mr->resource->buffer.dma;

	if (mr->base.kind == KEEL_MR_FAST)
		return;
	keel_describe(out, "page_size", NULL, BIT(dma->page_shift));
	keel_describe(out, "pages", NULL, dma->page_count);
}
