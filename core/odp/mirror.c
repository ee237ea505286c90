// SPDX-License-Identifier: GPL-2.0
/* A region's copy of the process's page table: entering pages, and taking them out in time. */

#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "mirror.h"

/* Entries that are erased in one hold of the lock. */
#define ERASE_BATCH 1024

/* Pages that have been looked up, or are being. They are entered only up to the first stale one. */
struct lookup {
	struct list_head node;
	unsigned long first;
	unsigned long end;		/* an invalidation lowers it */
};

/*
 * Waits for the copies that are under way. A copy runs with bottom halves off, and so overtakes
 * a writer that waits for its lock. Copies on several CPUs could thus keep one lock for ever. So
 * there are two, and new copies are sent to the other one first.
 */
static void drain_copies(struct keel_odp *odp)
{
	guard(spinlock_bh)(&odp->drain_lock);
	for (int i = 0; i < ARRAY_SIZE(odp->copies); i++) {
		rwlock_t *lock = &odp->copies[odp->epoch];

		WRITE_ONCE(odp->epoch, !odp->epoch);
		write_lock(lock);
		write_unlock(lock);
	}
}

/* It drops the lock now and then. Returns whether there was any entry. */
static bool erase(struct keel_odp *odp, unsigned long first, unsigned long last, bool may_sleep)
{
	XA_STATE(xas, &odp->pages, first);
	unsigned long erased = 0;
	void *entry;

	xas_for_each(&xas, entry, last) {
		xas_store(&xas, NULL);
		odp->counters[KEEL_ODP_INVALIDATIONS]++;
		if (!erased++)
			odp->draining++;
		if (erased % ERASE_BATCH)
			continue;
		xas_pause(&xas);
		xas_unlock_bh(&xas);
		if (may_sleep)
			cond_resched();
		xas_lock_bh(&xas);
	}
	return erased;
}

/* When this returns, no copy reaches those pages. */
static void invalidate(struct keel_odp *odp, unsigned long first, unsigned long last,
		       bool may_sleep)
{
	struct lookup *lookup;
	bool erased, in_use;

	xa_lock_bh(&odp->pages);
	list_for_each_entry(lookup, &odp->lookups, node) {
		if (last >= lookup->first)
			lookup->end = clamp(first, lookup->first, lookup->end);
	}
	erased = erase(odp, first, last, may_sleep);
	/* Another invalidation may have erased our pages, and still be waiting for their copies. */
	in_use = odp->draining;
	xa_unlock_bh(&odp->pages);

	if (in_use)
		drain_copies(odp);
	if (!erased)
		return;
	xa_lock_bh(&odp->pages);
	odp->draining--;
	odp->counters[KEEL_ODP_INVALIDATIONS_HANDLED]++;
	xa_unlock_bh(&odp->pages);
}

static bool keel_mirror_invalidate(struct mmu_interval_notifier *notifier,
				   const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct keel_odp *odp = container_of(notifier, struct keel_odp, notifier);

	/* Before the lookups are marked. One that is listed too late for that then waits for us. */
	mmu_interval_set_seq(notifier, sequence);
	invalidate(odp, PFN_DOWN(max(range->start, odp->start) - odp->start),
		   PFN_DOWN(range->end - 1 - odp->start), mmu_notifier_range_blockable(range));
	return true;
}

static const struct mmu_interval_notifier_ops notifier_ops = {
	.invalidate = keel_mirror_invalidate,
};

/* The caller has set start and page_count. It may wait for the process's mmap_lock. */
int keel_mirror_init(struct keel_odp *odp, struct mm_struct *mm)
{
	xa_init_flags(&odp->pages, XA_FLAGS_LOCK_BH | XA_FLAGS_ACCOUNT);
	for (int i = 0; i < ARRAY_SIZE(odp->copies); i++)
		rwlock_init(&odp->copies[i]);
	spin_lock_init(&odp->drain_lock);
	INIT_LIST_HEAD(&odp->lookups);
	return mmu_interval_notifier_insert(&odp->notifier, mm, odp->start,
					    odp->page_count << PAGE_SHIFT, &notifier_ops);
}

/* Empties the mirror for good. */
void keel_mirror_close(struct keel_odp *odp)
{
	xa_lock_bh(&odp->pages);
	WRITE_ONCE(odp->closed, true);
	xa_unlock_bh(&odp->pages);
	invalidate(odp, 0, ULONG_MAX, true);
}

/* After keel_mirror_close(). A lookup may still be under way, and will enter nothing. */
void keel_mirror_detach(struct keel_odp *odp)
{
	mmu_interval_notifier_remove(&odp->notifier);
}

/* Within one mapping, so that an error has one cause. Returns how many it got, or that error. */
static long get_pages(struct mm_struct *mm, unsigned long address, unsigned long count,
		      unsigned int gup_flags, struct page **pages)
{
	const struct vm_area_struct *vma;
	int locked = 1;
	long got;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	vma = vma_lookup(mm, address);
	if (!vma) {
		got = -EFAULT;
	} else if (!(vma->vm_flags & (gup_flags & FOLL_WRITE ? VM_WRITE : VM_READ))) {
		got = -EACCES;
	} else {
		count = min(count, PFN_DOWN(vma->vm_end - address));
		/* With &locked it lets go of the lock while it waits for a file or a handler. */
		got = get_user_pages_remote(mm, address, count, gup_flags, pages, &locked);
		if (got < 0 && got != -ENOMEM)
			got = fatal_signal_pending(current) ? -EINTR : -EIO;
	}
	if (locked)
		mmap_read_unlock(mm);
	return got;
}

/* Returns how many of the @count pages are now in the mirror, or -ENOMEM. */
static long enter_pages(struct keel_odp *odp, const struct lookup *lookup, struct page **pages,
			unsigned long count, bool writable, enum keel_odp_counter counter)
{
	XA_STATE(xas, &odp->pages, lookup->first);
	unsigned long done = 0;

	do {
		xas_lock_bh(&xas);
		for (; done < count && lookup->first + done < lookup->end && !odp->closed; done++) {
			void *entry = xa_mk_value(page_to_pfn(pages[done]) << 1 | writable), *old;

			xas_set(&xas, lookup->first + done);
			old = xas_load(&xas);
			if (old && (!writable || old == entry))
				continue;
			xas_store(&xas, entry);
			if (xas_error(&xas))
				break;
			odp->counters[counter]++;
		}
		xas_unlock_bh(&xas);
	} while (xas_nomem(&xas, GFP_KERNEL | __GFP_NOWARN));
	return done ?: xas_error(&xas);
}

/*
 * The notifier's own sequence would spoil a lookup for any invalidation in the region, which for
 * an implicit one is any in the process. So lookups are listed, and spoilt only if they overlap.
 * The sequence serves only to wait for an invalidation that had begun before this one was listed.
 */
static long try_to_fill(struct keel_odp *odp, unsigned long index, unsigned long count,
			unsigned int gup_flags, enum keel_odp_counter counter)
{
	struct lookup lookup = { .first = index, .end = index + count };
	unsigned long address = odp->start + (index << PAGE_SHIFT);
	bool writable = gup_flags & FOLL_WRITE;
	struct page *pages[KEEL_MIRROR_BATCH];
	long got, done;

	xa_lock_bh(&odp->pages);
	list_add(&lookup.node, &odp->lookups);
	xa_unlock_bh(&odp->pages);

	mmu_interval_read_begin(&odp->notifier);
	got = get_pages(odp->notifier.mm, address, count, gup_flags, pages);
	done = got > 0 ? enter_pages(odp, &lookup, pages, got, writable, counter) : got;

	xa_lock_bh(&odp->pages);
	list_del(&lookup.node);
	xa_unlock_bh(&odp->pages);
	if (got > 0)
		release_pages(pages, got);
	return done;
}

/**
 * keel_mirror_fill() - bring pages in, and enter them
 * @odp: the region, whose address space the caller holds
 * @index: the first page
 * @count: how many are wanted; all are in the region
 * @gup_flags: any of FOLL_WRITE and FOLL_NOFAULT
 * @counter: where the new entries are counted
 *
 * A page is dirty by the time that it is entered for writing, and the kernel invalidates it before
 * it cleans it. So a copy has nothing to mark.
 *
 * Context: it may wait for any process, until a fatal signal comes.
 * Return: how many are now present, which is at least one. Or what is wrong with the first: it
 * is not mapped (-EFAULT), not so as to allow the access (-EACCES), or its mapping cannot give it
 * (-EIO). Or -ESRCH once the mirror is closed, -ENOMEM or -EINTR.
 */
long keel_mirror_fill(struct keel_odp *odp, unsigned long index, unsigned long count,
		      unsigned int gup_flags, enum keel_odp_counter counter)
{
	count = min(count, KEEL_MIRROR_BATCH);
	for (int tries = 0; !READ_ONCE(odp->closed); tries++) {
		long done = try_to_fill(odp, index, count, gup_flags, counter);

		if (done)
			return done;
		/*
		 * Copying a page on write invalidates it, so a second try is usual. If that fails
		 * too, reclaim may be taking the first pages to make room for the last.
		 */
		if (tries)
			count = DIV_ROUND_UP(count, 2);
		cond_resched();
	}
	return -ESRCH;
}
