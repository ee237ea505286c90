// SPDX-License-Identifier: GPL-2.0
/* Completion queues, and polling those of the kernel. */

#include <linux/bitfield.h>
#include <linux/if_vlan.h>

#include "cq.h"

#define CQE_SIZE sizeof(struct mlx5_cqe64)

/* In a receive's flags_rqpn, above the sender's number. */
#define CQE_HEADER_TYPE		GENMASK(25, 24)
#define CQE_HAS_GRH		GENMASK(29, 28)

static struct cx_cq *from_core(struct mlx5_core_cq *core)
{
	return container_of(core, struct cx_cq, core);
}

/* libmlx5 counts these to number its next request for one, so each must be passed on. */
static void on_completion(struct mlx5_core_cq *core, struct mlx5_eqe *eqe)
{
	keel_cq_notify(&from_core(core)->base);
}

static void on_error(struct mlx5_core_cq *core, enum mlx5_event event)
{
	keel_object_event(&from_core(core)->base.obj, KEEL_EVENT_CQ_ERROR);
}

static struct mlx5_cqe64 *cqe_at(const struct cx_cq *cq, u32 index)
{
	return cx_ring_at(cq->resource, (index & cq->base.entries) * CQE_SIZE);
}

static int pin_ring(struct cx_cq *cq, struct keel_udata *udata)
{
	const struct mlx5_ib_create_cq *in = (const void *)udata->in;

	if (in->cqe_size != CQE_SIZE && in->cqe_size != 2 * CQE_SIZE)
		return keel_refuse(-EINVAL, "a completion has 64 or 128 bytes, not %u",
				   in->cqe_size);
	if (in->flags || in->cqe_comp_en || in->reserved0 || in->reserved1)
		return keel_refuse(-EOPNOTSUPP,
				   "a CQ has no compression, padding, clock or doorbell page of its own");
	cq->entry_size = in->cqe_size;
	return cx_resource_pin_queue(cq->resource, udata, in->buf_addr,
				     (cq->base.entries + 1UL) * cq->entry_size, in->db_addr);
}

static int alloc_ring(struct cx_cq *cq)
{
	int err = cx_resource_alloc_queue(cq->resource, (cq->base.entries + 1UL) * CQE_SIZE);

	if (err)
		return err;
	cq->entry_size = CQE_SIZE;
	cq->core.set_ci_db = cq->resource->ring_record.db;
	cq->core.arm_db = cq->resource->ring_record.db + 1;
	for (u32 i = 0; i <= cq->base.entries; i++)
		cqe_at(cq, i)->op_own = MLX5_CQE_INVALID << 4;
	return 0;
}

static int create(struct cx_cq *cq)
{
	struct cx_device *dev = cx_device_of(&cq->base.obj);
	size_t size = MLX5_ST_SZ_BYTES(create_cq_in);
	u32 out[MLX5_ST_SZ_DW(create_cq_out)];
	void *in, *cqc;
	int err, eqn;

	err = mlx5_comp_eqn_get(dev->mdev, cq->base.vector, &eqn);
	if (err)
		return cx_explain(dev->function, err, "create", "a completion vector");
	in = cx_resource_command(cq->resource, &size);
	if (IS_ERR(in))
		return PTR_ERR(in);

	cqc = MLX5_ADDR_OF(create_cq_in, in, cq_context);
	MLX5_SET(cqc, cqc, cqe_sz, cqe_sz_to_mlx_sz(cq->entry_size, false));
	MLX5_SET(cqc, cqc, log_cq_size, ilog2(cq->base.entries + 1));
	MLX5_SET(cqc, cqc, log_page_size, cq->resource->log_page_size);
	MLX5_SET64(cqc, cqc, dbr_addr, cq->resource->record_address);
	MLX5_SET(cqc, cqc, uar_page, cx_cq_uar(cq->base.obj.ctx));
	MLX5_SET(cqc, cqc, c_eqn_or_apu_element, eqn);

	cq->core.cqe_sz = cq->entry_size;
	cq->core.comp = on_completion;
	cq->core.event = on_error;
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
	INIT_LIST_HEAD(&cq->ledgers);

	err = PTR_ERR_OR_ZERO(out) ?: cx_resource_for(&base->obj, CX_CQ, &cq->resource) ?:
	      (udata ? pin_ring(cq, udata) : alloc_ring(cq)) ?: create(cq);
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

	/* Then mlx5_core has stopped the callbacks, but not waited for one that is running. */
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

/* A process can send the command for this too, but its CQ is not ours to arm. */
void cx_arm_cq(struct keel_cq *base, bool solicited_only)
{
	struct cx_cq *cq = to_cx_cq(base);

	if (!cq->core.arm_db)
		return;
	guard(spinlock_irqsave)(&cq->lock);
	mlx5_cq_arm(&cq->core, solicited_only ? MLX5_CQ_DB_REQ_NOT_SOL : MLX5_CQ_DB_REQ_NOT,
		    cx_device_of(&base->obj)->doorbell.up->map, cq->core.cons_index);
}

/* NULL if the card has not written it yet. The owner bit flips on each turn of the ring. */
static struct mlx5_cqe64 *written_cqe(const struct cx_cq *cq, u32 index)
{
	struct mlx5_cqe64 *cqe = cqe_at(cq, index);
	u8 op_own = READ_ONCE(cqe->op_own);

	if (op_own >> 4 == MLX5_CQE_INVALID ||
	    (op_own & MLX5_CQE_OWNER_MASK) != !!(index & (cq->base.entries + 1)))
		return NULL;
	dma_rmb();	/* the owner bit, before the rest */
	return cqe;
}

static void consume(struct cx_cq *cq)
{
	cq->core.cons_index++;
	mb();		/* our use of the entry, before the card learns that it is free */
	mlx5_cq_set_ci(&cq->core);
}

static bool belongs_to(struct mlx5_cqe64 *cqe, const struct cx_ledger *ledger)
{
	u8 opcode = get_cqe_opcode(cqe);

	return (be32_to_cpu(cqe->sop_drop_qpn) & CX_NUMBER_MASK) == ledger->number &&
	       (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR) == ledger->sends;
}

static struct cx_ledger *find_ledger(struct cx_cq *cq, struct mlx5_cqe64 *cqe)
{
	struct cx_ledger *ledger;

	list_for_each_entry(ledger, &cq->ledgers, node) {
		/* Pairs with the posting of a request, whose id is stored first. */
		u32 posted = smp_load_acquire(&ledger->posted);

		if (belongs_to(cqe, ledger) && ledger->completed != posted)
			return ledger;
	}
	return NULL;
}

static void read_error(const struct mlx5_err_cqe *cqe, struct ib_uverbs_wc *wc)
{
	static const u8 statuses[] = {
		[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR]	= KEEL_WC_LOCAL_LENGTH,
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR]	= KEEL_WC_LOCAL_PROTECTION,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR]	= KEEL_WC_FLUSHED,
		[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR]	= KEEL_WC_LOCAL_ACCESS,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = KEEL_WC_REMOTE_INVALID,
	};

	wc->status = KEEL_WC_LOCAL_OPERATION;
	if (cqe->syndrome < ARRAY_SIZE(statuses) && statuses[cqe->syndrome])
		wc->status = statuses[cqe->syndrome];
	wc->vendor_err = cqe->vendor_err_synd;
}

static void read_receive(struct mlx5_cqe64 *cqe, struct ib_uverbs_wc *wc)
{
	static const u8 families[4] = {
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4] = KEEL_WC_SL_IPV4,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6] = KEEL_WC_SL_IPV6,
	};
	u32 flags = be32_to_cpu(cqe->flags_rqpn);
	u8 opcode = get_cqe_opcode(cqe);

	wc->opcode = opcode == MLX5_CQE_RESP_WR_IMM ? KEEL_WC_RECV_WRITE_IMM : KEEL_WC_RECV;
	wc->byte_len = be32_to_cpu(cqe->byte_cnt);
	wc->src_qp = flags & CX_NUMBER_MASK;
	wc->sl = families[FIELD_GET(CQE_HEADER_TYPE, flags)];
	wc->slid = cqe_has_vlan(cqe) ? be16_to_cpu(cqe->vlan_info) & VLAN_VID_MASK : 0;
	wc->wc_flags = KEEL_WC_BY_VLAN | (flags & CQE_HAS_GRH ? KEEL_WC_GRH : 0);
	if (opcode == MLX5_CQE_RESP_WR_IMM || opcode == MLX5_CQE_RESP_SEND_IMM) {
		wc->wc_flags |= KEEL_WC_WITH_IMM;
		wc->ex.imm_data = cqe->immediate;
	}
}

static void read_cqe(struct mlx5_cqe64 *cqe, struct cx_ledger *ledger, struct ib_uverbs_wc *wc)
{
	u8 opcode = get_cqe_opcode(cqe);

	*wc = (struct ib_uverbs_wc){
		.wr_id		= ledger->wr_ids[ledger->completed & (ledger->size - 1)],
		.opcode		= ledger->sends ? IB_UVERBS_WC_SEND : KEEL_WC_RECV,
		.qp_num		= ledger->id,
		.port_num	= KEEL_PORT_NUMBER,
	};
	/* The id is read before a poster can see that its place is free. */
	smp_store_release(&ledger->completed, ledger->completed + 1);

	if (opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR)
		read_error((const void *)cqe, wc);
	else if (!ledger->sends)
		read_receive(cqe, wc);
}

bool cx_poll_cq(struct keel_cq *base, struct ib_uverbs_wc *wc)
{
	struct cx_cq *cq = to_cx_cq(base);
	struct cx_ledger *ledger = NULL;
	struct mlx5_cqe64 *cqe;

	guard(spinlock_irqsave)(&cq->lock);
	while (!ledger && (cqe = written_cqe(cq, cq->core.cons_index))) {
		ledger = find_ledger(cq, cqe);
		if (ledger)
			read_cqe(cqe, ledger, wc);
		consume(cq);
	}
	return ledger;
}

void cx_ledger_open(struct keel_cq *base, struct cx_ledger *ledger)
{
	struct cx_cq *cq = to_cx_cq(base);

	guard(spinlock_irqsave)(&cq->lock);
	list_add(&ledger->node, &cq->ledgers);
}

/* For a QP that the card has reset. Its unread completions become nobody's, and are skipped. */
void cx_ledger_reset(struct keel_cq *base, struct cx_ledger *ledger)
{
	struct cx_cq *cq = to_cx_cq(base);
	struct mlx5_cqe64 *cqe;

	guard(spinlock_irqsave)(&cq->lock);
	for (u32 i = 0; i <= base->entries; i++) {
		cqe = written_cqe(cq, cq->core.cons_index + i);
		if (!cqe)
			break;
		if (belongs_to(cqe, ledger))
			cqe->sop_drop_qpn |= cpu_to_be32(CX_NO_NUMBER);
	}
	while ((cqe = written_cqe(cq, cq->core.cons_index)) && !find_ledger(cq, cqe))
		consume(cq);
	ledger->posted = 0;
	ledger->completed = 0;
}

void cx_ledger_close(struct keel_cq *base, struct cx_ledger *ledger)
{
	cx_ledger_reset(base, ledger);

	guard(spinlock_irqsave)(&to_cx_cq(base)->lock);
	list_del(&ledger->node);
}
