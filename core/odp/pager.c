// SPDX-License-Identifier: GPL-2.0
/*
 * The threads that run faults. A user can make a fault last for ever, with userfaultfd or FUSE,
 * and each such fault takes a thread. So each user has workqueues of its own: that bounds the
 * threads that the user can tie up, and leaves the other users theirs.
 */

#include <linux/mutex.h>
#include <linux/slab.h>

#include "pager.h"

/* An idle pager stays so long, since a program may register a region for each request. */
#define LINGER HZ

static const struct {
	const char *name;
	int threads;
} lane_kinds[KEEL_LANES] = {
	[KEEL_LANE_FAULTS]	= { "fault", 256 },
	[KEEL_LANE_PREFETCHES]	= { "prefetch", 4 },
};

static DEFINE_MUTEX(pagers_lock);	/* the list, and each pager's users */
static LIST_HEAD(pagers);

static void destroy_pager(struct keel_pager *pager)
{
	for (int i = 0; i < KEEL_LANES && pager->lanes[i].workqueue; i++)
		destroy_workqueue(pager->lanes[i].workqueue);
	kfree(pager);
}

static struct keel_pager *create_pager(kuid_t uid)
{
	struct keel_pager *pager = kzalloc(sizeof(*pager), GFP_KERNEL);

	if (!pager)
		return NULL;
	for (int i = 0; i < KEEL_LANES; i++) {
		pager->lanes[i].workqueue = alloc_workqueue("keel_%s-%u", WQ_UNBOUND,
							    lane_kinds[i].threads,
							    lane_kinds[i].name, __kuid_val(uid));
		if (!pager->lanes[i].workqueue) {
			destroy_pager(pager);
			return NULL;
		}
	}
	pager->uid = uid;
	pager->users = 1;
	list_add(&pager->node, &pagers);
	return pager;
}

/* NULL without memory. */
struct keel_pager *keel_pager_get(kuid_t uid)
{
	struct keel_pager *pager;

	guard(mutex)(&pagers_lock);
	list_for_each_entry(pager, &pagers, node) {
		if (uid_eq(pager->uid, uid)) {
			pager->users++;
			return pager;
		}
	}
	return create_pager(uid);
}

/* The last put may have come from the pager's own work, which destroying it waits for. */
static void keel_pagers_sweep(struct work_struct *work)
{
	struct keel_pager *pager, *next;
	LIST_HEAD(idle);

	scoped_guard(mutex, &pagers_lock) {
		list_for_each_entry_safe(pager, next, &pagers, node) {
			if (!pager->users)
				list_move(&pager->node, &idle);
		}
	}
	list_for_each_entry_safe(pager, next, &idle, node)
		destroy_pager(pager);
}

static DECLARE_DELAYED_WORK(sweep_work, keel_pagers_sweep);

void keel_pager_put(struct keel_pager *pager)
{
	guard(mutex)(&pagers_lock);
	if (!--pager->users)
		schedule_delayed_work(&sweep_work, LINGER);
}

void keel_pagers_exit(void)
{
	flush_delayed_work(&sweep_work);
}
