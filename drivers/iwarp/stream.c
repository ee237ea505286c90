// SPDX-License-Identifier: GPL-2.0
/* A stream's state machine: what its work item does in each phase, and how the stream ends. */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "listener.h"
#include "socket.h"

#define FIRST_CAPACITY	2048		/* for a frame of the usual MTU */
#define SLOW_RETRY	(HZ / 4)

static atomic_t stream_count;

/* NULL if it has none. Otherwise the caller releases qp->lock, with spin_unlock_bh(). */
struct iwarp_qp *iwarp_stream_lock_qp(struct iwarp_stream *stream)
{
	struct iwarp_qp *qp;

	guard(rcu)();
	qp = rcu_dereference(stream->qp);
	if (!qp)
		return NULL;
	spin_lock_bh(&qp->lock);
	if (qp->stream == stream)
		return qp;
	spin_unlock_bh(&qp->lock);
	return NULL;
}

/* Nothing more is sent or placed after this. The first cause is the one that is reported. */
void iwarp_stream_end(struct iwarp_stream *stream, int err, const char *reason)
{
	iwarp_stream_assert_locked(stream);
	if (stream->ended)
		return;
	stream->ended = true;
	stream->err = err;
	stream->reason = reason;
	iwarp_stream_kick(stream);
}

/* With the QP's lock too. @offender is the frame that is at fault, if one is. */
void iwarp_stream_terminate(struct iwarp_stream *stream, struct iwarp_qp *qp,
			    enum iwarp_fault fault, const struct iwarp_bytes *offender)
{
	const struct iwarp_fault_info *info = &iwarp_faults[fault];
	bool failed = qp->base.attr.state == KEEL_QP_ERROR;

	stream->terminate_length = iwarp_terminate_fill(&stream->terminate, fault,
							offender ? offender->data : NULL,
							offender ? offender->length : 0);
	iwarp_stream_end(stream, fault == IWARP_LOCAL_FAULT ? -ECONNABORTED : -EPROTO,
			 info->reason);
	iwarp_count(&qp->base, info->counter);
	iwarp_qp_fail(qp);
	/* If the QP had failed already, an error completion has told its owner. */
	if (!failed)
		keel_object_event(&qp->base.obj, info->counter == IWARP_DROP_ACCESS ?
				  KEEL_EVENT_QP_ACCESS_ERROR : KEEL_EVENT_QP_FATAL);
}

void iwarp_stream_stalled(struct iwarp_stream *stream)
{
	struct iwarp_qp *qp = iwarp_stream_lock_qp(stream);

	if (!qp)
		return;
	iwarp_stream_terminate(stream, qp, IWARP_STALLED, NULL);
	spin_unlock_bh(&qp->lock);
}

/* A QP that never got to RTS can connect again. */
static void release_qp(struct iwarp_stream *stream)
{
	struct iwarp_qp *qp = iwarp_stream_lock_qp(stream);

	if (!qp)
		return;
	if (stream->phase != IWARP_RUNNING) {
		iwarp_qp_unlink(qp);
	} else {
		iwarp_qp_fail(qp);
		if (stream->err)
			keel_object_event(&qp->base.obj, KEEL_EVENT_QP_FATAL);
	}
	spin_unlock_bh(&qp->lock);
}

void iwarp_close(struct keel_stream *base, const void *data, u8 length)
{
	struct iwarp_stream *stream = to_iwarp_stream(base);

	lock_sock(stream->sock->sk);
	if (stream->phase == IWARP_AWAITING_ACCEPT && !stream->ended)
		iwarp_mpa_reject(stream, data, length);
	iwarp_stream_end(stream, 0, NULL);
	release_qp(stream);
	release_sock(stream->sock->sk);
}

/* Whether @time has come. If not, the timer is set to run the work item by then. */
bool iwarp_stream_is_due(struct iwarp_stream *stream, unsigned long time)
{
	if (time_after_eq(jiffies, time))
		return true;
	timer_reduce(&stream->timer, time);
	return false;
}

/*
 * Schedules the next poll for something that causes no wake-up, and has been awaited @since
 * then. Most such waits are brief, so polling starts at every tick and slows down as the wait
 * goes on.
 */
void iwarp_stream_retry(struct iwarp_stream *stream, unsigned long since)
{
	unsigned long waited = jiffies - since;

	timer_reduce(&stream->timer, jiffies + max(clamp(waited / 2, 1, SLOW_RETRY), waited / 128));
}

static void iwarp_step_connecting(struct iwarp_stream *stream)
{
	if (stream->sock->sk->sk_state == TCP_ESTABLISHED)
		iwarp_mpa_send_request(stream);
}

static void iwarp_step_awaiting_mpa(struct iwarp_stream *stream)
{
	iwarp_receive(stream);
	if (stream->framer.mpa_done && !stream->ended)
		iwarp_mpa_process(stream);
	else
		iwarp_watchdog_check(stream);
}

static bool grow_buffer(struct iwarp_stream *stream, u32 size)
{
	struct iwarp_framer *framer = &stream->framer;
	u32 capacity = round_up(size, SZ_8K);
	struct mem_cgroup *previous = set_active_memcg(stream->memcg);
	u8 *buffer = kvmalloc(capacity, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	set_active_memcg(previous);
	if (!buffer)
		return false;
	memcpy(buffer, framer->buffer, framer->held);
	kvfree(framer->buffer);
	framer->buffer = buffer;
	framer->capacity = capacity;
	return true;
}

/*
 * Prepares a stream, before it runs, for I/O that must not wait for memory. It gets a buffer for
 * the largest frame now, and its socket's allocations may fail but never sleep. The socket also
 * gets pages of its own to copy into, since those of a task that is reclaiming may be in use.
 */
bool iwarp_stream_serve_kernel(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;

	iwarp_stream_assert_locked(stream);
	if (!grow_buffer(stream, IWARP_MAX_FRAME))
		return false;
	sk->sk_allocation = GFP_ATOMIC | __GFP_NOWARN;
	sk->sk_use_task_frag = false;
	return true;
}

static void iwarp_step_running(struct iwarp_stream *stream)
{
	iwarp_receive(stream);
	while (stream->framer.wanted > stream->framer.capacity && !stream->ended) {
		if (!grow_buffer(stream, stream->framer.wanted))
			iwarp_stream_end(stream, -ECONNABORTED, "there is no memory for a frame");
		iwarp_receive(stream);
	}
	while (stream->first_frame_deadline && !stream->ended &&
	       iwarp_stream_is_due(stream, stream->first_frame_deadline))
		iwarp_first_frame_timeout(stream);

	if (stream->ended)
		return;
	if (stream->awaits_receive)
		iwarp_stream_retry(stream, stream->awaits_since);
	else if (stream->framer.held && iwarp_socket_peer_has_closed(stream->sock))
		iwarp_stream_stalled(stream);
	iwarp_watchdog_check(stream);
}

static const char *socket_reason(int err)
{
	if (err == -ECONNREFUSED)
		return "nothing listens there";
	return err == -ECONNRESET || err == -EPIPE ? "the peer reset the TCP connection" :
						     "TCP does not get through";
}

/*
 * After the phase has read what there is. TCP keeps what it has acknowledged readable
 * after a reset, as after a FIN, so either waits behind a send that awaits a receive.
 */
static void check_for_end(struct iwarp_stream *stream)
{
	bool running = stream->phase == IWARP_RUNNING;
	int err = stream->socket_err ?: sock_error(stream->sock->sk);

	stream->socket_err = err;
	if (READ_ONCE(stream->drop_reason) && !stream->reported)
		iwarp_stream_end(stream, -ECONNABORTED, stream->drop_reason);
	else if ((running || !stream->passive) && !rcu_access_pointer(stream->qp))
		iwarp_stream_end(stream, running ? 0 : -ECONNABORTED,
				 running ? NULL : "its QP has been destroyed or stopped");
	else if (err && !stream->awaits_receive)
		iwarp_stream_end(stream, err, socket_reason(err));
	else if (iwarp_socket_peer_has_closed(stream->sock) && !stream->awaits_receive)
		iwarp_stream_end(stream, running ? 0 : -ECONNRESET,
				 running ? NULL : "the peer hung up during MPA");
}

static void run_phases(struct iwarp_stream *stream)
{
	static void (*const steps[IWARP_LINGERING])(struct iwarp_stream *stream) = {
		[IWARP_CONNECTING]	= iwarp_step_connecting,
		[IWARP_AWAITING_MPA]	= iwarp_step_awaiting_mpa,
		[IWARP_RUNNING]		= iwarp_step_running,
	};
	enum iwarp_phase phase;

	do {
		phase = stream->phase;
		if (steps[phase] && !stream->ended)
			steps[phase](stream);
	} while (stream->phase != phase);
	check_for_end(stream);
}

/* A request for which the listener has no room waits, as one in TCP's accept queue does. */
static void report_request(struct iwarp_stream *stream)
{
	const struct keel_conn_param request = iwarp_peer_param(stream);
	unsigned long deadline = stream->awaits_since + iwarp_stall_limit(stream->sock);
	int err = keel_stream_request(&stream->base, &request);

	stream->reported = !err;
	if (err == -EAGAIN && time_before(jiffies, deadline)) {
		iwarp_listener_got_request(stream);
		iwarp_stream_retry(stream, stream->awaits_since);
		return;
	}
	iwarp_listener_forget(stream);
	if (!err)
		return;
	lock_sock(stream->sock->sk);
	iwarp_mpa_reject(stream, NULL, 0);
	iwarp_stream_end(stream, err, err == -EAGAIN ? "the backlog stayed full" : NULL);
	release_sock(stream->sock->sk);
}

/*
 * Sends what is left and then a FIN. The socket stays open, because closing it with unread data
 * would reset the connection and lose what we have sent last.
 */
static void finish_stream(struct iwarp_stream *stream)
{
	const struct keel_conn_param rejection = iwarp_peer_param(stream);
	struct sock *sk = stream->sock->sk;
	bool whole;

	lock_sock(sk);
	release_qp(stream);
	whole = iwarp_send_final(stream);
	if (!whole && !stream->reason) {
		stream->err = -ECONNABORTED;
		stream->reason = "TCP did not take its last bytes";
	}
	iwarp_linger_begin(stream);
	WRITE_ONCE(stream->phase, IWARP_LINGERING);
	release_sock(sk);

	/* A FIN tells the peer that it has received everything, so otherwise send a reset. */
	if (whole)
		kernel_sock_shutdown(stream->sock, SHUT_WR);
	else
		tcp_abort(sk, ECONNABORTED);
	iwarp_listener_forget(stream);
	keel_stream_down(&stream->base, stream->err, stream->reason,
			 stream->peer_mpa.rejects ? &rejection : NULL);
}

static bool has_lingered(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;
	bool done;

	lock_sock(sk);
	iwarp_receive(stream);
	done = iwarp_linger_is_over(stream);
	if (done) {
		sk->sk_data_ready = stream->plain_data_ready;
		sk->sk_user_data = NULL;
	}
	release_sock(sk);
	return done;
}

static void destroy_stream(struct iwarp_stream *stream)
{
	keel_gate_close(&stream->gate);
	remove_wait_queue(sk_sleep(stream->sock->sk), &stream->wait);
	timer_shutdown_sync(&stream->timer);
	disable_work_sync(&stream->io_work);
	disable_work(&stream->work);
	iwarp_socket_close(stream->sock);
	iwarp_stream_free(stream);
}

static void iwarp_stream_work(struct work_struct *item)
{
	struct iwarp_stream *stream = container_of(item, struct iwarp_stream, work);
	struct keel_conn_param reply;
	enum iwarp_phase phase;
	bool up, ended;

	lock_sock(stream->sock->sk);
	if (stream->phase != IWARP_LINGERING)
		run_phases(stream);
	phase = stream->phase;
	ended = stream->ended;
	up = stream->up_due;
	stream->up_due = false;
	release_sock(stream->sock->sk);

	if (up) {
		reply = iwarp_peer_param(stream);
		keel_stream_up(&stream->base, &reply);
	}
	if (ended && phase != IWARP_LINGERING)
		finish_stream(stream);

	if (ended && has_lingered(stream))
		destroy_stream(stream);
	else if (!ended && phase == IWARP_AWAITING_ACCEPT && !stream->reported)
		report_request(stream);
	else if (!ended && phase == IWARP_RUNNING && stream->for_kernel)
		iwarp_stream_kick(stream);
	else if (!ended && phase == IWARP_RUNNING)
		iwarp_transmit(stream);
}

/*
 * Stands in for iwarp_stream_work() while the stream of a kernel client is running. That work
 * item calls the connection manager, and so can wait for a task that is waiting for memory. If
 * the memory is to come from writing pages out over this very stream, that would be a deadlock.
 * So this one moves the data and fails the QP, and passes on only what the manager has to hear.
 */
static void iwarp_stream_io_work(struct work_struct *item)
{
	struct iwarp_stream *stream = container_of(item, struct iwarp_stream, io_work);
	unsigned int flags = memalloc_noio_save();
	bool ended, up;

	lock_sock(stream->sock->sk);
	if (!stream->ended)
		run_phases(stream);
	ended = stream->ended;
	up = stream->up_due;
	if (ended)
		release_qp(stream);
	release_sock(stream->sock->sk);

	if (ended || up)
		queue_work(iwarp_workqueue, &stream->work);
	if (!ended)
		iwarp_transmit(stream);
	memalloc_noio_restore(flags);
}

/* Frames are placed at once, in the softirq that brought them. */
static void iwarp_stream_data_ready(struct sock *sk)
{
	struct iwarp_stream *stream = sk->sk_user_data;

	if (stream->phase >= IWARP_RUNNING)
		iwarp_receive(stream);
	else
		iwarp_stream_kick(stream);
}

static int iwarp_stream_wake(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	iwarp_stream_kick(container_of(wait, struct iwarp_stream, wait));
	return 0;
}

static void iwarp_stream_timer(struct timer_list *timer)
{
	iwarp_stream_kick(container_of(timer, struct iwarp_stream, timer));
}

/* Its work is held back until it has been started. */
struct iwarp_stream *iwarp_stream_alloc(const struct keel_stream_ends *ends)
{
	struct iwarp_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL_ACCOUNT);
	u8 *buffer = kmalloc(FIRST_CAPACITY, GFP_KERNEL_ACCOUNT);

	if (!stream || !buffer) {
		kfree(buffer);
		kfree(stream);
		return NULL;
	}
	atomic_inc(&stream_count);
	stream->base.ends = *ends;
	stream->memcg = get_mem_cgroup_from_mm(NULL);
	stream->framer = (struct iwarp_framer){ buffer, FIRST_CAPACITY };
	stream->arrived = jiffies;
	INIT_WORK(&stream->work, iwarp_stream_work);
	disable_work(&stream->work);
	INIT_WORK(&stream->io_work, iwarp_stream_io_work);
	timer_setup(&stream->timer, iwarp_stream_timer, 0);
	init_waitqueue_func_entry(&stream->wait, iwarp_stream_wake);
	keel_gate_open(&stream->gate);
	return stream;
}

void iwarp_stream_free(struct iwarp_stream *stream)
{
	iwarp_staged_release(&stream->staged);
	kvfree(stream->framer.buffer);
	if (stream->device)
		keel_device_put(stream->device);
	mem_cgroup_put(stream->memcg);
	kfree(stream);
	if (atomic_dec_and_test(&stream_count))
		wake_up_var(&stream_count);
}

/* Takes over @sock. The stream may be gone when this returns. */
void iwarp_stream_start(struct iwarp_stream *stream, struct socket *sock)
{
	struct sock *sk = sock->sk;

	sock_hold(sk);
	iwarp_socket_tune(sock);
	stream->sock = sock;

	lock_sock(sk);
	stream->plain_data_ready = sk->sk_data_ready;
	sk->sk_user_data = stream;
	sk->sk_data_ready = iwarp_stream_data_ready;
	add_wait_queue(sk_sleep(sk), &stream->wait);
	if (stream->passive) {
		iwarp_socket_established(sock);
		iwarp_watchdog_restart(stream);
	}
	/* Under the lock, which keeps a work that a packet has queued from freeing the stream. */
	enable_and_queue_work(iwarp_workqueue, &stream->work);
	release_sock(sk);
	sock_put(sk);
}

/* With no device left, every stream is on its way to its end. */
void iwarp_streams_wait(void)
{
	wait_var_event(&stream_count, !atomic_read(&stream_count));
}
