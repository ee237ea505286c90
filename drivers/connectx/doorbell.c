// SPDX-License-Identifier: GPL-2.0
/*
 * The doorbell pages of a context, each of which holds one or more UARs (user access regions).
 *
 * The card accepts a queue's doorbell only through the UAR that the queue was created with. A
 * process can map, and name for a queue, only the pages of its own context. It can therefore ring
 * only the doorbells of its own queues.
 *
 * A page that the library gives back stays with the context, for its next request. The process
 * may still have it mapped and queues may still name it, so nobody else can have it before the
 * context ends. libmlx5 gives pages back only as it closes the device.
 */

#include "doorbell.h"

/* With two registers in each, enough for 1,024 thread domains. */
#define MAX_PAGES		512

/* An offset, in pages, is a kind and an index. libmlx5 gives no meaning to those from here on. */
#define MAP_INDEX_BITS		8
#define MAP_FIRST_PAGE		((MLX5_IB_MMAP_DEVICE_MEM + 1UL) << MAP_INDEX_BITS)

struct cx_page {
	struct cx_resource *resource;
	bool write_combining;
	bool in_use;
};

static struct cx_page *add_page(struct cx_context *ctx, bool write_combining)
{
	struct cx_page *page __free(kfree) = kzalloc(sizeof(*page), GFP_KERNEL_ACCOUNT);
	int err;

	lockdep_assert_held(&ctx->lock);
	if (ctx->page_count == MAX_PAGES)
		return ERR_PTR(keel_refuse(-ENOMEM, "a context has at most %d doorbell pages",
					   MAX_PAGES));
	if (!page || xa_reserve(&ctx->pages, ctx->page_count, GFP_KERNEL_ACCOUNT))
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a doorbell page"));
	err = cx_resource_get(cx_device_of(&ctx->base.obj)->function, CX_UAR, ctx->base.obj.id,
			      &page->resource);
	if (err) {
		xa_release(&ctx->pages, ctx->page_count);
		return ERR_PTR(err);
	}
	page->write_combining = write_combining;
	xa_store(&ctx->pages, ctx->page_count, page, 0);
	WRITE_ONCE(ctx->page_count, ctx->page_count + 1);
	return_ptr(page);
}

int cx_get_doorbell(struct keel_context *base, struct keel_doorbell *doorbell)
{
	struct cx_context *ctx = to_cx_context(base);
	struct cx_page *page;
	unsigned long index;

	/* Not a refusal: UCX asks for a thread domain, and then does without. */
	if (doorbell->write_combining && !cx_device_of(&base->obj)->blue_flame)
		return -EOPNOTSUPP;

	guard(mutex)(&ctx->lock);
	xa_for_each(&ctx->pages, index, page) {
		if (!page->in_use && page->write_combining == doorbell->write_combining)
			break;
	}
	if (!page) {
		index = ctx->page_count;
		page = add_page(ctx, doorbell->write_combining);
		if (IS_ERR(page))
			return PTR_ERR(page);
	}
	page->in_use = true;
	doorbell->handle = index;
	doorbell->number = page->resource->number;
	doorbell->page = MAP_FIRST_PAGE + index;
	return 0;
}

int cx_put_doorbell(struct keel_context *base, u32 handle)
{
	struct cx_context *ctx = to_cx_context(base);
	struct cx_page *page;

	guard(mutex)(&ctx->lock);
	page = xa_load(&ctx->pages, handle);
	if (!page || !page->in_use)
		return keel_refuse(-ENOENT, "handle %u is no doorbell page of this context",
				   handle);
	page->in_use = false;
	return 0;
}

/* A library that got its page with the context maps it by one of two kinds of its own. */
int cx_find_registers(struct keel_context *base, unsigned long offset,
		      struct keel_registers *registers)
{
	unsigned long kind = offset >> MAP_INDEX_BITS, index = offset % BIT(MAP_INDEX_BITS);
	struct cx_device *dev = cx_device_of(&base->obj);
	const struct cx_page *page;
	phys_addr_t in_bar;

	if (offset >= MAP_FIRST_PAGE)
		index = offset - MAP_FIRST_PAGE;
	else if (kind != MLX5_IB_MMAP_REGULAR_PAGE && kind != MLX5_IB_MMAP_NC_PAGE)
		return keel_refuse(-EOPNOTSUPP, "%s has no pages of kind %lu to map",
				   dev->base.name, kind);
	page = xa_load(&to_cx_context(base)->pages, index);
	if (!page)
		return keel_refuse(-EINVAL, "this context has no doorbell page %lu", index);

	in_bar = (phys_addr_t)page->resource->number << cx_uar_shift(dev);
	registers->address = dev->mdev->bar_addr + (in_bar & PAGE_MASK);
	registers->write_combining = page->write_combining;
	return 0;
}

bool cx_first_uar(struct cx_context *ctx, u32 *uar)
{
	const struct cx_page *page = xa_load(&ctx->pages, 0);

	if (page)
		*uar = page->resource->number;
	return page;
}

/* The UAR of a new queue. libmlx5 rings one for which it names none through its first page. */
int cx_choose_uar(struct keel_context *base, bool is_named, u32 named, u32 *uar)
{
	struct cx_context *ctx = to_cx_context(base);
	const struct cx_page *page;
	unsigned long index;

	if (!is_named)
		return cx_first_uar(ctx, uar) ? 0 :
		       keel_refuse(-EINVAL, "the context has no doorbell page for a queue");
	xa_for_each(&ctx->pages, index, page) {
		if (named - page->resource->number < cx_uars_per_page(cx_device_of(&base->obj))) {
			*uar = named;
			return 0;
		}
	}
	return keel_refuse(-EINVAL, "UAR %u is in no doorbell page of this context", named);
}

void cx_doorbells_init(struct cx_context *ctx)
{
	mutex_init(&ctx->lock);
	xa_init_flags(&ctx->pages, XA_FLAGS_ACCOUNT);
}

/* The core has revoked the mappings, and destroyed the queues. */
void cx_doorbells_exit(struct cx_context *ctx)
{
	struct cx_page *page;
	unsigned long index;

	xa_for_each(&ctx->pages, index, page) {
		cx_resource_put(page->resource);
		kfree(page);
	}
	xa_destroy(&ctx->pages);
	mutex_destroy(&ctx->lock);
}
