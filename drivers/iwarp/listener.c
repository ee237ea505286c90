// SPDX-License-Identifier: GPL-2.0
/* A listening socket, and the streams that it has accepted but not yet reported to the CM. */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "listener.h"
#include "socket.h"

#define MAX_PENDING	4096		/* and as many again in TCP's own queue */
#define BUDGET		64
#define PAUSE		(HZ / 10)
#define GRACE		HZ		/* before a silent stream must make room */

static DEFINE_SPINLOCK(listeners_lock);

struct iwarp_listener {
	struct keel_stream base;
	struct socket *sock;
	struct mem_cgroup *memcg;	/* pays for those that it accepts */
	struct wait_queue_entry wait;
	struct delayed_work work;

	/* Under listeners_lock. */
	struct list_head silent;	/* those whose request has not come, oldest first */
	struct list_head waiting;	/* for room in the backlog */
	u32 silent_count;
	u32 count;			/* of both */
};

static void remove_from_listener(struct iwarp_stream *stream)
{
	lockdep_assert_held(&listeners_lock);
	list_del(&stream->listener_node);
	stream->listener->silent_count -= stream->silent;
	stream->listener->count--;
	stream->listener = NULL;
}

void iwarp_listener_got_request(struct iwarp_stream *stream)
{
	guard(spinlock)(&listeners_lock);
	if (!stream->listener || !stream->silent)
		return;
	stream->silent = false;
	stream->listener->silent_count--;
	list_move_tail(&stream->listener_node, &stream->listener->waiting);
}

/* Each stream passes here before it is freed. */
void iwarp_listener_forget(struct iwarp_stream *stream)
{
	guard(spinlock)(&listeners_lock);
	if (stream->listener)
		remove_from_listener(stream);
}

static void drop_stream(struct iwarp_stream *stream, const char *reason)
{
	remove_from_listener(stream);
	WRITE_ONCE(stream->drop_reason, reason);
	iwarp_stream_kick(stream);
}

/*
 * Returns whether another stream may be accepted.
 *
 * Peers that connect and send no MPA request could fill the table and keep all others out, so
 * the oldest silent stream is dropped to make room. But a good peer is silent too while its
 * request is being retransmitted. So nothing is dropped if the table is mostly filled by
 * complete requests that wait for the backlog. New connections then wait in TCP's accept queue.
 */
static bool make_room(struct iwarp_listener *listener)
{
	struct iwarp_stream *stream;

	guard(spinlock)(&listeners_lock);
	if (listener->count < MAX_PENDING)
		return true;
	if (listener->silent_count < MAX_PENDING / 2)
		return false;
	list_for_each_entry(stream, &listener->silent, listener_node) {
		if (time_before(jiffies, stream->arrived + GRACE))
			break;
		if (READ_ONCE(stream->phase) == IWARP_AWAITING_MPA) {
			drop_stream(stream, "it was silent while others waited");
			return true;
		}
	}
	return false;
}

static int accept_one(struct iwarp_listener *listener)
{
	struct iwarp_stream *stream;
	struct socket *sock;
	int err;

	if (reqsk_queue_empty(&inet_csk(listener->sock->sk)->icsk_accept_queue))
		return -EAGAIN;
	stream = make_room(listener) ? iwarp_stream_alloc(&listener->base.ends) : NULL;
	if (!stream)
		return -ENOBUFS;

	err = kernel_accept(listener->sock, &sock, O_NONBLOCK);
	if (err || !iwarp_socket_ends(sock, &stream->base.ends)) {
		if (!err)
			sock_release(sock);
		iwarp_stream_free(stream);
		return err;
	}
	stream->passive = true;
	stream->phase = IWARP_AWAITING_MPA;
	scoped_guard(spinlock, &listeners_lock) {
		stream->listener = listener;
		list_add_tail(&stream->listener_node, &listener->silent);
		stream->silent = true;
		listener->silent_count++;
		listener->count++;
	}
	iwarp_stream_start(stream, sock);
	return 0;
}

static void iwarp_listener_work(struct work_struct *item)
{
	struct iwarp_listener *listener = container_of(item, struct iwarp_listener, work.work);
	struct mem_cgroup *previous = set_active_memcg(listener->memcg);
	int err = 0;

	for (int budget = BUDGET; budget && !err; budget--)
		err = accept_one(listener);
	set_active_memcg(previous);
	if (err != -EAGAIN)
		queue_delayed_work(iwarp_workqueue, &listener->work, err ? PAUSE : 0);
}

static int iwarp_listener_wake(struct wait_queue_entry *wait, unsigned int mode, int flags,
			       void *key)
{
	struct iwarp_listener *listener = container_of(wait, struct iwarp_listener, wait);

	queue_delayed_work(iwarp_workqueue, &listener->work, 0);
	return 0;
}

struct keel_stream *iwarp_listen(const struct keel_stream_ends *ends)
{
	struct iwarp_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);
	struct socket *sock = listener ? iwarp_socket_listen(ends, MAX_PENDING) : ERR_PTR(-ENOMEM);

	if (IS_ERR(sock)) {
		kfree(listener);
		return ERR_CAST(sock);
	}
	listener->base.ends = *ends;
	listener->sock = sock;
	listener->memcg = get_mem_cgroup_from_mm(NULL);
	INIT_LIST_HEAD(&listener->silent);
	INIT_LIST_HEAD(&listener->waiting);
	INIT_DELAYED_WORK(&listener->work, iwarp_listener_work);
	init_waitqueue_func_entry(&listener->wait, iwarp_listener_wake);
	add_wait_queue(sk_sleep(sock->sk), &listener->wait);
	queue_delayed_work(iwarp_workqueue, &listener->work, 0);
	return &listener->base;
}

/* The port is free when this returns. */
void iwarp_unlisten(struct keel_stream *base)
{
	struct iwarp_listener *listener = container_of(base, struct iwarp_listener, base);
	struct iwarp_stream *stream, *next;

	remove_wait_queue(sk_sleep(listener->sock->sk), &listener->wait);
	disable_delayed_work_sync(&listener->work);
	sock_release(listener->sock);
	scoped_guard(spinlock, &listeners_lock) {
		list_splice_init(&listener->silent, &listener->waiting);
		list_for_each_entry_safe(stream, next, &listener->waiting, listener_node)
			drop_stream(stream, "the listener has gone");
	}
	mem_cgroup_put(listener->memcg);
	kfree(listener);
}
