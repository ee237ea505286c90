// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues, which the firmware calls receive memory pools. */

#include <rdma/mlx5-abi.h>

#include "pd.h"
#include "srq.h"

/* A segment that links to the next free entry, and then the scatter list. */
static u32 entry_size(u32 max_sge)
{
	return roundup_pow_of_two(sizeof(struct mlx5_wqe_srq_next_seg) +
				  max(max_sge, 1) * sizeof(struct mlx5_wqe_data_seg));
}

static int create_in_firmware(struct cx_resource *resource, u32 pd, u32 entries, u32 stride,
			      bool checksum)
{
	size_t size = MLX5_ST_SZ_BYTES(create_rmp_in);
	void *in = cx_resource_command(resource, &size), *wq;
	int err;

	if (IS_ERR(in))
		return PTR_ERR(in);
	MLX5_SET(create_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	wq = MLX5_ADDR_OF(create_rmp_in, in, ctx.wq);
	MLX5_SET(wq, wq, pd, pd);
	MLX5_SET(wq, wq, log_wq_sz, ilog2(entries));
	MLX5_SET(wq, wq, log_wq_stride, ilog2(stride));
	MLX5_SET(wq, wq, log_wq_pg_sz, resource->log_page_size);
	MLX5_SET64(wq, wq, dbr_addr, resource->record_address);
	MLX5_SET(wq, wq, wq_signature, checksum);
	err = cx_resource_create(resource, in, size);
	kvfree(in);
	return err;
}

/* The smallest that there can be. The caller puts it, even after a failure. */
int cx_create_idle_srq(struct cx_device *dev)
{
	const u32 entries = 2, stride = entry_size(1);

	return cx_resource_alloc(dev->function, CX_SRQ, CX_KERNEL, &dev->idle_srq) ?:
	       cx_resource_alloc_queue(dev->idle_srq, entries * stride) ?:
	       create_in_firmware(dev->idle_srq, dev->idle_pd->number, entries, stride, false);
}

static int create_for_process(struct cx_srq *srq, struct keel_udata *udata)
{
	const struct mlx5_ib_create_srq *in = (const void *)udata->in;

	if ((in->flags & ~MLX5_SRQ_FLAG_SIGNATURE) || in->reserved0 || in->reserved1)
		return keel_refuse(-EOPNOTSUPP, "the SRQ's request sets unknown fields");
	srq->base.attr.max_wr = srq->entries - 1;
	return cx_resource_pin_queue(srq->resource, udata, in->buf_addr,
				     (size_t)srq->entries * srq->stride, in->db_addr) ?:
	       create_in_firmware(srq->resource, cx_pd_number(srq->base.obj.pd), srq->entries,
				  srq->stride, in->flags);
}

static struct mlx5_wqe_srq_next_seg *entry_at(const struct cx_srq *srq, u16 index)
{
	return cx_ring_at(srq->resource, (size_t)index * srq->stride);
}

static int create_for_kernel(struct cx_srq *srq)
{
	int err = cx_resource_alloc_queue(srq->resource, (size_t)srq->entries * srq->stride);

	if (err)
		return err;
	srq->wr_ids = kvcalloc(srq->entries, sizeof(*srq->wr_ids), GFP_KERNEL);
	if (!srq->wr_ids)
		return keel_refuse(-ENOMEM, "no memory for an SRQ's list of requests");
	spin_lock_init(&srq->lock);
	srq->tail = srq->entries - 1;
	for (u32 i = 0; i < srq->tail; i++)
		entry_at(srq, i)->next_wqe_index = cpu_to_be16(i + 1);
	return create_in_firmware(srq->resource, cx_pd_number(srq->base.obj.pd), srq->entries,
				  srq->stride, false);
}

int cx_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct mlx5_ib_create_srq_resp *out = keel_udata_reply(udata, sizeof(out->srqn));
	struct cx_device *dev = cx_device_of(&base->obj);
	struct cx_srq *srq = to_cx_srq(base);
	int err;

	/* As libmlx5 sizes its buffer: one entry always stays at the end of the free list. */
	srq->entries = roundup_pow_of_two(base->attr.max_wr + 1);
	srq->stride = entry_size(base->attr.max_sge);
	base->attr.max_sge = srq->stride / sizeof(struct mlx5_wqe_data_seg) - 1;

	err = PTR_ERR_OR_ZERO(out) ?: cx_resource_for(&base->obj, CX_SRQ, &srq->resource) ?:
	      (udata ? create_for_process(srq, udata) : create_for_kernel(srq)) ?:
	      xa_insert(&dev->srq_ids, srq->resource->number, xa_mk_value(base->obj.id),
			GFP_KERNEL_ACCOUNT);
	if (err) {
		cx_resource_put(srq->resource);
		kvfree(srq->wr_ids);
	} else if (out) {
		out->srqn = srq->resource->number;
	}
	return err;
}

static int post_one(struct cx_srq *srq, const struct keel_recv_wr *wr)
{
	struct mlx5_wqe_srq_next_seg *entry = entry_at(srq, srq->head);
	int err;

	if (srq->outstanding == srq->base.attr.max_wr)
		return -ENOMEM;
	err = cx_write_scatter_list(cx_device_of(&srq->base.obj), (void *)(entry + 1),
				    srq->base.attr.max_sge, wr);
	if (err)
		return err;
	srq->wr_ids[srq->head] = wr->wr_id;
	srq->head = be16_to_cpu(entry->next_wqe_index) & (srq->entries - 1);
	srq->outstanding++;
	srq->posted++;
	return 0;
}

int cx_post_srq_recv(struct keel_srq *base, const struct keel_recv_wr *wr,
		     const struct keel_recv_wr **bad_wr)
{
	struct cx_srq *srq = to_cx_srq(base);
	int err = 0;

	guard(spinlock_irqsave)(&srq->lock);
	for (; wr && !err; wr = wr->next) {
		err = post_one(srq, wr);
		if (err)
			*bad_wr = wr;
	}
	dma_wmb();	/* the requests, before the record that announces them */
	WRITE_ONCE(*srq->resource->ring_record.db, cpu_to_be32(srq->posted));
	return err;
}

/* Puts the entry that a CQE names at the end of the free list, and returns its request's id. */
u64 cx_srq_retire(struct cx_srq *srq, u16 entry)
{
	lockdep_assert_irqs_disabled();
	entry &= srq->entries - 1;

	guard(spinlock)(&srq->lock);
	entry_at(srq, srq->tail)->next_wqe_index = cpu_to_be16(entry);
	srq->tail = entry;
	srq->outstanding--;
	return srq->wr_ids[entry];
}

/* The limit is all that can change: the device does not offer resizing. */
int cx_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	u32 in[MLX5_ST_SZ_DW(modify_rmp_in)] = {};
	u32 old;
	int err;

	if (!(mask & KEEL_SRQ_LIMIT))
		return 0;
	MLX5_SET(modify_rmp_in, in, opcode, MLX5_CMD_OP_MODIFY_RMP);
	MLX5_SET(modify_rmp_in, in, rmpn, to_cx_srq(base)->resource->number);
	MLX5_SET(modify_rmp_in, in, rmp_state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, in, ctx.state, MLX5_RMPC_STATE_RDY);
	MLX5_SET(modify_rmp_in, in, bitmask.lwm, 1);
	MLX5_SET(modify_rmp_in, in, ctx.wq.lwm, attr->limit);

	/* Store it first: the limit event, which clears it, can precede the command's reply. */
	old = xchg(&base->attr.limit, attr->limit);
	err = mlx5_cmd_exec_in(dev->mdev, modify_rmp, in);
	if (err)
		cmpxchg(&base->attr.limit, attr->limit, old);
	return cx_explain(dev->function, err, "arm", "an SRQ");
}

void cx_destroy_srq(struct keel_srq *base)
{
	struct cx_resource *resource = to_cx_srq(base)->resource;

	xa_erase(&cx_device_of(&base->obj)->srq_ids, resource->number);
	cx_resource_put(resource);
	kvfree(to_cx_srq(base)->wr_ids);
}

void cx_describe_srq(struct keel_object *obj, struct keel_description *out)
{
	struct cx_srq *srq = container_of(obj, struct cx_srq, base.obj);

	keel_describe(out, "hw_srqn", NULL, srq->resource->number);
	keel_describe(out, "entry_size", NULL, srq->stride);
}
