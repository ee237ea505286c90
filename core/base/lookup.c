// SPDX-License-Identifier: GPL-2.0
/* Finds a device's objects by id, under RCU, and enters their gates. */

#include "object.h"

struct keel_object *keel_object_enter(struct keel_device *dev, enum keel_object_type type, u32 id)
{
	struct keel_object *obj;

	guard(rcu)();
	obj = xa_load(&dev->objects[type].by_id, id);
	return obj && keel_gate_enter(&obj->gate) ? obj : NULL;
}
EXPORT_SYMBOL_GPL(keel_object_enter);

/* Enters the first object whose id is from *@id to @last, and stores that id. */
struct keel_object *keel_object_enter_next(struct keel_device *dev, enum keel_object_type type,
					   unsigned long *id, unsigned long last)
{
	struct keel_object *obj;

	guard(rcu)();
	xa_for_each_range(&dev->objects[type].by_id, *id, obj, *id, last) {
		if (keel_gate_enter(&obj->gate))
			return obj;
	}
	return NULL;
}
