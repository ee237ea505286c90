// SPDX-License-Identifier: GPL-2.0
/*
 * The address spaces that have on-demand regions.
 *
 * A fault keeps its address space alive. If the process exits meanwhile, its mappings stay, and
 * with them the device's file and its QPs. Peers could go on writing to memory that the process
 * shared with others, and a fault that never ends would never be cancelled. So our own holds are
 * counted, and a space that has no other user is treated as gone.
 */

#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "mirror.h"
#include "odp.h"
#include "space.h"

struct keel_space {
	struct hlist_node node;
	struct mm_struct *mm;
	struct list_head regions;	/* deregistered ones too, until their faults end */
	spinlock_t lock;		/* holds, together with our changes to mm_users */
	unsigned int holds;
	bool reaped;			/* its mirrors have been closed */
};

static DEFINE_MUTEX(spaces_lock);	/* the table, and each space's regions and reaped */
static DEFINE_HASHTABLE(spaces, 8);

static struct keel_space *find_or_add(struct mm_struct *mm)
{
	struct keel_space *space;

	hash_for_each_possible(spaces, space, node, (unsigned long)mm) {
		if (space->mm == mm)
			return space;
	}
	space = kzalloc(sizeof(*space), GFP_KERNEL);
	if (!space)
		return NULL;
	mmgrab(mm);
	space->mm = mm;
	INIT_LIST_HEAD(&space->regions);
	spin_lock_init(&space->lock);
	hash_add(spaces, &space->node, (unsigned long)mm);
	return space;
}

int keel_space_join(struct keel_odp *odp, struct mm_struct *mm)
{
	guard(mutex)(&spaces_lock);
	odp->space = find_or_add(mm);
	if (!odp->space)
		return -ENOMEM;
	list_add(&odp->space_node, &odp->space->regions);
	return 0;
}

void keel_space_leave(struct keel_odp *odp)
{
	struct keel_space *space = odp->space;

	guard(mutex)(&spaces_lock);
	list_del(&odp->space_node);
	if (!list_empty(&space->regions))
		return;
	hash_del(&space->node);
	mmdrop(space->mm);
	kfree(space);
}

static bool is_orphaned(const struct keel_space *space)
{
	lockdep_assert_held(&space->lock);
	return atomic_read(&space->mm->mm_users) <= space->holds;
}

/* Whether its process has gone. From any context but a hard interrupt. */
bool keel_space_is_orphaned(struct keel_space *space)
{
	guard(spinlock_bh)(&space->lock);
	return is_orphaned(space);
}

/* False if the process has gone. */
bool keel_space_hold(struct keel_space *space)
{
	guard(spinlock_bh)(&space->lock);
	if (is_orphaned(space) || !mmget_not_zero(space->mm))
		return false;
	space->holds++;
	return true;
}

/* It may have to tear the address space down. */
void keel_space_release(struct keel_space *space)
{
	scoped_guard(spinlock_bh, &space->lock)
		space->holds--;
	mmput(space->mm);
}

static void keel_spaces_reap(struct work_struct *unused)
{
	struct keel_space *space;
	struct keel_odp *odp;
	int bucket;

	guard(mutex)(&spaces_lock);
	hash_for_each(spaces, bucket, space, node) {
		if (space->reaped || !keel_space_is_orphaned(space))
			continue;
		space->reaped = true;
		list_for_each_entry(odp, &space->regions, space_node) {
			keel_mirror_close(odp);
			cond_resched();
		}
	}
}

static DECLARE_WORK(reap_work, keel_spaces_reap);

/*
 * For each close of a device's file. An exiting process does that after it has left its address
 * space, and before its parent hears of it. So the peers are cut off although a fault still runs.
 */
void keel_odp_reap(void)
{
	if ((current->flags & PF_EXITING) || current->in_execve)
		keel_spaces_reap(NULL);
}

/* For an orphan that had closed the file earlier, or whose space had another user just then. */
void keel_spaces_reap_soon(void)
{
	schedule_work(&reap_work);
}

void keel_spaces_exit(void)
{
	flush_work(&reap_work);
}
