// SPDX-License-Identifier: GPL-2.0
/* From a socket's bytes to frames, and what each kind of frame does to the QP. */

#include <linux/unaligned.h>

#include "rq.h"
#include "socket.h"
#include "sq.h"
#include "stream.h"

#define LAST_RECEIVE_WAIT (30 * HZ)

typedef enum iwarp_fault frame_handler(struct iwarp_stream *stream, struct iwarp_qp *qp,
				       const struct iwarp_frame *frame);

static enum iwarp_fault fault_of(const struct soft_cursor *cursor, struct iwarp_qp *qp)
{
	if (!cursor->problem)
		return IWARP_NO_FAULT;
	soft_cursor_explain(cursor, &qp->base);
	return cursor->problem == SOFT_OUT_OF_RANGE ? IWARP_BAD_RANGE :
	       cursor->problem == SOFT_NO_ACCESS ? IWARP_BAD_ACCESS :
	       cursor->problem == SOFT_OTHER_DOMAIN ? IWARP_BAD_DOMAIN : IWARP_BAD_STAG;
}

/* The key of an empty message is not looked at. */
static enum iwarp_fault iwarp_receive_write(struct iwarp_stream *stream, struct iwarp_qp *qp,
					    const struct iwarp_frame *frame)
{
	const struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_REMOTE_WRITE);
	const struct keel_sge target = { frame->offset, frame->length, frame->stag };
	struct soft_cursor cursor;

	soft_cursor_init(&cursor, &asker, &target, 1, 0);
	soft_cursor_write(&cursor, frame->payload, frame->length);
	soft_cursor_close(&cursor);
	return fault_of(&cursor, qp);
}

static enum iwarp_fault iwarp_receive_read_request(struct iwarp_stream *stream, struct iwarp_qp *qp,
						   const struct iwarp_frame *frame)
{
	const struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_REMOTE_READ);
	const struct iwarp_read_request *request = (const void *)frame->payload;
	struct iwarp_inbound *inbound = &qp->inbound;
	struct iwarp_inbound_read *read = &inbound->ring[inbound->tail & inbound->mask];
	struct soft_cursor cursor;

	if (frame->length != sizeof(*request) || !frame->last)
		return IWARP_MALFORMED;
	if (frame->msn != inbound->tail + 1)
		return IWARP_BAD_MSN;
	if (frame->offset)
		return IWARP_BAD_OFFSET;
	if (inbound->tail - inbound->head >= qp->base.attr.max_dest_rd_atomic)
		return IWARP_TOO_MANY_READS;

	*read = (struct iwarp_inbound_read){
		{ be64_to_cpu(request->source_offset), ntohl(request->length),
		  ntohl(request->source_stag) },
		be64_to_cpu(request->sink_offset), ntohl(request->sink_stag)
	};
	soft_cursor_init(&cursor, &asker, &read->source, 1, 0);
	if (!soft_cursor_check(&cursor))
		return fault_of(&cursor, qp);
	inbound->tail++;
	iwarp_stream_kick(stream);
	return IWARP_NO_FAULT;
}

/* For a read whose response has been placed in full. */
static enum keel_wc_status end_read(struct iwarp_qp *qp, const struct soft_wqe *wqe)
{
	if (wqe->opcode == KEEL_WR_RDMA_READ || soft_invalidate_local(&qp->base, wqe->sge->lkey))
		return KEEL_WC_SUCCESS;
	return KEEL_WC_LOC_QP_OP_ERR;
}

static enum iwarp_fault iwarp_receive_read_response(struct iwarp_stream *stream,
						    struct iwarp_qp *qp,
						    const struct iwarp_frame *frame)
{
	struct iwarp_sq *sq = &qp->sq;
	struct soft_wqe *wqe = iwarp_sq_wqe(sq, sq->head);
	struct soft_cursor cursor;

	if (!sq->reads)
		return IWARP_BAD_RESPONSE;
	if (frame->stag != IWARP_SINK_STAG || frame->offset != sq->read_placed ||
	    frame->length > wqe->length - sq->read_placed ||
	    (frame->last && frame->length != wqe->length - sq->read_placed)) {
		iwarp_sq_finish(qp, sq->head, KEEL_WC_BAD_RESP_ERR);
		return IWARP_BAD_RESPONSE;
	}

	soft_wqe_cursor(&qp->base, wqe, sq->read_placed, &cursor);
	soft_cursor_write(&cursor, frame->payload, frame->length);
	soft_cursor_close(&cursor);
	soft_cursor_explain(&cursor, &qp->base);
	sq->read_placed += frame->length;
	if (!frame->last && !cursor.problem)
		return IWARP_NO_FAULT;

	sq->reads--;
	sq->read_placed = 0;
	if (!iwarp_sq_finish(qp, sq->head,
			     cursor.problem ? KEEL_WC_LOC_PROT_ERR : end_read(qp, wqe)))
		return IWARP_LOCAL_FAULT;
	if (iwarp_sq_has_next(sq))
		iwarp_stream_kick(stream);
	return IWARP_NO_FAULT;
}

static enum iwarp_fault iwarp_receive_send(struct iwarp_stream *stream, struct iwarp_qp *qp,
					   const struct iwarp_frame *frame)
{
	bool invalidates = frame->opcode == IWARP_SEND_INVALIDATE ||
			   frame->opcode == IWARP_SEND_SOLICITED_INVALIDATE;
	enum keel_wc_status status;

	if (frame->msn != qp->rq.msn + 1)
		return IWARP_BAD_MSN;
	if (frame->offset != qp->rq.placed)
		return IWARP_BAD_OFFSET;
	if (!iwarp_rq_take(qp))
		return IWARP_NO_RECEIVE;

	status = iwarp_rq_place(qp, frame->payload, frame->length);
	if (status) {
		iwarp_qp_fail(qp);
		iwarp_rq_complete(qp, status, false, NULL);
		return status == KEEL_WC_LOC_LEN_ERR ? IWARP_TOO_LONG : IWARP_LOCAL_FAULT;
	}
	if (!frame->last)
		return IWARP_NO_FAULT;

	if (invalidates && !soft_invalidate_remote(&qp->base, frame->stag))
		return IWARP_BAD_INVALIDATION;
	iwarp_rq_complete(qp, KEEL_WC_SUCCESS, frame->opcode >= IWARP_SEND_SOLICITED,
			  invalidates ? &frame->stag : NULL);
	return IWARP_NO_FAULT;
}

/*
 * If a TERMINATE message quotes one of our read requests, that read fails with the peer's error.
 * Sends and writes completed when they were copied, so they cannot report it.
 */
static void fail_terminated_read(struct iwarp_qp *qp, const struct iwarp_terminate *terminate)
{
	u32 msn = get_unaligned_be32(&terminate->headers[IWARP_MAX_HEADER - 8]);
	bool denied = IWARP_CODE_KIND(ntohs(terminate->code)) == IWARP_REMOTE_PROTECTION;
	struct iwarp_sq *sq = &qp->sq;
	u32 read = sq->read_msn - sq->reads;

	if (!(ntohs(terminate->follows) & IWARP_HAS_READ_REQUEST))
		return;
	for (u32 index = sq->head; index != sq->tail; index++) {
		struct soft_wqe *wqe = iwarp_sq_wqe(sq, index);

		if (iwarp_is_read(wqe) && !iwarp_sq_is_finished(sq, index) && ++read == msn)
			wqe->status = denied ? KEEL_WC_REM_ACCESS_ERR : KEEL_WC_REM_INV_REQ_ERR;
	}
}

/* A TERMINATE message is never answered with another, even if it is malformed. */
static enum iwarp_fault iwarp_receive_terminate(struct iwarp_stream *stream, struct iwarp_qp *qp,
						const struct iwarp_frame *frame)
{
	struct iwarp_terminate terminate = { htons(U16_MAX) };

	memcpy(&terminate, frame->payload, min(frame->length, sizeof(terminate)));
	snprintf(stream->peer_reason, sizeof(stream->peer_reason), "the peer sent error %#06x: %s",
		 ntohs(terminate.code), iwarp_code_name(ntohs(terminate.code)));
	iwarp_count(&qp->base, IWARP_TERMINATES_RECEIVED);
	iwarp_stream_end(stream, -ECONNRESET, stream->peer_reason);
	fail_terminated_read(qp, &terminate);
	return IWARP_NO_FAULT;
}

static frame_handler *const handlers[IWARP_OPCODES] = {
	[IWARP_WRITE]		= iwarp_receive_write,
	[IWARP_READ_REQUEST]	= iwarp_receive_read_request,
	[IWARP_READ_RESPONSE]	= iwarp_receive_read_response,
	[IWARP_SEND ... IWARP_SEND_SOLICITED_INVALIDATE] = iwarp_receive_send,
	[IWARP_TERMINATE]	= iwarp_receive_terminate,
};

/*
 * iWARP has no receiver-not-ready, but TCP has a window. After an outage the sends of
 * many seconds arrive in one burst, faster than any program can post receives again. So
 * a send that finds none stays in the socket, and the closing window holds the peer back.
 *
 * The wait is shorter once the peer has closed, since a program that has stopped posting
 * may itself be waiting to hear of that.
 */
static bool may_await_receive(struct iwarp_stream *stream, struct iwarp_qp *qp)
{
	const struct socket *sock = stream->sock;

	if (stream->awaits_receive) {
		unsigned long limit = iwarp_socket_peer_has_closed(sock) ?
				      LAST_RECEIVE_WAIT : iwarp_stall_limit(sock);

		return time_before(jiffies, stream->awaits_since + limit);
	}

	stream->awaits_since = jiffies;
	iwarp_count(&qp->base, IWARP_RECEIVE_WAITS);
	iwarp_stream_kick(stream);
	return true;
}

static void take_frame(struct iwarp_stream *stream, struct iwarp_qp *qp,
		       const struct iwarp_bytes *unit)
{
	struct iwarp_frame frame;
	enum iwarp_fault fault =
		iwarp_frame_decode(&frame, unit->data, unit->length, stream->mpa.wants_crc) ?:
		handlers[frame.opcode](stream, qp, &frame);

	stream->awaits_receive = fault == IWARP_NO_RECEIVE && may_await_receive(stream, qp);
	if (unlikely(stream->awaits_receive)) {
		fault = IWARP_NO_FAULT;
	} else {
		iwarp_count(&qp->base, IWARP_RECEIVED);
		soft_qp_count(&qp->base, IWARP_RECEIVED_BYTES, unit->length);
	}
	stream->first_frame_deadline = 0;
	if (unlikely(fault)) {
		iwarp_stream_terminate(stream, qp, fault, unit);
	} else if (unlikely(!stream->may_send) && !stream->ended) {
		stream->may_send = true;
		stream->up_due |= stream->mpa.peer_to_peer;
		iwarp_stream_kick(stream);
	}
}

/* False if it stops before the end of @input. @qp is locked, or NULL during the handshake. */
static bool take_bytes(struct iwarp_stream *stream, struct iwarp_qp *qp, struct iwarp_bytes *input)
{
	struct iwarp_bytes unit;
	int err;

	while (!(err = iwarp_framer_next(&stream->framer, input, &unit))) {
		if (!qp) {
			iwarp_mpa_received(stream, &unit);
			return false;
		}
		take_frame(stream, qp, &unit);
		if (unlikely(stream->awaits_receive)) {
			iwarp_framer_put_back(&stream->framer, input, &unit);
			return false;
		}
		if (stream->ended || !qp->stream)
			return false;
	}
	if (err == -ENOBUFS)
		iwarp_stream_kick(stream);
	return err == -EAGAIN;
}

/* Fragments that adjoin, as the pages of one allocation do, are taken as one. */
static u32 take_fragments(struct iwarp_stream *stream, struct iwarp_qp *qp, struct sk_buff *skb,
			  u32 offset, u32 length)
{
	struct iwarp_bytes input = {}, next;
	struct skb_seq_state state;
	u32 read = 0;

	skb_prepare_seq_read(skb, offset, offset + length, &state);
	while (read < length) {
		next.length = min(skb_seq_read(read, &next.data, &state), length - read);
		if (WARN_ON_ONCE(!next.length))
			break;
		if (input.length && next.data != input.data + input.length &&
		    !take_bytes(stream, qp, &input))
			goto stopped;
		if (!input.length)
			input.data = next.data;
		input.length += next.length;
		read += next.length;
	}
	take_bytes(stream, qp, &input);
stopped:
	skb_abort_seq_read(&state);
	return read - input.length;
}

/* Returns how many bytes it has used. A stream that has ended uses them all, and drops them. */
static int iwarp_receive_skb(read_descriptor_t *desc, struct sk_buff *skb, unsigned int offset,
			     size_t length)
{
	struct iwarp_stream *stream = desc->arg.data;
	struct iwarp_qp *qp;
	u32 used;

	if (stream->ended)
		return length;
	if (stream->phase != IWARP_RUNNING)
		return stream->framer.mpa_done ? 0 :
		       take_fragments(stream, NULL, skb, offset, length);

	qp = iwarp_stream_lock_qp(stream);
	if (!qp)
		return length;
	used = take_fragments(stream, qp, skb, offset, length);
	spin_unlock_bh(&qp->lock);
	return used;
}

/* A send that waits may be in the framer's buffer, with no byte behind it in the socket. */
static void retry_held_frame(struct iwarp_stream *stream)
{
	struct iwarp_qp *qp = iwarp_stream_lock_qp(stream);

	if (!qp)
		return;
	take_bytes(stream, qp, &(struct iwarp_bytes){});
	spin_unlock_bh(&qp->lock);
}

/* Reads what the socket has. With its lock, in any context. */
void iwarp_receive(struct iwarp_stream *stream)
{
	read_descriptor_t desc = { .count = 1, .arg.data = stream };
	struct sock *sk = stream->sock->sk;

	iwarp_stream_assert_locked(stream);
	if (unlikely(stream->awaits_receive) && !stream->ended)
		retry_held_frame(stream);
	tcp_read_sock(sk, &desc, iwarp_receive_skb);
	if (unlikely(tcp_sk(sk)->urg_data))
		iwarp_stream_end(stream, -EPROTO, "it sent urgent data");
	if (stream->phase == IWARP_RUNNING)
		iwarp_watchdog_arm(stream);
}
