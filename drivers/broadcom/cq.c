// SPDX-License-Identifier: GPL-2.0
/*
 * Completion queues.
 *
 * The handle that the card puts in a CQ's NQ entries is the core's id of the CQ, and not a
 * pointer. An id is not reused for a long time, so an entry that arrives after its CQ was
 * destroyed matches nothing and is dropped.
 */

#include "cq.h"

static int pin_ring(struct bc_cq *cq, struct keel_udata *udata, size_t size)
{
	const struct bnxt_re_cq_req *in = (const void *)udata->in;
	struct keel_range rings[KEEL_UDATA_RANGES] = { { in->cq_va, size } };

	return bc_check_request(udata, offsetofend(typeof(*in), cq_handle)) ?:
	       bc_resource_pin(cq->resource, udata, rings);
}

static int get_ring(struct bc_cq *cq, struct keel_udata *udata)
{
	size_t size = bc_cq_size(cq) * sizeof(struct bc_cqe);

	if (udata)
		return pin_ring(cq, udata, size);
	return bc_memory_alloc_ring(bc_engine_of(&cq->base.obj)->function, size,
				    &cq->resource->buffers[BC_MAIN]);
}

static const struct bc_nq *nq_of(const struct bc_cq *cq)
{
	return &bc_engine_of(&cq->base.obj)->nqs[cq->base.vector];
}

static int create_in_firmware(struct bc_cq *cq)
{
	const struct bc_memory *ring = cq->resource->buffers[BC_MAIN];
	struct bc_create_cq command = {
		.handle		= cpu_to_le64(cq->base.obj.id),
		.levels		= cpu_to_le32(ring->levels),
		.nq		= cpu_to_le32(nq_of(cq)->number),
		.page		= bc_need_page(cq->resource, &cq->base.obj),
		.entries	= cpu_to_le32(bc_cq_size(cq)),
		.root		= cpu_to_le64(ring->root),
	};

	return bc_resource_create(cq->resource, BC_CALL(BC_CREATE_CQ, command));
}

static int list_by_number(struct bc_cq *cq)
{
	int err = xa_insert(&to_bc_device(cq->base.obj.dev)->cq_ids, cq->resource->number,
			    xa_mk_value(cq->base.obj.id), GFP_KERNEL_ACCOUNT);

	return err ? keel_refuse(err, "the CQ %#x cannot be listed", cq->resource->number) : 0;
}

int bc_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct bnxt_re_cq_resp *out = keel_udata_reply(udata, offsetofend(typeof(*out), phase));
	struct bc_cq *cq = to_bc_cq(base);
	int err;

	base->entries = bc_ring_size(base->entries) - 1;
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->wqs);

	err = PTR_ERR_OR_ZERO(out) ?: bc_context_claim_page(base->obj.ctx) ?:
	      bc_resource_for(&base->obj, BC_CQ, &cq->resource) ?: get_ring(cq, udata) ?:
	      create_in_firmware(cq) ?: list_by_number(cq);
	if (err) {
		bc_resource_put(cq->resource);
		return err;
	}
	bc_ring_for(cq->resource, BC_PERMIT_CQ, 0);
	if (out) {
		out->cqid = cq->resource->number;
		out->phase = BC_CQE_LAP;
	}
	return 0;
}

/* A process can ask for this too, but arming needs the consumer index, which only it knows. */
void bc_arm_cq(struct keel_cq *base, bool solicited_only)
{
	struct bc_cq *cq = to_bc_cq(base);

	if (!base->obj.ctx->kernel_name)
		return;
	/* Before the poll that follows. Pairs with bc_cq_request_flush(). */
	smp_store_mb(cq->armed, true);

	guard(spinlock_irqsave)(&cq->lock);
	bc_ring_for(cq->resource, solicited_only ? BC_ARM_CQ_SOLICITED : BC_ARM_CQ,
		    bc_position(cq->consumed, bc_cq_size(cq)));
}

/* From any context. A flush has no CQE, so the card would not notify the CQ's owner of it. */
void bc_cq_request_flush(struct bc_cq *cq)
{
	/* Pairs with the poll that clears it, and then looks at the work queues. */
	smp_store_release(&cq->flush_due, true);
	if (xchg(&cq->armed, false))
		keel_cq_notify(&cq->base);
}

void bc_destroy_cq(struct keel_cq *base)
{
	struct bc_resource *resource = to_bc_cq(base)->resource;

	xa_erase(&to_bc_device(base->obj.dev)->cq_ids, resource->number);
	bc_resource_put(resource);
}

void bc_describe_cq(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_cq *cq = container_of(obj, struct bc_cq, base.obj);

	keel_describe(out, "hw_cqn", NULL, cq->resource->number);
	keel_describe(out, "vector", NULL, cq->base.vector);
	keel_describe(out, "irq", NULL, READ_ONCE(nq_of(cq)->irq));
}
