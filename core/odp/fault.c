// SPDX-License-Identifier: GPL-2.0
/*
 * Faults and prefetches, each a work item of its user's pager.
 *
 * Nobody ever waits for one to end, since it may wait for a process itself. Whoever no longer
 * wants it marks it as ended, and sends its thread a SIGKILL, which ends nearly every wait for a
 * page. If this one goes on all the same, it holds only memory of its own and this module.
 */

#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "mirror.h"
#include "odp.h"
#include "pager.h"
#include "space.h"

/* How often a fault that lasts looks whether its process is still there. */
#define WATCH_INTERVAL	(HZ / 10)

/* A failure is for the access that has waited for it. One that comes later asks afresh. */
#define FAILURE_LIFE	HZ

/* After a fault has found no memory. Each try may have the OOM killer write a report. */
#define SHORTAGE_PAUSE	(HZ / 10)

/* Pages that a prefetch goes through before it lets its user's others have a turn. */
#define PREFETCH_TURN	1024

struct keel_fault {
	struct work_struct work;
	struct timer_list watchdog;
	refcount_t holders;		/* the work item, and the waiter */
	struct keel_odp *odp;		/* the work item holds it; after that it is only compared */
	struct list_head node;		/* in its faults */
	unsigned long index;
	unsigned long count;
	unsigned int gup_flags;
	bool is_prefetch;
	unsigned long started_at;

	spinlock_t lock;		/* the rest */
	struct keel_waiter *waiter;
	struct task_struct *thread;	/* while it takes signals */
	bool ended;
	int err;
	unsigned long ended_at;
};

static struct keel_lane *lane_of(struct keel_odp *odp, bool is_prefetch)
{
	return &odp->pager->lanes[is_prefetch ? KEEL_LANE_PREFETCHES : KEEL_LANE_FAULTS];
}

static void put_fault(struct keel_fault *fault)
{
	if (refcount_dec_and_test(&fault->holders))
		kfree(fault);
}

static void end_fault(struct keel_fault *fault, int err)
{
	guard(spinlock_bh)(&fault->lock);
	if (fault->ended)
		return;
	fault->ended = true;
	fault->err = err;
	fault->ended_at = jiffies;
	if (fault->thread)
		send_sig(SIGKILL, fault->thread, true);
	if (fault->waiter)
		fault->waiter->wake(fault->waiter);
}

static void keel_fault_watchdog(struct timer_list *timer)
{
	struct keel_fault *fault = container_of(timer, struct keel_fault, watchdog);

	if (!keel_space_is_orphaned(fault->odp->space)) {
		mod_timer(timer, jiffies + WATCH_INTERVAL);
		return;
	}
	end_fault(fault, -ESRCH);
	keel_spaces_reap_soon();
}

/* Moves *@index and *@count on by up to @turn pages. Without faulting, absent ones are skipped. */
static int prefetch_pages(struct keel_odp *odp, unsigned long *index, unsigned long *count,
			  unsigned int gup_flags, unsigned long turn)
{
	for (unsigned long passed = 0; *count && passed < turn; cond_resched()) {
		long done = keel_mirror_fill(odp, *index, *count, gup_flags, KEEL_ODP_PREFETCHES);

		if ((gup_flags & FOLL_NOFAULT) &&
		    (done == -EFAULT || done == -EACCES || done == -EIO))
			done = 1;
		if (done < 0)
			return done;
		*index += done;
		*count -= done;
		passed += done;
	}
	return 0;
}

static int bring_in(struct keel_fault *fault)
{
	struct keel_odp *odp = fault->odp;
	long done;

	if (fault->is_prefetch)
		return prefetch_pages(odp, &fault->index, &fault->count, fault->gup_flags,
				      PREFETCH_TURN);
	done = keel_mirror_fill(odp, fault->index, fault->count, fault->gup_flags, KEEL_ODP_FAULTS);
	xa_lock_bh(&odp->pages);
	odp->counters[KEEL_ODP_FAULTS_HANDLED] += done > 0;
	xa_unlock_bh(&odp->pages);
	return min(done, 0L);
}

/*
 * The process's cgroup pays for the pages and the mirror. With the thread's own credentials, a
 * write to a hole in a file could exceed the user's quota and take the blocks reserved for root.
 */
static int bring_in_as_owner(struct keel_fault *fault)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(fault->odp->notifier.mm);
	struct mem_cgroup *own_memcg = set_active_memcg(memcg);
	const struct cred *own_cred = override_creds(fault->odp->cred);
	int err = bring_in(fault);

	revert_creds(own_cred);
	set_active_memcg(own_memcg);
	mem_cgroup_put(memcg);
	return err;
}

/* False if the fault has ended. */
static bool set_thread(struct keel_fault *fault, struct task_struct *thread)
{
	guard(spinlock_bh)(&fault->lock);
	fault->thread = thread;
	return !fault->ended;
}

/* The thread is shared, and is left ignoring signals again, with none pending. */
static int bring_in_killably(struct keel_fault *fault)
{
	int err = -EINTR;

	allow_kernel_signal(SIGKILL);
	if (set_thread(fault, current)) {
		mod_timer(&fault->watchdog, jiffies + WATCH_INTERVAL);
		err = bring_in_as_owner(fault);
		timer_delete_sync(&fault->watchdog);
	}
	set_thread(fault, NULL);
	disallow_signal(SIGKILL);
	return err;
}

static void keel_fault_work(struct work_struct *work)
{
	struct keel_fault *fault = container_of(work, struct keel_fault, work);
	struct keel_odp *odp = fault->odp;
	struct keel_lane *lane = lane_of(odp, fault->is_prefetch);
	int err = -ESRCH;

	if (keel_space_hold(odp->space)) {
		err = bring_in_killably(fault);
		keel_space_release(odp->space);
	}
	if (!err && fault->is_prefetch && fault->count) {
		queue_work(lane->workqueue, work);
		return;
	}
	end_fault(fault, err);

	xa_lock_bh(&odp->pages);
	list_del(&fault->node);
	xa_unlock_bh(&odp->pages);
	atomic_dec(&lane->queued);
	put_fault(fault);
	keel_odp_put(odp);
	module_put(THIS_MODULE);
}

/* Without a @waiter it is a prefetch, and may sleep. Returns 0, -ENOMEM or -EAGAIN. */
static int start_fault(struct keel_odp *odp, unsigned long index, unsigned long count,
		       unsigned int gup_flags, struct keel_waiter *waiter)
{
	struct keel_lane *lane = lane_of(odp, !waiter);
	struct keel_fault *fault;

	fault = kzalloc(sizeof(*fault), (waiter ? GFP_ATOMIC : GFP_KERNEL_ACCOUNT) | __GFP_NOWARN);
	if (!fault)
		return -ENOMEM;
	if (!atomic_add_unless(&lane->queued, 1, KEEL_LANE_LENGTH)) {
		kfree(fault);
		return -EAGAIN;
	}
	INIT_WORK(&fault->work, keel_fault_work);
	timer_setup(&fault->watchdog, keel_fault_watchdog, 0);
	spin_lock_init(&fault->lock);
	refcount_set(&fault->holders, waiter ? 2 : 1);
	fault->odp = keel_odp_get(odp);
	fault->index = index;
	fault->count = count;
	fault->gup_flags = gup_flags;
	fault->is_prefetch = !waiter;
	fault->started_at = jiffies;
	fault->waiter = waiter;
	if (waiter)
		waiter->fault = fault;

	xa_lock_bh(&odp->pages);
	list_add(&fault->node, &odp->faults);
	xa_unlock_bh(&odp->pages);
	__module_get(THIS_MODULE);
	queue_work(lane->workqueue, &fault->work);
	return 0;
}

/**
 * keel_odp_prefetch() - bring pages in before they are needed
 * @odp: the region, which the caller holds by keel_odp_get()
 * @index: the first page
 * @count: how many; all are in the region
 * @gup_flags: any of FOLL_WRITE and FOLL_NOFAULT
 * @wait: whether the calling task does it. Otherwise nobody hears of a failure.
 *
 * Context: outside every gate.
 * Return: 0, an error of keel_mirror_fill(), or -EAGAIN if the user has too many queued.
 */
int keel_odp_prefetch(struct keel_odp *odp, unsigned long index, unsigned long count,
		      unsigned int gup_flags, bool wait)
{
	int err;

	if (!wait)
		return start_fault(odp, index, count, gup_flags, NULL);
	if (!keel_space_hold(odp->space))
		return -ESRCH;
	err = prefetch_pages(odp, &index, &count, gup_flags, ULONG_MAX);
	keel_space_release(odp->space);
	return err;
}

/* When no key leads to the region any more. Its waiters are woken, and find that out. */
void keel_odp_destroy(struct keel_odp *odp)
{
	struct keel_fault *fault;

	keel_mirror_close(odp);
	keel_mirror_detach(odp);
	xa_lock_bh(&odp->pages);
	list_for_each_entry(fault, &odp->faults, node)
		end_fault(fault, 0);
	xa_unlock_bh(&odp->pages);
	keel_odp_put(odp);
}

static void keel_waiter_retry(struct timer_list *timer)
{
	struct keel_waiter *waiter = container_of(timer, struct keel_waiter, retry);

	waiter->wake(waiter);
}

void keel_waiter_init(struct keel_waiter *waiter, void (*wake)(struct keel_waiter *waiter))
{
	waiter->wake = wake;
	timer_setup(&waiter->retry, keel_waiter_retry, 0);
}
EXPORT_SYMBOL_GPL(keel_waiter_init);

/* Cancels the waiter's fault, or forgets how it ended. The fault no longer wakes it. */
void keel_waiter_clear(struct keel_waiter *waiter)
{
	struct keel_fault *fault = waiter->fault;

	if (!fault)
		return;
	scoped_guard(spinlock_bh, &fault->lock)
		fault->waiter = NULL;
	end_fault(fault, 0);
	waiter->fault = NULL;
	put_fault(fault);
}
EXPORT_SYMBOL_GPL(keel_waiter_clear);

/* After keel_waiter_clear(), and without the owner's lock. It is never woken after this. */
void keel_waiter_destroy(struct keel_waiter *waiter)
{
	timer_shutdown_sync(&waiter->retry);
}
EXPORT_SYMBOL_GPL(keel_waiter_destroy);

/* -EINPROGRESS, or the error with which @fault has just failed to get that very page, or 0. */
static int outcome_for(struct keel_fault *fault, const struct keel_odp *odp, unsigned long index,
		       unsigned int gup_flags)
{
	guard(spinlock)(&fault->lock);
	if (!fault->ended)
		return -EINPROGRESS;
	return fault->odp == odp && fault->index == index && fault->gup_flags == gup_flags &&
	       time_before(jiffies, fault->ended_at + FAILURE_LIFE) ? fault->err : 0;
}

/**
 * keel_waiter_ask() - ask for a page that a copy has found absent
 * @waiter: who waits. If it has a fault under way, for any page, no other is started.
 * @odp: the region
 * @index: the page
 * @count: how many pages from there on are certain to be needed; at least 1
 * @write: whether they are to be written
 *
 * Whoever is woken tries the access again, and so comes back here if the fault has failed.
 *
 * Return: 0 if @waiter will be woken. Or, once, why the page cannot be had: -EFAULT, -EACCES,
 * -EIO or -ESRCH, as from keel_mirror_fill().
 */
int keel_waiter_ask(struct keel_waiter *waiter, struct keel_odp *odp, unsigned long index,
		    unsigned long count, bool write)
{
	unsigned int gup_flags = write ? FOLL_WRITE : 0;
	int err;

	if (index >= odp->page_count)
		return -EFAULT;
	if (READ_ONCE(odp->closed))
		return -ESRCH;
	err = waiter->fault ? outcome_for(waiter->fault, odp, index, gup_flags) : 0;
	if (err == -EINPROGRESS)
		return 0;
	keel_waiter_clear(waiter);
	if (err && err != -ENOMEM)
		return err;

	/* A shortage passes, or the OOM killer ends it. It is no reason to fail a connection. */
	if (err || start_fault(odp, index, min(count, odp->page_count - index), gup_flags, waiter))
		mod_timer(&waiter->retry, jiffies + (err ? SHORTAGE_PAUSE : 1));
	return 0;
}
EXPORT_SYMBOL_GPL(keel_waiter_ask);

/* The jiffies since the waiter's latest fault was asked for. */
unsigned long keel_waiter_age(const struct keel_waiter *waiter)
{
	return waiter->fault ? jiffies - waiter->fault->started_at : 0;
}
EXPORT_SYMBOL_GPL(keel_waiter_age);
