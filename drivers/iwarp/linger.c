// SPDX-License-Identifier: GPL-2.0
/*
 * How long a stream that has ended keeps its socket.
 *
 * Its sends completed when TCP took them, so they must still be delivered. A socket
 * that has been released is an orphan, which TCP gives up much sooner than a live one,
 * and resets as soon as the peer sends it data. So the stream keeps the socket, and
 * discards what comes, until the peer has closed too.
 *
 * No program answers for that memory any more, and TCP's limits on orphans do not see
 * it. So beyond the first seconds a stream stays only while that costs little. Otherwise
 * it leaves the socket to TCP, as close() does.
 */

#include <net/proto_memory.h>

#include "socket.h"
#include "stream.h"

#define FIN_LENGTH	1		/* in TCP's sequence numbers */
#define SHORT_LINGER	(5 * HZ)
#define MAX_LONG_LINGER	4096		/* streams on the host */

static atomic_t long_lingerers;

/* Before the phase changes. A stream that never ran has sent nothing that completed. */
void iwarp_linger_begin(struct iwarp_stream *stream)
{
	struct iwarp_linger *linger = &stream->linger;
	bool ran = stream->phase == IWARP_RUNNING;

	iwarp_stream_assert_locked(stream);
	linger->next_look = jiffies + (ran ? SHORT_LINGER : 0);
	linger->unacked_at = jiffies;
	linger->may_be_long = ran && stream->err != -EPROTO;
}

static bool may_stay(struct iwarp_stream *stream)
{
	struct iwarp_linger *linger = &stream->linger;
	u32 unacked = iwarp_socket_unacked(stream->sock);
	const struct sock *sk = stream->sock->sk;
	unsigned long limit;

	/* Leaving with the device lets its namespace go, and the module unload. */
	if (!linger->may_be_long || keel_device_is_gone(stream->device) ||
	    sk_under_global_memory_pressure(sk))
		return false;

	/* While data is unacknowledged it is TCP that gives up, by closing the socket. */
	iwarp_socket_note_progress(stream->sock, &stream->acked);
	if (unacked > FIN_LENGTH)
		linger->unacked_at = jiffies;

	/* A FIN alone is not worth keeping a namespace for, and an orphan repeats it too. */
	limit = unacked == FIN_LENGTH ? SHORT_LINGER : iwarp_socket_patience(stream->sock);
	if (time_after_eq(jiffies, linger->unacked_at + limit))
		return false;

	if (!linger->is_long)
		linger->is_long = atomic_add_unless(&long_lingerers, 1, MAX_LONG_LINGER);
	return linger->is_long;
}

/* Not to be called again once it has returned true. */
bool iwarp_linger_is_over(struct iwarp_stream *stream)
{
	struct iwarp_linger *linger = &stream->linger;

	iwarp_stream_assert_locked(stream);
	if (!iwarp_socket_peer_has_closed(stream->sock)) {
		if (!iwarp_stream_is_due(stream, linger->next_look))
			return false;
		if (may_stay(stream)) {
			linger->next_look = jiffies + IWARP_LOOK_INTERVAL;
			timer_reduce(&stream->timer, linger->next_look);
			return false;
		}
	}
	if (linger->is_long)
		atomic_dec(&long_lingerers);
	return true;
}
