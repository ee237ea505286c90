// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying QPs. State transitions are in transition.c. */

#include "doorbell.h"
#include "flush.h"
#include "pd.h"
#include "poll.h"
#include "send.h"
#include "srq.h"

#define SEGMENT_SHIFT	const_ilog2(sizeof(struct mlx5_wqe_data_seg))
#define KNOWN_FLAGS	(MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE | \
			 MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX)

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
	return cx_sq_start(qp) + qp->send_blocks * MLX5_SEND_WQE_BB;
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

/* As cx_resource_command(), with what the context of every QP has. */
void *cx_qp_command(const struct cx_device *dev, const struct cx_resource *resource, u32 uar,
		    size_t *size)
{
	void *in = cx_resource_command(resource, size), *qpc;
	bool is_kernel = resource->owner == CX_KERNEL;

	if (IS_ERR(in))
		return in;
	qpc = MLX5_ADDR_OF(create_qp_in, in, qpc);
	MLX5_SET(qpc, qpc, log_page_size, resource->log_page_size);
	MLX5_SET64(qpc, qpc, dbr_addr, resource->record_address);
	MLX5_SET(qpc, qpc, uar_page, uar);
	MLX5_SET(qpc, qpc, ts_format, mlx5_get_qp_default_ts(dev->mdev));
	MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, dev->idle_srq->number);
	if (dev->xrc_domain)
		MLX5_SET(qpc, qpc, xrcd, dev->xrc_domain->number);
	if (cx_cap(dev->function, cqe_version))
		MLX5_SET(qpc, qpc, user_index, CX_NO_NUMBER);
	/* The reserved lkey and fast registration both name memory by its bus address. */
	MLX5_SET(qpc, qpc, rlky, is_kernel);
	MLX5_SET(qpc, qpc, fre, is_kernel);
	return in;
}

static void set_queues(const struct cx_qp *qp, void *qpc)
{
	struct keel_srq *srq = qp->base.config.srq;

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
	if (srq)
		MLX5_SET(qpc, qpc, srqn_rmpn_xrqn, to_cx_srq(srq)->resource->number);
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

static int create_in_firmware(struct cx_qp *qp, const struct options *options)
{
	const struct cx_function *function = qp->resource->function;
	size_t size = MLX5_ST_SZ_BYTES(create_qp_in);
	void *in = cx_qp_command(cx_device_of(&qp->base.obj), qp->resource, qp->uar, &size), *qpc;
	int err;

	if (IS_ERR(in))
		return PTR_ERR(in);
	qpc = MLX5_ADDR_OF(create_qp_in, in, qpc);
	cx_qp_set_constants(qp, qpc);
	set_queues(qp, qpc);
	MLX5_SET(qpc, qpc, wq_signature, !!(options->flags & MLX5_QP_FLAG_SIGNATURE));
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
	/* The reply stays 0: a QP that names no UAR shares the first register of the first page. */
	return cx_choose_uar(ctx, in->flags & MLX5_QP_FLAG_UAR_PAGE_INDEX, in->bfreg_index,
			     &qp->uar) ?:
	       cx_resource_pin_queue(qp->resource, udata, in->buf_addr, buffer_size(qp),
				     in->db_addr) ?:
	       create_in_firmware(qp, &options);
}

/* The ring has room for the longest request in each place, and a block for the end of a drain. */
static int size_send_queue(struct cx_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	const struct cx_device *dev = cx_device_of(&qp->base.obj);
	u32 wanted = max(cap->max_send_wr, 1), bytes = cx_longest_request(&qp->base.config);
	u32 blocks = DIV_ROUND_UP(bytes, MLX5_SEND_WQE_BB);
	u32 most = min_t(u32, cx_cap(dev->function, max_wqe_sz_sq),
			 MLX5_WQE_CTRL_DS_MASK * MLX5_SEND_WQE_DS);

	if (bytes > most)
		return keel_refuse(-EINVAL, "a request would have %u bytes, and the limit is %u",
				   bytes, most);
	qp->send_blocks = roundup_pow_of_two(wanted * blocks + 1);
	if (qp->send_blocks > dev->base.attr.max_wr)
		return keel_refuse(-EINVAL, "%s holds %u send requests of %u bytes, not %u",
				   dev->base.name, (dev->base.attr.max_wr - 1) / blocks, bytes,
				   wanted);
	cap->max_send_wr = min_t(u32, roundup_pow_of_two(wanted), (qp->send_blocks - 1) / blocks);
	return 0;
}

/* The send queue that follows it must start a block. */
static void size_receive_queue(struct cx_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;

	if (qp->base.config.srq)
		return;
	cap->max_recv_sge = roundup_pow_of_two(max(cap->max_recv_sge, 1));
	cap->max_recv_wr = roundup_pow_of_two(max(cap->max_recv_wr, 1));
	qp->receive_shift = SEGMENT_SHIFT + ilog2(cap->max_recv_sge);
	qp->receive_count = max_t(u32, cap->max_recv_wr, MLX5_SEND_WQE_BB >> qp->receive_shift);
}

static int create_for_kernel(struct cx_qp *qp)
{
	struct cx_device *dev = cx_device_of(&qp->base.obj);
	struct keel_qp_config *config = &qp->base.config;
	int err;

	qp->uar = dev->doorbell.index;
	size_receive_queue(qp);
	err = size_send_queue(qp) ?: cx_resource_alloc_queue(qp->resource, buffer_size(qp)) ?:
	      cx_wq_init(&qp->sends, &qp->base, config->send_cq, config->cap.max_send_wr) ?:
	      cx_wq_init(&qp->receives, &qp->base, config->recv_cq, config->cap.max_recv_wr) ?:
	      create_in_firmware(qp, &(struct options){ .user_index = CX_NO_NUMBER }) ?:
	      xa_insert_irq(&dev->kernel_qps, qp->resource->number, qp, GFP_KERNEL);
	if (err) {
		cx_wq_exit(&qp->sends);
		cx_wq_exit(&qp->receives);
	}
	return err;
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

/* The card has reset a kernel QP, and starts both queues from the top. libmlx5 does its own. */
void cx_qp_rewind(struct cx_qp *qp)
{
	cx_purge_completions(qp);
	cx_wq_reset(&qp->sends);
	cx_wq_reset(&qp->receives);
	qp->next_block = 0;
	qp->follows_umr = false;
	WRITE_ONCE(qp->has_left_srq, false);
	qp->resource->ring_record.db[MLX5_SND_DBR] = 0;
	qp->resource->ring_record.db[MLX5_RCV_DBR] = 0;
}

static void forget_kernel_qp(struct cx_qp *qp)
{
	/* Polling needs to find the QP, to give the entries of its completions back to an SRQ. */
	cx_purge_completions(qp);
	xa_erase_irq(&cx_device_of(&qp->base.obj)->kernel_qps, qp->resource->number);
	/* These take the CQs' locks, and so wait for a poll that has found the QP. */
	cx_wq_reset(&qp->sends);
	cx_wq_reset(&qp->receives);
	cx_wq_exit(&qp->sends);
	cx_wq_exit(&qp->receives);
}

void cx_destroy_qp(struct keel_qp *base)
{
	struct cx_qp *qp = to_cx_qp(base);

	if (base->attr.state != KEEL_QP_RESET && cx_is_client_qp(qp))
		cx_insist(cx_device_of(&qp->base.obj), qp->resource, MLX5_CMD_OP_2RST_QP);
	else if (base->attr.state != KEEL_QP_RESET)
		cx_retry_command(qp->resource->function,
				 cx_resource_send(qp->resource, MLX5_CMD_OP_2RST_QP), "reset",
				 "a QP");
	if (cx_is_kernel_qp(qp))
		forget_kernel_qp(qp);
	cx_resource_put(qp->resource);
	cx_queue_counters_put(cx_device_of(&base->obj), qp->counts_in);
}

void cx_describe_qp(struct keel_object *obj, struct keel_description *out)
{
	const struct cx_qp *qp = container_of(obj, struct cx_qp, base.obj);

	keel_describe(out, "hw_qpn", NULL, qp->resource->number);
	keel_describe(out, "uar", NULL, qp->uar);
	keel_describe(out, "send_blocks", NULL, qp->send_blocks);
	keel_describe(out, "receive_entries", NULL, qp->receive_count);
	if (qp->affinity)
		keel_describe(out, "port_affinity", NULL, qp->affinity);
}
