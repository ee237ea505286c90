// SPDX-License-Identifier: GPL-2.0
/* Polling the kernel's CQs, and matching each completion to its request. */

#include <linux/if_vlan.h>

#include "poll.h"
#include "srq.h"

/* In a receive's flags_rqpn, above the sender's number. */
#define CQE_HEADER_TYPE		GENMASK(25, 24)
#define CQE_HAS_GRH		GENMASK(29, 28)

/* The entry that is @ahead of the next one to be polled, if the card has written it. */
static struct mlx5_cqe64 *written_cqe(const struct cx_cq *cq, u32 ahead)
{
	lockdep_assert_held(&cq->lock);
	if (ahead > cq->base.entries)
		return NULL;
	return cx_written_cqe(cq->resource, cq->base.entries + 1, cq->core.cons_index + ahead);
}

static u32 count_written(const struct cx_cq *cq)
{
	u32 count = 0;

	while (written_cqe(cq, count))
		count++;
	return count;
}

static void consume(struct cx_cq *cq, u32 count)
{
	if (!count)
		return;
	cq->core.cons_index += count;
	mb();		/* our use of the entries, before the card learns that they are free */
	mlx5_cq_set_ci(&cq->core);
}

static u32 qp_number(const struct mlx5_cqe64 *cqe)
{
	return be32_to_cpu(cqe->sop_drop_qpn) & CX_NUMBER_MASK;
}

static bool is_of_send(struct mlx5_cqe64 *cqe)
{
	return get_cqe_opcode(cqe) == MLX5_CQE_REQ || get_cqe_opcode(cqe) == MLX5_CQE_REQ_ERR;
}

static void read_error(const struct mlx5_err_cqe *cqe, struct keel_wc *wc)
{
	static const u8 statuses[] = {
		[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR]		= KEEL_WC_LOC_LEN_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR]		= KEEL_WC_LOC_QP_OP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR]		= KEEL_WC_LOC_PROT_ERR,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR]		= KEEL_WC_WR_FLUSH_ERR,
		[MLX5_CQE_SYNDROME_MW_BIND_ERR]			= KEEL_WC_MW_BIND_ERR,
		[MLX5_CQE_SYNDROME_BAD_RESP_ERR]		= KEEL_WC_BAD_RESP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR]		= KEEL_WC_LOC_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR]	= KEEL_WC_REM_INV_REQ_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR]		= KEEL_WC_REM_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_OP_ERR]		= KEEL_WC_REM_OP_ERR,
		[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR]	= KEEL_WC_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR]		= KEEL_WC_RNR_RETRY_EXC_ERR,
	};

	wc->status = KEEL_WC_GENERAL_ERR;
	if (cqe->syndrome < ARRAY_SIZE(statuses) && statuses[cqe->syndrome])
		wc->status = statuses[cqe->syndrome];
	wc->vendor_err = cqe->vendor_err_synd;
}

static void read_datagram(struct mlx5_cqe64 *cqe, struct keel_wc *wc)
{
	static const u8 networks[4] = {
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_GRH]	= KEEL_NETWORK_ROCE_V1,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4]	= KEEL_NETWORK_IPV4,
		[MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6]	= KEEL_NETWORK_IPV6,
	};
	u32 flags = be32_to_cpu(cqe->flags_rqpn);

	wc->network = networks[FIELD_GET(CQE_HEADER_TYPE, flags)];
	wc->vlan_id = cqe_has_vlan(cqe) ? be16_to_cpu(cqe->vlan_info) & VLAN_VID_MASK : 0;
	wc->flags |= flags & CQE_HAS_GRH ? KEEL_WC_GRH : 0;
}

static void read_receive(struct mlx5_cqe64 *cqe, struct keel_wc *wc)
{
	u8 opcode = get_cqe_opcode(cqe);

	wc->opcode = opcode == MLX5_CQE_RESP_WR_IMM ? KEEL_WC_RECV_WRITE_IMM : KEEL_WC_RECV;
	wc->byte_len = be32_to_cpu(cqe->byte_cnt);
	wc->src_qp = be32_to_cpu(cqe->flags_rqpn) & CX_NUMBER_MASK;
	if (opcode == MLX5_CQE_RESP_WR_IMM || opcode == MLX5_CQE_RESP_SEND_IMM) {
		wc->flags = KEEL_WC_WITH_IMM;
		wc->imm_data = cqe->immediate;
	} else if (opcode == MLX5_CQE_RESP_SEND_INV) {
		wc->flags = KEEL_WC_WITH_INV;
		wc->invalidated_rkey = be32_to_cpu(cqe->inval_rkey);
	}
	if (keel_qp_is_datagram(wc->qp))
		read_datagram(cqe, wc);
}

/* These return whether they have filled in @wc for the client. */

static bool complete_request(struct cx_wq *wq, u32 number, struct keel_wc *wc)
{
	struct cx_request request = cx_wq_retire(wq, number);

	*wc = (struct keel_wc){
		.wr_id		= request.wr_id,
		.qp		= wq->qp,
		.opcode		= request.opcode,
		.byte_len	= request.length,
	};
	return request.opcode != CX_WC_NONE;
}

static bool complete_send(struct cx_wq *wq, u16 block, struct keel_wc *wc)
{
	u32 outstanding = wq->flushed ? 0 : cx_wq_outstanding(wq);

	for (u32 number = wq->completed; outstanding--; number++) {
		if (cx_request_at(wq, number)->block == block)
			return complete_request(wq, number, wc);
	}
	return false;
}

static bool complete_receive(struct cx_qp *qp, u16 entry, struct keel_wc *wc)
{
	struct keel_srq *srq = qp->base.config.srq;
	struct cx_wq *wq = &qp->receives;

	if (!srq)
		return !wq->flushed && cx_wq_outstanding(wq) &&
		       complete_request(wq, wq->completed, wc);
	*wc = (struct keel_wc){
		.wr_id = cx_srq_retire(to_cx_srq(srq), entry), .qp = &qp->base,
		.opcode = KEEL_WC_RECV,
	};
	return true;
}

static bool read_cqe(struct cx_cq *cq, struct mlx5_cqe64 *cqe, struct keel_wc *wc)
{
	struct cx_qp *qp = xa_load(&cx_device_of(&cq->base.obj)->kernel_qps, qp_number(cqe));
	u16 counter = be16_to_cpu(cqe->wqe_counter);
	u8 opcode = get_cqe_opcode(cqe);

	if (!qp || !(is_of_send(cqe) ? complete_send(&qp->sends, counter, wc) :
				       complete_receive(qp, counter, wc)))
		return false;
	if (opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR)
		read_error((const void *)cqe, wc);
	else if (opcode != MLX5_CQE_REQ)
		read_receive(cqe, wc);
	return true;
}

static int poll_flushed(struct cx_cq *cq, int count, struct keel_wc *wc)
{
	struct cx_wq *wq;
	int polled = 0;

	list_for_each_entry(wq, &cq->flushed, node) {
		while (polled < count && cx_wq_outstanding(wq)) {
			if (complete_request(wq, wq->completed, &wc[polled]))
				wc[polled++].status = KEEL_WC_WR_FLUSH_ERR;
		}
	}
	return polled;
}

int cx_poll_cq(struct keel_cq *base, int count, struct keel_wc *wc)
{
	struct cx_cq *cq = to_cx_cq(base);
	struct mlx5_cqe64 *cqe;
	int polled = 0;
	u32 read = 0;

	guard(spinlock_irqsave)(&cq->lock);
	for (; polled < count && (cqe = written_cqe(cq, read)); read++)
		polled += read_cqe(cq, cqe, &wc[polled]);
	consume(cq, read);
	return polled + poll_flushed(cq, count - polled, wc + polled);
}

u32 cx_count_cq(struct keel_cq *base)
{
	struct cx_cq *cq = to_cx_cq(base);
	const struct cx_wq *wq;
	u32 count;

	guard(spinlock_irqsave)(&cq->lock);
	count = count_written(cq);
	list_for_each_entry(wq, &cq->flushed, node)
		count += cx_wq_outstanding(wq);
	return count;
}

/* The only way to know of the receives that a QP has taken from an SRQ. */
bool cx_has_receive_completions(struct cx_qp *qp)
{
	struct cx_cq *cq = qp->receives.cq;
	struct mlx5_cqe64 *cqe;

	guard(spinlock_irqsave)(&cq->lock);
	for (u32 i = 0; (cqe = written_cqe(cq, i)); i++) {
		if (qp_number(cqe) == qp->resource->number && !is_of_send(cqe))
			return true;
	}
	return false;
}

/* The owner bit belongs to the place in the ring. */
static void move_cqe(struct mlx5_cqe64 *to, const struct mlx5_cqe64 *from)
{
	u8 owner = to->op_own & MLX5_CQE_OWNER_MASK;

	*to = *from;
	to->op_own = (to->op_own & ~MLX5_CQE_OWNER_MASK) | owner;
}

/* The card may be adding entries, so those of other QPs close up towards the newest. */
static void purge(struct cx_cq *cq, const struct cx_qp *qp)
{
	struct keel_srq *srq = qp->base.config.srq;
	u32 removed = 0;

	guard(spinlock_irqsave)(&cq->lock);
	for (u32 i = count_written(cq); i--;) {
		struct mlx5_cqe64 *cqe = written_cqe(cq, i);

		if (qp_number(cqe) == qp->resource->number) {
			if (srq && !is_of_send(cqe))
				cx_srq_retire(to_cx_srq(srq), be16_to_cpu(cqe->wqe_counter));
			removed++;
		} else if (removed) {
			move_cqe(written_cqe(cq, i + removed), cqe);
		}
	}
	consume(cq, removed);
}

/* For a QP that the card has reset, and so writes no more completions for. */
void cx_purge_completions(struct cx_qp *qp)
{
	purge(qp->sends.cq, qp);
	if (qp->receives.cq != qp->sends.cq)
		purge(qp->receives.cq, qp);
}
