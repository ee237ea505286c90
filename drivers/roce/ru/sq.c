// SPDX-License-Identifier: GPL-2.0

#include <linux/nospec.h>

#include "sq.h"

/* Requests under way at once. The rest wait in the ring. */
#define MAX_OPS 1024U

static const struct ru_verb verbs[] = {
	[IB_UVERBS_WR_SEND]		   = { RU_SEND, 0, IB_UVERBS_WC_SEND, true },
	[IB_UVERBS_WR_SEND_WITH_IMM]	   = { RU_SEND, RU_IMMEDIATE, IB_UVERBS_WC_SEND, true },
	[IB_UVERBS_WR_RDMA_WRITE]	   = { RU_WRITE, 0, IB_UVERBS_WC_RDMA_WRITE },
	[IB_UVERBS_WR_RDMA_WRITE_WITH_IMM] = {
		RU_WRITE, RU_IMMEDIATE, IB_UVERBS_WC_RDMA_WRITE, true
	},
	[IB_UVERBS_WR_RDMA_READ]	   = { RU_READ, 0, IB_UVERBS_WC_RDMA_READ },
};

static const struct ru_verb unknown_verb;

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

void ru_op_cursor(struct ru_qp *qp, struct ru_op *op, u32 offset, struct soft_cursor *cursor)
{
	struct soft_asker asker =
		ru_qp_asker(qp, op->verb->opcode == RU_READ ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0);

	if (op->flags & KEEL_SEND_INLINE)
		soft_cursor_init_flat(cursor, (void *)op->sge + offset, op->length - offset);
	else
		soft_cursor_init(cursor, &asker, op->sge, op->sge_count, offset);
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

	roce_count(qp->dev, ROCE_JOB_KEY_ERRORS);
	ru_qp_explain(qp, -EACCES, "a request names the job key %#x, which is not of %s", value,
		      problem);
	return KEEL_WC_LOCAL_ACCESS;
}

static enum keel_wc_status copy_inline(struct ru_qp *qp, struct ru_op *op, u32 length,
				       const void *data)
{
	if (op->verb->opcode == RU_READ || length > qp->base.config.cap.max_inline_data) {
		ru_qp_explain(qp, -EINVAL, "this request of %u bytes cannot be inline", length);
		return KEEL_WC_LOCAL_OPERATION;
	}
	roce_ring_fetch(op->sge, data, length);
	op->length = length;
	return KEEL_WC_SUCCESS;
}

static enum keel_wc_status copy_list(struct ru_qp *qp, struct ru_op *op, u32 count,
				     const void *list)
{
	struct soft_cursor cursor;

	if (count > qp->base.config.cap.max_send_sge) {
		ru_qp_explain(qp, -EINVAL, "a request has %u SGEs, and the limit is %u", count,
			      qp->base.config.cap.max_send_sge);
		return KEEL_WC_LOCAL_OPERATION;
	}
	roce_ring_fetch(op->sge, list, count * sizeof(*op->sge));
	op->sge_count = count;
	ru_op_cursor(qp, op, 0, &cursor);
	return soft_cursor_admit(&cursor, &qp->base, &op->length);
}

static enum keel_wc_status copy_request(struct ru_qp *qp, struct ru_op *op,
					const struct keel_ru_send_wqe *slot,
					const struct keel_job_address **peer)
{
	struct keel_ru_send_wqe wr;
	enum keel_wc_status status;

	roce_ring_fetch(&wr, slot, sizeof(wr));
	*op = (struct ru_op){
		op->node, &unknown_verb, wr.wr_id, wr.remote_addr, wr.rkey,
		be32_to_cpu(wr.imm_data), .flags = wr.send_flags,
	};
	if (wr.opcode >= ARRAY_SIZE(verbs) ||
	    (wr.send_flags & ~(KEEL_SEND_SIGNALED | KEEL_SEND_INLINE))) {
		ru_qp_explain(qp, -EOPNOTSUPP, "RU has no opcode %u with the flags %#x", wr.opcode,
			      wr.send_flags);
		return KEEL_WC_LOCAL_OPERATION;
	}
	op->verb = &verbs[array_index_nospec(wr.opcode, ARRAY_SIZE(verbs))];

	status = check_key(qp, wr.jkey);
	if (status)
		return status;
	*peer = keel_job_address_rcu(&qp->job->base, wr.addr_index);
	if (!*peer) {
		ru_qp_explain(qp, -ENOENT, "the job's table has no address at index %u",
			      wr.addr_index);
		return KEEL_WC_LOCAL_OPERATION;
	}
	return op->flags & KEEL_SEND_INLINE ? copy_inline(qp, op, wr.count, slot->sge) :
					      copy_list(qp, op, wr.count, slot->sge);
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
	enum keel_wc_status status = copy_request(qp, op, roce_ring_slot(ring, ring->index), peer);

	roce_ring_consume(ring, 1);
	if (!status)
		return op;
	ru_sq_complete(qp, op, status);
	return NULL;
}

/* An error ends this request alone: one bad peer must not stop the traffic to the others. */
void ru_sq_complete(struct ru_qp *qp, struct ru_op *op, enum keel_wc_status status)
{
	list_move(&op->node, &qp->free_ops);
	if (!status && op->verb->opcode == RU_SEND)
		roce_count(qp->dev, ROCE_SENDS);

	if (status || (op->flags & KEEL_SEND_SIGNALED) || qp->base.config.signal_all) {
		struct ib_uverbs_wc wc = {
			.wr_id		= op->wr_id,
			.status		= status,
			.opcode		= op->verb->wc_opcode,
			.byte_len	= status ? 0 : op->length,
		};

		ru_qp_complete(qp, qp->base.config.send_cq, &wc);
	}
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
		struct ib_uverbs_wc wc = { READ_ONCE(slot->wr_id), KEEL_WC_FLUSHED };

		roce_ring_consume(ring, 1);
		ru_qp_complete(qp, qp->base.config.send_cq, &wc);
	}
	return posted > ROCE_FLUSH_BUDGET;
}
