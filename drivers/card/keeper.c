// SPDX-License-Identifier: GPL-2.0

#include <linux/sched.h>

#include "keeper.h"

#define FIRST_DELAY	(HZ / 8)
#define LONGEST_DELAY	(64 * HZ)

/* Returns whether any is left that is worth asking for again. */
static bool retry_all(struct card_keeper *keeper)
{
	struct card_resource *resource, *next;
	bool refused = false;

	list_for_each_entry_safe(resource, next, &keeper->held, node) {
		if (resource->presence == CARD_PRESENT)
			keeper->ops->retry(resource);
		refused |= resource->presence == CARD_PRESENT;
		if (resource->presence == CARD_ABSENT) {
			list_del(&resource->node);
			keeper->ops->free(resource);
		}
		cond_resched();
	}
	return refused;
}

static void retry_later(struct work_struct *work)
{
	struct card_keeper *keeper = container_of(work, struct card_keeper, work.work);

	guard(mutex)(&keeper->lock);
	keeper->delay = min(2 * keeper->delay, LONGEST_DELAY);
	if (retry_all(keeper))
		queue_delayed_work(system_long_wq, &keeper->work, keeper->delay);
}

void card_keeper_init(struct card_keeper *keeper, const struct card_keeper_ops *ops)
{
	keeper->ops = ops;
	mutex_init(&keeper->lock);
	INIT_LIST_HEAD(&keeper->held);
	INIT_DELAYED_WORK(&keeper->work, retry_later);
}

/* Freeing or abandoning one resource may lead here for another. */
void card_keeper_hold(struct card_keeper *keeper, struct card_resource *resource)
{
	lockdep_assert_held(&keeper->lock);
	list_add_tail(&resource->node, &keeper->held);
	if (resource->presence != CARD_PRESENT)
		return;
	keeper->delay = FIRST_DELAY;
	mod_delayed_work(system_long_wq, &keeper->work, FIRST_DELAY);
}

/* Asks a last time, and abandons what the firmware may still have. */
void card_keeper_exit(struct card_keeper *keeper)
{
	struct card_resource *resource;

	disable_delayed_work_sync(&keeper->work);
	scoped_guard(mutex, &keeper->lock) {
		retry_all(keeper);
		while ((resource = list_first_entry_or_null(&keeper->held, struct card_resource,
							    node))) {
			list_del(&resource->node);
			keeper->ops->abandon(resource);
			cond_resched();
		}
	}
	mutex_destroy(&keeper->lock);
}
