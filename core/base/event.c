// SPDX-License-Identifier: GPL-2.0
/* Events of a whole device or its port. Those of an object go to its callbacks. */

#include "event.h"

void keel_event_handler_register(struct keel_device *dev, struct keel_event_handler *handler)
{
	guard(spinlock_irqsave)(&dev->event_lock);
	list_add_tail(&handler->node, &dev->event_handlers);
}
EXPORT_SYMBOL_GPL(keel_event_handler_register);

/* No call is running when this returns. */
void keel_event_handler_unregister(struct keel_device *dev, struct keel_event_handler *handler)
{
	guard(spinlock_irqsave)(&dev->event_lock);
	list_del(&handler->node);
}
EXPORT_SYMBOL_GPL(keel_event_handler_unregister);

void keel_device_event(struct keel_device *dev, enum keel_event event)
{
	struct keel_event_handler *handler;

	guard(spinlock_irqsave)(&dev->event_lock);
	list_for_each_entry(handler, &dev->event_handlers, node)
		handler->event(handler, event);
}

/* Not an enum keel_event, because those are the user ABI's and go to processes. */
void keel_device_renamed(struct keel_device *dev)
{
	struct keel_event_handler *handler;

	guard(spinlock_irqsave)(&dev->event_lock);
	list_for_each_entry(handler, &dev->event_handlers, node) {
		if (handler->renamed)
			handler->renamed(handler);
	}
}
