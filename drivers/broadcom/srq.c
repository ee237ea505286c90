// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. Like a CQ, one goes by the core's id in the card's notices. */

#include "srq.h"

static int pin_ring(struct bc_srq *srq, struct keel_udata *udata, u32 entries)
{
	const struct bnxt_re_srq_req *in = (const void *)udata->in;
	struct keel_range rings[KEEL_UDATA_RANGES] = { { in->srqva, entries * BC_REQUEST_SIZE } };

	return bc_check_request(udata, offsetofend(typeof(*in), srq_handle)) ?:
	       bc_resource_pin(srq->resource, udata, rings);
}

static int create(struct bc_srq *srq, u32 entries)
{
	const struct bc_memory *ring = srq->resource->buffers[BC_MAIN];
	const struct keel_object *obj = &srq->base.obj;
	struct bc_create_srq command = {
		.handle		= cpu_to_le64(obj->id),
		.levels		= cpu_to_le16(ring->levels),
		.notice_ring	= cpu_to_le16(bc_engine_of(obj)->notifiers->number),
		.entries	= cpu_to_le16(entries),
		.page		= bc_need_page(srq->resource, obj),
		.pd		= bc_need_pd(srq->resource, obj),
		.root		= cpu_to_le64(ring->root),
	};

	return bc_resource_create(srq->resource, BC_CALL(BC_CREATE_SRQ, command));
}

int bc_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct bnxt_re_srq_resp *out = keel_udata_reply(udata, sizeof(out->srqid));
	u32 entries = bc_ring_size(base->attr.max_wr);
	struct bc_srq *srq = to_bc_srq(base);
	int err;

	if (!udata)
		return keel_refuse(-EOPNOTSUPP, "%s has no SRQs for the kernel",
				   base->obj.dev->name);
	err = PTR_ERR_OR_ZERO(out) ?: bc_resource_for(&base->obj, BC_SRQ, &srq->resource) ?:
	      pin_ring(srq, udata, entries) ?: create(srq, entries);
	if (err) {
		bc_resource_put(srq->resource);
		return err;
	}
	bc_ring_for(srq->resource, BC_PERMIT_SRQ, 0);
	base->attr.max_wr = entries - 1;
	out->srqid = srq->resource->number;
	return 0;
}

int bc_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata)
{
	if (mask & KEEL_SRQ_LIMIT) {
		WRITE_ONCE(base->attr.limit, attr->limit);
		bc_ring_for(to_bc_srq(base)->resource, BC_ARM_SRQ, attr->limit);
	}
	return 0;
}

void bc_destroy_srq(struct keel_srq *base)
{
	bc_resource_put(to_bc_srq(base)->resource);
}

void bc_describe_srq(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_srq *srq = container_of(obj, struct bc_srq, base.obj);

	keel_describe(out, "hw_srqn", NULL, srq->resource->number);
}
