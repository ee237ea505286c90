// SPDX-License-Identifier: GPL-2.0
/*
 * Asynchronous events.
 *
 * Keel reports an event with a provider's spinlocks held, where no verb may be called. A
 * consumer's handler does call verbs: nvmet answers IB_EVENT_COMM_EST with rdma_notify().
 * So an event only sets a bit, and a work item calls the handler. An event that recurs
 * before it has been delivered is delivered once.
 */

#include "event.h"
#include "numbers.h"

assert_same_number(KEEL_EVENT_QP_ESTABLISHED, IB_EVENT_COMM_EST);
assert_same_number(KEEL_EVENT_PORT_DOWN, IB_EVENT_PORT_ERR);
assert_same_number(KEEL_EVENT_GID_CHANGE, IB_EVENT_GID_CHANGE);

static struct workqueue_struct *event_queue;

static void facade_events_work(struct work_struct *work)
{
	struct facade_events *events = container_of(work, struct facade_events, work);
	unsigned long pending = xchg(&events->pending, 0);
	unsigned int type;

	for_each_set_bit(type, &pending, BITS_PER_LONG) {
		struct ib_event event = events->model;

		event.event = type;
		events->handler(&event, events->context);
	}
}

/* @handler may be NULL, for a consumer that wants no events. */
void facade_events_init(struct facade_events *events, const struct ib_event *model,
			void (*handler)(struct ib_event *event, void *context), void *context)
{
	*events = (struct facade_events){ .model = *model, .handler = handler, .context = context };
	INIT_WORK(&events->work, facade_events_work);
}

/* Works in any context. */
void facade_events_post(struct facade_events *events, enum keel_event event)
{
	if (!events->handler)
		return;
	set_bit(event, &events->pending);
	queue_work(event_queue, &events->work);
}

/* Returns when all events that have been posted have been handled. */
void facade_events_flush(struct facade_events *events)
{
	flush_work(&events->work);
}

/* The handler is not running when this returns, and is never called again. */
void facade_events_stop(struct facade_events *events)
{
	disable_work_sync(&events->work);
}

/* Consumers drain their QPs, which flushes this queue, from workqueues that reclaim memory. */
int __init facade_event_queue_init(void)
{
	event_queue = alloc_workqueue("keel_facade_event", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return event_queue ? 0 : -ENOMEM;
}

void facade_event_queue_exit(void)
{
	destroy_workqueue(event_queue);
}
