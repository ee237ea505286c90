// SPDX-License-Identifier: GPL-2.0
/* Lists of pages that a device may reach at any time. */

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "dmabuf.h"
#include "odp/odp.h"
#include "quota.h"
#include "umem.h"

/* Pages pinned or released between two chances to reschedule. */
#define PIN_BATCH 1024UL

static size_t pages_spanned(unsigned long address, size_t length)
{
	return length ? PFN_UP(offset_in_page(address) + length) : 0;
}

static struct keel_umem *alloc_umem(unsigned long address, size_t length)
{
	size_t count = pages_spanned(address, length);
	struct keel_umem *umem;

	umem = kvzalloc(struct_size(umem, pages, count), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!umem)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a list of %zu pages", count));
	refcount_set(&umem->holders, 1);
	umem->page_count = count;
	umem->address = address;
	umem->length = length;
	return umem;
}

static unsigned long in_kib(unsigned long pages)
{
	return pages << (PAGE_SHIFT - 10);
}

static int charge_memlock(size_t count)
{
	unsigned long limit = PFN_DOWN(rlimit(RLIMIT_MEMLOCK));
	u64 pinned;

	if (!can_do_mlock())
		return keel_refuse(-EPERM, "memlock limit is 0, %lu KiB asked", in_kib(count));

	pinned = atomic64_add_return(count, &current->mm->pinned_vm);
	if (pinned <= limit || capable(CAP_IPC_LOCK))
		return 0;
	atomic64_sub(count, &current->mm->pinned_vm);
	return keel_refuse(-ENOMEM, "memlock limit is %lu KiB, %lu KiB in use, %lu KiB asked",
			   in_kib(limit), in_kib(pinned - count), in_kib(count));
}

static void unpin(struct page **pages, size_t count, bool dirty)
{
	for (size_t done = 0; done < count; done += PIN_BATCH) {
		unpin_user_pages_dirty_lock(pages + done, min(count - done, PIN_BATCH), dirty);
		cond_resched();
	}
}

static int pin(struct keel_umem *umem)
{
	unsigned int flags = FOLL_LONGTERM | (umem->writable ? FOLL_WRITE : 0);

	for (size_t done = 0; done < umem->page_count; cond_resched()) {
		unsigned long address = (umem->address & PAGE_MASK) + done * PAGE_SIZE;
		int got = pin_user_pages_fast(address, min(umem->page_count - done, PIN_BATCH),
					      flags, umem->pages + done);

		if (got <= 0) {
			unpin(umem->pages, done, false);
			return keel_refuse(got ?: -EFAULT,
					   "the page at %#lx cannot be pinned for %s",
					   address, umem->writable ? "writing" : "reading");
		}
		done += got;
	}
	return 0;
}

static int refuse_range(unsigned long address, size_t length)
{
	return keel_refuse(-EINVAL, "%zu bytes at %#lx do not fit an address space", length,
			   address);
}

/* Pins memory of the calling process. Faulting it in may wait for any other process. */
struct keel_umem *keel_umem_pin(unsigned long address, size_t length, bool writable)
{
	size_t count = pages_spanned(address, length);
	struct keel_umem *umem;
	int err;

	if (length > TASK_SIZE_MAX || address > ULONG_MAX - PAGE_SIZE - length)
		return ERR_PTR(refuse_range(address, length));
	err = charge_memlock(count);
	if (err)
		return ERR_PTR(err);

	umem = alloc_umem(address, length);
	if (IS_ERR(umem)) {
		err = PTR_ERR(umem);
		goto uncharge;
	}
	umem->writable = writable;
	err = pin(umem);
	if (err) {
		kvfree(umem);
		goto uncharge;
	}
	umem->mm = current->mm;
	mmgrab(umem->mm);
	return umem;

uncharge:
	atomic64_sub(count, &current->mm->pinned_vm);
	return ERR_PTR(err);
}

/* Follows memory of the calling process without pinning it. SIZE_MAX bytes at 0 are all of it. */
struct keel_umem *keel_umem_follow(unsigned long address, size_t length)
{
	size_t followed = keel_range_is_implicit(address, length) ? TASK_SIZE_MAX : length;
	struct keel_umem *umem;
	struct keel_odp *odp;

	address = untagged_addr(address);
	if (address >= TASK_SIZE_MAX || followed > TASK_SIZE_MAX - address)
		return ERR_PTR(refuse_range(address, length));
	umem = alloc_umem(address, 0);
	if (IS_ERR(umem))
		return umem;
	odp = keel_odp_create(address, followed, keel_payer_of_caller().uid);
	if (IS_ERR(odp)) {
		kvfree(umem);
		return ERR_CAST(odp);
	}
	umem->length = length;
	umem->writable = true;		/* each mapping says so for itself, at each fault */
	umem->mm = current->mm;
	umem->odp = odp;
	return umem;
}

/* Holds a part of the dma-buf @fd. It is pinned for a card by keel_dma_map(). */
struct keel_umem *keel_umem_import(int fd, u64 offset, u64 length, bool writable)
{
	struct dma_buf *dmabuf = keel_dmabuf_get(fd, offset, length);
	struct keel_umem *umem;

	if (IS_ERR(dmabuf))
		return ERR_CAST(dmabuf);
	umem = alloc_umem(offset, 0);
	if (IS_ERR(umem)) {
		keel_dmabuf_put(dmabuf);
		return umem;
	}
	umem->length = length;
	umem->writable = writable;
	umem->dmabuf = dmabuf;
	return umem;
}

static bool is_vmalloc(const struct keel_umem *umem)
{
	return is_vmalloc_addr((const void *)umem->address);
}

/*
 * Lists the pages of a kernel buffer. One from kmalloc() must outlive the list. One
 * from vmalloc() need not, and so is the kind for a card, which may be slow to let go.
 */
struct keel_umem *keel_umem_wrap(void *buffer, size_t length)
{
	struct keel_umem *umem = alloc_umem((unsigned long)buffer, length);

	if (IS_ERR(umem))
		return umem;
	umem->writable = true;
	for (size_t i = 0; i < umem->page_count; i++) {
		void *page = PTR_ALIGN_DOWN(buffer, PAGE_SIZE) + i * PAGE_SIZE;

		umem->pages[i] = is_vmalloc(umem) ? vmalloc_to_page(page) : virt_to_page(page);
		if (is_vmalloc(umem))
			get_page(umem->pages[i]);
	}
	return umem;
}

/* The pages stay put until one more keel_umem_release(). */
struct keel_umem *keel_umem_hold(struct keel_umem *umem)
{
	refcount_inc(&umem->holders);
	return umem;
}
EXPORT_SYMBOL_GPL(keel_umem_hold);

void keel_umem_release(struct keel_umem *umem)
{
	if (!umem || !refcount_dec_and_test(&umem->holders))
		return;
	if (umem->dmabuf) {
		keel_dmabuf_put(umem->dmabuf);
	} else if (umem->odp) {
		keel_odp_destroy(umem->odp);
	} else if (umem->mm) {
		unpin(umem->pages, umem->page_count, umem->writable);
		atomic64_sub(umem->page_count, &umem->mm->pinned_vm);
		mmdrop(umem->mm);
	} else if (is_vmalloc(umem)) {
		release_pages(umem->pages, umem->page_count);
	}
	kvfree(umem);
}
EXPORT_SYMBOL_GPL(keel_umem_release);
