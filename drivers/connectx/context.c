// SPDX-License-Identifier: GPL-2.0
/* Contexts: what libmlx5 learns when it opens the device. */

#include <linux/cache.h>

#include "doorbell.h"

#define CQE_WITH_USER_INDEX	1	/* a version of the completion's format */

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
	if (cx_uars_per_page(dev) > 1 && !(in->lib_caps & MLX5_LIB_CAP_4K_UAR))
		return keel_refuse(-EOPNOTSUPP, "this libmlx5 is too old for pages of %lu KiB",
				   PAGE_SIZE / 1024);
	return 0;
}

static void fill_reply(const struct cx_context *ctx, struct mlx5_ib_alloc_ucontext_resp *out)
{
	struct cx_device *dev = cx_device_of(&ctx->base.obj);
	const struct keel_device_attr *attr = &dev->base.attr;
	const struct cx_function *function = dev->function;
	bool blue_flame = dev->blue_flame && !ctx->has_first_page;

	*out = (struct mlx5_ib_alloc_ucontext_resp){
		.response_length = sizeof(*out),
		.qp_tab_size	= attr->max_objects[KEEL_OBJECT_QP],
		.bf_reg_size	= blue_flame ? BIT(cx_cap(function, log_bf_reg_size)) : 0,
		/* None tells libmlx5 to ask for pages as it needs them. */
		.tot_bfregs	= ctx->has_first_page * cx_uars_per_page(dev) *
				  MLX5_NON_FP_BFREGS_PER_UAR,
		.log_uar_size	= cx_uar_shift(dev),
		.num_uars_per_page = cx_uars_per_page(dev),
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

/* A library that cannot ask for doorbell pages gets one now, which all its queues share. */
static int open_for_process(struct cx_context *ctx, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_ucontext_resp *out = keel_udata_reply(udata, sizeof(*out));
	const struct mlx5_ib_alloc_ucontext_req_v2 *in = (const void *)udata->in;
	struct cx_device *dev = cx_device_of(&ctx->base.obj);
	int err = PTR_ERR_OR_ZERO(out) ?: check_request(dev, udata);
	struct keel_doorbell first = {};

	ctx->has_user_index = in->max_cqe_version && cx_cap(dev->function, cqe_version);
	ctx->has_first_page = !(in->lib_caps & MLX5_LIB_CAP_DYN_UAR);
	if (!err && ctx->has_first_page)
		err = cx_get_doorbell(&ctx->base, &first);
	if (!err)
		fill_reply(ctx, out);
	return err;
}

int cx_query_context(struct keel_context *base, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_ucontext_resp *out = keel_udata_reply(udata, sizeof(*out));

	if (!IS_ERR(out))
		fill_reply(to_cx_context(base), out);
	return PTR_ERR_OR_ZERO(out);
}

/*
 * The ports take turns within a context, so that every program uses all of them. They also take
 * turns among the first QPs of contexts, so that programs with one QP each do.
 */
u8 cx_next_affinity(struct cx_context *ctx)
{
	struct cx_device *dev = cx_device_of(&ctx->base.obj);

	guard(mutex)(&ctx->lock);
	if (!ctx->last_port)
		ctx->last_port = (u32)atomic_inc_return(&dev->next_port) % dev->lag_ports;
	ctx->last_port = ctx->last_port % dev->lag_ports + 1;
	return ctx->last_port;
}

int cx_create_context(struct keel_context *base, struct keel_udata *udata)
{
	struct cx_context *ctx = to_cx_context(base);
	int err;

	cx_doorbells_init(ctx);
	err = udata ? open_for_process(ctx, udata) : 0;
	if (err)
		cx_doorbells_exit(ctx);
	return err;
}

void cx_destroy_context(struct keel_context *base)
{
	cx_doorbells_exit(to_cx_context(base));
}

void cx_describe_context(struct keel_object *obj, struct keel_description *out)
{
	struct cx_context *ctx = to_cx_context(obj->ctx);
	u32 uar;

	if (cx_first_uar(ctx, &uar))
		keel_describe(out, "uar", NULL, uar);
	keel_describe(out, "doorbell_pages", NULL, READ_ONCE(ctx->page_count));
}
