// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */

#include "cq.h"
#include "doorbell.h"

#define CQE_SIZE sizeof(struct mlx5_cqe64)

static struct cx_cq *from_core(struct mlx5_core_cq *core)
{
	return container_of(core, struct cx_cq, core);
}

/*
 * libmlx5 puts the number of events that it has seen in its next arming doorbell, and the card
 * ignores a stale number. So every event must be passed on.
 */
static void cx_cq_completion(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	WRITE_ONCE(from_core(core)->armed, false);
	keel_cq_notify(&from_core(core)->base);
}

/* For a completion that the driver has made. */
void cx_cq_notify_if_armed(struct cx_cq *cq)
{
	bool armed;

	scoped_guard(spinlock_irqsave, &cq->lock) {
		armed = READ_ONCE(cq->armed);
		WRITE_ONCE(cq->armed, false);
	}
	if (armed)
		keel_cq_notify(&cq->base);
}

static void cx_cq_error(struct mlx5_core_cq *core, enum mlx5_event event)
{
	WRITE_ONCE(from_core(core)->has_failed, true);
	keel_object_event(&from_core(core)->base.obj, KEEL_EVENT_CQ_ERROR);
}

static int pin_ring(struct cx_cq *cq, struct keel_udata *udata)
{
	const struct mlx5_ib_create_cq *in = (const void *)udata->in;

	if (in->cqe_size != CQE_SIZE && in->cqe_size != 2 * CQE_SIZE)
		return keel_refuse(-EINVAL, "a completion has 64 or 128 bytes, not %u",
				   in->cqe_size);
	if ((in->flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX) || in->cqe_comp_en ||
	    in->reserved0 || in->reserved1)
		return keel_refuse(-EOPNOTSUPP, "a CQ has no compression, padding or clock");
	cq->entry_size = in->cqe_size;
	return cx_choose_uar(cq->base.obj.ctx, in->flags, in->uar_page_index, &cq->uar) ?:
	       cx_resource_pin_queue(cq->resource, udata, in->buf_addr,
				     (cq->base.entries + 1UL) * cq->entry_size, in->db_addr);
}

int cx_cq_alloc_ring(struct cx_resource *resource, u32 size)
{
	int err = cx_resource_alloc_queue(resource, size * CQE_SIZE);

	for (u32 i = 0; i < size && !err; i++)
		cx_cqe_at(resource, size, i)->op_own = MLX5_CQE_INVALID << 4;
	return err;
}

static int alloc_ring(struct cx_cq *cq)
{
	int err = cx_cq_alloc_ring(cq->resource, cq->base.entries + 1);

	if (err)
		return err;
	cq->entry_size = CQE_SIZE;
	cq->uar = cx_device_of(&cq->base.obj)->doorbell.up->index;
	cq->core.set_ci_db = cq->resource->ring_record.db;
	cq->core.arm_db = cq->resource->ring_record.db + 1;
	return 0;
}

/* As cx_resource_command(), with what the context of every CQ has. */
void *cx_cq_command(const struct cx_resource *resource, u32 entries, u32 vector, u32 uar,
		    size_t *size)
{
	int eqn, err = mlx5_comp_eqn_get(resource->function->mdev, vector, &eqn);
	void *in, *cqc;

	if (err)
		return ERR_PTR(cx_explain(resource->function, err, "create",
					  "a completion vector"));
	in = cx_resource_command(resource, size);
	if (IS_ERR(in))
		return in;
	cqc = MLX5_ADDR_OF(create_cq_in, in, cq_context);
	MLX5_SET(cqc, cqc, log_cq_size, ilog2(entries));
	MLX5_SET(cqc, cqc, log_page_size, resource->log_page_size);
	MLX5_SET64(cqc, cqc, dbr_addr, resource->record_address);
	MLX5_SET(cqc, cqc, uar_page, uar);
	MLX5_SET(cqc, cqc, c_eqn_or_apu_element, eqn);
	return in;
}

static int create_in_firmware(struct cx_cq *cq)
{
	struct cx_device *dev = cx_device_of(&cq->base.obj);
	size_t size = MLX5_ST_SZ_BYTES(create_cq_in);
	u32 out[MLX5_ST_SZ_DW(create_cq_out)];
	void *in, *cqc;
	int err;

	in = cx_cq_command(cq->resource, cq->base.entries + 1, cq->base.vector, cq->uar, &size);
	if (IS_ERR(in))
		return PTR_ERR(in);
	cqc = MLX5_ADDR_OF(create_cq_in, in, cq_context);
	MLX5_SET(cqc, cqc, cqe_sz, cqe_sz_to_mlx_sz(cq->entry_size, false));
	/* A process that asks for this, as UCX does, never tells the card how far it has polled. */
	MLX5_SET(cqc, cqc, oi, !!(cq->base.flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN));

	cq->core.cqe_sz = cq->entry_size;
	cq->core.comp = cx_cq_completion;
	cq->core.event = cx_cq_error;
	err = mlx5_core_create_cq(dev->mdev, &cq->core, in, size, out, sizeof(out));
	kvfree(in);
	return cx_resource_created(cq->resource, err, cq->core.cqn);
}

int cx_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct mlx5_ib_create_cq_resp *out = keel_udata_reply(udata, sizeof(out->cqn));
	struct cx_cq *cq = to_cx_cq(base);
	int err;

	/* As libmlx5 sizes its buffer. */
	base->entries = roundup_pow_of_two(base->entries + 1) - 1;
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->flushed);

	err = PTR_ERR_OR_ZERO(out) ?: cx_resource_for(&base->obj, CX_CQ, &cq->resource) ?:
	      (udata ? pin_ring(cq, udata) : alloc_ring(cq)) ?: create_in_firmware(cq);
	if (err)
		cx_resource_put(cq->resource);
	else if (out)
		out->cqn = cq->resource->number;
	return err;
}

void cx_destroy_cq(struct keel_cq *base)
{
	struct cx_cq *cq = to_cx_cq(base);
	int err = mlx5_core_destroy_cq(cx_device_of(&base->obj)->mdev, &cq->core);

	/* After a failure mlx5_core has stopped the callbacks, but has not waited for them. */
	if (err) {
		synchronize_rcu();
		mlx5_cq_put(&cq->core);
		wait_for_completion(&cq->core.free);
	}
	cx_resource_destroyed(cq->resource, err);
	cx_resource_put(cq->resource);
}

void cx_describe_cq(struct keel_object *obj, struct keel_description *out)
{
	struct cx_cq *cq = container_of(obj, struct cx_cq, base.obj);

	keel_describe(out, "hw_cqn", NULL, cq->resource->number);
	keel_describe(out, "entry_size", NULL, cq->entry_size);
	keel_describe(out, "vector", NULL, cq->base.vector);
	keel_describe(out, "irq", NULL, cq->core.irqn);
}

/* A process can ask for this too, but libmlx5 arms its CQs through its own doorbell. */
void cx_arm_cq(struct keel_cq *base, bool solicited_only)
{
	struct cx_cq *cq = to_cx_cq(base);

	if (!cq->core.arm_db)
		return;
	guard(spinlock_irqsave)(&cq->lock);
	WRITE_ONCE(cq->armed, true);
	mlx5_cq_arm(&cq->core, solicited_only ? MLX5_CQ_DB_REQ_NOT_SOL : MLX5_CQ_DB_REQ_NOT,
		    cx_device_of(&base->obj)->doorbell.up->map, cq->core.cons_index);
}
