// SPDX-License-Identifier: GPL-2.0
/*
 * An id's events, on their way to its handler.
 *
 * Events arise while the id is locked, and the handler must run while it is not. So each
 * is copied onto the id's queue, and one task at a time, handler_task, takes them off. For
 * a kernel client that is a work item on the client's own workqueue. For a process it is
 * whoever unlocks the id next.
 */

#include <linux/sched/mm.h>

#include "id.h"

struct queued_event {
	struct list_head node;
	struct keel_cm_event event;
	u8 private_data[];
};

static bool can_deliver(const struct keel_cm_id *id)
{
	return !list_empty(&id->events) && id->announced && !id->handler_task;
}

static void queue_event_work(struct keel_cm_id *id)
{
	/* The work item cannot put its reference before it has had the lock. */
	if (cm_is_kernel(id) && can_deliver(id) && queue_work(id->wq, &id->event_work))
		keel_cm_get(id);
}

static bool is_queued(const struct keel_cm_id *id, enum keel_cm_event_type type)
{
	const struct queued_event *queued;

	list_for_each_entry(queued, &id->events, node) {
		if (queued->event.type == type)
			return true;
	}
	return false;
}

/*
 * A client that missed an event would wait for ever, so this cannot fail. The memory is
 * bounded all the same: an id has only a few events, requests are limited by the backlog,
 * and a flapping address is reported once until the handler has heard of it.
 *
 * The allocation starts no I/O, because iWARP reports from the workqueue that moves its data.
 */
void cm_queue_event(struct keel_cm_id *id, const struct keel_cm_event *event)
{
	u8 length = event->param.private_data_len;
	struct queued_event *queued;

	lockdep_assert_held(&id->lock);
	if (!id->handler || (event->type == KEEL_CM_ADDR_CHANGE && is_queued(id, event->type)))
		return;
	queued = kmalloc(struct_size(queued, private_data, length), GFP_NOIO | __GFP_NOFAIL);
	queued->event = *event;
	queued->event.param.private_data = queued->private_data;
	if (length)
		memcpy(queued->private_data, event->param.private_data, length);
	list_add_tail(&queued->node, &id->events);
	queue_event_work(id);
}

static void set_handler_task(struct keel_cm_id *id, struct task_struct *task)
{
	lockdep_assert_held(&id->lock);
	/* Pairs with the barrier of the sleeper in wait_for_handler(). */
	smp_store_mb(id->handler_task, task);
	if (!task)
		wake_up_var(&id->handler_task);
}

/*
 * While the listener's handler has the request, it counts as the new id's handler too.
 * So it may destroy the new id, and another task that does so waits for it to return.
 */
static void deliver_request(struct keel_cm_id *listener, const struct keel_cm_event *event,
			    keel_cm_handler *handler, void *context)
{
	struct keel_cm_id *id = keel_cm_get(event->new_id);

	scoped_guard(cm_id, id) {
		id->handler = handler;
		id->context = context;
		set_handler_task(id, current);
	}
	handler(listener, event, context);
	if (cm_is_kernel(listener))
		atomic_dec(&listener->backlog_used);
	scoped_guard(cm_id, id) {
		set_handler_task(id, NULL);
		id->announced = true;
		queue_event_work(id);
	}
	keel_cm_put(id);
}

/* Drops the lock while the handler runs. */
static void deliver_one(struct keel_cm_id *id)
{
	struct queued_event *queued = list_first_entry(&id->events, struct queued_event, node);
	struct mem_cgroup *previous = set_active_memcg(id->memcg);
	keel_cm_handler *handler = id->handler;
	void *context = id->context;

	list_del(&queued->node);
	set_handler_task(id, current);
	mutex_unlock(&id->lock);

	if (queued->event.new_id)
		deliver_request(id, &queued->event, handler, context);
	else
		handler(id, &queued->event, context);
	set_active_memcg(previous);
	kfree(queued);

	mutex_lock(&id->lock);
	set_handler_task(id, NULL);
}

void cm_event_work(struct work_struct *work)
{
	struct keel_cm_id *id = container_of(work, struct keel_cm_id, event_work);

	scoped_guard(cm_id, id) {
		while (can_deliver(id))
			deliver_one(id);
	}
	keel_cm_put(id);
}

/* For whoever is about to unlock the id. */
void cm_deliver_to_process(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	while (!cm_is_kernel(id) && can_deliver(id))
		deliver_one(id);
}

/* Returns with the lock, and with the handler not running unless it is the caller. */
static void wait_for_handler(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	while (id->handler_task && id->handler_task != current) {
		mutex_unlock(&id->lock);
		wait_var_event(&id->handler_task, !READ_ONCE(id->handler_task));
		mutex_lock(&id->lock);
	}
}

/*
 * For a command that a process can repeat at will, and that makes an event each time. If
 * another task were still delivering, it would be left to deliver that event too. The event
 * might then not be readable when the command returns, nor count against the unread ones.
 */
void cm_await_delivery(struct keel_cm_id *id)
{
	if (!cm_is_kernel(id))
		wait_for_handler(id);
}

/* No event is delivered after this. It may drop the lock. */
void cm_stop_events(struct keel_cm_id *id, struct list_head *undelivered)
{
	id->handler = NULL;
	list_splice_init(&id->events, undelivered);
	wait_for_handler(id);
}

/* With no id locked. A request that the client never heard of is rejected. */
void cm_discard_events(struct list_head *undelivered)
{
	struct queued_event *queued, *next;

	list_for_each_entry_safe(queued, next, undelivered, node) {
		if (queued->event.new_id)
			keel_cm_destroy(queued->event.new_id);
		kfree(queued);
	}
}

/**
 * keel_cm_set_handler() - send an id's events elsewhere
 * @id: usually the new id of a request
 * @handler: gets each event whose delivery has not begun
 * @context: for the handler
 */
void keel_cm_set_handler(struct keel_cm_id *id, keel_cm_handler *handler, void *context)
{
	guard(cm_id)(id);
	/* Another task may be waiting in keel_cm_destroy() for the calling handler to return. */
	if (!id->handler)
		return;
	id->handler = handler;
	id->context = context;
}
EXPORT_SYMBOL_GPL(keel_cm_set_handler);
