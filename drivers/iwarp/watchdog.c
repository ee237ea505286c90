// SPDX-License-Identifier: GPL-2.0
/*
 * Ends a stream that is waiting for bytes from its peer, if the peer has stopped sending.
 *
 * From this end, a peer that has stalled looks just like one whose TCP is still retransmitting
 * into an outage or a full queue. An answer to a probe does not tell them apart either, since a
 * congested queue drops large segments and lets small ones through. So the watchdog waits until
 * a TCP would have given up: see iwarp_stall_limit().
 *
 * The data path only arms the watchdog. It then checks every few seconds, and disarms itself
 * when nothing is pending or unacknowledged. An idle stream therefore has no timer, and outlasts
 * any outage.
 */

#include "socket.h"
#include "stream.h"

enum iwarp_pending {
	IWARP_PENDING_NOTHING,
	IWARP_PENDING_MPA,
	IWARP_PENDING_RTR,		/* the ready-to-receive message */
	IWARP_PENDING_REST,		/* of a frame, or of a send that has taken a receive */
	IWARP_PENDING_RESPONSE,
};

/* Starts the stall limit afresh. */
void iwarp_watchdog_restart(struct iwarp_stream *stream)
{
	struct iwarp_watchdog *watchdog = &stream->watchdog;

	iwarp_stream_assert_locked(stream);
	watchdog->armed = true;
	watchdog->progress_at = jiffies;
	watchdog->next_check = jiffies + IWARP_CHECK_INTERVAL;
	timer_reduce(&stream->timer, watchdog->next_check);
}

static enum iwarp_pending find_pending(struct iwarp_stream *stream)
{
	enum iwarp_pending pending = IWARP_PENDING_NOTHING;
	struct iwarp_qp *qp;

	if (stream->phase == IWARP_AWAITING_MPA)
		return IWARP_PENDING_MPA;
	/* We have stopped reading, so the lack of progress is not the peer's. */
	if (stream->awaits_receive)
		return IWARP_PENDING_NOTHING;
	if (!stream->may_send && stream->mpa.peer_to_peer)
		return IWARP_PENDING_RTR;

	qp = iwarp_stream_lock_qp(stream);
	if (!qp)
		return IWARP_PENDING_NOTHING;
	if (stream->framer.held || qp->rq.has_request)
		pending = IWARP_PENDING_REST;
	else if (qp->sq.reads)
		pending = IWARP_PENDING_RESPONSE;
	spin_unlock_bh(&qp->lock);
	return pending;
}

/*
 * A number that changes when the peer makes progress. A read request can be queued
 * behind much of our own data, so while it is unanswered an ACK counts as progress
 * too. The messages of the handshake fit one segment, and earn no time by coming
 * in pieces.
 */
static u32 measure_progress(const struct iwarp_stream *stream, enum iwarp_pending pending)
{
	const struct tcp_sock *tp = tcp_sk(stream->sock->sk);

	if (pending == IWARP_PENDING_RESPONSE)
		return tp->copied_seq + tp->snd_una;
	return pending == IWARP_PENDING_REST ? tp->copied_seq : 0;
}

static void end_stalled(struct iwarp_stream *stream, enum iwarp_pending pending)
{
	if (pending == IWARP_PENDING_MPA)
		iwarp_stream_end(stream, -ETIMEDOUT,
				 stream->passive ? "it did not finish its MPA request" :
						   "it sent no MPA reply");
	else if (pending == IWARP_PENDING_RTR)
		iwarp_stream_end(stream, -ETIMEDOUT, "it sent no ready-to-receive message");
	else
		iwarp_stream_stalled(stream);
}

/* For the work item, after it has read what there is. */
void iwarp_watchdog_check(struct iwarp_stream *stream)
{
	struct iwarp_watchdog *watchdog = &stream->watchdog;
	enum iwarp_pending pending;
	u32 progress;

	iwarp_stream_assert_locked(stream);
	if (!watchdog->armed || stream->ended || !iwarp_stream_is_due(stream, watchdog->next_check))
		return;

	iwarp_socket_note_progress(stream->sock, &stream->acked);
	pending = find_pending(stream);
	iwarp_socket_probe(stream->sock, pending != IWARP_PENDING_NOTHING);
	watchdog->armed = pending != IWARP_PENDING_NOTHING || iwarp_socket_unacked(stream->sock);
	if (!watchdog->armed)
		return;

	progress = measure_progress(stream, pending);
	if (pending == IWARP_PENDING_NOTHING || progress != watchdog->progress) {
		watchdog->progress = progress;
		watchdog->progress_at = jiffies;
	}
	if (time_after(jiffies, watchdog->progress_at + iwarp_stall_limit(stream->sock))) {
		end_stalled(stream, pending);
		return;
	}
	watchdog->next_check = jiffies + IWARP_CHECK_INTERVAL;
	timer_reduce(&stream->timer, watchdog->next_check);
}
