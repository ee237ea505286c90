// SPDX-License-Identifier: GPL-2.0
/*
 * The threads that run faults. A user can make a fault last for ever, with userfaultfd or FUSE,
 * and each such fault takes a thread. So each user has a workqueue of its own: that bounds the
 * threads that the user can tie up, and leaves the other users theirs.
 */

#include <linux/mutex.h>
#include <linux/slab.h>

#include "odp.h"
#include "pager.h"

static DEFINE_MUTEX(pagers_lock);	/* the list, and each pager's users */
static LIST_HEAD(pagers);
static struct workqueue_struct *cleanup_workqueue;

static void keel_pager_destroy_work(struct work_struct *work)
{
	struct keel_pager *pager = container_of(work, struct keel_pager, destroy_work);

	destroy_workqueue(pager->workqueue);
	kfree(pager);
}

static struct keel_pager *create_pager(kuid_t uid)
{
	struct keel_pager *pager = kzalloc(sizeof(*pager), GFP_KERNEL);

	if (!pager)
		return NULL;
	pager->workqueue = alloc_workqueue("keel_fault-%u", WQ_UNBOUND, KEEL_PAGER_RUNNING,
					   __kuid_val(uid));
	if (!pager->workqueue) {
		kfree(pager);
		return NULL;
	}
	pager->uid = uid;
	pager->users = 1;
	INIT_WORK(&pager->destroy_work, keel_pager_destroy_work);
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

/* The last put may come from the pager's own work, which cannot destroy its queue. */
void keel_pager_put(struct keel_pager *pager)
{
	guard(mutex)(&pagers_lock);
	if (--pager->users)
		return;
	list_del(&pager->node);
	queue_work(cleanup_workqueue, &pager->destroy_work);
}

int __init keel_odp_init(void)
{
	cleanup_workqueue = alloc_workqueue("keel_pagers", WQ_UNBOUND, 0);
	return cleanup_workqueue ? 0 : -ENOMEM;
}

void keel_odp_exit(void)
{
	destroy_workqueue(cleanup_workqueue);
}
