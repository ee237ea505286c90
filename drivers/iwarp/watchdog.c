// SPDX-License-Identifier: GPL-2.0
/*
 * Ends a stream whose peer owes it bytes and has stopped sending.
 *
 * From this end, a peer that has stalled looks just like one whose TCP is still
 * retransmitting into an outage or a full queue. An answer to a probe does not tell
 * them apart either, since a congested queue drops large segments and lets small
 * ones through. So the watchdog waits until a TCP would have given up: see
 * iwarp_socket_patience().
 *
 * The data path only arms it. It then looks every few seconds, and disarms itself
 * when nothing is owed or unacknowledged, so an idle stream has no timer and
 * outlasts any outage.
 */

#include "socket.h"
#include "stream.h"

enum iwarp_debt {
	IWARP_OWES_NOTHING,
	IWARP_OWES_GREETING,
	IWARP_OWES_READY,		/* the ready-to-receive message */
	IWARP_OWES_REST,		/* of a frame, or of a send that has taken a receive */
	IWARP_OWES_RESPONSE,
};

/* Gives the peer its full time anew. */
void iwarp_watchdog_restart(struct iwarp_stream *stream)
{
	struct iwarp_watchdog *watchdog = &stream->watchdog;

	iwarp_stream_assert_locked(stream);
	watchdog->armed = true;
	watchdog->progress_at = jiffies;
	watchdog->next_look = jiffies + IWARP_LOOK_INTERVAL;
	timer_reduce(&stream->timer, watchdog->next_look);
}

static enum iwarp_debt find_debt(struct iwarp_stream *stream)
{
	enum iwarp_debt debt = IWARP_OWES_NOTHING;
	struct iwarp_qp *qp;

	if (stream->phase == IWARP_AWAITING)
		return IWARP_OWES_GREETING;
	/* The peer is not to blame for what we are not reading. */
	if (stream->awaits_receive)
		return IWARP_OWES_NOTHING;
	if (!stream->may_send && stream->terms.peer_to_peer)
		return IWARP_OWES_READY;

	qp = iwarp_stream_lock_qp(stream);
	if (!qp)
		return IWARP_OWES_NOTHING;
	if (stream->framer.held || qp->rq.has_request)
		debt = IWARP_OWES_REST;
	else if (qp->sq.reads)
		debt = IWARP_OWES_RESPONSE;
	spin_unlock_bh(&qp->lock);
	return debt;
}

/*
 * A number that changes when the peer makes progress. A read request can be queued
 * behind much of our own data, so while it is unanswered an ACK counts as progress
 * too. The messages of the handshake fit one segment, and earn no time by coming
 * in pieces.
 */
static u32 measure_progress(const struct iwarp_stream *stream, enum iwarp_debt debt)
{
	const struct tcp_sock *tp = tcp_sk(stream->sock->sk);

	if (debt == IWARP_OWES_RESPONSE)
		return tp->copied_seq + tp->snd_una;
	return debt == IWARP_OWES_REST ? tp->copied_seq : 0;
}

static void give_up(struct iwarp_stream *stream, enum iwarp_debt debt)
{
	if (debt == IWARP_OWES_GREETING)
		iwarp_stream_end(stream, -ETIMEDOUT,
				 stream->passive ? "it did not finish its MPA request" :
						   "it sent no MPA reply");
	else if (debt == IWARP_OWES_READY)
		iwarp_stream_end(stream, -ETIMEDOUT, "it sent no ready-to-receive message");
	else
		iwarp_stream_stalled(stream);
}

/* For the work item, after it has read what there is. */
void iwarp_watchdog_look(struct iwarp_stream *stream)
{
	struct iwarp_watchdog *watchdog = &stream->watchdog;
	enum iwarp_debt debt;
	u32 progress;

	iwarp_stream_assert_locked(stream);
	if (!watchdog->armed || stream->ended || !iwarp_stream_is_due(stream, watchdog->next_look))
		return;

	iwarp_socket_note_progress(stream->sock, &stream->acked);
	debt = find_debt(stream);
	iwarp_socket_probe(stream->sock, debt != IWARP_OWES_NOTHING);
	watchdog->armed = debt != IWARP_OWES_NOTHING || iwarp_socket_unacked(stream->sock);
	if (!watchdog->armed)
		return;

	progress = measure_progress(stream, debt);
	if (debt == IWARP_OWES_NOTHING || progress != watchdog->progress) {
		watchdog->progress = progress;
		watchdog->progress_at = jiffies;
	}
	if (time_after(jiffies, watchdog->progress_at + iwarp_socket_patience(stream->sock))) {
		give_up(stream, debt);
		return;
	}
	watchdog->next_look = jiffies + IWARP_LOOK_INTERVAL;
	timer_reduce(&stream->timer, watchdog->next_look);
}
