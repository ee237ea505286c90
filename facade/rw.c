// SPDX-License-Identifier: GPL-2.0
/*
 * rdma_rw, by which a target reads or writes a list of pages as one transfer.
 *
 * A transfer is a chain of plain reads or writes whose SGEs have the local DMA key. An iWARP
 * card would need a registered region to read into, since that region's key goes on the wire.
 * Keel's iWARP sends no key, and places a response only in the list of the read that it
 * answers. So nothing is registered here, for either protocol.
 *
 * Of the struct rdma_rw_ctx that consumers embed, "single" holds a transfer of one piece, and
 * "map" points to the arrays of any other.
 */

#include <linux/bvec.h>
#include <rdma/rw.h>
#include <keel/refusal.h>

enum storage { EMBEDDED, ALLOCATED };

/* A chain that is being built, a piece at a time. */
struct transfer {
	struct ib_rdma_wr *wr;		/* the request that is being filled */
	struct ib_sge *sge;		/* the next free one */
	u64 remote_addr;		/* of the next piece */
	u32 max_sge;
	u32 lkey;
};

static struct ib_rdma_wr *first_wr(struct rdma_rw_ctx *ctx)
{
	return ctx->type == EMBEDDED ? &ctx->single.wr : ctx->map.wrs;
}

static int make_room(struct rdma_rw_ctx *ctx, u32 pieces, struct transfer *transfer)
{
	ctx->nr_ops = 1;
	ctx->type = pieces == 1 ? EMBEDDED : ALLOCATED;
	if (ctx->type == EMBEDDED) {
		transfer->sge = &ctx->single.sge;
	} else {
		u32 count = DIV_ROUND_UP(pieces, transfer->max_sge);

		ctx->map.wrs = kvmalloc(size_add(array_size(count, sizeof(struct ib_rdma_wr)),
						 array_size(pieces, sizeof(struct ib_sge))),
					GFP_KERNEL);
		if (!ctx->map.wrs)
			return -ENOMEM;
		transfer->sge = (struct ib_sge *)(ctx->map.wrs + count);
	}
	transfer->wr = first_wr(ctx);
	return 0;
}

static void free_room(struct rdma_rw_ctx *ctx)
{
	if (ctx->type == ALLOCATED)
		kvfree(ctx->map.wrs);
}

/* For at most @pieces calls of add_piece(). */
static int start_transfer(struct transfer *transfer, struct rdma_rw_ctx *ctx, struct ib_qp *qp,
			  u32 pieces, u64 remote_addr, u32 rkey, enum dma_data_direction direction)
{
	bool writes = direction == DMA_TO_DEVICE;
	int err;

	*transfer = (struct transfer){
		.remote_addr	= remote_addr,
		.max_sge	= writes ? qp->max_write_sge : qp->max_read_sge,
		.lkey		= qp->pd->local_dma_lkey,
	};
	if (!pieces || !transfer->max_sge)
		return keel_refuse(-EINVAL, "QP %u cannot transfer %u pieces with %u SGEs",
				   qp->qp_num, pieces, transfer->max_sge);
	err = make_room(ctx, pieces, transfer);
	if (err)
		return err;
	*transfer->wr = (struct ib_rdma_wr){
		.wr.opcode	= writes ? IB_WR_RDMA_WRITE : IB_WR_RDMA_READ,
		.wr.sg_list	= transfer->sge,
		.remote_addr	= remote_addr,
		.rkey		= rkey,
	};
	return 0;
}

static void add_piece(struct transfer *transfer, struct rdma_rw_ctx *ctx, u64 address, u32 length)
{
	if (transfer->wr->wr.num_sge == transfer->max_sge) {
		struct ib_rdma_wr *full = transfer->wr++;

		*transfer->wr = *full;
		transfer->wr->wr.sg_list = transfer->sge;
		transfer->wr->wr.num_sge = 0;
		transfer->wr->remote_addr = transfer->remote_addr;
		full->wr.next = &transfer->wr->wr;
		ctx->nr_ops++;
	}
	*transfer->sge++ = (struct ib_sge){ address, length, transfer->lkey };
	transfer->wr->wr.num_sge++;
	transfer->remote_addr += length;
}

/* Returns the number of work requests. @offset can be beyond the first entry. */
int rdma_rw_ctx_init(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port, struct scatterlist *sg,
		     u32 nents, u32 offset, u64 remote_addr, u32 rkey,
		     enum dma_data_direction direction)
{
	u32 count = ib_dma_map_sg(qp->device, sg, nents, direction);
	struct scatterlist *run = sg;
	struct transfer transfer;
	int err;

	if (!count)
		return keel_refuse(-ENOMEM, "%u pieces cannot be mapped for QP %u", nents,
				   qp->qp_num);
	for (; count && offset && offset >= sg_dma_len(run); run = sg_next(run), count--)
		offset -= sg_dma_len(run);
	err = start_transfer(&transfer, ctx, qp, count, remote_addr, rkey, direction);
	if (err) {
		ib_dma_unmap_sg(qp->device, sg, nents, direction);
		return err;
	}
	for (; count; run = sg_next(run), count--, offset = 0)
		add_piece(&transfer, ctx, sg_dma_address(run) + offset, sg_dma_len(run) - offset);
	return ctx->nr_ops;
}

void rdma_rw_ctx_destroy(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			 struct scatterlist *sg, u32 nents, enum dma_data_direction direction)
{
	ib_dma_unmap_sg(qp->device, sg, nents, direction);
	free_room(ctx);
}

#ifdef KERNEL_EXPORTS_RDMA_RW_CTX_INIT_BVEC
int rdma_rw_ctx_init_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			  const struct bio_vec *bvecs, u32 count, struct bvec_iter iter,
			  u64 remote_addr, u32 rkey, enum dma_data_direction direction)
{
	struct transfer transfer;
	int err = start_transfer(&transfer, ctx, qp, count, remote_addr, rkey, direction);

	if (err)
		return err;
	for (; count && iter.bi_size; count--) {
		struct bio_vec piece = mp_bvec_iter_bvec(bvecs, iter);
		u64 address = ib_dma_map_bvec(qp->device, &piece, direction);

		if (ib_dma_mapping_error(qp->device, address))
			break;
		add_piece(&transfer, ctx, address, piece.bv_len);
		bvec_iter_advance_single(bvecs, &iter, piece.bv_len);
	}
	if (!iter.bi_size)
		return ctx->nr_ops;
	rdma_rw_ctx_destroy_bvec(ctx, qp, port, NULL, 0, direction);
	if (count)
		return keel_refuse(-ENOMEM, "a piece cannot be mapped for QP %u", qp->qp_num);
	return keel_refuse(-EINVAL, "a transfer on QP %u is longer than its list", qp->qp_num);
}

void rdma_rw_ctx_destroy_bvec(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
			      const struct bio_vec *bvecs, u32 count,
			      enum dma_data_direction direction)
{
	for (u32 i = 0; i < ctx->nr_ops; i++) {
		const struct ib_send_wr *wr = &first_wr(ctx)[i].wr;

		for (int j = 0; j < wr->num_sge; j++)
			ib_dma_unmap_bvec(qp->device, wr->sg_list[j].addr, wr->sg_list[j].length,
					  direction);
	}
	free_room(ctx);
}
#endif

/* The transfer goes on with @chain if there is one, and otherwise completes to @cqe. */
struct ib_send_wr *rdma_rw_ctx_wrs(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port,
				   struct ib_cqe *cqe, struct ib_send_wr *chain)
{
	struct ib_send_wr *last = &first_wr(ctx)[ctx->nr_ops - 1].wr;

	last->next = chain;
	last->wr_cqe = chain ? NULL : cqe;
	last->send_flags = chain ? 0 : IB_SEND_SIGNALED;
	return &first_wr(ctx)->wr;
}

int rdma_rw_ctx_post(struct rdma_rw_ctx *ctx, struct ib_qp *qp, u32 port, struct ib_cqe *cqe,
		     struct ib_send_wr *chain)
{
	return ib_post_send(qp, rdma_rw_ctx_wrs(ctx, qp, port, cqe, chain), NULL);
}

/* Consumers multiply this by their queue's depth to get max_rdma_ctxs. */
unsigned int rdma_rw_mr_factor(struct ib_device *device, u32 port, unsigned int max_pages)
{
	return DIV_ROUND_UP(max_pages, device->attrs.max_sge_rd);
}

#ifdef KERNEL_EXPORTS_RDMA_RW_MAX_SEND_WR
/* A context needs no registration and no invalidation beside its own request. */
unsigned int rdma_rw_max_send_wr(struct ib_device *device, u32 port, unsigned int contexts,
				 u32 create_flags)
{
	return contexts;
}
#endif
