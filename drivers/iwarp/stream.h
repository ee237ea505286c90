/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A TCP connection, from its handshake until its peer has closed too. The socket's
 * lock guards it. Its work item does all that may wait: it tells the connection
 * manager, and it alone frees the stream.
 */
#ifndef _KEEL_IWARP_STREAM_H
#define _KEEL_IWARP_STREAM_H

#include <linux/bvec.h>
#include <net/tcp.h>
#include <keel/stream.h>

#include "qp.h"

/* How often the watchdog checks a peer's progress, and a lingering stream checks for its close. */
#define IWARP_CHECK_INTERVAL (2 * HZ)

enum iwarp_phase {
	IWARP_CONNECTING,
	IWARP_AWAITING_MPA,		/* the peer's MPA request or reply */
	IWARP_AWAITING_ACCEPT,		/* the owner has the request, and has not answered */
	IWARP_RUNNING,
	IWARP_LINGERING,
};

struct iwarp_watchdog {
	bool armed;
	u32 progress;
	unsigned long progress_at;	/* when that was last seen to change */
	unsigned long next_check;
};

struct iwarp_linger {
	bool may_be_long;
	bool is_long;			/* and counted as such */
	unsigned long unacked_at;	/* when TCP was last seen to have data to deliver */
	unsigned long next_check;
};

/* A batch of frames that TCP has not taken in full yet. Each piece holds its page. */
struct iwarp_staged {
	struct bio_vec pieces[3];
	u32 count;
	u32 length;
	u32 sent;
};

static inline void iwarp_staged_release(struct iwarp_staged *staged)
{
	for (u32 i = 0; i < staged->count; i++)
		put_page(staged->pieces[i].bv_page);
	*staged = (struct iwarp_staged){};
}

struct iwarp_stream {
	struct keel_stream base;
	struct socket *sock;
	struct mem_cgroup *memcg;	/* pays for the framer's buffer, which a peer can grow */
	struct wait_queue_entry wait;	/* for all news of the socket but data */
	void (*plain_data_ready)(struct sock *sk);
	struct work_struct work;
	struct work_struct io_work;	/* see iwarp_stream_io_work() */
	struct timer_list timer;	/* queues the work */
	struct keel_gate gate;		/* doorbells */
	struct iwarp_qp __rcu *qp;	/* changes under that QP's lock */
	struct keel_device *device;	/* of the QP that it has or had, with a reference */

	enum iwarp_phase phase;
	bool passive;
	bool for_kernel;		/* its QP is a kernel client's */
	struct iwarp_watchdog watchdog;
	struct iwarp_linger linger;
	u32 acked;			/* TCP's snd_una at the last check of those two */
	int socket_err;			/* kept until the sends before it have been delivered */
	struct iwarp_framer framer;
	bool awaits_receive;		/* the next frame is a send that has found none */
	unsigned long awaits_since;	/* for a receive, or for room in the backlog */
	struct iwarp_staged staged;
	unsigned long starved_since;	/* 0 unless sending has failed for lack of memory */
	bool mid_message;		/* at the end of what is staged */

	struct iwarp_mpa mpa;		/* what we propose, and then what was negotiated */
	struct iwarp_mpa peer_mpa;
	u8 data[U8_MAX];		/* the private data of either */

	bool may_send;
	u8 rtr_repeats;			/* how often the RTR message may still be repeated */
	unsigned long first_frame_deadline;	/* 0 once a frame has come */
	bool up_due;
	bool reported;

	bool ended;
	int err;
	const char *reason;
	char peer_reason[80];
	u32 terminate_length;		/* if one is to be sent */
	struct iwarp_terminate terminate;

	/* Under listeners_lock, until the request has been reported. */
	struct iwarp_listener *listener;
	struct list_head listener_node;
	bool silent;			/* which of the listener's lists it is on */
	unsigned long arrived;
	const char *drop_reason;	/* set if the listener has given it up */
};

extern const struct keel_stream_ops iwarp_stream_ops;

static inline struct iwarp_stream *to_iwarp_stream(struct keel_stream *stream)
{
	return container_of(stream, struct iwarp_stream, base);
}

static inline void iwarp_stream_kick(struct iwarp_stream *stream)
{
	if (READ_ONCE(stream->for_kernel) && READ_ONCE(stream->phase) == IWARP_RUNNING)
		queue_work(iwarp_io_workqueue, &stream->io_work);
	else
		queue_work(iwarp_workqueue, &stream->work);
}

static inline void iwarp_stream_assert_locked(const struct iwarp_stream *stream)
{
	lockdep_assert(lockdep_is_held(&stream->sock->sk->sk_lock) ||
		       lockdep_is_held(&stream->sock->sk->sk_lock.slock));
}

/* stream.c */
struct iwarp_stream *iwarp_stream_alloc(const struct keel_stream_ends *ends);
void iwarp_stream_free(struct iwarp_stream *stream);
void iwarp_stream_start(struct iwarp_stream *stream, struct socket *sock);
void iwarp_close(struct keel_stream *stream, const void *data, u8 length);
void iwarp_streams_wait(void);

/* With the socket's lock. */
struct iwarp_qp *iwarp_stream_lock_qp(struct iwarp_stream *stream);
void iwarp_stream_end(struct iwarp_stream *stream, int err, const char *reason);
void iwarp_stream_terminate(struct iwarp_stream *stream, struct iwarp_qp *qp,
			    enum iwarp_fault fault, const struct iwarp_bytes *offender);
bool iwarp_stream_serve_kernel(struct iwarp_stream *stream);
void iwarp_stream_stalled(struct iwarp_stream *stream);
bool iwarp_stream_is_due(struct iwarp_stream *stream, unsigned long time);
void iwarp_stream_retry(struct iwarp_stream *stream, unsigned long since);

/* watchdog.c, with the socket's lock. */
void iwarp_watchdog_restart(struct iwarp_stream *stream);
void iwarp_watchdog_check(struct iwarp_stream *stream);

/* Call this after anything that may leave us waiting for the peer's bytes or for its ACK. */
static inline void iwarp_watchdog_arm(struct iwarp_stream *stream)
{
	if (unlikely(!stream->watchdog.armed))
		iwarp_watchdog_restart(stream);
}

/* linger.c. The last two need the socket's lock. */
int iwarp_linger_init(void);
void iwarp_linger_exit(void);
void iwarp_linger_begin(struct iwarp_stream *stream);
bool iwarp_linger_is_over(struct iwarp_stream *stream);

/* handshake.c */
struct keel_stream *iwarp_connect(const struct keel_stream_ends *ends, struct keel_qp *qp,
				  const struct keel_conn_param *param);
int iwarp_accept(struct keel_stream *stream, struct keel_qp *qp,
		 const struct keel_conn_param *param);
void iwarp_mpa_send_request(struct iwarp_stream *stream);
void iwarp_mpa_reject(struct iwarp_stream *stream, const void *data, u8 length);
void iwarp_mpa_received(struct iwarp_stream *stream, const struct iwarp_bytes *unit);
void iwarp_mpa_process(struct iwarp_stream *stream);
void iwarp_first_frame_timeout(struct iwarp_stream *stream);
struct keel_conn_param iwarp_peer_param(const struct iwarp_stream *stream);

/* receive.c */
void iwarp_receive(struct iwarp_stream *stream);

/* transmit.c. The first takes the socket's lock itself. */
void iwarp_transmit(struct iwarp_stream *stream);
bool iwarp_send_bytes(struct iwarp_stream *stream, const void *bytes, u32 length);
bool iwarp_send_frame(struct iwarp_stream *stream, const struct iwarp_frame *frame);
bool iwarp_send_final(struct iwarp_stream *stream);

#endif
