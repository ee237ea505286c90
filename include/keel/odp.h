/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging, for a provider that copies with the CPU.
 *
 * A region's mirror lists the pages that are present. It holds no reference on them. Instead the
 * kernel tells us before it takes a page away or makes it read-only, and is kept waiting until the
 * entry is gone and every copy that may have seen it has ended.
 *
 * A provider that finds a page absent asks for it through a waiter, and goes on with other work.
 * Nothing here sleeps, and all but the waiter's init and destroy need bottom halves off.
 */
#ifndef _KEEL_ODP_H
#define _KEEL_ODP_H

#include <linux/mm.h>
#include <linux/mmu_notifier.h>
#include <linux/timer.h>
#include <linux/xarray.h>

struct keel_fault;

/* What "rdma statistic show mr" gives. Those that are not HANDLED count pages. */
enum keel_odp_counter {
	KEEL_ODP_FAULTS,
	KEEL_ODP_FAULTS_HANDLED,
	KEEL_ODP_INVALIDATIONS,
	KEEL_ODP_INVALIDATIONS_HANDLED,
	KEEL_ODP_PREFETCHES,
	KEEL_ODP_COUNTERS
};

/* An entry of the mirror is a value: the page frame number, and below it this bit. */
#define KEEL_ODP_WRITABLE 1

/* A page's index counts from the page with the region's first byte. */
struct keel_odp {
	struct xarray pages;
	rwlock_t copies[2];		/* each copy holds one of them for reading */
	u8 epoch;			/* which of them a new copy takes */

	/* The rest is the core's. The lock of pages guards these: */
	bool closed;			/* it stays empty: the region or its process has gone */
	unsigned int draining;		/* invalidations that have yet to wait for the copies */
	struct list_head lookups;	/* of pages that are about to be entered */
	struct list_head faults;	/* queued or running */
	u64 counters[KEEL_ODP_COUNTERS];

	spinlock_t drain_lock;		/* changes to epoch */
	unsigned long start;		/* the address of page 0 */
	unsigned long page_count;
	struct mmu_interval_notifier notifier;
	refcount_t holders;		/* the region, its faults, and prefetching tasks */
	struct keel_space *space;
	struct list_head space_node;
	struct keel_pager *pager;
	const struct cred *cred;	/* of the process that registered it */
};

/* While one lasts, the pages that it has been given stay. Copies may nest, also in one region. */
struct keel_odp_copy {
	struct keel_odp *odp;
	rwlock_t *lock;
	struct xa_state place;		/* of the last page, since most copies go on to the next */
};

static inline void keel_odp_begin_copy(struct keel_odp_copy *copy)
{
	struct keel_odp *odp = copy->odp;
	XA_STATE(nowhere, &odp->pages, ULONG_MAX - 1);

	copy->place = nowhere;
	copy->lock = &odp->copies[READ_ONCE(odp->epoch)];
	rcu_read_lock();
	read_lock(copy->lock);
	__release(copy->lock);
	__release(RCU);
}

static inline void keel_odp_end_copy(struct keel_odp_copy *copy)
{
	__acquire(RCU);
	__acquire(copy->lock);
	read_unlock(copy->lock);
	rcu_read_unlock();
}

/* NULL if the page is absent, or not to be written. */
static inline struct page *keel_odp_page(struct keel_odp_copy *copy, unsigned long index,
					 bool write)
{
	struct xa_state *place = &copy->place;
	void *entry = index == place->xa_index + 1 ? xas_next(place) : NULL;

	if (!xa_is_value(entry)) {
		xas_set(place, index);
		do
			entry = xas_load(place);
		while (xas_retry(place, entry));
	}
	if (!entry || (write && !(xa_to_value(entry) & KEEL_ODP_WRITABLE)))
		return NULL;
	return pfn_to_page(xa_to_value(entry) >> 1);
}

/* Something that waits for one fault at a time, such as a half of a QP. Its owner locks it. */
struct keel_waiter {
	void (*wake)(struct keel_waiter *waiter);	/* under a spinlock: only queue work */
	struct keel_fault *fault;			/* the latest, which may have ended */
	struct timer_list retry;			/* wakes it after a shortage of memory */
};

#ifdef CONFIG_MMU_NOTIFIER

void keel_waiter_init(struct keel_waiter *waiter, void (*wake)(struct keel_waiter *waiter));
int keel_waiter_ask(struct keel_waiter *waiter, struct keel_odp *odp, unsigned long index,
		    unsigned long count, bool write);
unsigned long keel_waiter_age(const struct keel_waiter *waiter);
void keel_waiter_clear(struct keel_waiter *waiter);
void keel_waiter_destroy(struct keel_waiter *waiter);

#else

static inline void keel_waiter_init(struct keel_waiter *waiter,
				    void (*wake)(struct keel_waiter *waiter)) {}
static inline int keel_waiter_ask(struct keel_waiter *waiter, struct keel_odp *odp,
				  unsigned long index, unsigned long count, bool write)
{
	return -EFAULT;
}

static inline unsigned long keel_waiter_age(const struct keel_waiter *waiter) { return 0; }
static inline void keel_waiter_clear(struct keel_waiter *waiter) {}
static inline void keel_waiter_destroy(struct keel_waiter *waiter) {}

#endif

#endif
