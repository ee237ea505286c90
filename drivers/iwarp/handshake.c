// SPDX-License-Identifier: GPL-2.0
/*
 * MPA's request and reply, and what the two sides agree in them. Each side takes
 * as many reads as the other wants to make, up to the device's limit.
 */

#include <linux/module.h>

#include "socket.h"
#include "stream.h"

#define COURTESY	(HZ / 4)
#define REMINDERS	4

static bool crc;
module_param(crc, bool, 0644);
MODULE_PARM_DESC(crc, "Ask for MPA's CRC, which is also used if the peer asks (default 0)");

static int set_revision(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 2);
}

static const struct kernel_param_ops revision_ops = { .set = set_revision, .get = param_get_uint };
static unsigned int mpa_revision = 2;
module_param_cb(mpa_revision, &revision_ops, &mpa_revision, 0644);
MODULE_PARM_DESC(mpa_revision, "The revision of MPA to connect with, 1 or 2 (default 2)");

static void send_greeting(struct iwarp_stream *stream, const void *data, u8 length)
{
	u8 bytes[IWARP_GREETING_HEADER + IWARP_DEPTHS_SIZE + U8_MAX];
	struct iwarp_greeting greeting = stream->terms;

	greeting.data = data;
	greeting.data_length = length;
	iwarp_send_bytes(stream, bytes, iwarp_greeting_encode(&greeting, bytes));
}

void iwarp_send_request(struct iwarp_stream *stream)
{
	send_greeting(stream, stream->data, stream->terms.data_length);
	stream->phase = IWARP_AWAITING;
	iwarp_socket_established(stream->sock);
	iwarp_watchdog_restart(stream);
}

void iwarp_send_rejection(struct iwarp_stream *stream, const void *data, u8 length)
{
	stream->terms.rejects = true;
	send_greeting(stream, data, length);
}

/* The stream keeps what it has heard, and its work item weighs that next. */
void iwarp_hear_greeting(struct iwarp_stream *stream, const struct iwarp_bytes *unit)
{
	struct iwarp_greeting heard;

	if (!iwarp_greeting_decode(&heard, unit->data, unit->length) ||
	    heard.is_reply == stream->passive) {
		iwarp_stream_end(stream, -EPROTO, "it does not speak MPA");
		return;
	}
	memcpy(stream->data, heard.data, min(heard.data_length, sizeof(stream->data)));
	heard.data = stream->data;
	heard.rejects &= heard.is_reply;
	stream->heard = heard;
}

/* With no word from the peer, the programs must have agreed by themselves. */
static u8 stated(const struct iwarp_greeting *heard, u16 depth, u8 otherwise)
{
	if (!heard->enhanced || depth == IWARP_DEPTH_UNSTATED)
		return otherwise;
	return min(depth, IWARP_MAX_READS);
}

/* The request, until it has been accepted, and else what was agreed. */
struct keel_cm_offer iwarp_peer_offer(const struct iwarp_stream *stream)
{
	bool has_data = !stream->passive || !stream->offered;

	return (struct keel_cm_offer){
		.data		= stream->data,
		.data_length	= has_data ? min(stream->heard.data_length, U8_MAX) : 0,
		.max_reads	= stream->terms.max_reads,
		.max_peer_reads	= stream->terms.max_peer_reads,
	};
}

static void agree_on_depths(struct iwarp_stream *stream, u8 max_reads, u8 max_peer_reads)
{
	const struct iwarp_greeting *heard = &stream->heard;

	stream->terms.max_reads = min(max_reads, stated(heard, heard->max_peer_reads, max_reads));
	stream->terms.max_peer_reads = max(max_peer_reads, stated(heard, heard->max_reads, 0));
}

static const char *find_unsupported(const struct iwarp_greeting *heard)
{
	if (heard->revision < 1 || heard->revision > 2)
		return "its revision of MPA is not 1 or 2";
	if (heard->wants_markers)
		return "it needs MPA markers, which are not supported";
	if (heard->data_length > U8_MAX)
		return "it has more than 255 bytes of private data";
	return NULL;
}

static void weigh_request(struct iwarp_stream *stream)
{
	const struct iwarp_greeting *heard = &stream->heard;
	const char *problem = find_unsupported(heard);

	stream->terms = (struct iwarp_greeting){
		.is_reply	= true,
		.wants_crc	= heard->wants_crc || READ_ONCE(crc),
		.revision	= clamp(heard->revision, 1, 2),
		.enhanced	= heard->enhanced,
		.peer_to_peer	= heard->peer_to_peer,
	};
	/* Either is an ordinary message to us. An empty send would use up a receive. */
	if (heard->peer_to_peer)
		stream->terms.ready = heard->ready == IWARP_READY_BY_READ ? IWARP_READY_BY_READ :
									    IWARP_READY_BY_WRITE;
	agree_on_depths(stream, IWARP_MAX_READS, heard->enhanced ? 0 : IWARP_MAX_READS);

	if (problem) {
		iwarp_send_rejection(stream, NULL, 0);
		iwarp_stream_end(stream, -EPROTO, problem);
	} else {
		stream->phase = IWARP_HOLDING;
		stream->awaits_since = jiffies;
	}
}

static enum iwarp_fault check_reply(const struct iwarp_greeting *heard)
{
	if (heard->max_reads > IWARP_MAX_READS && heard->max_reads != IWARP_DEPTH_UNSTATED)
		return IWARP_BAD_DEPTH;
	if (heard->peer_to_peer && !(heard->ready & IWARP_READY_BY_WRITE))
		return IWARP_NO_READY;
	return IWARP_NO_FAULT;
}

static void start_initiator(struct iwarp_stream *stream)
{
	struct iwarp_answer *answers = iwarp_answers_alloc(stream->terms.max_peer_reads);
	struct iwarp_qp *qp = answers ? iwarp_stream_lock_qp(stream) : NULL;
	enum iwarp_fault fault = check_reply(&stream->heard);

	if (!qp) {
		iwarp_stream_end(stream, -ECONNABORTED,
				 answers ? "its QP has been destroyed or stopped" :
					   "memory is short");
	} else if (fault) {
		iwarp_stream_terminate(stream, qp, fault, NULL);
	} else {
		iwarp_qp_start(qp, stream->terms.max_reads, stream->terms.max_peer_reads, &answers);
		stream->phase = IWARP_RUNNING;
		stream->may_send = true;
		stream->up_due = true;
	}
	if (qp)
		spin_unlock_bh(&qp->lock);
	kfree(answers);
}

static void say_ready(struct iwarp_stream *stream)
{
	iwarp_send_frame(stream, &(struct iwarp_frame){ IWARP_WRITE, .last = true, .stag = 1 });
}

/*
 * No frame has come from the peer yet.
 *
 * Without a ready-to-receive message a responder must let the initiator speak
 * first. Programs do not know that, so it waits only until the reply has been read.
 *
 * The in-tree siw overlooks what arrives just after its reply until more does, so
 * an initiator says again that it is ready.
 */
void iwarp_break_silence(struct iwarp_stream *stream)
{
	stream->may_send = true;
	stream->speak_at = 0;
	if (!stream->reminders)
		return;
	if (tcp_rtx_and_write_queues_empty(stream->sock->sk) && !stream->staged.bv_page &&
	    !stream->mid_message)
		say_ready(stream);
	if (--stream->reminders)
		stream->speak_at = jiffies + (COURTESY << (REMINDERS - stream->reminders));
}

static void weigh_reply(struct iwarp_stream *stream)
{
	const struct iwarp_greeting *heard = &stream->heard;
	const char *problem = find_unsupported(heard);
	struct iwarp_greeting *terms = &stream->terms;

	if (heard->rejects || problem) {
		iwarp_stream_end(stream, heard->rejects ? -ECONNRESET : -EPROTO,
				 heard->rejects ? "the peer said no" : problem);
		return;
	}
	terms->revision = min(terms->revision, heard->revision);
	terms->wants_crc |= heard->wants_crc;
	terms->peer_to_peer &= heard->peer_to_peer;
	agree_on_depths(stream, terms->max_reads, terms->max_peer_reads);

	start_initiator(stream);
	if (!terms->peer_to_peer || stream->ended)
		return;
	say_ready(stream);
	stream->reminders = REMINDERS;
	stream->speak_at = jiffies + COURTESY;
}

void iwarp_weigh_greeting(struct iwarp_stream *stream)
{
	if (stream->passive)
		weigh_request(stream);
	else
		weigh_reply(stream);
}

static int link_qp(struct iwarp_stream *stream, struct iwarp_qp *qp)
{
	lockdep_assert_held(&qp->lock);
	if (qp->stream || qp->base.attr.state > KEEL_QP_RTR)
		return keel_refuse(-EINVAL, "QP %u is connecting or in %s", qp->base.obj.id,
				   keel_qp_state_name(qp->base.attr.state));
	qp->stream = stream;
	stream->device = keel_device_get(qp->base.obj.dev);
	rcu_assign_pointer(stream->qp, qp);
	return 0;
}

struct keel_stream *iwarp_connect(const struct keel_stream_ends *ends, struct keel_qp *base,
				  const struct keel_cm_offer *offer)
{
	struct iwarp_stream *stream = iwarp_stream_alloc(ends);
	bool enhanced = READ_ONCE(mpa_revision) == 2;
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct socket *sock;
	int err;

	if (!stream)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a connection"));
	stream->terms = (struct iwarp_greeting){
		.wants_crc	= READ_ONCE(crc),
		.revision	= enhanced ? 2 : 1,
		.enhanced	= enhanced,
		.peer_to_peer	= enhanced,
		.ready		= IWARP_READY_BY_WRITE,
		.max_reads	= offer->max_reads,
		.max_peer_reads	= offer->max_peer_reads,
		.data_length	= offer->data_length,
	};
	memcpy(stream->data, offer->data, offer->data_length);

	scoped_guard(spinlock_bh, &qp->lock)
		err = link_qp(stream, qp);
	sock = err ? NULL : iwarp_socket_connect(ends);
	if (IS_ERR(sock)) {
		err = keel_refuse_for(&base->obj.owner, PTR_ERR(sock),
				      "TCP cannot connect from %pISc port %u: %pe",
				      keel_printable(&ends->local.addr), ends->local.port, sock);
		scoped_guard(spinlock_bh, &qp->lock)
			iwarp_qp_unlink(qp);
	}
	if (err) {
		iwarp_stream_free(stream);
		return ERR_PTR(err);
	}
	iwarp_stream_start(stream, sock);
	return &stream->base;
}

static int start_responder(struct iwarp_stream *stream, struct iwarp_qp *qp)
{
	struct iwarp_answer *answers = iwarp_answers_alloc(stream->terms.max_peer_reads);
	int err;

	if (!answers)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	scoped_guard(spinlock_bh, &qp->lock) {
		err = link_qp(stream, qp);
		if (!err)
			iwarp_qp_start(qp, stream->terms.max_reads, stream->terms.max_peer_reads,
				       &answers);
	}
	kfree(answers);
	return err;
}

/* With a ready-to-receive message agreed, it is that which establishes the connection. */
int iwarp_accept(struct keel_stream *base, struct keel_qp *qp, const struct keel_cm_offer *offer)
{
	struct iwarp_stream *stream = to_iwarp_stream(base);
	int err;

	lock_sock(stream->sock->sk);
	agree_on_depths(stream, offer->max_reads,
			max(offer->max_peer_reads,
			    stream->terms.ready == IWARP_READY_BY_READ ? 1 : 0));
	if (stream->ended)
		err = keel_refuse(-ECONNRESET, "the peer has given up waiting");
	else
		err = start_responder(stream, to_iwarp_qp(qp));
	if (!err) {
		stream->phase = IWARP_RUNNING;
		stream->up_due = !stream->terms.peer_to_peer;
		stream->speak_at = stream->terms.peer_to_peer ? 0 : jiffies + COURTESY;
		send_greeting(stream, offer->data, offer->data_length);
		iwarp_watchdog_restart(stream);
		iwarp_stream_kick(stream);
	}
	release_sock(stream->sock->sk);
	return err;
}
