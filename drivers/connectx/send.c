// SPDX-License-Identifier: GPL-2.0
/* Posting to the send queue of a kernel QP. */

#include "ah.h"
#include "key.h"
#include "mr.h"
#include "send.h"

#define SEND_FLAGS	(KEEL_SEND_FENCE | KEEL_SEND_SIGNALED | KEEL_SEND_SOLICITED | \
			 KEEL_SEND_INLINE)
#define REMOTE_ACCESS	(IB_UVERBS_ACCESS_REMOTE_READ | IB_UVERBS_ACCESS_REMOTE_WRITE | \
			 IB_UVERBS_ACCESS_REMOTE_ATOMIC)
#define KEY_VARIANT	0xffU
#define MAX_PAGE_SHIFT	31

/* The types of QP that have an opcode. */
#define RELIABLE	BIT(KEEL_QP_RC)
#define CONNECTED	(RELIABLE | BIT(KEEL_QP_UC))
#define ANY_TYPE	(CONNECTED | BIT(KEEL_QP_UD) | BIT(KEEL_QP_GSI))

/* A request that is being written. Its control segment goes into the ring last. */
struct wqe {
	struct cx_qp *qp;
	struct mlx5_wqe_ctrl_seg control;
	u32 size;			/* in bytes, so far */
	u32 length;			/* of its data */
	u8 fence;
};

static void write_at(const struct wqe *wqe, u32 offset, const void *data, size_t size)
{
	const struct cx_qp *qp = wqe->qp;

	cx_sq_write(qp->resource, cx_sq_start(qp), qp->send_blocks,
		    qp->next_block * MLX5_SEND_WQE_BB + offset, data, size);
}

static void append(struct wqe *wqe, const void *data, size_t size)
{
	write_at(wqe, wqe->size, data, size);
	wqe->size += size;
}

static int append_inline(struct wqe *wqe, const struct keel_send_wr *wr)
{
	u32 limit = wqe->qp->base.config.cap.max_inline_data;
	u64 length = 0;
	__be32 header;

	for (u32 i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	if (length > limit)
		return keel_refuse(-EINVAL, "%llu bytes are inline, and the limit is %u", length,
				   limit);
	if (!length)
		return 0;
	wqe->length = length;
	header = cpu_to_be32(length | MLX5_INLINE_SEG);
	append(wqe, &header, sizeof(header));
	for (u32 i = 0; i < wr->num_sge; i++)
		append(wqe, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
	return 0;
}

static int append_data(struct wqe *wqe, const struct keel_send_wr *wr)
{
	u32 limit = wqe->qp->base.config.cap.max_send_sge;

	if (wr->flags & KEEL_SEND_INLINE)
		return append_inline(wqe, wr);
	if (wr->num_sge > limit)
		return keel_refuse(-EINVAL, "a request has %u SGEs, and the limit is %u",
				   wr->num_sge, limit);
	for (u32 i = 0; i < wr->num_sge; i++) {
		struct mlx5_wqe_data_seg segment = cx_data_segment(&wr->sg_list[i]);

		/* To the card, a segment of no length is one of 2 GiB. */
		if (segment.byte_count)
			append(wqe, &segment, sizeof(segment));
		wqe->length += wr->sg_list[i].length;
	}
	return 0;
}

static void append_remote(struct wqe *wqe, u64 address, u32 rkey)
{
	const struct mlx5_wqe_raddr_seg segment = { cpu_to_be64(address), cpu_to_be32(rkey) };

	append(wqe, &segment, sizeof(segment));
}

static int cx_build_send(struct wqe *wqe, const struct keel_send_wr *wr)
{
	const struct keel_qp *qp = &wqe->qp->base;
	struct mlx5_av address;

	if (wr->opcode == KEEL_WR_SEND_WITH_IMM)
		wqe->control.imm = wr->imm_data;
	else if (wr->opcode == KEEL_WR_SEND_WITH_INV)
		wqe->control.imm = cpu_to_be32(wr->invalidate_rkey);
	if (keel_qp_is_datagram(qp)) {
		if (!wr->ud.ah || wr->ud.ah->obj.pd != qp->obj.pd)
			return keel_refuse(-EINVAL, "QP %u needs an address handle of its own PD",
					   qp->obj.id);
		cx_write_address(&address, wr);
		append(wqe, &address, sizeof(address));
	}
	return append_data(wqe, wr);
}

static int cx_build_rdma(struct wqe *wqe, const struct keel_send_wr *wr)
{
	if (wr->opcode == KEEL_WR_RDMA_WRITE_WITH_IMM)
		wqe->control.imm = wr->imm_data;
	append_remote(wqe, wr->rdma.remote_addr, wr->rdma.rkey);
	return append_data(wqe, wr);
}

static int cx_build_atomic(struct wqe *wqe, const struct keel_send_wr *wr)
{
	const struct keel_device *dev = wqe->qp->base.obj.dev;
	struct mlx5_wqe_atomic_seg operands = { .swap_add = cpu_to_be64(wr->atomic.compare_add) };

	if (!dev->attr.atomics)
		return keel_refuse(-EINVAL, "the firmware of %s has no atomics", dev->name);
	if (wr->num_sge != 1)
		return keel_refuse(-EINVAL, "an atomic has one SGE, not %u", wr->num_sge);
	if (wr->opcode == KEEL_WR_ATOMIC_CMP_AND_SWP) {
		operands.compare = operands.swap_add;
		operands.swap_add = cpu_to_be64(wr->atomic.swap);
	}
	append_remote(wqe, wr->atomic.remote_addr, wr->atomic.rkey);
	append(wqe, &operands, sizeof(operands));
	return append_data(wqe, wr);
}

static int check_registration(const struct cx_qp *qp, const struct keel_send_wr *wr)
{
	u32 denied = cx_umr_atomic_mask(qp->resource->function) ? 0 :
		     IB_UVERBS_ACCESS_REMOTE_ATOMIC;
	int err = keel_mr_check_registration(&qp->base, wr, denied);
	const struct keel_mr *mr = wr->reg.mr;
	const struct keel_page_list *list;
	u64 room;

	if (err)
		return err;

	/* The card would take what lies beyond the list from an earlier registration. */
	list = mr->pages;
	room = ((u64)list->count << list->page_shift) - list->offset;
	if (!list->count || list->page_shift > MAX_PAGE_SHIFT || mr->length > room ||
	    (mr->iova & (BIT_ULL(list->page_shift) - 1)) != list->offset)
		return keel_refuse(-EINVAL, "%llu bytes at %#llx do not fit the region's %u pages",
				   mr->length, mr->iova, list->count);
	return 0;
}

static void append_pages(struct wqe *wqe, struct keel_mr *mr)
{
	const struct keel_page_list *list = mr->pages;
	__be64 block[CX_PAGES_PER_BLOCK];
	struct mlx5_wqe_data_seg segment;

	if (list->count <= CX_PAGES_PER_BLOCK) {
		append(wqe, block, cx_key_encode_pages(block, list->addresses, list->count));
		return;
	}
	cx_key_list_pages(to_cx_mr(mr)->resource, list->addresses, list->count,
			  mr->obj.pd->local_dma_lkey, &segment);
	append(wqe, &segment, sizeof(segment));
}

static int cx_build_registration(struct wqe *wqe, const struct keel_send_wr *wr)
{
	const struct cx_device *dev = cx_device_of(&wqe->qp->base.obj);
	struct cx_umr_segments key = { .umr.flags = MLX5_UMR_CHECK_NOT_FREE };
	int err = check_registration(wqe->qp, wr);
	struct keel_mr *mr = wr->reg.mr;
	u32 pairs;

	if (err)
		return err;
	pairs = round_up(mr->pages->count, CX_PAGES_PER_BLOCK) / 2;
	if (mr->pages->count <= CX_PAGES_PER_BLOCK)
		key.umr.flags |= MLX5_UMR_INLINE;
	key.umr.xlt_octowords = cpu_to_be16(pairs);
	/* The right to atomics is always written, or it would outlast its registration. */
	key.umr.mkey_mask = cpu_to_be64(CX_UMR_VALIDATES | MLX5_MKEY_MASK_EN_RINVAL |
					MLX5_MKEY_MASK_SMALL_FENCE |
					cx_umr_atomic_mask(dev->function));
	cx_key_set_access(dev->function, key.mkc, wr->reg.access);
	cx_key_set_range(key.mkc, mr->iova, mr->length, mr->pages->page_shift);
	MLX5_SET(mkc, key.mkc, umr_en, 1);
	MLX5_SET(mkc, key.mkc, translations_octword_size, pairs);
	MLX5_SET(mkc, key.mkc, mkey_7_0, wr->reg.key & KEY_VARIANT);
	MLX5_SET(mkc, key.mkc, en_rinval, !!(wr->reg.access & REMOTE_ACCESS));

	wqe->control.umr_mkey = cpu_to_be32(wr->reg.key);
	if (dev->umr_fence == MLX5_FENCE_MODE_STRONG_ORDERING || (wr->flags & KEEL_SEND_FENCE))
		wqe->fence = MLX5_FENCE_MODE_STRONG_ORDERING;
	else
		wqe->fence |= dev->umr_fence;
	append(wqe, &key, sizeof(key));
	append_pages(wqe, mr);
	return 0;
}

/* It waits for all requests before it, one of which may need the key to send its data again. */
static int cx_build_invalidation(struct wqe *wqe, const struct keel_send_wr *wr)
{
	struct cx_umr_segments key = {
		.umr = { .flags = MLX5_UMR_INLINE, .mkey_mask = cpu_to_be64(MLX5_MKEY_MASK_FREE) },
	};

	MLX5_SET(mkc, key.mkc, free, 1);
	wqe->control.umr_mkey = cpu_to_be32(wr->invalidate_rkey);
	wqe->fence = MLX5_FENCE_MODE_STRONG_ORDERING;
	append(wqe, &key, sizeof(key));
	return 0;
}

#define VERB(name, code, completion, types, build, may_be_inline) \
	[KEEL_WR_##name] = { build, types, MLX5_OPCODE_##code, KEEL_WC_##completion, may_be_inline }

static const struct verb {
	int (*build)(struct wqe *wqe, const struct keel_send_wr *wr);
	u8 types;
	u8 opcode;
	u8 completion;
	bool may_be_inline;
} verbs[KEEL_WR_OPCODES] = {
	VERB(SEND,		   SEND,	   SEND,       ANY_TYPE,  cx_build_send, true),
	VERB(SEND_WITH_IMM,	   SEND_IMM,	   SEND,       ANY_TYPE,  cx_build_send, true),
	VERB(SEND_WITH_INV,	   SEND_INVAL,	   SEND,       RELIABLE,  cx_build_send, true),
	VERB(RDMA_WRITE,	   RDMA_WRITE,	   RDMA_WRITE, CONNECTED, cx_build_rdma, true),
	VERB(RDMA_WRITE_WITH_IMM,  RDMA_WRITE_IMM, RDMA_WRITE, CONNECTED, cx_build_rdma, true),
	VERB(RDMA_READ,		   RDMA_READ,	   RDMA_READ,  RELIABLE,  cx_build_rdma, false),
	VERB(ATOMIC_CMP_AND_SWP,   ATOMIC_CS,	   COMP_SWAP,  RELIABLE,  cx_build_atomic, false),
	VERB(ATOMIC_FETCH_AND_ADD, ATOMIC_FA,	   FETCH_ADD,  RELIABLE,  cx_build_atomic, false),
	VERB(REG_MR,		   UMR,	REG_MR,	   RELIABLE, cx_build_registration, false),
	VERB(LOCAL_INV,		   UMR,	LOCAL_INV, RELIABLE, cx_build_invalidation, false),
};

/* In bytes. An atomic is shorter than a registration. */
u32 cx_longest_request(const struct keel_qp_config *config)
{
	const struct ib_uverbs_qp_cap *cap = &config->cap;
	size_t size = max(cap->max_send_sge * sizeof(struct mlx5_wqe_data_seg),
			  sizeof(struct mlx5_wqe_inline_seg) + cap->max_inline_data);

	size += BIT(config->type) & CONNECTED ? sizeof(struct mlx5_wqe_raddr_seg) :
						sizeof(struct mlx5_av);
	if (config->type == KEEL_QP_RC)
		size = max(size, sizeof(struct cx_umr_segments) + MLX5_SEND_WQE_BB);
	return sizeof(struct mlx5_wqe_ctrl_seg) + size;
}

/* The card works ahead in the queue. The small fence keeps it from a key that is being changed. */
static u8 fence_for(const struct cx_qp *qp, u32 flags)
{
	if (flags & KEEL_SEND_FENCE)
		return qp->follows_umr ? MLX5_FENCE_MODE_SMALL_AND_FENCE : MLX5_FENCE_MODE_FENCE;
	return qp->follows_umr ? MLX5_FENCE_MODE_INITIATOR_SMALL : MLX5_FENCE_MODE_NONE;
}

static void finish(struct wqe *wqe, u8 opcode, struct cx_request request)
{
	struct cx_qp *qp = wqe->qp;

	wqe->control.opmod_idx_opcode = cpu_to_be32(qp->next_block << 8 | opcode);
	wqe->control.qpn_ds = cpu_to_be32(qp->resource->number << 8 |
					  DIV_ROUND_UP(wqe->size, MLX5_SEND_WQE_DS));
	wqe->control.fm_ce_se |= wqe->fence | (request.signaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0);
	write_at(wqe, 0, &wqe->control, sizeof(wqe->control));

	request.block = qp->next_block;
	request.length = wqe->length;
	cx_wq_add(&qp->sends, request);
	qp->next_block += DIV_ROUND_UP(wqe->size, MLX5_SEND_WQE_BB);
	qp->follows_umr = opcode == MLX5_OPCODE_UMR;
}

/* Success leaves the request's control segment in @control. */
static int post_one(struct cx_qp *qp, const struct keel_send_wr *wr,
		    struct mlx5_wqe_ctrl_seg *control)
{
	const struct verb *verb = wr->opcode < ARRAY_SIZE(verbs) ? &verbs[wr->opcode] : NULL;
	struct wqe wqe = {
		.qp = qp, .size = sizeof(wqe.control), .fence = fence_for(qp, wr->flags),
	};
	int err;

	if (!verb || !(verb->types & BIT(qp->base.config.type)) || (wr->flags & ~SEND_FLAGS) ||
	    ((wr->flags & KEEL_SEND_INLINE) && !verb->may_be_inline))
		return keel_refuse(-EINVAL, "QP %u has no opcode %u with the flags %#x",
				   qp->base.obj.id, wr->opcode, wr->flags);
	err = cx_wq_check_room(&qp->sends, KEEL_QP_RTS) ?: verb->build(&wqe, wr);
	if (err)
		return err;
	if (wr->flags & KEEL_SEND_SOLICITED)
		wqe.control.fm_ce_se = MLX5_WQE_CTRL_SOLICITED;
	finish(&wqe, verb->opcode, (struct cx_request){
		.wr_id		= wr->wr_id,
		.opcode		= verb->completion,
		.signaled	= qp->base.config.signal_all || (wr->flags & KEEL_SEND_SIGNALED),
	});
	*control = wqe.control;
	return 0;
}

static void announce(struct cx_qp *qp, struct mlx5_wqe_ctrl_seg *last)
{
	if (qp->sends.flushed)
		cx_cq_notify_if_armed(qp->sends.cq);
	else
		cx_sq_ring(qp->resource, qp->next_block, last,
			   &cx_device_of(&qp->base.obj)->doorbell);
}

/* A chain has one doorbell. */
int cx_post_send(struct keel_qp *base, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr)
{
	struct mlx5_wqe_ctrl_seg last = {};
	struct cx_qp *qp = to_cx_qp(base);
	int err = 0;

	guard(spinlock_irqsave)(&qp->sends.lock);
	while (wr && !err) {
		/* A flushed request can complete, and be freed, as soon as it is in the queue. */
		const struct keel_send_wr *next = wr->next;

		err = post_one(qp, wr, &last);
		if (err)
			*bad_wr = wr;
		wr = next;
	}
	if (last.qpn_ds)
		announce(qp, &last);
	return err;
}

/*
 * For a QP in ERROR. If the last request was unsignalled and succeeded, no CQE will ever show that
 * it is over. So an empty one is posted behind it, which the card flushes.
 */
void cx_signal_last_send(struct cx_qp *qp)
{
	struct wqe wqe = { .qp = qp, .size = sizeof(wqe.control) };
	struct cx_wq *wq = &qp->sends;

	guard(spinlock_irqsave)(&wq->lock);
	if (!cx_wq_outstanding(wq) || cx_request_at(wq, wq->posted - 1)->signaled ||
	    cx_wq_has_nop(wq))
		return;
	wqe.fence = fence_for(qp, 0);
	finish(&wqe, MLX5_OPCODE_NOP,
	       (struct cx_request){ .opcode = CX_WC_NONE, .signaled = true });
	wq->after_nop = wq->posted;
	announce(qp, &wqe.control);
}
