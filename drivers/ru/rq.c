// SPDX-License-Identifier: GPL-2.0

#include "rq.h"

static u32 max_sge(const struct ru_qp *qp)
{
	return qp->base.config.cap.max_recv_sge;
}

int ru_rq_init(struct ru_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	int err;

	INIT_LIST_HEAD(&qp->abandoned);
	cap->max_recv_sge = max(cap->max_recv_sge, 1);
	err = roce_ring_init(&qp->recv_ring, qp->base.obj.ctx, cap->max_recv_wr,
			     struct_size_t(struct keel_ru_recv_wqe, sge, cap->max_recv_sge));
	cap->max_recv_wr = qp->recv_ring.mask;
	return err;
}

void ru_rq_free(struct ru_qp *qp)
{
	kfree(qp->cached_message);
	roce_ring_free(&qp->recv_ring);
}

static void copy_request(struct ru_qp *qp, struct ru_message *message)
{
	struct roce_ring *ring = &qp->recv_ring;
	const struct keel_ru_recv_wqe *slot = roce_ring_slot(ring, ring->index);

	message->wr_id = READ_ONCE(slot->wr_id);
	message->num_sge = READ_ONCE(slot->count);
	message->capacity = 0;
	if (message->num_sge <= max_sge(qp)) {
		roce_ring_fetch(message->sge, slot->sge, message->num_sge * sizeof(*slot->sge));
		message->capacity = soft_list_bytes(message->sge, message->num_sge);
	}
	roce_ring_consume(ring, 1);
}

/* Returns a message with a receive, for the caller to move to its list. NULL for "not now". */
struct ru_message *ru_rq_take(struct ru_qp *qp)
{
	struct ru_message *message;

	message = list_first_entry_or_null(&qp->abandoned, struct ru_message, node);
	if (!message) {
		if (!roce_ring_posted(&qp->recv_ring))
			return NULL;
		message = qp->cached_message ?:
			  ru_qp_alloc(qp, struct_size(message, sge, max_sge(qp)));
		if (!message)
			return NULL;
		qp->cached_message = NULL;
		INIT_LIST_HEAD(&message->node);
		copy_request(qp, message);
	}
	message->placed = 0;
	message->immediate = 0;
	message->result = RU_OK;
	return message;
}

static void discard(struct ru_qp *qp, struct ru_message *message)
{
	list_del(&message->node);
	if (qp->cached_message)
		kfree(message);
	else
		qp->cached_message = message;
}

static void complete_in_error(struct ru_qp *qp, u64 wr_id, enum keel_wc_status status)
{
	struct keel_wc wc = { .wr_id = wr_id, .status = status, .opcode = KEEL_WC_RECV };

	ru_qp_complete(qp, qp->base.config.recv_cq, &wc);
}

static enum keel_wc_status check_fit(struct ru_qp *qp, const struct ru_message *message,
				     const struct ru_packet *packet)
{
	if (message->num_sge > max_sge(qp)) {
		ru_qp_explain(qp, -EINVAL, "a receive has %u SGEs, and the limit is %u",
			      message->num_sge, max_sge(qp));
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	if (packet->total > message->capacity) {
		ru_qp_explain(qp, -EMSGSIZE, "a message of %u bytes met a receive of %llu",
			      packet->total, message->capacity);
		return KEEL_WC_LOC_LEN_ERR;
	}
	return KEEL_WC_SUCCESS;
}

static enum soft_problem place(struct ru_qp *qp, struct ru_message *message,
			       const struct ru_arrival *arrival)
{
	const struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_LOCAL_WRITE);
	const struct ru_packet *packet = &arrival->packet;
	struct soft_cursor cursor;

	soft_cursor_init(&cursor, &asker, message->sge, message->num_sge, packet->offset);
	cursor.needed = packet->total - packet->offset;
	cursor.waiter = &qp->hold.waiter;
	soft_cursor_write(&cursor, arrival->payload, packet->length);
	soft_cursor_close(&cursor);
	if (unlikely(cursor.problem))
		soft_cursor_explain(&cursor, &qp->base);
	return cursor.problem;
}

/*
 * False if the packet is to wait for a page. A message that fails stays, so that its other
 * packets do not use up more receives.
 */
bool ru_rq_place(struct ru_qp *qp, struct ru_message *message, const struct ru_arrival *arrival)
{
	enum keel_wc_status status = check_fit(qp, message, &arrival->packet);
	enum soft_problem problem = status ? SOFT_OK : place(qp, message, arrival);

	if (problem == SOFT_ABSENT)
		return false;
	if (status || problem) {
		message->result = status == KEEL_WC_LOC_LEN_ERR ? RU_TOO_LONG : RU_FAILED;
		complete_in_error(qp, message->wr_id, status ?: KEEL_WC_LOC_PROT_ERR);
	}
	return true;
}

/* @last is whichever packet came last. */
void ru_rq_complete(struct ru_qp *qp, struct ru_message *message, const struct ru_packet *last)
{
	struct keel_wc wc = {
		.wr_id		= message->wr_id,
		.opcode		= last->opcode == RU_WRITE ? KEEL_WC_RECV_WRITE_IMM : KEEL_WC_RECV,
		.byte_len	= message->total,
		.src_qp		= last->source_id,
	};

	if (last->flags & RU_IMMEDIATE) {
		wc.flags = KEEL_WC_WITH_IMM;
		wc.imm_data = cpu_to_be32(message->immediate);
	}
	discard(qp, message);
	roce_qp_count(qp, ROCE_RECEIVES);
	ru_qp_complete(qp, qp->base.config.recv_cq, &wc);
}

/* The rest of it will not come. Its receive goes to the next message. */
void ru_rq_abandon(struct ru_qp *qp, struct ru_message *message)
{
	if (message->result == RU_OK)
		list_move_tail(&message->node, &qp->abandoned);
	else
		discard(qp, message);
}

/* After the contexts have gone. Returns whether it has left some for another time. */
bool ru_rq_flush(struct ru_qp *qp)
{
	struct roce_ring *ring = &qp->recv_ring;
	u32 posted = roce_ring_posted(ring);
	struct ru_message *message, *next;

	list_for_each_entry_safe(message, next, &qp->abandoned, node) {
		complete_in_error(qp, message->wr_id, KEEL_WC_WR_FLUSH_ERR);
		discard(qp, message);
	}
	if (qp->base.attr.state == KEEL_QP_RESET) {
		roce_ring_consume(ring, posted);
		return false;
	}
	for (u32 left = min(posted, ROCE_FLUSH_BUDGET); left; left--) {
		const struct keel_ru_recv_wqe *slot = roce_ring_slot(ring, ring->index);
		u64 wr_id = READ_ONCE(slot->wr_id);

		roce_ring_consume(ring, 1);
		complete_in_error(qp, wr_id, KEEL_WC_WR_FLUSH_ERR);
	}
	return posted > ROCE_FLUSH_BUDGET;
}
