// SPDX-License-Identifier: GPL-2.0
/*
 * From requests and the peer's reads to frames. Many frames are built side by side in pages that
 * TCP then takes by reference, so the data is copied once. TCP never sees the owner's own
 * memory, which may be slab, and a request is complete as soon as it has been copied.
 */

#include "segment.h"
#include "socket.h"
#include "sq.h"
#include "stream.h"

#define BUDGET		16		/* batches, before the work item takes over */
#define LARGEST_FRAME	SZ_8K

/* This much fits one skb, with a fragment to spare at either end. */
#define LARGEST_BATCH	(SZ_64K - SZ_4K)

struct batch {
	u8 *next;
	u32 room;
	struct iwarp_segment segment;
	bool crc;
};

/* A segment that frames cannot fill exactly is the last of its batch. */
static bool has_room(const struct batch *batch)
{
	return min(batch->room, batch->segment.room) >= IWARP_MIN_ROOM;
}

/* A segment that takes several of the largest frames is left with room for its last. */
static u32 frame_limit(const struct batch *batch)
{
	u32 limit = batch->segment.room;

	if (limit > LARGEST_FRAME)
		limit = min(limit - IWARP_MIN_ROOM, LARGEST_FRAME);
	return min(limit, round_down(batch->room, 4));
}

static void add_frame(struct batch *batch, u32 size)
{
	batch->next += size;
	batch->room -= size;
	batch->segment.room = batch->segment.room - size ?: batch->segment.size;
}

/* False if a key has stopped opening its memory. */
static bool put_frames(struct batch *batch, struct iwarp_qp *qp, struct soft_cursor *from)
{
	struct iwarp_message *message = &qp->message;
	struct iwarp_frame *frame = &message->next;
	u32 overhead = iwarp_header_size(frame->opcode) + IWARP_CRC_SIZE, size;

	do {
		frame->length = min(message->length - message->sent, frame_limit(batch) - overhead);
		frame->last = message->sent + frame->length == message->length;
		size = iwarp_frame_start(frame, batch->next);
		if (!soft_cursor_read(from, batch->next + size, frame->length))
			break;
		size = iwarp_frame_finish(batch->next, size + frame->length, batch->crc);
		add_frame(batch, size);
		frame->offset += frame->length;
		message->sent += frame->length;
		message->under_way = !frame->last;
		iwarp_count_sent(&qp->base, size);
	} while (message->under_way && has_room(batch));

	soft_cursor_close(from);
	soft_cursor_explain(from, &qp->base);
	return !from->problem;
}

static enum iwarp_fault put_read_response(struct batch *batch, struct iwarp_qp *qp)
{
	const struct soft_asker asker = soft_qp_asker(&qp->base, IB_UVERBS_ACCESS_REMOTE_READ);
	const struct iwarp_inbound_read *read =
		&qp->inbound.ring[qp->inbound.head & qp->inbound.mask];
	struct soft_cursor from;

	if (!qp->message.under_way)
		qp->message = (struct iwarp_message){
			{ IWARP_READ_RESPONSE, .stag = read->sink_stag,
			  .offset = read->sink_offset },
			read->source.length, .is_response = true,
		};
	soft_cursor_init(&from, &asker, &read->source, 1, qp->message.sent);
	if (!put_frames(batch, qp, &from))
		return IWARP_BAD_STAG;
	qp->inbound.head += !qp->message.under_way;
	return IWARP_NO_FAULT;
}

static void put_read_request(struct batch *batch, struct iwarp_qp *qp, const struct soft_wqe *wqe)
{
	struct iwarp_read_request request = {
		.sink_stag	= htonl(IWARP_SINK_STAG),
		.length		= htonl(wqe->length),
		.source_stag	= htonl(wqe->rkey),
		.source_offset	= cpu_to_be64(wqe->remote.address),
	};
	struct soft_cursor from;

	qp->message = (struct iwarp_message){
		{ IWARP_READ_REQUEST, .msn = ++qp->sq.read_msn }, sizeof(request)
	};
	soft_cursor_init_flat(&from, &request, sizeof(request));
	put_frames(batch, qp, &from);
	qp->sq.reads++;
	iwarp_watchdog_arm(qp->stream);
}

static struct iwarp_frame first_frame(struct iwarp_qp *qp, const struct soft_wqe *wqe)
{
	bool invalidates = wqe->opcode == KEEL_WR_SEND_WITH_INV;
	u8 send = wqe->flags & KEEL_SEND_SOLICITED ? IWARP_SEND_SOLICITED : IWARP_SEND;

	if (wqe->opcode == KEEL_WR_RDMA_WRITE)
		return (struct iwarp_frame){
			.opcode = IWARP_WRITE, .stag = wqe->rkey, .offset = wqe->remote.address,
		};
	return (struct iwarp_frame){
		.opcode	= send + invalidates,
		.stag	= invalidates ? wqe->invalidate_rkey : 0,
		.msn	= ++qp->sq.send_msn,
	};
}

/* @wqe is the latest request to have started. */
static enum iwarp_fault put_request(struct batch *batch, struct iwarp_qp *qp, struct soft_wqe *wqe)
{
	enum keel_wc_status status = wqe->status;
	struct soft_cursor from;

	if (!status && iwarp_is_read(wqe)) {
		put_read_request(batch, qp, wqe);
		return IWARP_NO_FAULT;
	}
	if (!status && soft_verb_of(wqe)->is_local) {
		status = soft_wqe_execute(&qp->base, wqe);
	} else if (!status) {
		if (!qp->message.under_way)
			qp->message = (struct iwarp_message){ first_frame(qp, wqe), wqe->length };
		soft_wqe_cursor(&qp->base, wqe, qp->message.sent, &from);
		if (!put_frames(batch, qp, &from))
			status = KEEL_WC_LOC_PROT_ERR;
		else if (qp->message.under_way)
			return IWARP_NO_FAULT;
	}
	/* Half a message has no sequel, so its failure does not wait for earlier reads. */
	if (!iwarp_sq_finish(qp, qp->sq.tail - 1, status) || qp->message.under_way)
		return IWARP_LOCAL_FAULT;
	return IWARP_NO_FAULT;
}

/* Answers and requests take turns. Returns whether there may be more than fitted. */
static bool fill(struct iwarp_stream *stream, struct iwarp_qp *qp, struct batch *batch)
{
	const struct iwarp_message *message = &qp->message;

	while (has_room(batch)) {
		bool has_response = qp->inbound.head != qp->inbound.tail;
		struct soft_wqe *wqe = NULL;
		enum iwarp_fault fault;

		if (message->under_way)
			wqe = message->is_response ? NULL : iwarp_sq_wqe(&qp->sq, qp->sq.tail - 1);
		else if (!has_response || message->is_response)
			wqe = iwarp_sq_take(qp);
		if (!wqe && !has_response)
			return false;

		fault = wqe ? put_request(batch, qp, wqe) : put_read_response(batch, qp);
		if (fault)
			iwarp_stream_terminate(stream, qp, fault, NULL);
		if (!qp->stream)
			return false;
	}
	return true;
}

/*
 * TCP wakes the stream when an ACK has made room in the socket. After a failed allocation the
 * socket may be empty, so that no ACK will come. The stream then has to try again by itself.
 */
static void retry_for_memory(struct iwarp_stream *stream)
{
	stream->starved_since = stream->starved_since ?: jiffies;
	iwarp_stream_retry(stream, stream->starved_since);
}

/* Fills up to @limit bytes of @frag. Returns whether there may be more than fitted. */
static bool stage_piece(struct iwarp_stream *stream, struct batch *batch, struct page_frag *frag,
			u32 limit)
{
	struct iwarp_qp *qp = iwarp_stream_lock_qp(stream);
	u8 *start = page_address(frag->page) + frag->offset;
	struct iwarp_staged *staged = &stream->staged;
	bool more;
	u32 used;

	if (!qp)
		return false;
	batch->next = start;
	batch->room = min(frag->size - frag->offset, limit);
	more = fill(stream, qp, batch);
	stream->mid_message = more && qp->message.under_way;
	spin_unlock_bh(&qp->lock);

	used = batch->next - start;
	if (used) {
		get_page(frag->page);
		bvec_set_page(&staged->pieces[staged->count++], frag->page, used, frag->offset);
		staged->length += used;
		frag->offset += used;
	}
	return more;
}

/*
 * The pages are those that TCP would copy into. For a process they belong to the task, so an idle
 * stream holds none. For a kernel client they belong to the socket.
 *
 * Each skb costs a trip through the stack, and so does a short segment that is left over. So a
 * batch that begins an skb goes on into further pages, and ends with a whole segment.
 */
static bool stage(struct iwarp_stream *stream)
{
	const struct iwarp_staged *staged = &stream->staged;
	struct batch batch = { .crc = stream->mpa.wants_crc };
	struct sock *sk = stream->sock->sk;
	struct page_frag *frag = sk_page_frag(sk);
	u32 limit;

	if (!skb_page_frag_refill(IWARP_MIN_ROOM, frag, sk->sk_allocation)) {
		retry_for_memory(stream);
		return false;
	}
	batch.segment = iwarp_segment_open(sk, PFN_UP(frag->size) - PFN_DOWN(frag->offset));
	limit = rounddown(LARGEST_BATCH, batch.segment.size) ?: LARGEST_BATCH;
	do {
		if (!stage_piece(stream, &batch, frag, limit - staged->length))
			return false;
	} while (batch.segment.is_first && staged->count < ARRAY_SIZE(staged->pieces) &&
		 min(limit - staged->length, batch.segment.room) >= IWARP_MIN_ROOM &&
		 skb_page_frag_refill(IWARP_MIN_ROOM, frag, sk->sk_allocation));
	return true;
}

/* Returns how much TCP has taken. It wakes the stream when there is room again. */
static u32 send_message(struct iwarp_stream *stream, struct msghdr *msg)
{
	int sent;

	msg->msg_flags |= MSG_DONTWAIT | MSG_NOSIGNAL;
	iwarp_socket_forget_probes(stream->sock);
	sent = tcp_sendmsg_locked(stream->sock->sk, msg, msg_data_left(msg));
	if (sent < 0 && sent != -EAGAIN) {
		/* The peer may have said why. */
		iwarp_receive(stream);
		/* Sending has taken the socket's error, which check_for_end() needs later. */
		if (stream->awaits_receive && stream->sock->sk->sk_state == TCP_CLOSE)
			stream->socket_err = stream->socket_err ?: sent;
		else
			iwarp_stream_end(stream, sent, "the TCP connection has broken");
	}
	return max(sent, 0);
}

/* Whether nothing is left. */
static bool send_staged(struct iwarp_stream *stream, bool more)
{
	struct iwarp_staged *staged = &stream->staged;
	struct sock *sk = stream->sock->sk;

	if (!staged->count)
		return true;
	iwarp_watchdog_arm(stream);
	while (staged->sent < staged->length) {
		struct msghdr msg = { .msg_flags = MSG_SPLICE_PAGES | (more ? MSG_MORE : 0) };
		u32 length = iwarp_segments_prepare(sk, staged->length - staged->sent), sent;

		iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, staged->pieces, staged->count,
			      staged->sent + length);
		iov_iter_advance(&msg.msg_iter, staged->sent);
		sent = send_message(stream, &msg);
		iwarp_segments_queued(sk);
		staged->sent += sent;
		if (sent)
			stream->starved_since = 0;
		if (sent == length)
			continue;
		if (sk_stream_memory_free(sk))
			retry_for_memory(stream);
		return false;
	}
	iwarp_staged_release(staged);
	return true;
}

static bool send_batch(struct iwarp_stream *stream)
{
	bool more;

	/* A request that can no longer be sent must be flushed, and not reported as sent. */
	if (stream->socket_err)
		return false;
	if (!stream->may_send || stream->ended || !send_staged(stream, false) || stream->ended)
		return false;
	more = stage(stream);
	return send_staged(stream, more && stream->mid_message) && more;
}

/* The lock is released between batches, for that is when TCP reads its ACKs. */
void iwarp_transmit(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;
	bool more = true, uncork;

	for (int budget = BUDGET; budget && more; budget--) {
		lock_sock(sk);
		more = send_batch(stream);
		uncork = iwarp_segments_may_uncork(sk);
		release_sock(sk);
		if (uncork)
			tcp_sock_set_cork(sk, false);
	}
	if (more)
		iwarp_stream_kick(stream);
}

/* For MPA's request and reply, when the socket is known to have room. False if TCP refuses. */
bool iwarp_send_bytes(struct iwarp_stream *stream, const void *bytes, u32 length)
{
	struct kvec vector = { (void *)bytes, length };
	struct msghdr msg = { .msg_flags = MSG_EOR };
	u32 sent;

	iwarp_segment_close(stream->sock->sk);
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, &vector, 1, length);
	sent = send_message(stream, &msg);
	/* A repeated RTR message can be left out, and is not worth a working connection. */
	if (sent != length && (sent || !stream->rtr_repeats))
		iwarp_stream_end(stream, -ECONNABORTED, "TCP has no memory");
	return sent == length;
}

/* Likewise for an RTR or TERMINATE message, or any other frame that is no longer. */
bool iwarp_send_frame(struct iwarp_stream *stream, const struct iwarp_frame *frame)
{
	u8 bytes[IWARP_MAX_HEADER + sizeof(struct iwarp_terminate) + IWARP_CRC_SIZE];
	u32 size = iwarp_frame_start(frame, bytes);
	struct iwarp_qp *qp;

	if (frame->length)
		memcpy(bytes + size, frame->payload, frame->length);
	size = iwarp_frame_finish(bytes, size + frame->length, stream->mpa.wants_crc);

	/* Without a QP the device, and its counters, may have gone. */
	qp = iwarp_stream_lock_qp(stream);
	if (qp) {
		iwarp_count_sent(&qp->base, size);
		spin_unlock_bh(&qp->lock);
	}
	return iwarp_send_bytes(stream, bytes, size);
}

/*
 * Sends the staged frames and the TERMINATE message, if there is one. The requests in those
 * frames have already completed, so the socket's limits are raised until TCP takes them. False
 * if it still does not.
 */
bool iwarp_send_final(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;

	sk->sk_userlocks |= SOCK_SNDBUF_LOCK;
	WRITE_ONCE(sk->sk_sndbuf, sk->sk_wmem_queued + SZ_256K);
	WRITE_ONCE(tcp_sk(sk)->notsent_lowat, INT_MAX);
	if (!send_staged(stream, false))
		return false;
	return !stream->terminate_length || iwarp_send_frame(stream, &(struct iwarp_frame){
		IWARP_TERMINATE, .last = true, .msn = 1, .length = stream->terminate_length,
		.payload = (const u8 *)&stream->terminate,
	});
}
