// SPDX-License-Identifier: GPL-2.0
/*
 * Contexts, their doorbell pages, and protection domains.
 *
 * The card accepts a process's doorbell only through the page that the queue was created with.
 * Each context has one page of its own, and the driver never takes a page's number from a
 * process. The kernel's page can ring for any queue, so no process can map it.
 */

#include "context.h"

/* Where a process maps its doorbells, in pages. Page 0 of its file is the shared one. */
#define DOORBELL_OFFSET 1

/*
 * What follows the first @size bytes is for features that no context is granted. It
 * cannot be checked for zeros: rdma-core 54 to 63 send it uninitialised.
 */
int bc_check_request(const struct keel_udata *udata, size_t size)
{
	if (udata->in_length >= size)
		return 0;
	return keel_refuse(-EINVAL, "libbnxt_re's request needs %zu bytes, not %zu", size,
			   udata->in_length);
}

/*
 * libbnxt_re's request offers optional features, and none is enabled: every ring has a power of
 * two of entries, all of one size. The reply has the chip's number, without which the library
 * would lay the rings out wrongly.
 */
int bc_create_context(struct keel_context *base, struct keel_udata *udata)
{
	const size_t size = offsetofend(struct bnxt_re_uctx_resp, chip_id1);
	struct bnxt_re_uctx_resp *out = keel_udata_reply(udata, size);
	const struct keel_device_attr *attr = &base->obj.dev->attr;
	const struct bc_engine *engine = bc_engine_of(&base->obj);
	struct bc_context *ctx = to_bc_context(base);
	const struct bnxt_re_uctx_req *in;

	if (IS_ERR_OR_NULL(out))
		return PTR_ERR_OR_ZERO(out);
	in = (const void *)udata->in;
	/* No bit announces the MSN table, but this one was added to the library after it. */
	ctx->knows_message_table = in->comp_mask & BNXT_RE_COMP_MASK_REQ_UCNTX_VAR_WQE_SUPPORT;

	*out = (struct bnxt_re_uctx_resp){
		.dev_id		= engine->function->pdev->devfn,
		.max_qp		= attr->max_objects[KEEL_OBJECT_QP],
		.pg_size	= PAGE_SIZE,
		.cqe_sz		= sizeof(struct bc_cqe),
		.max_cqd	= attr->max_cqe,
		.comp_mask	= BNXT_RE_UCNTX_CMASK_HAVE_CCTX,
		.chip_id0	= engine->function->chip,
	};
	if (bc_engine_resends_by_message(engine))
		out->comp_mask |= BNXT_RE_UCNTX_CMASK_MSN_TABLE_ENABLED;
	ctx->shared = keel_shared_alloc_first(base, PAGE_SIZE);
	return PTR_ERR_OR_ZERO(ctx->shared);
}

void bc_destroy_context(struct keel_context *base)
{
	struct bc_context *ctx = to_bc_context(base);

	bc_resource_put(ctx->page);
	keel_shared_free(ctx->shared);
}

/* Pages are few, so a program that only asks about the device gets none. */
int bc_context_claim_page(struct keel_context *base)
{
	struct bc_engine *engine = bc_engine_of(&base->obj);
	struct bc_context *ctx = to_bc_context(base);
	struct bc_resource *page;
	int err;

	if (base->kernel_name || READ_ONCE(ctx->page))
		return 0;
	err = bc_resource_for(&base->obj, BC_PAGE, &page) ?:
	      bc_resource_number(page, engine->first_page, engine->last_page);
	if (err || cmpxchg(&ctx->page, NULL, page))
		bc_resource_put(page);
	return err;
}

int bc_find_registers(struct keel_context *base, unsigned long offset,
		      struct keel_registers *registers)
{
	const struct bc_resource *page = READ_ONCE(to_bc_context(base)->page);

	if (offset != DOORBELL_OFFSET)
		return -ENOENT;
	if (!page)
		return keel_refuse(-EINVAL, "a context has no doorbells before its first PD");
	registers->address = bc_engine_of(&base->obj)->doorbell_base + PFN_PHYS(page->number);
	return 0;
}

void bc_describe_context(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_resource *page = READ_ONCE(to_bc_context(obj->ctx)->page);

	if (page)
		keel_describe(out, "doorbell_page", NULL, page->number);
}

int bc_create_pd(struct keel_pd *base, struct keel_udata *udata)
{
	struct bnxt_re_pd_resp *out = keel_udata_reply(udata, sizeof(*out));
	struct bc_pd *pd = container_of(base, struct bc_pd, base);
	int err = PTR_ERR_OR_ZERO(out) ?: bc_context_claim_page(base->obj.ctx) ?:
		  bc_resource_for(&base->obj, BC_PD, &pd->resource) ?:
		  bc_resource_number(pd->resource, 0, BC_MAX_PDS - 1);

	if (err) {
		bc_resource_put(pd->resource);
	} else if (out) {
		out->pdid = pd->resource->number;
		out->dpi = READ_ONCE(to_bc_context(base->obj.ctx)->page)->number;
		out->dbr = PFN_PHYS(DOORBELL_OFFSET);
	}
	return err;
}

void bc_destroy_pd(struct keel_pd *base)
{
	bc_resource_put(container_of(base, struct bc_pd, base)->resource);
}

void bc_describe_pd(struct keel_object *obj, struct keel_description *out)
{
	keel_describe(out, "hw_pdn", NULL,
		      container_of(obj, struct bc_pd, base.obj)->resource->number);
}
