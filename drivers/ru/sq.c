// SPDX-License-Identifier: GPL-2.0

#include <linux/nospec.h>

#include "sq.h"

/* Requests under way at once. The rest wait in the ring. */
#define MAX_OPS 1024U

/* What each opcode is on the wire. RU has those that come first, and no others. */
static const struct {
	u8 opcode;
	bool needs_receive;
} wire_forms[] = {
	[KEEL_WR_SEND]			= { RU_SEND, true },
	[KEEL_WR_SEND_WITH_IMM]		= { RU_SEND, true },
	[KEEL_WR_RDMA_WRITE]		= { RU_WRITE },
	[KEEL_WR_RDMA_WRITE_WITH_IMM]	= { RU_WRITE, true },
	[KEEL_WR_RDMA_READ]		= { RU_READ },
};

int ru_sq_init(struct ru_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	size_t size, count;
	int err;

	roce_fit_inline(cap);
	err = roce_ring_init(&qp->send_ring, qp->base.obj.ctx, cap->max_send_wr,
			     sizeof(struct keel_ru_send_wqe) + cap->max_inline_data);
	if (err)
		return err;
	cap->max_send_wr = qp->send_ring.mask;

	size = sizeof(struct ru_op) + cap->max_inline_data;
	count = clamp(cap->max_send_wr, 1U, MAX_OPS);
	qp->ops = kvmalloc_array(count, size, GFP_KERNEL_ACCOUNT);
	if (!qp->ops)
		return keel_refuse(-ENOMEM, "no memory for a send queue");
	INIT_LIST_HEAD(&qp->free_ops);
	for (size_t i = 0; i < count; i++)
		list_add_tail(&((struct ru_op *)(qp->ops + i * size))->node, &qp->free_ops);
	return 0;
}

void ru_sq_free(struct ru_qp *qp)
{
	kvfree(qp->ops);
	roce_ring_free(&qp->send_ring);
}

/* The packet's job is the QP's whatever the request says, so this only catches the attempt. */
static enum keel_wc_status check_key(struct ru_qp *qp, u32 value)
{
	const struct keel_jkey *jkey = qp->base.config.ru.jkey;
	const char *problem = NULL;

	if (value != jkey->value)
		jkey = (void *)keel_object_find_rcu(&qp->dev->soft.base, KEEL_OBJECT_JKEY, value);
	if (!jkey || jkey->obj.pd != qp->base.obj.pd)
		problem = "its protection domain";
	else if (jkey->job != &qp->job->base)
		problem = "its job";
	if (!problem)
		return KEEL_WC_SUCCESS;

	roce_qp_count(qp, ROCE_JOB_KEY_ERRORS);
	ru_qp_explain(qp, -EACCES, "a request names the job key %#x, which is not of %s", value,
		      problem);
	return KEEL_WC_LOC_ACCESS_ERR;
}

static enum keel_wc_status decode_slot(struct ru_qp *qp, struct soft_wqe *wqe,
				       const struct keel_ru_send_wqe *slot,
				       const struct keel_job_address **peer)
{
	struct keel_ru_send_wqe wr;
	enum keel_wc_status status;

	roce_ring_fetch(&wr, slot, sizeof(wr));
	*wqe = (struct soft_wqe){
		.wr_id		= wr.wr_id,
		.opcode		= KEEL_WR_SEND,
		.flags		= wr.send_flags,
		.immediate	= be32_to_cpu(wr.imm_data),
		.rkey		= wr.rkey,
		.remote.address	= wr.remote_addr,
	};
	if (wr.opcode >= ARRAY_SIZE(wire_forms) ||
	    (wr.send_flags & ~(KEEL_SEND_SIGNALED | KEEL_SEND_INLINE))) {
		ru_qp_explain(qp, -EOPNOTSUPP, "RU has no opcode %u with the flags %#x", wr.opcode,
			      wr.send_flags);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	wqe->opcode = array_index_nospec(wr.opcode, ARRAY_SIZE(wire_forms));

	status = check_key(qp, wr.jkey);
	if (status)
		return status;
	*peer = keel_job_address_rcu(&qp->job->base, wr.addr_index);
	if (!*peer) {
		ru_qp_explain(qp, -ENOENT, "the job's table has no address at index %u",
			      wr.addr_index);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	if (wr.send_flags & KEEL_SEND_INLINE)
		return soft_wqe_fetch_inline(&qp->base, wqe, slot->sge, wr.count);
	return soft_wqe_fetch_list(&qp->base, wqe, slot->sge, wr.count);
}

bool ru_sq_can_take(const struct ru_qp *qp)
{
	return ru_qp_is_running(qp) && !list_empty(&qp->free_ops) &&
	       roce_ring_posted(&qp->send_ring);
}

/*
 * After ru_sq_can_take(). Returns the next request, which the caller moves to a list
 * of its own, or NULL if that was a bad one and has been completed.
 */
struct ru_op *ru_sq_take(struct ru_qp *qp, const struct keel_job_address **peer)
{
	struct ru_op *op = list_first_entry(&qp->free_ops, struct ru_op, node);
	struct roce_ring *ring = &qp->send_ring;
	enum keel_wc_status status;

	status = decode_slot(qp, &op->wr, roce_ring_slot(ring, ring->index), peer) ?:
		 soft_wqe_admit(&qp->base, &op->wr);
	roce_ring_consume(ring, 1);
	op->opcode = wire_forms[op->wr.opcode].opcode;
	op->needs_receive = wire_forms[op->wr.opcode].needs_receive;
	op->sent = 0;
	op->acked = 0;
	if (!status)
		return op;
	ru_sq_complete(qp, op, status);
	return NULL;
}

/* An error ends this request alone: one bad peer must not stop the traffic to the others. */
void ru_sq_complete(struct ru_qp *qp, struct ru_op *op, enum keel_wc_status status)
{
	struct keel_wc wc;

	list_move(&op->node, &qp->free_ops);
	if (!status && op->opcode == RU_SEND)
		roce_qp_count(qp, ROCE_SENDS);
	if (soft_wqe_completion(&qp->base, &op->wr, status, &wc))
		ru_qp_complete(qp, qp->base.config.send_cq, &wc);
}

/* Flushes what is still in the ring. Returns whether it has left some for another time. */
bool ru_sq_flush(struct ru_qp *qp)
{
	struct roce_ring *ring = &qp->send_ring;
	u32 posted = roce_ring_posted(ring);

	if (qp->base.attr.state == KEEL_QP_RESET) {
		roce_ring_consume(ring, posted);
		return false;
	}
	for (u32 left = min(posted, ROCE_FLUSH_BUDGET); left; left--) {
		const struct keel_ru_send_wqe *slot = roce_ring_slot(ring, ring->index);
		struct keel_wc wc = {
			.wr_id = READ_ONCE(slot->wr_id), .status = KEEL_WC_WR_FLUSH_ERR,
		};

		roce_ring_consume(ring, 1);
		ru_qp_complete(qp, qp->base.config.send_cq, &wc);
	}
	return posted > ROCE_FLUSH_BUDGET;
}
