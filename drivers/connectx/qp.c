// SPDX-License-Identifier: GPL-2.0
/* The birth and death of a queue pair. What lies between is in transition.c. */

#include "qp.h"
#include "srq.h"

#define SEGMENT_SHIFT	const_ilog2(sizeof(struct mlx5_wqe_data_seg))
#define KNOWN_FLAGS	(MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE | \
			 MLX5_QP_FLAG_ALLOW_SCATTER_CQE)

/* Times 1 or 2: a short message goes in the completion, if that has 64 or 128 bytes. */
#define SCATTER_RECEIVES	0x01
#define SCATTER_READS		0x11

/* What only a process chooses. */
struct options {
	u32 flags;
	u32 user_index;
};

static size_t buffer_size(const struct cx_qp *qp)
{
	return ((size_t)qp->receive_count << qp->receive_shift) +
	       qp->send_blocks * MLX5_SEND_WQE_BB;
}

/* The fields that creation and every transition carry. */
void cx_qp_set_constants(const struct cx_qp *qp, void *qpc)
{
	static const u8 services[] = {
		[KEEL_QP_GSI]	= MLX5_QP_ST_QP1,
		[KEEL_QP_RC]	= MLX5_QP_ST_RC,
		[KEEL_QP_UC]	= MLX5_QP_ST_UC,
		[KEEL_QP_UD]	= MLX5_QP_ST_UD,
	};
	const struct keel_qp_config *config = &qp->base.config;

	MLX5_SET(qpc, qpc, st, services[config->type]);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	MLX5_SET(qpc, qpc, pd, cx_pd_number(qp->base.obj.pd));
	MLX5_SET(qpc, qpc, cqn_snd, to_cx_cq(config->send_cq)->resource->number);
	MLX5_SET(qpc, qpc, cqn_rcv, to_cx_cq(config->recv_cq)->resource->number);
}

static void set_queues(const struct cx_qp *qp, void *qpc)
{
	const struct cx_device *dev = cx_device_of(&qp->base.obj);
	struct keel_srq *srq = qp->base.config.srq;
	const struct cx_resource *pool = srq ? to_cx_srq(srq)->resource : dev->idle_srq;

	MLX5_SET(qpc, qpc, log_page_size, qp->resource->log_page_size);
	MLX5_SET64(qpc, qpc, dbr_addr, qp->resource->record_address);
	MLX5_SET(qpc, qpc, uar_page, qp->doorbell.uar);
	if (qp->send_blocks)
		MLX5_SET(qpc, qpc, log_sq_size, ilog2(qp->send_blocks));
	else
		MLX5_SET(qpc, qpc, no_sq, 1);
	if (qp->receive_count) {
		MLX5_SET(qpc, qpc, log_rq_size, ilog2(qp->receive_count));
		MLX5_SET(qpc, qpc, log_rq_stride, qp->receive_shift - SEGMENT_SHIFT);
	} else {
		MLX5_SET(qpc, qpc, rq_type, srq ? MLX5_SRQ_RQ : MLX5_ZERO_LEN_RQ);
	}
	MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, pool->number);
	if (dev->xrc_domain)
		MLX5_SET(qpc, qpc, xrcd, dev->xrc_domain->number);
}

static void set_scatter(const struct cx_qp *qp, void *qpc, u32 flags)
{
	const struct keel_qp_config *config = &qp->base.config;

	if (keel_qp_is_datagram(&qp->base))
		return;
	MLX5_SET(qpc, qpc, cs_res, SCATTER_RECEIVES * (to_cx_cq(config->recv_cq)->entry_size / 64));
	/* The data of a read that has no completion would go nowhere. */
	if (config->type == KEEL_QP_RC &&
	    (config->signal_all || (flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE)))
		MLX5_SET(qpc, qpc, cs_req,
			 SCATTER_READS * (to_cx_cq(config->send_cq)->entry_size / 64));
}

static int create(struct cx_qp *qp, const struct options *options)
{
	const struct cx_function *function = qp->resource->function;
	size_t size = MLX5_ST_SZ_BYTES(create_qp_in);
	void *in = cx_resource_command(qp->resource, &size), *qpc;
	int err;

	if (IS_ERR(in))
		return PTR_ERR(in);
	qpc = MLX5_ADDR_OF(create_qp_in, in, qpc);
	cx_qp_set_constants(qp, qpc);
	set_queues(qp, qpc);
	MLX5_SET(qpc, qpc, ts_format, mlx5_get_qp_default_ts(function->mdev));
	MLX5_SET(qpc, qpc, wq_signature, !!(options->flags & MLX5_QP_FLAG_SIGNATURE));
	/* Unused, but firmware has only ever been known to get QP 1 with these privileges. */
	MLX5_SET(qpc, qpc, rlky, cx_qp_is_kernels(qp));
	MLX5_SET(qpc, qpc, fre, cx_qp_is_kernels(qp));
	if (cx_cap(function, cqe_version))
		MLX5_SET(qpc, qpc, user_index, options->user_index);
	/* libmlx5 asks for this unprompted, and copes with not getting it. */
	if ((options->flags & MLX5_QP_FLAG_SCATTER_CQE) && cx_cap(function, sctr_data_cqe))
		set_scatter(qp, qpc, options->flags);

	err = cx_resource_create(qp->resource, in, size);
	kvfree(in);
	return err;
}

static int check_count(const struct cx_device *dev, const char *queue, u32 count)
{
	if (!count || (is_power_of_2(count) && count <= dev->base.attr.max_wr))
		return 0;
	return keel_refuse(-EINVAL, "the %s queue's size of %u is not a power of two up to %u",
			   queue, count, dev->base.attr.max_wr);
}

static int check_request(const struct cx_qp *qp, const struct mlx5_ib_create_qp *in)
{
	const struct cx_device *dev = cx_device_of(&qp->base.obj);
	u32 longest = ilog2(cx_cap(dev->function, max_wqe_sz_rq));

	/* Among these are the flags by which a process would name a doorbell page. */
	if (in->flags & ~KNOWN_FLAGS)
		return keel_refuse(-EOPNOTSUPP, "libmlx5's QP flags %#x are not supported",
				   in->flags & ~KNOWN_FLAGS);
	if (in->uidx > CX_NUMBER_MASK)
		return keel_refuse(-EINVAL, "the user index %#x has more than 24 bits", in->uidx);
	if (in->rq_wqe_count && qp->base.config.srq)
		return keel_refuse(-EINVAL, "a QP with an SRQ has no receive queue of its own");
	if (in->rq_wqe_count && (in->rq_wqe_shift < SEGMENT_SHIFT || in->rq_wqe_shift > longest))
		return keel_refuse(-EINVAL, "a receive request has 2^%d to 2^%u bytes, not 2^%u",
				   SEGMENT_SHIFT, longest, in->rq_wqe_shift);
	if (in->rq_wqe_count && ((u64)in->rq_wqe_count << in->rq_wqe_shift) < MLX5_SEND_WQE_BB)
		return keel_refuse(-EINVAL, "a receive queue has at least %d bytes",
				   MLX5_SEND_WQE_BB);
	return check_count(dev, "send", in->sq_wqe_count) ?:
	       check_count(dev, "receive", in->rq_wqe_count);
}

static int create_for_process(struct cx_qp *qp, struct keel_udata *udata)
{
	struct mlx5_ib_create_qp_resp *out = keel_udata_reply(udata, sizeof(out->bfreg_index));
	const struct mlx5_ib_create_qp *in = (const void *)udata->in;
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	struct keel_context *ctx = qp->base.obj.ctx;
	const struct options options = {
		in->flags, to_cx_context(ctx)->has_user_index ? in->uidx : CX_NO_NUMBER
	};
	int err = PTR_ERR_OR_ZERO(out) ?: check_request(qp, in);

	if (err)
		return err;
	qp->send_blocks = in->sq_wqe_count;
	qp->receive_count = in->rq_wqe_count;
	qp->receive_shift = in->rq_wqe_count ? in->rq_wqe_shift : 0;
	cap->max_recv_wr = qp->receive_count;
	cap->max_recv_sge = BIT(qp->receive_shift) >> SEGMENT_SHIFT;
	if (cap->max_recv_sge && (in->flags & MLX5_QP_FLAG_SIGNATURE))
		cap->max_recv_sge--;
	err = cx_resource_pin_queue(qp->resource, udata, in->buf_addr, buffer_size(qp),
				    in->db_addr);
	if (err)
		return err;

	cx_register_get(ctx, &qp->doorbell);
	out->bfreg_index = qp->doorbell.index;
	err = create(qp, &options);
	if (err)
		cx_register_put(ctx, &qp->doorbell);
	return err;
}

/* Kernel clients post one buffer to a request, so no list needs a terminator. */
static int size_for_kernel(struct cx_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;

	if (cap->max_send_sge > 1 || cap->max_recv_sge > 1 || cap->max_inline_data)
		return keel_refuse(-EINVAL, "a kernel request has one buffer, which is not inline");
	qp->sends.size = roundup_pow_of_two(max(cap->max_send_wr, 1));
	qp->send_blocks = qp->sends.size * CX_DATAGRAM_BLOCKS;
	qp->receive_shift = SEGMENT_SHIFT;
	qp->receive_count = roundup_pow_of_two(max(cap->max_recv_wr, MLX5_SEND_WQEBB_NUM_DS));
	qp->receives.size = qp->receive_count;
	*cap = (struct ib_uverbs_qp_cap){ qp->sends.size, qp->receives.size, 1, 1 };
	return check_count(cx_device_of(&qp->base.obj), "send", qp->send_blocks);
}

static void open_ledger(struct cx_qp *qp, struct cx_ledger *ledger, struct keel_cq *cq)
{
	ledger->number = qp->resource->number;
	ledger->id = qp->base.obj.id ?: ledger->number;
	ledger->sends = ledger == &qp->sends;
	cx_ledger_open(cq, ledger);
}

static int create_for_kernel(struct cx_qp *qp)
{
	int err = size_for_kernel(qp) ?: cx_resource_alloc_queue(qp->resource, buffer_size(qp));

	if (err)
		return err;
	qp->sends.wr_ids = kvcalloc(qp->sends.size + qp->receives.size, sizeof(u64), GFP_KERNEL);
	if (!qp->sends.wr_ids)
		return keel_refuse(-ENOMEM, "no memory for a QP's list of requests");
	qp->receives.wr_ids = qp->sends.wr_ids + qp->sends.size;

	qp->doorbell.uar = cx_device_of(&qp->base.obj)->doorbell.index;
	err = create(qp, &(struct options){ .user_index = CX_NO_NUMBER });
	if (err) {
		kvfree(qp->sends.wr_ids);
		return err;
	}
	spin_lock_init(&qp->lock);
	open_ledger(qp, &qp->sends, qp->base.config.send_cq);
	open_ledger(qp, &qp->receives, qp->base.config.recv_cq);
	return 0;
}

int cx_create_qp(struct keel_qp *base, struct keel_udata *udata)
{
	struct cx_device *dev = cx_device_of(&base->obj);
	struct cx_qp *qp = to_cx_qp(base);
	int err;

	if (base->config.type == KEEL_QP_UC && !cx_cap(dev->function, uc))
		return keel_refuse(-EOPNOTSUPP, "the firmware of %s has no UC", dev->base.name);
	err = cx_resource_for(&base->obj, CX_QP, &qp->resource) ?:
	      (udata ? create_for_process(qp, udata) : create_for_kernel(qp));
	if (err)
		cx_resource_put(qp->resource);
	else if (base->config.type != KEEL_QP_GSI)
		base->obj.id = qp->resource->number;
	return err;
}

/* The moves to RESET and to ERR, which start anywhere and carry no attributes. */
int cx_qp_stop(struct cx_qp *qp, u16 opcode)
{
	u32 in[MLX5_ST_SZ_DW(qp_2rst_in)] = {};

	MLX5_SET(qp_2rst_in, in, opcode, opcode);
	MLX5_SET(qp_2rst_in, in, qpn, qp->resource->number);
	return mlx5_cmd_exec_in(qp->resource->function->mdev, qp_2rst, in);
}

void cx_destroy_qp(struct keel_qp *base)
{
	struct cx_qp *qp = to_cx_qp(base);

	if (base->attr.state != KEEL_QP_RESET)
		cx_insist(qp->resource->function, cx_qp_stop(qp, MLX5_CMD_OP_2RST_QP), "reset",
			  "a QP");
	if (cx_qp_is_kernels(qp)) {
		cx_ledger_close(base->config.send_cq, &qp->sends);
		cx_ledger_close(base->config.recv_cq, &qp->receives);
		kvfree(qp->sends.wr_ids);
	} else {
		cx_register_put(base->obj.ctx, &qp->doorbell);
	}
	cx_resource_put(qp->resource);
}

void cx_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	const struct cx_qp *qp = container_of(obj, struct cx_qp, base.obj);

	keel_describe(out, "hw_qpn", NULL, qp->resource->number);
	keel_describe(out, "uar", NULL, qp->doorbell.uar);
	keel_describe(out, "send_blocks", NULL, qp->send_blocks);
	keel_describe(out, "receive_entries", NULL, qp->receive_count);
	if (!cx_qp_is_kernels(qp))
		keel_describe(out, "register", NULL, qp->doorbell.index);
}
