// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the attributes of an ioctl. For a method or an attribute that is unknown it answers
 * EPROTONOSUPPORT, which tells libibverbs to use the write command instead, if there is one.
 */

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "ioctl.h"

/* -1 for an attribute that the method does not have. */
static int slot_of(const struct uverbs_method *method, u16 id)
{
	int slot = -1;

	if (method->driver)
		id = UVERBS_DRIVER_ATTR(id);
	if (id < UVERBS_OWN_ATTRS)
		slot = array_index_nospec(id, UVERBS_OWN_ATTRS);
	else if (id == KEEL_UVERBS_OWN)
		slot = UVERBS_ADDITION;
	else if (id == UVERBS_ATTR_UHW_IN)
		slot = UVERBS_PROVIDER_IN;
	else if (id == UVERBS_ATTR_UHW_OUT)
		slot = UVERBS_PROVIDER_OUT;
	return slot >= 0 && method->kinds[slot] != UVERBS_NONE ? slot : -1;
}

#define NO_ATTRIBUTE "method %u of object %u has no attribute %#x"

/* Those of a driver are how programs probe for a card's features. */
static int lacks_attribute(const struct uverbs_method *method, u16 id)
{
	if (!(id & UVERBS_ID_NS_MASK))
		return keel_refuse(-EPROTONOSUPPORT, NO_ATTRIBUTE, method->id, method->object, id);
	keel_record_probe(-EPROTONOSUPPORT, NO_ATTRIBUTE, method->id, method->object, id);
	return -EPROTONOSUPPORT;
}

static int decode(const struct uverbs_method *method, struct uverbs_request *request,
		  struct ib_uverbs_attr __user *origin)
{
	struct ib_uverbs_attr raw;
	struct uverbs_attr *attr;
	int slot, kind;

	if (copy_from_user(&raw, origin, sizeof(raw)))
		return -EFAULT;
	slot = slot_of(method, raw.attr_id);
	if (slot < 0)
		return raw.flags & UVERBS_ATTR_F_MANDATORY ?
		       lacks_attribute(method, raw.attr_id) : 0;
	attr = &request->attr[slot];
	kind = method->kinds[slot];

	if (attr->origin)
		return keel_refuse(-EINVAL, "attribute %#x is given twice", raw.attr_id);
	if (raw.attr_data.reserved ||
	    (kind == UVERBS_NUMBER && raw.len != sizeof(u32) && raw.len != sizeof(u64)) ||
	    (kind == UVERBS_U32 && raw.len != sizeof(u32)) ||
	    (kind == UVERBS_U8 && raw.len != sizeof(u8)) || (kind >= UVERBS_NEW_FD && raw.len))
		return keel_refuse(-EINVAL, "attribute %#x of %u bytes is malformed", raw.attr_id,
				   raw.len);

	attr->origin = origin;
	attr->flags = raw.flags;
	attr->number = raw.len == sizeof(u32) ? *(u32 *)&raw.data :
		       raw.len == sizeof(u8) ? *(u8 *)&raw.data : raw.data;
	if (kind >= UVERBS_NEW_FD)
		return 0;
	attr->buffer.length = raw.len;
	/* A short input travels in the place of its address. */
	attr->buffer.address = kind == UVERBS_INPUT && raw.len <= sizeof(raw.data) ?
			       &origin->data : u64_to_user_ptr(raw.data);
	return 0;
}

/* Before the method runs, so that it has nothing to undo if this fails. */
static int check_and_mark(const struct uverbs_method *method, const struct uverbs_request *request)
{
	for (int slot = 0; slot <= UVERBS_PROVIDER_OUT; slot++) {
		const struct uverbs_attr *attr = &request->attr[slot];

		if (!attr->origin && (method->required & BIT(slot)))
			return keel_refuse(-EINVAL, "attribute %d is missing", slot);
		if (attr->origin && method->kinds[slot] == UVERBS_OUTPUT &&
		    put_user(attr->flags | UVERBS_ATTR_F_VALID_OUTPUT, &attr->origin->flags))
			return -EFAULT;
	}
	return 0;
}

long uverbs_ioctl(struct file *filp, unsigned int command, unsigned long argument)
{
	struct ib_uverbs_ioctl_hdr __user *origin = (void __user *)argument;
	struct uverbs_request request = { .file = filp->private_data };
	const struct uverbs_method *method;
	struct ib_uverbs_ioctl_hdr header;
	int err = 0;

	if (command != RDMA_VERBS_IOCTL)
		return -ENOTTY;
	if (copy_from_user(&header, origin, sizeof(header)))
		return -EFAULT;
	if (header.length > PAGE_SIZE ||
	    header.length != struct_size(&header, attrs, header.num_attrs))
		return keel_refuse(-EINVAL, "an ioctl of %u bytes cannot have %u attributes",
				   header.length, header.num_attrs);
	if (header.reserved1 || header.reserved2)
		return -EPROTONOSUPPORT;
	if (header.driver_id != request.file->udev->driver_id)
		return keel_refuse(-EINVAL, "the ioctl is for driver %u, and the device's is %u",
				   header.driver_id, request.file->udev->driver_id);

	method = uverbs_method_find(header.driver_id, header.object_id, header.method_id);
	if (!method)
		return uverbs_lacks_method(request.file->udev->dev, header.object_id,
					   header.method_id);
	request.method = method;
	for (unsigned int i = 0; i < header.num_attrs && !err; i++)
		err = decode(method, &request, &origin->attrs[i]);
	return err ?: check_and_mark(method, &request) ?:
	       uverbs_request_finish(&request, method->run(&request));
}
