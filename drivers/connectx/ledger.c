// SPDX-License-Identifier: GPL-2.0
/* Polling the kernel's own CQs, and matching each completion to its request. */

#include <linux/bitfield.h>
#include <linux/if_vlan.h>

#include "ledger.h"

/* In a receive's flags_rqpn, above the sender's number. */
#define CQE_HEADER_TYPE		GENMASK(25, 24)
#define CQE_HAS_GRH		GENMASK(29, 28)

/* NULL if the card has not written it yet. The owner bit flips on each turn of the ring. */
static struct mlx5_cqe64 *written_cqe(const struct cx_cq *cq, u32 index)
{
	struct mlx5_cqe64 *cqe = cx_cqe_at(cq, index);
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
