/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_EVENT_H
#define _FACADE_EVENT_H

#include <rdma/ib_verbs.h>
#include <keel/verbs.h>

/* The asynchronous events of one object, on their way to a consumer's handler. */
struct facade_events {
	struct work_struct work;
	unsigned long pending;		/* a bit for each enum keel_event */
	struct ib_event model;		/* the device and the element */
	void (*handler)(struct ib_event *event, void *context);
	void *context;
};

void facade_events_init(struct facade_events *events, const struct ib_event *model,
			void (*handler)(struct ib_event *event, void *context), void *context);
void facade_events_post(struct facade_events *events, enum keel_event event);
void facade_events_flush(struct facade_events *events);
void facade_events_stop(struct facade_events *events);

int facade_event_queue_init(void);
void facade_event_queue_exit(void);

#endif
