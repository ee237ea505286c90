// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that a provider shares with its library.
 *
 * A mapping holds a reference on each page, so nothing has to be unmapped
 * when the object or the whole device goes away.
 */

#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "quota.h"
#include "shared.h"

/* A queue that does not fit is refused, and calls no OOM killer. */
#define QUEUE_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* A page at a time: a memory cgroup may throttle each, and removing the device must not wait. */
static int alloc_memory(struct keel_shared *shared)
{
	const struct keel_device *dev = shared->ctx->obj.dev;
	size_t count = PFN_DOWN(shared->size);

	for (size_t i = 0; i < count; i++) {
		if (READ_ONCE(dev->leaving) || fatal_signal_pending(current))
			return -EINTR;
		shared->pages[i] = alloc_page(QUEUE_GFP);
		if (!shared->pages[i])
			return -ENOMEM;
		cond_resched();
	}
	/* Most rings fit in one page, and are spared the cost of a mapping of their own. */
	shared->memory = count == 1 ? page_address(shared->pages[0]) :
				      vmap(shared->pages, count, VM_MAP, PAGE_KERNEL);
	return shared->memory ? 0 : -ENOMEM;
}

static int offer(struct keel_shared *shared, struct xa_limit pages)
{
	struct keel_context *ctx = shared->ctx;
	u32 id;

	guard(mutex)(&ctx->shared_lock);
	if (xa_alloc_cyclic(&ctx->shared, &id, shared, pages, &ctx->next_shared,
			    GFP_KERNEL_ACCOUNT) < 0)
		return -ENOMEM;
	shared->offset = (u64)id << PAGE_SHIFT;
	return 0;
}

static struct keel_shared *alloc_shared(struct keel_context *ctx, size_t size,
					struct xa_limit pages)
{
	int err = keel_memory_take(&ctx->payer, PAGE_ALIGN(size), "queue");
	struct keel_shared *shared;

	if (err)
		return ERR_PTR(err);
	shared = kvzalloc(struct_size(shared, pages, PFN_UP(size)), GFP_KERNEL_ACCOUNT);
	if (shared) {
		shared->ctx = ctx;
		shared->size = PAGE_ALIGN(size);
		if (!alloc_memory(shared) && !offer(shared, pages))
			return shared;
		keel_shared_free(shared);
	} else {
		keel_memory_return(&ctx->payer, PAGE_ALIGN(size));
	}
	return ERR_PTR(keel_refuse(-ENOMEM,
				   "no memory, in the host or the cgroup, for a queue of %zu bytes",
				   size));
}

struct keel_shared *keel_shared_alloc(struct keel_context *ctx, size_t size)
{
	return alloc_shared(ctx, size, XA_LIMIT(1, INT_MAX));
}
EXPORT_SYMBOL_GPL(keel_shared_alloc);

/* For a library that maps offset 0 unasked. Once for a context. */
struct keel_shared *keel_shared_alloc_first(struct keel_context *ctx, size_t size)
{
	return alloc_shared(ctx, size, XA_LIMIT(0, 0));
}
EXPORT_SYMBOL_GPL(keel_shared_alloc_first);

void keel_shared_free(struct keel_shared *shared)
{
	if (!shared)
		return;
	/* One that was never offered has the offset of the first. */
	scoped_guard(mutex, &shared->ctx->shared_lock)
		xa_cmpxchg(&shared->ctx->shared, PFN_DOWN(shared->offset), shared, NULL, 0);
	if (shared->size > PAGE_SIZE)
		vunmap(shared->memory);
	for (size_t i = 0; i < PFN_DOWN(shared->size) && shared->pages[i]; i++)
		put_page(shared->pages[i]);
	keel_memory_return(&shared->ctx->payer, shared->size);
	kvfree(shared);
}
EXPORT_SYMBOL_GPL(keel_shared_free);

int keel_shared_mmap(struct keel_context *ctx, struct vm_area_struct *vma)
{
	size_t size = vma->vm_end - vma->vm_start;
	struct keel_shared *shared;
	int err = 0;

	if (!(vma->vm_flags & VM_SHARED))
		return keel_refuse(-EINVAL, "a queue can only be mapped with MAP_SHARED");

	guard(mutex)(&ctx->shared_lock);
	shared = xa_load(&ctx->shared, vma->vm_pgoff);
	if (!shared)
		return keel_refuse(-EINVAL, "this context has no queue at page offset %#lx",
				   vma->vm_pgoff);
	if (size > shared->size)
		return keel_refuse(-EINVAL, "the queue has %zu bytes, %zu asked", shared->size,
				   size);

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, shared->pages[PFN_DOWN(offset)]);
	return err;
}
