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
 *
 * A socket also keeps its namespace, and with it the interfaces and the devices' names. So
 * streams do not stay in a namespace that nothing else keeps, such as a deleted container's.
 */

#include <net/netns/generic.h>
#include <net/proto_memory.h>

#include "compat.h"
#include "socket.h"
#include "stream.h"

#define FIN_LENGTH	1		/* in TCP's sequence numbers */
#define SHORT_LINGER	(5 * HZ)
#define MAX_LONG_LINGER	4096		/* streams on the host */

static atomic_t long_lingerers;

struct linger_net {
	atomic_t long_lingerers;	/* each has one reference to the namespace */
	bool abandoned;
};

static unsigned int linger_net_id;

static struct pernet_operations linger_net_ops = {
	.id	= &linger_net_id,
	.size	= sizeof(struct linger_net),
};

int __init iwarp_linger_init(void)
{
	return register_pernet_subsys(&linger_net_ops);
}

void iwarp_linger_exit(void)
{
	unregister_pernet_subsys(&linger_net_ops);
}

static struct linger_net *linger_net_of(const struct iwarp_stream *stream)
{
	return net_generic(sock_net(stream->sock->sk), linger_net_id);
}

/*
 * The kernel tells nobody that a namespace has been deleted, since that only drops a reference.
 * Once the sockets that linger have all that are left, nothing can enter it again. The verdict
 * is kept, because the first of them to become an orphan would look like another user.
 */
static bool namespace_is_abandoned(const struct iwarp_stream *stream)
{
	struct linger_net *ours = linger_net_of(stream);
	struct net *net = sock_net(stream->sock->sk);
	int references = ns_ref_read(net);

	/* It never goes, so newer kernels do not count its references. */
	if (net_eq(net, &init_net))
		return false;
	/* In this order, a stream that leaves meanwhile can only put the verdict off. */
	smp_rmb();
	if (references == atomic_read(&ours->long_lingerers))
		WRITE_ONCE(ours->abandoned, true);
	return READ_ONCE(ours->abandoned);
}

static bool begin_long_linger(struct iwarp_stream *stream)
{
	stream->linger.is_long = atomic_add_unless(&long_lingerers, 1, MAX_LONG_LINGER);
	if (stream->linger.is_long)
		atomic_inc(&linger_net_of(stream)->long_lingerers);
	return stream->linger.is_long;
}

/* Call before the phase changes. A stream that never ran has no completed sends to deliver. */
void iwarp_linger_begin(struct iwarp_stream *stream)
{
	struct iwarp_linger *linger = &stream->linger;
	bool ran = stream->phase == IWARP_RUNNING;

	iwarp_stream_assert_locked(stream);
	linger->next_check = jiffies + (ran ? SHORT_LINGER : 0);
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
	limit = unacked == FIN_LENGTH ? SHORT_LINGER : iwarp_stall_limit(stream->sock);
	if (time_after_eq(jiffies, linger->unacked_at + limit))
		return false;

	return (linger->is_long || begin_long_linger(stream)) && !namespace_is_abandoned(stream);
}

/* Not to be called again once it has returned true. */
bool iwarp_linger_is_over(struct iwarp_stream *stream)
{
	struct iwarp_linger *linger = &stream->linger;

	iwarp_stream_assert_locked(stream);
	if (!iwarp_socket_peer_has_closed(stream->sock)) {
		if (!iwarp_stream_is_due(stream, linger->next_check))
			return false;
		if (may_stay(stream)) {
			linger->next_check = jiffies + IWARP_CHECK_INTERVAL;
			timer_reduce(&stream->timer, linger->next_check);
			return false;
		}
	}
	if (linger->is_long) {
		atomic_dec(&linger_net_of(stream)->long_lingerers);
		atomic_dec(&long_lingerers);
	}
	return true;
}
