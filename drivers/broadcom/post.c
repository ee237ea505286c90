// SPDX-License-Identifier: GPL-2.0
/*
 * Posting to kernel QPs.
 *
 * A chain is published as a whole and rings one doorbell. None of its requests can complete before
 * that, so their owner cannot free one while the chain is still being followed.
 */

#include "post.h"
#include "wqe.h"

static int check_state(const struct keel_qp *qp, enum keel_qp_state from)
{
	enum keel_qp_state state = READ_ONCE(qp->attr.state);

	if (likely(state >= from))
		return 0;
	return keel_refuse(-EINVAL, "QP %u takes this request from %s on, and is in %s", qp->obj.id,
			   keel_qp_state_name(from), keel_qp_state_name(state));
}

static u32 room_in(const struct bc_wq *wq)
{
	return wq->capacity - bc_wq_outstanding(wq);
}

static void publish(struct bc_wq *wq, u32 posted, enum bc_doorbell doorbell)
{
	lockdep_assert_held(&wq->lock);
	if (posted == wq->posted)
		return;
	/* Pairs with bc_wq_outstanding(), after which polling reads the requests. */
	smp_store_release(&wq->posted, posted);
	if (unlikely(wq->failed))
		bc_cq_request_flush(wq->cq);
	else
		bc_ring_for(wq->pair->resource, doorbell, bc_position(posted, wq->size));
}

static void *resend_row(const struct bc_wq *wq, u32 count, size_t row_size)
{
	return bc_memory_at(wq->ring, wq->size * sizeof(struct bc_wqe) +
				      (count & (wq->size - 1)) * row_size);
}

/*
 * To send packets again, the card looks up their request by PSN, in the table that follows an RC
 * send ring. Depending on the firmware, that has a row for each request or for each message.
 */
static void note_psns(struct bc_wq_pair *pair, u32 count, u8 type, u32 packets)
{
	const struct bc_wq *wq = &pair->sends;
	u16 slot = (count & (wq->size - 1)) * (sizeof(struct bc_wqe) / BC_SLOT_SIZE);
	u32 first = pair->psn, next = (first + packets) & BC_QP_PSN;

	lockdep_assert_held(&wq->lock);
	pair->psn = next;
	if (!bc_engine_resends_by_message(bc_engine_of(&pair->qp->obj))) {
		struct bc_request_row *row = resend_row(wq, count, sizeof(*row));

		*row = (struct bc_request_row){
			.type_and_first	= cpu_to_le32(FIELD_PREP(BC_ROW_TYPE, type) | first),
			.next		= cpu_to_le32(next),
			.slot		= cpu_to_le16(slot),
		};
	} else if (packets) {
		struct bc_message_row *row = resend_row(wq, pair->messages++, sizeof(*row));

		row->slot_next_and_first = cpu_to_le64(FIELD_PREP(BC_ROW_SLOT, slot) |
						       FIELD_PREP(BC_ROW_NEXT, next) | first);
	}
}

static u32 packets_of(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 length)
{
	if (bc_wqe_is_local(wr))
		return 0;
	return DIV_ROUND_UP(length, keel_mtu_bytes(qp->attr.mtu)) ?: 1;
}

static int add_send(struct bc_wq_pair *pair, u32 count, const struct keel_send_wr *wr)
{
	struct bc_wq *wq = &pair->sends;
	struct bc_wqe *wqe = bc_wqe_at(wq->ring, wq->size, count);
	const struct keel_qp *qp = pair->qp;
	u32 length;
	int err = bc_wqe_check_send(qp, wr, &length);

	if (err)
		return err;
	*bc_wq_request(wq, count) = (struct bc_request){
		.wr_id		= wr->wr_id,
		.length		= length,
		.opcode		= bc_wqe_completion(wr),
		.signaled	= qp->config.signal_all || (wr->flags & KEEL_SEND_SIGNALED),
	};
	if (unlikely(wq->failed))
		return 0;
	bc_wqe_write_send(wqe, qp, wr, length);
	if (!keel_qp_is_datagram(qp))
		note_psns(pair, count, wqe->send.type, packets_of(qp, wr, length));
	return 0;
}

int bc_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr)
{
	struct bc_wq_pair *pair = &to_bc_qp(qp)->wqs;
	int err = check_state(qp, KEEL_QP_RTS);
	struct bc_wq *wq = &pair->sends;
	u32 count, end;

	guard(spinlock_irqsave)(&wq->lock);
	count = wq->posted;
	end = count + room_in(wq);
	while (wr && !err) {
		err = count == end ? -ENOMEM : add_send(pair, count, wr);
		if (!err) {
			count++;
			wr = wr->next;
		}
	}
	if (err)
		*bad_wr = wr;
	publish(wq, count, BC_RING_SQ);
	return err;
}

static int add_receive(struct bc_wq *wq, u32 count, const struct keel_recv_wr *wr)
{
	int err = bc_wqe_check_receive(wr, wq->pair->qp->config.cap.max_recv_sge);

	if (err)
		return err;
	*bc_wq_request(wq, count) = (struct bc_request){
		.wr_id = wr->wr_id, .opcode = KEEL_WC_RECV, .signaled = true,
	};
	bc_wqe_write_receive(bc_wqe_at(wq->ring, wq->size, count), wr, count & (wq->size - 1));
	return 0;
}

int bc_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		 const struct keel_recv_wr **bad_wr)
{
	struct bc_wq *wq = &to_bc_qp(qp)->wqs.receives;
	int err = check_state(qp, KEEL_QP_INIT);
	u32 count, end;

	guard(spinlock_irqsave)(&wq->lock);
	count = wq->posted;
	end = count + room_in(wq);
	while (wr && !err) {
		err = count == end ? -ENOMEM : add_receive(wq, count, wr);
		if (!err) {
			count++;
			wr = wr->next;
		}
	}
	if (err)
		*bad_wr = wr;
	publish(wq, count, BC_RING_RQ);
	return err;
}
