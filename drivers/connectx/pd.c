// SPDX-License-Identifier: GPL-2.0
/*
 * Protection domains. The card lets a QP use only the keys of its own PD, and no process has a QP
 * in a kernel client's. So a process cannot use the local DMA key, even if it guesses it.
 */

#include <rdma/mlx5-abi.h>

#include "key.h"
#include "pd.h"

int cx_create_pd(struct keel_pd *base, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_pd_resp *out = keel_udata_reply(udata, sizeof(*out));
	struct cx_pd *pd = container_of(base, struct cx_pd, base);
	struct cx_device *dev = cx_device_of(&base->obj);
	int err = PTR_ERR_OR_ZERO(out) ?:
		  cx_resource_get(dev->function, CX_PD, base->obj.ctx->obj.id, &pd->resource);

	if (err)
		return err;
	if (out)
		out->pdn = pd->resource->number;
	else if (dev->base.attr.kernel_verbs)
		err = cx_key_create_dma(dev, pd->resource->number, &pd->dma_key,
					&base->local_dma_lkey);
	if (err)
		cx_destroy_pd(base);
	return err;
}

int cx_query_pd(struct keel_pd *base, struct keel_udata *udata)
{
	struct mlx5_ib_alloc_pd_resp *out = keel_udata_reply(udata, sizeof(*out));

	if (!IS_ERR(out))
		out->pdn = cx_pd_number(base);
	return PTR_ERR_OR_ZERO(out);
}

void cx_destroy_pd(struct keel_pd *base)
{
	struct cx_pd *pd = container_of(base, struct cx_pd, base);

	cx_resource_put(pd->dma_key);
	cx_resource_put(pd->resource);
}

void cx_describe_pd(struct keel_object *obj, struct keel_description *out)
{
	keel_describe(out, "hw_pdn", NULL, cx_pd_number(container_of(obj, struct keel_pd, obj)));
}
