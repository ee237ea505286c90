// SPDX-License-Identifier: GPL-2.0
/*
 * What dispatch.c does for a command, for an ioctl method that names objects.
 * A method fetches its inputs, enters, leaves, and only then delivers its outputs.
 */

#include <linux/uaccess.h>

#include "ioctl.h"

/* An absent input leaves @value as it is. A longer one is fine if it asks for nothing new. */
int uverbs_attr_fetch(const struct uverbs_attr *attr, void *value, size_t size)
{
	const struct uverbs_buffer *from = &attr->buffer;
	int err;

	if (!attr->origin)
		return 0;
	if (from->length < size)
		return keel_refuse(-EINVAL, "an input needs %zu bytes, not %zu", size,
				   from->length);
	err = copy_struct_from_user(value, size, from->address, from->length);
	if (err == -E2BIG)
		return keel_refuse(-EOPNOTSUPP, "an input sets fields past the %zu bytes known",
				   size);
	return err ? keel_refuse(err, "an input of %zu bytes cannot be reached", from->length) : 0;
}

int uverbs_attr_deliver(const struct uverbs_attr *attr, const void *value, size_t size)
{
	if (attr->origin && attr->buffer.length < size)
		return keel_refuse(-EINVAL, "an output needs %zu bytes, not %zu", size,
				   attr->buffer.length);
	return uverbs_copy_out(&attr->buffer, value, size);
}

/* The two outputs with which a process learns of the core, when it opens or imports a context. */
int uverbs_describe_core(const struct uverbs_request *request, const struct uverbs_attr *vectors,
			 const struct uverbs_attr *support)
{
	const u64 features = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;

	return uverbs_attr_deliver(vectors, &request->file->udev->dev->attr.vector_count,
				   sizeof(u32)) ?:
	       uverbs_attr_deliver(support, &features, sizeof(features));
}

static bool is_handle(const struct uverbs_request *request, int slot)
{
	return request->attr[slot].origin && request->method->kinds[slot] >= UVERBS_HANDLE;
}

/* The methods of jobs keep ENOENT for an empty entry of a table, so every bad handle is EINVAL. */
static int handle_error(int err)
{
	return err == -ENOENT ? -EINVAL : err;
}

void uverbs_request_leave(struct uverbs_request *request)
{
	for (int slot = 0; slot < UVERBS_OWN_ATTRS; slot++) {
		struct uverbs_attr *attr = &request->attr[slot];

		if (is_handle(request, slot) && attr->object) {
			keel_object_leave(attr->object);
			attr->object = NULL;
		}
	}
	uverbs_leave(request->file);
}

/* Enters the device's gate, and the object of each handle. The file then has a context. */
int uverbs_request_enter(struct uverbs_request *request)
{
	struct uverbs_file *file = request->file;
	int err = uverbs_enter(file);

	if (err)
		return err;
	err = PTR_ERR_OR_ZERO(uverbs_context(file));
	for (int slot = 0; slot < UVERBS_OWN_ATTRS && !err; slot++) {
		struct uverbs_attr *attr = &request->attr[slot];
		struct keel_object *obj;

		if (!is_handle(request, slot))
			continue;
		obj = uverbs_handle_enter(file, request->method->kinds[slot] - UVERBS_HANDLE,
					  uverbs_attr_u32(attr));
		err = handle_error(PTR_ERR_OR_ZERO(obj));
		if (!err)
			attr->object = obj;
	}
	if (err)
		uverbs_request_leave(request);
	return err;
}

static int create_entered(struct uverbs_request *request, uverbs_creator create,
			  struct keel_udata *udata, void *arg)
{
	int err = uverbs_handle_reserve(request->file, &request->created_handle);
	struct keel_object *obj;

	if (err)
		return err;
	obj = create(request, udata, arg);
	request->created = !IS_ERR(obj);
	if (request->created)
		request->created_type = obj->type;
	uverbs_handle_settle(request->file, request->created_handle, IS_ERR(obj) ? NULL : obj);
	return PTR_ERR_OR_ZERO(obj);
}

/* @create must copy what the reply needs: another thread may destroy the object at once. */
int uverbs_request_create(struct uverbs_request *request, uverbs_creator create, void *arg)
{
	const struct uverbs_attr *attr = request->attr;
	struct keel_udata udata = {};
	int err;

	err = uverbs_udata_fetch(&udata, &attr[UVERBS_PROVIDER_IN].buffer,
				 &attr[UVERBS_PROVIDER_OUT].buffer) ?:
	      uverbs_request_enter(request);
	if (err)
		return err;
	err = create_entered(request, create, &udata, arg);
	uverbs_request_leave(request);
	return err ?: uverbs_udata_deliver(&udata) ?:
	       put_user(request->created_handle, &attr[0].origin->data);
}

static int destroy(struct uverbs_file *file, enum keel_object_type type, u32 handle)
{
	struct uverbs_events_read read;
	int err = uverbs_enter(file);

	if (err)
		return err;
	err = uverbs_handle_destroy(file, type, handle, &read);
	uverbs_leave(file);
	return handle_error(err);
}

/* A whole method, whose only attribute is the handle. */
int uverbs_request_destroy(struct uverbs_request *request)
{
	return destroy(request->file, request->method->kinds[0] - UVERBS_HANDLE,
		       uverbs_attr_u32(&request->attr[0]));
}

/* @err is the method's result. If the device has gone, so has the new object. */
int uverbs_request_finish(struct uverbs_request *request, int err)
{
	if (err && request->created)
		destroy(request->file, request->created_type, request->created_handle);
	return err;
}
