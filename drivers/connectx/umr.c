// SPDX-License-Identifier: GPL-2.0
/*
 * The driver's own QP, which gives a large region its list of pages by UMR requests.
 *
 * It has one request under way at a time. The card needs microseconds for that, so the CQ is
 * polled and never armed. Neither is an object of the core, and "rdma resource" lists neither.
 */

#include <linux/iopoll.h>
#include <linux/sizes.h>

#include "key.h"
#include "qp.h"
#include "umr.h"

#define PAGES_PER_REQUEST	SZ_8K
#define POLL_INTERVAL_US	20
#define TIMEOUT_US		(60 * USEC_PER_SEC)	/* as for a command */

struct umr_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct cx_umr_segments key;
	struct mlx5_wqe_data_seg list;
};

#define WQE_BLOCKS	DIV_ROUND_UP(sizeof(struct umr_wqe), MLX5_SEND_WQE_BB)
#define SEND_BLOCKS	8
#define CQ_ENTRIES	4

/* In a CQ's record. The card takes the sequence number 0 there for a request to be notified. */
#define NEVER_ARMED	(2 << 28)

struct cx_umr {
	struct cx_device *dev;
	struct mlx5_sq_bfreg doorbell;
	struct cx_resource *pd;
	struct cx_resource *dma_key;
	struct cx_resource *cq;
	struct cx_resource *qp;		/* it has the list too */
	u32 lkey;

	struct mutex lock;		/* the rest, the rings and the list */
	bool ready;			/* the QP is in RTS */
	u16 next_block;
	u32 polled;
};

static int create_cq(struct cx_umr *umr)
{
	size_t size = MLX5_ST_SZ_BYTES(create_cq_in);
	void *in;
	int err;

	err = cx_resource_alloc(umr->dev->function, CX_CQ, CX_KERNEL, &umr->cq) ?:
	      cx_cq_alloc_ring(umr->cq, CQ_ENTRIES);
	if (err)
		return err;
	umr->cq->ring_record.db[1] = cpu_to_be32(NEVER_ARMED);
	in = cx_cq_command(umr->cq, CQ_ENTRIES, 0, umr->dev->doorbell.up->index, &size);
	if (IS_ERR(in))
		return PTR_ERR(in);
	err = cx_resource_create(umr->cq, in, size);
	kvfree(in);
	return err;
}

static void set_constants(const struct cx_umr *umr, void *qpc)
{
	MLX5_SET(qpc, qpc, st, MLX5_QP_ST_REG_UMR);
	MLX5_SET(qpc, qpc, pm_state, MLX5_QP_PM_MIGRATED);
	MLX5_SET(qpc, qpc, cqn_snd, umr->cq->number);
}

static int create_qp(struct cx_umr *umr)
{
	size_t size = MLX5_ST_SZ_BYTES(create_qp_in);
	void *in, *qpc;
	int err;

	err = cx_resource_alloc(umr->dev->function, CX_QP, CX_KERNEL, &umr->qp) ?:
	      cx_resource_alloc_queue(umr->qp, SEND_BLOCKS * MLX5_SEND_WQE_BB) ?:
	      cx_resource_alloc_list(umr->qp, PAGES_PER_REQUEST);
	if (err)
		return err;
	in = cx_qp_command(umr->dev, umr->qp, umr->doorbell.index, &size);
	if (IS_ERR(in))
		return PTR_ERR(in);
	qpc = MLX5_ADDR_OF(create_qp_in, in, qpc);
	set_constants(umr, qpc);
	MLX5_SET(qpc, qpc, cqn_rcv, umr->cq->number);
	MLX5_SET(qpc, qpc, latency_sensitive, 1);
	MLX5_SET(qpc, qpc, log_sq_size, ilog2(SEND_BLOCKS));
	MLX5_SET(qpc, qpc, rq_type, MLX5_ZERO_LEN_RQ);
	err = cx_resource_create(umr->qp, in, size);
	kvfree(in);
	return err;
}

static int advance(struct cx_umr *umr, u16 opcode)
{
	u32 in[MLX5_ST_SZ_DW(rst2init_qp_in)] = {};
	void *qpc = MLX5_ADDR_OF(rst2init_qp_in, in, qpc);

	MLX5_SET(rst2init_qp_in, in, opcode, opcode);
	MLX5_SET(rst2init_qp_in, in, qpn, umr->qp->number);
	set_constants(umr, qpc);
	MLX5_SET(qpc, qpc, pd, umr->pd->number);
	MLX5_SET(qpc, qpc, mtu, KEEL_MTU_4096);
	MLX5_SET(qpc, qpc, log_msg_max, ilog2(SZ_4K));
	MLX5_SET(qpc, qpc, log_ack_req_freq, CX_LOG_ACK_INTERVAL);
	if (opcode == MLX5_CMD_OP_RST2INIT_QP) {
		MLX5_SET(qpc, qpc, primary_address_path.vhca_port_num, KEEL_PORT_NUMBER);
		MLX5_SET(qpc, qpc, rlky, 1);
	}
	return cx_explain(umr->dev->function, mlx5_cmd_exec_in(umr->dev->mdev, rst2init_qp, in),
			  "start", "the QP for registrations");
}

static struct mlx5_cqe64 *next_cqe(const struct cx_umr *umr)
{
	return cx_written_cqe(umr->cq, CQ_ENTRIES, umr->polled);
}

static void consume_cqe(struct cx_umr *umr)
{
	mb();		/* our use of the entry, before the card learns that it is free */
	WRITE_ONCE(*umr->cq->ring_record.db, cpu_to_be32(++umr->polled & CX_NUMBER_MASK));
}

/* After this the card carries out no request that was posted before. */
static int reset(struct cx_umr *umr)
{
	int err = cx_retry_command(umr->dev->function,
				   cx_resource_send(umr->qp, MLX5_CMD_OP_2RST_QP), "reset",
				   "the QP for registrations");

	umr->ready = false;
	if (err)
		return err;
	while (next_cqe(umr))
		consume_cqe(umr);
	umr->next_block = 0;
	umr->qp->ring_record.db[MLX5_SND_DBR] = 0;
	return 0;
}

static int make_ready(struct cx_umr *umr)
{
	int err;

	lockdep_assert_held(&umr->lock);
	if (umr->ready)
		return 0;
	err = reset(umr) ?: advance(umr, MLX5_CMD_OP_RST2INIT_QP) ?:
	      advance(umr, MLX5_CMD_OP_INIT2RTR_QP) ?: advance(umr, MLX5_CMD_OP_RTR2RTS_QP);
	umr->ready = !err;
	return err;
}

static void post(struct cx_umr *umr, struct umr_wqe *wqe)
{
	wqe->control.opmod_idx_opcode = cpu_to_be32(umr->next_block << 8 | MLX5_OPCODE_UMR);
	wqe->control.qpn_ds = cpu_to_be32(umr->qp->number << 8 | sizeof(*wqe) / MLX5_SEND_WQE_DS);
	wqe->control.fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE | MLX5_FENCE_MODE_INITIATOR_SMALL;
	cx_sq_write(umr->qp, 0, SEND_BLOCKS, umr->next_block * MLX5_SEND_WQE_BB, wqe, sizeof(*wqe));
	umr->next_block += WQE_BLOCKS;
	cx_sq_ring(umr->qp, umr->next_block, &wqe->control, &umr->doorbell);
}

static int wait_for_cqe(struct cx_umr *umr)
{
	const struct cx_function *function = umr->dev->function;
	struct mlx5_cqe64 *cqe;
	u8 syndrome;
	bool failed;

	read_poll_timeout(next_cqe, cqe, cqe || cx_is_dead(function), POLL_INTERVAL_US, TIMEOUT_US,
			  false, umr);
	if (!cqe)
		return cx_explain(function, -ETIMEDOUT, "finish", "a registration");
	failed = get_cqe_opcode(cqe) != MLX5_CQE_REQ;
	syndrome = ((struct mlx5_err_cqe *)cqe)->syndrome;
	consume_cqe(umr);
	if (failed)
		return keel_refuse(-EIO, "%s has failed a registration, with the syndrome %#x",
				   cx_name(function), syndrome);
	return 0;
}

/* Other registrations get their turn between the parts of a long list. */
static int load_part(struct cx_umr *umr, struct cx_resource *region, struct umr_wqe *wqe,
		     const u64 *pages, size_t count)
{
	int err;

	guard(mutex)(&umr->lock);
	err = make_ready(umr);
	if (err)
		return err;
	cx_key_list_pages(umr->qp, pages, count, umr->lkey, &wqe->list);
	wqe->key.umr.xlt_octowords = cpu_to_be16(round_up(count, CX_PAGES_PER_BLOCK) / 2);
	post(umr, wqe);
	err = wait_for_cqe(umr);
	/* If the request may yet be carried out, the key's number must not pass to another. */
	if (err && reset(umr))
		region->base.presence = CARD_IN_DOUBT;
	return err;
}

static u64 final_mask(const struct cx_function *function)
{
	u64 mask = CX_UMR_VALIDATES | MLX5_MKEY_MASK_PD | cx_umr_atomic_mask(function);

	if (cx_cap(function, relaxed_ordering_write_umr))
		mask |= MLX5_MKEY_MASK_RELAXED_ORDERING_WRITE;
	if (cx_cap(function, relaxed_ordering_read_umr))
		mask |= MLX5_MKEY_MASK_RELAXED_ORDERING_READ;
	return mask;
}

/*
 * Gives the free key @key the pages of @region, and with the last of them the context @mkc. The
 * key was created with its rights, since older firmware lets no request change some of them.
 */
int cx_umr_load(struct cx_umr *umr, struct cx_resource *region, u32 key, const void *mkc)
{
	size_t total = region->buffer.dma.page_count;
	u64 *pages = kvmalloc_array(total, sizeof(*pages), GFP_KERNEL_ACCOUNT);
	struct umr_wqe wqe = { .key.umr.flags = MLX5_UMR_CHECK_NOT_FREE };
	int err = 0;

	if (!pages)
		return keel_refuse(-ENOMEM, "no memory for a list of %zu pages", total);
	keel_dma_list(&region->buffer.dma, pages);
	wqe.control.umr_mkey = cpu_to_be32(key);
	memcpy(wqe.key.mkc, mkc, sizeof(wqe.key.mkc));

	for (size_t done = 0; done < total && !err; done += PAGES_PER_REQUEST) {
		size_t count = min_t(size_t, total - done, PAGES_PER_REQUEST);

		if (done) {
			wqe.key.umr.flags |= MLX5_UMR_TRANSLATION_OFFSET_EN;
			wqe.key.umr.xlt_offset = cpu_to_be16(done / 2);
			wqe.key.umr.xlt_offset_47_16 = cpu_to_be32(done / 2 >> 16);
		}
		if (done + count == total)
			wqe.key.umr.mkey_mask = cpu_to_be64(final_mask(umr->dev->function));
		err = load_part(umr, region, &wqe, pages + done, count);
	}
	kvfree(pages);
	return err;
}

u32 cx_umr_pd(const struct cx_umr *umr)
{
	return umr->pd->number;
}

/* cx_umr_exit() follows even if this fails. The QP is started by the first large region. */
int cx_umr_init(struct cx_device *dev)
{
	struct mlx5_sq_bfreg doorbell;
	struct cx_umr *umr;
	int err;

	if (!cx_umr_loads_pages(dev->function))
		return 0;
	umr = kzalloc(sizeof(*umr), GFP_KERNEL);
	if (!umr)
		return -ENOMEM;
	umr->dev = dev;
	mutex_init(&umr->lock);
	dev->umr = umr;

	/* A QP that is sensitive to latency is rung through a register of the fast path. */
	err = mlx5_alloc_bfreg(dev->mdev, &doorbell, false, true);
	if (err)
		return cx_explain(dev->function, err, "create", "a doorbell page");
	umr->doorbell = doorbell;
	return cx_resource_get(dev->function, CX_PD, CX_KERNEL, &umr->pd) ?:
	       cx_key_create_dma(dev, umr->pd->number, &umr->dma_key, &umr->lkey) ?:
	       create_cq(umr) ?: create_qp(umr);
}

void cx_umr_exit(struct cx_device *dev)
{
	struct cx_umr *umr = dev->umr;

	if (!umr)
		return;
	if (umr->ready)
		reset(umr);
	cx_resource_put(umr->qp);
	cx_resource_put(umr->cq);
	cx_resource_put(umr->dma_key);
	cx_resource_put(umr->pd);
	if (umr->doorbell.up)
		mlx5_free_bfreg(dev->mdev, &umr->doorbell);
	mutex_destroy(&umr->lock);
	kfree(umr);
}
