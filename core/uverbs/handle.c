// SPDX-License-Identifier: GPL-2.0
/* The numbers by which a process names the objects of one file. */

#include <linux/bitfield.h>

#include "handle.h"

/*
 * Removing a device destroys its objects while their process still has handles for them. A
 * later destroy command must succeed all the same, or the library never frees its own part of
 * the object. The reply must also say how many of the object's events were read, because the
 * library waits until the program has acknowledged that many.
 *
 * So removal leaves a tombstone in each handle, with the object's type and those counts. It is
 * an xarray value entry, which needs no memory, so removal cannot fail.
 */
#define TOMBSTONE_COMPLETIONS	GENMASK(31, 0)
#define TOMBSTONE_ASYNC		GENMASK(58, 32)
#define TOMBSTONE_TYPE		GENMASK(62, 59)

static void *encode_tombstone(enum keel_object_type type, struct uverbs_events_read read)
{
	BUILD_BUG_ON(!FIELD_FIT(TOMBSTONE_TYPE, KEEL_OBJECT_TYPES));
	if (read.async > FIELD_MAX(TOMBSTONE_ASYNC))
		return NULL;
	return xa_mk_value(FIELD_PREP(TOMBSTONE_TYPE, type) |
			   FIELD_PREP(TOMBSTONE_ASYNC, read.async) |
			   FIELD_PREP(TOMBSTONE_COMPLETIONS, read.completions));
}

static int refuse_removed(const struct uverbs_file *file)
{
	return keel_refuse(-EIO, "%s has been removed", file->udev->dev->name);
}

/* @obj is claimed, and has no handle. */
static struct uverbs_events_read destroy(struct keel_object *obj)
{
	struct keel_callbacks callbacks = obj->callbacks;

	keel_object_destroy(obj);
	return uverbs_unsubscribe(&callbacks);
}

/*
 * A handle is reserved before its object is made, so that nothing can fail afterwards. Handles
 * are allocated cyclically, so that a program that uses a stale one gets an error instead of a
 * newer object.
 */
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

/*
 * Looks up a handle and enters its object's gate. The doorbell calls this outside the device's
 * gate and with no lock. That is safe because removing the device destroys each object, and
 * destroying one waits for those inside its gate.
 */
struct keel_object *uverbs_handle_enter(struct uverbs_file *file, enum keel_object_type type,
					u32 handle)
{
	scoped_guard(rcu) {
		struct keel_object *obj = xa_load(&file->handles, handle);

		if (!obj || xa_is_value(obj))
			break;
		if (obj->type != type)
			return ERR_PTR(keel_refuse(-EINVAL, "handle %u is of type %s, not %s",
						   handle, keel_object_names[obj->type],
						   keel_object_names[type]));
		if (keel_gate_enter(&obj->gate))
			return obj;
	}
	if (!keel_gate_is_open(&file->udev->gate))
		return ERR_PTR(refuse_removed(file));
	return ERR_PTR(keel_refuse(-ENOENT, "handle %u is no %s of this context", handle,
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

/* A destroy command after the device has been removed: reads and erases the tombstone. */
int uverbs_handle_forget(struct uverbs_file *file, enum keel_object_type type, u32 handle,
			 struct uverbs_events_read *read)
{
	unsigned long tombstone;
	void *entry;

	uverbs_await_eviction(file);
	entry = xa_load(&file->handles, handle);
	tombstone = xa_to_value(entry);
	if (!entry || FIELD_GET(TOMBSTONE_TYPE, tombstone) != type ||
	    !xa_erase(&file->handles, handle))
		return refuse_removed(file);
	read->async = FIELD_GET(TOMBSTONE_ASYNC, tombstone);
	read->completions = FIELD_GET(TOMBSTONE_COMPLETIONS, tombstone);
	return 0;
}

static void evict(struct uverbs_file *file, u32 handle, struct keel_object *obj)
{
	enum keel_object_type type = obj->type;

	if (type == KEEL_OBJECT_QP)
		keel_mcast_detach_all(container_of(obj, struct keel_qp, obj));
	/*
	 * A doorbell must not find the object once it is freed. Erasing the entry could free
	 * the xarray's node, and storing the tombstone would then need memory. So a placeholder
	 * keeps the slot meanwhile.
	 */
	xa_store(&file->handles, handle, xa_mk_value(0), 0);
	if (!WARN_ON(keel_object_claim(obj)))
		xa_store(&file->handles, handle, encode_tombstone(type, destroy(obj)), 0);
}

/* One pass for each type, in an order in which nothing is still in use. */
void uverbs_handles_destroy(struct uverbs_file *file)
{
	struct keel_object *obj;
	unsigned long handle;

	for (enum keel_object_type type = 0; type < KEEL_OBJECT_CONTEXT; type++) {
		xa_for_each(&file->handles, handle, obj) {
			if (!xa_is_value(obj) && obj->type == type)
				evict(file, handle, obj);
			cond_resched();
		}
	}
}
