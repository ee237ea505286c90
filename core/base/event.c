// SPDX-License-Identifier: GPL-2.0
/* Events of a whole device or its port. Those of an object go to its callbacks. */

#include "event.h"

void keel_listener_add(struct keel_device *dev, struct keel_listener *listener)
{
	guard(spinlock_irqsave)(&dev->listener_lock);
	list_add_tail(&listener->node, &dev->listeners);
}
EXPORT_SYMBOL_GPL(keel_listener_add);

/* No call is running when this returns. */
void keel_listener_remove(struct keel_device *dev, struct keel_listener *listener)
{
	guard(spinlock_irqsave)(&dev->listener_lock);
	list_del(&listener->node);
}
EXPORT_SYMBOL_GPL(keel_listener_remove);

void keel_device_event(struct keel_device *dev, enum keel_event event)
{
	struct keel_listener *listener;

	guard(spinlock_irqsave)(&dev->listener_lock);
	list_for_each_entry(listener, &dev->listeners, node)
		listener->event(listener, event);
}
