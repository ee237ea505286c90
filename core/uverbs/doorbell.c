// SPDX-License-Identifier: GPL-2.0
/* The methods by which libmlx5 asks for pages of doorbells. registers.c maps them. */

#include <linux/uaccess.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "ioctl.h"

#define ALLOC(name)	UVERBS_DRIVER_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_##name)
#define DESTROY(name)	UVERBS_DRIVER_ATTR(MLX5_IB_ATTR_UAR_OBJ_DESTROY_##name)

/* Enters the device's gate if it succeeds. */
static int enter(struct uverbs_request *request)
{
	const struct keel_device *dev = request->file->udev->dev;
	int err = uverbs_request_enter(request);

	if (err || dev->ops->get_doorbell)
		return err;
	uverbs_request_leave(request);
	return keel_refuse(-EOPNOTSUPP, "%s has no doorbell pages to ask for", dev->name);
}

static int get_doorbell(struct uverbs_request *request, struct keel_doorbell *doorbell)
{
	struct uverbs_file *file = request->file;
	int err = enter(request);

	if (err)
		return err;
	err = file->udev->dev->ops->get_doorbell(file->ctx, doorbell);
	uverbs_request_leave(request);
	return err;
}

/* The device's removal has taken every page, and libmlx5 asserts that this succeeds. */
static int put_doorbell(struct uverbs_request *request, u32 handle)
{
	struct uverbs_file *file = request->file;
	int err = enter(request);

	if (err)
		return keel_gate_is_open(&file->udev->gate) ? err : 0;
	err = file->udev->dev->ops->put_doorbell(file->ctx, handle);
	uverbs_request_leave(request);
	return err;
}

static int deliver(const struct uverbs_attr *attr, const struct keel_doorbell *doorbell)
{
	const u64 offset = PFN_PHYS(doorbell->page);
	const u32 length = PAGE_SIZE;

	return uverbs_attr_deliver(&attr[ALLOC(MMAP_OFFSET)], &offset, sizeof(offset)) ?:
	       uverbs_attr_deliver(&attr[ALLOC(MMAP_LENGTH)], &length, sizeof(length)) ?:
	       uverbs_attr_deliver(&attr[ALLOC(PAGE_ID)], &doorbell->number, sizeof(u32)) ?:
	       put_user(doorbell->handle, &attr[ALLOC(HANDLE)].origin->data);
}

static int uverbs_doorbell_alloc(struct uverbs_request *request)
{
	u64 type = request->attr[ALLOC(TYPE)].number;
	struct keel_doorbell doorbell = { type == MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF };
	int err;

	if (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF && type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
		return keel_refuse(-EOPNOTSUPP, "there are no doorbell pages of type %llu", type);
	err = get_doorbell(request, &doorbell);
	if (err)
		return err;
	err = deliver(request->attr, &doorbell);
	if (err)
		put_doorbell(request, doorbell.handle);
	return err;
}

static int uverbs_doorbell_destroy(struct uverbs_request *request)
{
	return put_doorbell(request, uverbs_attr_u32(&request->attr[DESTROY(HANDLE)]));
}

const struct uverbs_method uverbs_doorbell_methods[] = {
	{
		MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, uverbs_doorbell_alloc,
		.driver = RDMA_DRIVER_MLX5,
		.required = GENMASK(ALLOC(PAGE_ID), 0),
		.kinds = {
			[ALLOC(HANDLE)]		= UVERBS_PROVIDER_HANDLE,
			[ALLOC(TYPE)]		= UVERBS_NUMBER,
			[ALLOC(MMAP_OFFSET)]	= UVERBS_OUTPUT,
			[ALLOC(MMAP_LENGTH)]	= UVERBS_OUTPUT,
			[ALLOC(PAGE_ID)]	= UVERBS_OUTPUT,
		},
	}, {
		MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, uverbs_doorbell_destroy,
		.driver = RDMA_DRIVER_MLX5,
		.required = BIT(DESTROY(HANDLE)),
		.kinds = { [DESTROY(HANDLE)] = UVERBS_PROVIDER_HANDLE },
	},
	{}
};
