// SPDX-License-Identifier: GPL-2.0
/* The numbers by which a process names the objects of one file. */

#include "handle.h"

/* @obj is claimed, and has no handle. */
static struct uverbs_events_read destroy(struct keel_object *obj)
{
	struct keel_callbacks callbacks = obj->callbacks;

	keel_object_destroy(obj);
	return uverbs_unsubscribe(&callbacks);
}

/* Before the object is made, so that nothing fails after. Handles go round: stale ones miss. */
int uverbs_handle_reserve(struct uverbs_file *file, u32 *handle)
{
	if (xa_alloc_cyclic(&file->handles, handle, NULL, xa_limit_31b, &file->next_handle,
			    GFP_KERNEL_ACCOUNT) < 0)
		return keel_refuse(-ENOMEM, "no memory for a handle");
	return 0;
}

/* Gives a reserved handle its object, or with NULL gives it up. */
void uverbs_handle_settle(struct uverbs_file *file, u32 handle, struct keel_object *obj)
{
	if (obj)
		xa_store(&file->handles, handle, obj, 0);
	else
		xa_release(&file->handles, handle);
}

/* Needs neither the file's gate nor any lock: emptying the file waits for the object's. */
struct keel_object *uverbs_handle_enter(struct uverbs_file *file, enum keel_object_type type,
					u32 handle)
{
	scoped_guard(rcu) {
		struct keel_object *obj = xa_load(&file->handles, handle);

		if (obj && obj->type == type && keel_gate_enter(&obj->gate))
			return obj;
	}
	if (!keel_gate_is_open(&file->udev->gate))
		return ERR_PTR(keel_refuse(-EIO, "%s has been removed", file->udev->dev->name));
	return ERR_PTR(keel_refuse(-EINVAL, "handle %u is no %s of this context", handle,
				   keel_object_names[type]));
}

int uverbs_handle_destroy(struct uverbs_file *file, enum keel_object_type type, u32 handle,
			  struct uverbs_events_read *read)
{
	struct keel_object *obj = uverbs_handle_enter(file, type, handle);
	int err;

	if (IS_ERR(obj))
		return PTR_ERR(obj);
	err = keel_object_claim(obj);
	keel_object_leave(obj);
	if (err)
		return err;
	xa_erase(&file->handles, handle);
	*read = destroy(obj);
	return 0;
}

/* One pass for each type, in an order in which nothing is still in use. */
void uverbs_handles_destroy(struct uverbs_file *file)
{
	struct keel_object *obj;
	unsigned long handle;

	for (enum keel_object_type type = 0; type < KEEL_OBJECT_CONTEXT; type++) {
		xa_for_each(&file->handles, handle, obj) {
			if (obj->type != type)
				continue;
			if (type == KEEL_OBJECT_QP)
				keel_mcast_detach_all(container_of(obj, struct keel_qp, obj));
			xa_erase(&file->handles, handle);
			if (!WARN_ON(keel_object_claim(obj)))
				destroy(obj);
			cond_resched();
		}
	}
}
