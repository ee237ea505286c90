// SPDX-License-Identifier: GPL-2.0
/*
 * The methods behind ibv_import_device() and ibv_import_pd(). A process that has been given the
 * device's descriptor learns by them what the creator was told. Only libmlx5 calls them.
 */

#include <rdma/mlx5_user_ioctl_cmds.h>

#include "ioctl.h"

#define PD_ATTR(name) UVERBS_DRIVER_ATTR(MLX5_IB_ATTR_QUERY_PD_##name)

/* The driver's attribute for the reply has the number that the provider's input has elsewhere. */
#define CONTEXT_REPLY UVERBS_PROVIDER_IN
static_assert((int)MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX == (int)UVERBS_ATTR_UHW_IN);

/* @pd is NULL to ask about the context. */
static int query(struct uverbs_request *request, const struct uverbs_attr *pd,
		 const struct uverbs_attr *reply)
{
	struct keel_device *dev = request->file->udev->dev;
	struct keel_udata udata = {
		.out_address = reply->buffer.address, .out_length = reply->buffer.length,
	};
	int err = uverbs_request_enter(request);

	if (err)
		return err;
	if (!dev->ops->query_context)
		err = keel_refuse(-EOPNOTSUPP, "a context of %s cannot be imported", dev->name);
	else if (pd)
		err = dev->ops->query_pd(pd->object, &udata);
	else
		err = dev->ops->query_context(request->file->ctx, &udata);
	uverbs_request_leave(request);
	return err ?: uverbs_udata_deliver(&udata);
}

static int uverbs_import_context(struct uverbs_request *request)
{
	const struct uverbs_attr *attr = request->attr;

	return query(request, NULL, &attr[CONTEXT_REPLY]) ?:
	       uverbs_describe_core(request, &attr[UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS],
				    &attr[UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT]);
}

static int uverbs_import_pd(struct uverbs_request *request)
{
	return query(request, &request->attr[PD_ATTR(HANDLE)], &request->attr[PD_ATTR(RESP_PDN)]);
}

const struct uverbs_method uverbs_import_methods[] = {
	{
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, uverbs_import_context,
		.kinds = {
			[UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS]	= UVERBS_OUTPUT,
			[UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT]	= UVERBS_OUTPUT,
			[CONTEXT_REPLY]					= UVERBS_OUTPUT,
		},
	}, {
		UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY, uverbs_import_pd,
		.driver = RDMA_DRIVER_MLX5,
		.required = GENMASK(PD_ATTR(RESP_PDN), 0),
		.kinds = {
			[PD_ATTR(HANDLE)]	= UVERBS_HANDLE_OF(PD),
			[PD_ATTR(RESP_PDN)]	= UVERBS_OUTPUT,
		},
	},
	{}
};
