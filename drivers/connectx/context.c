// SPDX-License-Identifier: GPL-2.0
/*
 * Contexts, their doorbell pages, and protection domains.
 *
 * The card obeys a doorbell only on the UAR that the queue was created with. A
 * context has UARs of its own, and a process never names one: so it can ring
 * for its own queues alone.
 */

#include <linux/cache.h>
#include <linux/nospec.h>

#include "context.h"

#define REGISTERS_PER_UAR	MLX5_NON_FP_BFREGS_PER_UAR
#define CQE_WITH_USER_INDEX	1	/* a version of the completion's format */

/* The offset of a mapping, in pages, is a kind and an index. */
#define MAP_INDEX_BITS		8

static unsigned int uars_per_page(const struct cx_device *dev)
{
	return cx_cap(dev->function, uar_4k) ? cx_cap(dev->function, num_of_uars_per_page) ?: 1 : 1;
}

static int check_request(const struct cx_device *dev, const struct keel_udata *udata)
{
	const struct mlx5_ib_alloc_ucontext_req_v2 *in = (const void *)udata->in;

	/* Not a refusal: libmlx5 asks for DEVX at every open, and then does without. */
	if (in->flags == MLX5_IB_ALLOC_UCTX_DEVX)
		return -EOPNOTSUPP;
	if (in->flags || in->comp_mask || in->reserved0 || in->reserved1 || in->reserved2)
		return keel_refuse(-EOPNOTSUPP, "the context's request sets unknown fields");
	if (in->num_low_latency_bfregs >= in->total_num_bfregs)
		return keel_refuse(-EINVAL, "%u doorbell registers cannot have %u reserved",
				   in->total_num_bfregs, in->num_low_latency_bfregs);
	if (uars_per_page(dev) > 1 && !(in->lib_caps & MLX5_LIB_CAP_4K_UAR))
		return keel_refuse(-EOPNOTSUPP, "this libmlx5 is too old for pages of %lu KiB",
				   PAGE_SIZE / 1024);
	return 0;
}

/* More than one page is of use only for writing whole requests to, so one is enough. */
static int get_pages(struct cx_context *ctx, const struct mlx5_ib_alloc_ucontext_req_v2 *in)
{
	struct cx_device *dev = cx_device_of(&ctx->base.obj);
	unsigned int per_page = uars_per_page(dev) * REGISTERS_PER_UAR;
	unsigned int wanted = dev->blue_flame ? min(in->total_num_bfregs, CX_MAX_REGISTERS) : 1;
	unsigned int total;
	int err = 0;

	for (total = 0; total < wanted; total += per_page) {
		err = cx_resource_get(dev->function, CX_UAR, ctx->base.obj.id,
				      &ctx->pages[ctx->page_count]);
		if (err)
			break;
		ctx->page_count++;
	}
	ctx->register_count = min(wanted, total);
	ctx->first_exclusive = total - min(in->num_low_latency_bfregs, total);
	return total ? 0 : err;
}

/* Having registers in the reply tells libmlx5 not to ask for pages of its own. */
static void reply(const struct cx_context *ctx, struct mlx5_ib_alloc_ucontext_resp *out)
{
	struct cx_device *dev = cx_device_of(&ctx->base.obj);
	const struct keel_device_attr *attr = &dev->base.attr;
	const struct cx_function *function = dev->function;

	*out = (struct mlx5_ib_alloc_ucontext_resp){
		.response_length = sizeof(*out),
		.qp_tab_size	= attr->max_objects[KEEL_OBJECT_QP],
		.bf_reg_size	= dev->blue_flame ? BIT(cx_cap(function, log_bf_reg_size)) : 0,
		.tot_bfregs	= ctx->page_count * uars_per_page(dev) * REGISTERS_PER_UAR,
		.log_uar_size	= cx_cap(function, uar_4k) ? MLX5_ADAPTER_PAGE_SHIFT : PAGE_SHIFT,
		.num_uars_per_page = uars_per_page(dev),
		.cache_line_size = cache_line_size(),
		.max_sq_desc_sz	= cx_cap(function, max_wqe_sz_sq),
		.max_rq_desc_sz	= cx_cap(function, max_wqe_sz_rq),
		.max_send_wqebb	= attr->max_wr,
		.max_recv_wr	= attr->max_wr,
		.max_srq_recv_wr = attr->max_srq_wr + 1,
		.num_ports	= 1,
		.cqe_version	= ctx->has_user_index ? CQE_WITH_USER_INDEX : 0,
		.cmds_supp_uhw	= MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
	};
}

int cx_create_context(struct keel_context *base, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_ucontext_resp *out = keel_udata_reply(udata, sizeof(*out));
	struct cx_device *dev = cx_device_of(&base->obj);
	const struct mlx5_ib_alloc_ucontext_req_v2 *in;
	struct cx_context *ctx = to_cx_context(base);
	int err;

	if (IS_ERR_OR_NULL(out))
		return PTR_ERR_OR_ZERO(out);
	in = (const void *)udata->in;
	spin_lock_init(&ctx->lock);
	ctx->has_user_index = in->max_cqe_version && cx_cap(dev->function, cqe_version);

	err = check_request(dev, udata) ?: get_pages(ctx, in);
	if (err)
		cx_destroy_context(base);
	else
		reply(ctx, out);
	return err;
}

void cx_destroy_context(struct keel_context *base)
{
	struct cx_context *ctx = to_cx_context(base);

	while (ctx->page_count)
		cx_resource_put(ctx->pages[--ctx->page_count]);
}

int cx_find_registers(struct keel_context *base, unsigned long page,
		      struct keel_registers *registers)
{
	unsigned long kind = page >> MAP_INDEX_BITS, index = page % BIT(MAP_INDEX_BITS);
	struct cx_device *dev = cx_device_of(&base->obj);
	struct cx_context *ctx = to_cx_context(base);
	unsigned int shift = cx_cap(dev->function, uar_4k) ? MLX5_ADAPTER_PAGE_SHIFT : PAGE_SHIFT;
	u32 uar;

	if (kind != MLX5_IB_MMAP_REGULAR_PAGE && kind != MLX5_IB_MMAP_NC_PAGE &&
	    (kind != MLX5_IB_MMAP_WC_PAGE || !dev->blue_flame))
		return keel_refuse(-EOPNOTSUPP, "%s has no pages of kind %lu to map",
				   dev->base.name, kind);
	if (index >= ctx->page_count)
		return keel_refuse(-EINVAL, "this context has %u doorbell pages, and none at %lu",
				   ctx->page_count, index);

	uar = ctx->pages[array_index_nospec(index, ctx->page_count)]->number;
	registers->address = dev->mdev->bar_addr + (((phys_addr_t)uar << shift) & PAGE_MASK);
	registers->write_combining = dev->blue_flame && kind != MLX5_IB_MMAP_NC_PAGE;
	return 0;
}

void cx_describe_context(struct keel_object *obj, struct keel_description *out)
{
	struct cx_context *ctx = to_cx_context(obj->ctx);

	keel_describe(out, "uar", NULL, ctx->pages[0]->number);
	keel_describe(out, "doorbell_pages", NULL, ctx->page_count);
}

/* libmlx5 arms every CQ through its first page. */
u32 cx_cq_uar(struct keel_context *base)
{
	if (base->kernel_name)
		return cx_device_of(&base->obj)->doorbell.up->index;
	return to_cx_context(base)->pages[0]->number;
}

/*
 * A register of its own if one is free, else the least shared of those that the
 * library locks. Register 0 takes only plain doorbells, which any number can share.
 */
static unsigned int best_slot(const struct cx_context *ctx)
{
	unsigned int best = 0;

	for (unsigned int slot = ctx->register_count - 1; slot; slot--) {
		if (!ctx->users[slot])
			return slot;
		if (slot < ctx->first_exclusive && (!best || ctx->users[slot] < ctx->users[best]))
			best = slot;
	}
	return best;
}

void cx_register_get(struct keel_context *base, struct cx_register *reg)
{
	unsigned int per_page = uars_per_page(cx_device_of(&base->obj));
	struct cx_context *ctx = to_cx_context(base);
	unsigned int uar;

	scoped_guard(spinlock, &ctx->lock) {
		reg->slot = best_slot(ctx);
		ctx->users[reg->slot]++;
	}
	uar = reg->slot / REGISTERS_PER_UAR;
	reg->uar = ctx->pages[uar / per_page]->number + uar % per_page;
	/* The library also counts the registers of each UAR that are not for QPs. */
	reg->index = uar * MLX5_BFREGS_PER_UAR + reg->slot % REGISTERS_PER_UAR;
}

void cx_register_put(struct keel_context *base, const struct cx_register *reg)
{
	struct cx_context *ctx = to_cx_context(base);

	guard(spinlock)(&ctx->lock);
	ctx->users[reg->slot]--;
}

int cx_create_pd(struct keel_pd *base, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_pd_resp *out = keel_udata_reply(udata, sizeof(*out));
	struct cx_pd *pd = container_of(base, struct cx_pd, base);
	int err = PTR_ERR_OR_ZERO(out) ?:
		  cx_resource_get(cx_device_of(&base->obj)->function, CX_PD, base->obj.ctx->obj.id,
				  &pd->resource);

	if (!err && out)
		out->pdn = pd->resource->number;
	return err;
}

void cx_destroy_pd(struct keel_pd *base)
{
	cx_resource_put(container_of(base, struct cx_pd, base)->resource);
}

void cx_describe_pd(struct keel_object *obj, struct keel_description *out)
{
	keel_describe(out, "hw_pdn", NULL, cx_pd_number(container_of(obj, struct keel_pd, obj)));
}
