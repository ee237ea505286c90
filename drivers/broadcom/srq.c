// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. As for a CQ, the handle in their NQ entries is the core's id. */

#include "srq.h"
#include "wqe.h"

static int pin_ring(struct bc_srq *srq, struct keel_udata *udata)
{
	const struct bnxt_re_srq_req *in = (const void *)udata->in;
	struct keel_range rings[KEEL_UDATA_RANGES] = {
		{ in->srqva, srq->size * sizeof(struct bc_wqe) }
	};

	return bc_check_request(udata, offsetofend(typeof(*in), srq_handle)) ?:
	       bc_resource_pin(srq->resource, udata, rings);
}

static int alloc_ring(struct bc_srq *srq)
{
	u32 count = srq->base.attr.max_wr;

	spin_lock_init(&srq->lock);
	srq->tags = kvcalloc(count, sizeof(*srq->tags), GFP_KERNEL);
	if (!srq->tags)
		return keel_refuse(-ENOMEM, "no memory to list %u requests", count);
	for (u32 tag = 0; tag < count; tag++)
		srq->tags[tag].next_free = tag + 1;
	return bc_memory_alloc_ring(bc_engine_of(&srq->base.obj)->function,
				    srq->size * sizeof(struct bc_wqe),
				    &srq->resource->buffers[BC_MAIN]);
}

static int create_in_firmware(struct bc_srq *srq)
{
	const struct bc_memory *ring = srq->resource->buffers[BC_MAIN];
	const struct keel_object *obj = &srq->base.obj;
	struct bc_create_srq command = {
		.handle		= cpu_to_le64(obj->id),
		.levels		= cpu_to_le16(ring->levels),
		.nq		= cpu_to_le16(bc_engine_of(obj)->nqs->number),
		.entries	= cpu_to_le16(srq->size),
		.page		= bc_need_page(srq->resource, obj),
		.pd		= bc_need_pd(srq->resource, obj),
		.root		= cpu_to_le64(ring->root),
	};

	return bc_resource_create(srq->resource, BC_CALL(BC_CREATE_SRQ, command));
}

int bc_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct bnxt_re_srq_resp *out = keel_udata_reply(udata, sizeof(out->srqid));
	struct bc_srq *srq = to_bc_srq(base);
	int err;

	srq->size = bc_ring_size(base->attr.max_wr);
	err = PTR_ERR_OR_ZERO(out) ?: bc_resource_for(&base->obj, BC_SRQ, &srq->resource) ?:
	      (udata ? pin_ring(srq, udata) : alloc_ring(srq)) ?: create_in_firmware(srq);
	if (err) {
		bc_destroy_srq(base);
		return err;
	}
	bc_ring_for(srq->resource, BC_PERMIT_SRQ, 0);
	if (out) {
		base->attr.max_wr = srq->size - 1;
		out->srqid = srq->resource->number;
	}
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

/* The card reads the ring in order, so while a tag is free, so is the ring's next entry. */
static int add_receive(struct bc_srq *srq, const struct keel_recv_wr *wr)
{
	int err = bc_wqe_check_receive(wr, srq->base.attr.max_sge);
	u32 tag = srq->first_free;

	lockdep_assert_held(&srq->lock);
	if (err || tag == srq->base.attr.max_wr)
		return err ?: -ENOMEM;
	srq->first_free = srq->tags[tag].next_free;
	srq->tags[tag] = (struct bc_srq_tag){ .wr_id = wr->wr_id, .in_use = true };
	bc_wqe_write_receive(bc_wqe_at(srq->resource->buffers[BC_MAIN], srq->size, srq->posted++),
			     wr, tag);
	return 0;
}

int bc_post_srq_recv(struct keel_srq *base, const struct keel_recv_wr *wr,
		     const struct keel_recv_wr **bad_wr)
{
	const struct keel_recv_wr *first = wr;
	struct bc_srq *srq = to_bc_srq(base);
	int err = 0;

	guard(spinlock_irqsave)(&srq->lock);
	for (; wr; wr = wr->next) {
		err = add_receive(srq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	if (wr != first)
		bc_ring_for(srq->resource, BC_RING_SRQ, bc_position(srq->posted, srq->size));
	return err;
}

/* Ends the request that a CQE names by @tag. False if there is none. */
bool bc_srq_take(struct bc_srq *srq, u32 tag, u64 *wr_id)
{
	guard(spinlock_irqsave)(&srq->lock);
	if (tag >= srq->base.attr.max_wr || !srq->tags[tag].in_use)
		return false;
	*wr_id = srq->tags[tag].wr_id;
	srq->tags[tag] = (struct bc_srq_tag){ .next_free = srq->first_free };
	srq->first_free = tag;
	return true;
}

void bc_destroy_srq(struct keel_srq *base)
{
	struct bc_srq *srq = to_bc_srq(base);

	bc_resource_put(srq->resource);
	kvfree(srq->tags);
}

void bc_describe_srq(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_srq *srq = container_of(obj, struct bc_srq, base.obj);

	keel_describe(out, "hw_srqn", NULL, srq->resource->number);
}
