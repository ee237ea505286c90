// SPDX-License-Identifier: GPL-2.0

#include <linux/sched.h>

#include "deferred.h"

#define FIRST_DELAY	(HZ / 8)
#define LONGEST_DELAY	(64 * HZ)

/* Returns whether the firmware has again refused to destroy any. */
static bool retry_all(struct card_deferred *deferred)
{
	struct card_resource *resource, *next;
	bool refused = false;

	list_for_each_entry_safe(resource, next, &deferred->held, node) {
		if (resource->presence == CARD_PRESENT)
			deferred->ops->retry(resource);
		refused |= resource->presence == CARD_PRESENT;
		if (resource->presence == CARD_ABSENT) {
			list_del(&resource->node);
			deferred->ops->free(resource);
		}
		cond_resched();
	}
	return refused;
}

static void card_deferred_work(struct work_struct *work)
{
	struct card_deferred *deferred = container_of(work, struct card_deferred, work.work);

	guard(mutex)(&deferred->lock);
	deferred->delay = min(2 * deferred->delay, LONGEST_DELAY);
	if (retry_all(deferred))
		queue_delayed_work(system_long_wq, &deferred->work, deferred->delay);
}

void card_deferred_init(struct card_deferred *deferred, const struct card_deferred_ops *ops)
{
	deferred->ops = ops;
	mutex_init(&deferred->lock);
	INIT_LIST_HEAD(&deferred->held);
	INIT_DELAYED_WORK(&deferred->work, card_deferred_work);
}

/* May be called from the free and abandon operations, for a resource that the first one used. */
void card_deferred_add(struct card_deferred *deferred, struct card_resource *resource)
{
	lockdep_assert_held(&deferred->lock);
	list_add_tail(&resource->node, &deferred->held);
	if (resource->presence != CARD_PRESENT)
		return;
	deferred->delay = FIRST_DELAY;
	mod_delayed_work(system_long_wq, &deferred->work, FIRST_DELAY);
}

/* Tries each destroy command a last time, and abandons what the firmware may still have. */
void card_deferred_exit(struct card_deferred *deferred)
{
	struct card_resource *resource;

	disable_delayed_work_sync(&deferred->work);
	scoped_guard(mutex, &deferred->lock) {
		retry_all(deferred);
		while ((resource = list_first_entry_or_null(&deferred->held, struct card_resource,
							    node))) {
			list_del(&resource->node);
			deferred->ops->abandon(resource);
			cond_resched();
		}
	}
	mutex_destroy(&deferred->lock);
}
