// SPDX-License-Identifier: GPL-2.0
/*
 * MPA's request and reply, and what is negotiated in them. Each side raises its IRD to the
 * peer's ORD, up to the device's limit, and lowers its ORD to the peer's IRD.
 */

#include <linux/module.h>

#include "socket.h"
#include "stream.h"

#define FIRST_FRAME_WAIT	(HZ / 4)
#define RTR_REPEATS		4

static bool crc;
module_param(crc, bool, 0644);
MODULE_PARM_DESC(crc, "Ask for MPA's CRC, which is also used if the peer asks (default 0)");

static int iwarp_set_revision(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 2);
}

static const struct kernel_param_ops revision_ops = {
	.set = iwarp_set_revision,
	.get = param_get_uint,
};

static unsigned int mpa_revision = 2;
module_param_cb(mpa_revision, &revision_ops, &mpa_revision, 0644);
MODULE_PARM_DESC(mpa_revision, "The revision of MPA to connect with, 1 or 2 (default 2)");

static void send_mpa(struct iwarp_stream *stream, const void *data, u8 length)
{
	u8 bytes[IWARP_MPA_HEADER + IWARP_IRD_ORD_SIZE + U8_MAX];
	struct iwarp_mpa mpa = stream->mpa;

	mpa.data = data;
	mpa.data_length = length;
	iwarp_send_bytes(stream, bytes, iwarp_mpa_encode(&mpa, bytes));
}

void iwarp_mpa_send_request(struct iwarp_stream *stream)
{
	send_mpa(stream, stream->data, stream->mpa.data_length);
	stream->phase = IWARP_AWAITING_MPA;
	iwarp_socket_established(stream->sock);
	iwarp_watchdog_restart(stream);
}

void iwarp_mpa_reject(struct iwarp_stream *stream, const void *data, u8 length)
{
	stream->mpa.rejects = true;
	send_mpa(stream, data, length);
}

/* Stores the peer's request or reply. The stream's work item then calls iwarp_mpa_process(). */
void iwarp_mpa_received(struct iwarp_stream *stream, const struct iwarp_bytes *unit)
{
	struct iwarp_mpa peer;

	if (!iwarp_mpa_decode(&peer, unit->data, unit->length) ||
	    peer.is_reply == stream->passive) {
		iwarp_stream_end(stream, -EPROTO, "it does not speak MPA");
		return;
	}
	memcpy(stream->data, peer.data, min(peer.data_length, sizeof(stream->data)));
	peer.data = stream->data;
	peer.rejects &= peer.is_reply;
	stream->peer_mpa = peer;
}

/* If the peer states no IRD or ORD, as in revision 1, the applications must agree on them. */
static u8 peer_depth(const struct iwarp_mpa *peer, u16 depth, u8 otherwise)
{
	if (!peer->enhanced || depth == IWARP_DEPTH_UNSTATED)
		return otherwise;
	return min(depth, IWARP_MAX_READS);
}

/* The parameters for a connection event: the peer's request, or later the negotiated values. */
struct keel_conn_param iwarp_peer_param(const struct iwarp_stream *stream)
{
	bool has_data = !stream->passive || !stream->reported;

	return (struct keel_conn_param){
		.private_data		= stream->data,
		.private_data_len	= has_data ? min(stream->peer_mpa.data_length, U8_MAX) : 0,
		.initiator_depth	= stream->mpa.ord,
		.responder_resources	= stream->mpa.ird,
	};
}

static void negotiate_ird_ord(struct iwarp_stream *stream, u8 ord, u8 ird)
{
	const struct iwarp_mpa *peer = &stream->peer_mpa;

	stream->mpa.ord = min(ord, peer_depth(peer, peer->ird, ord));
	stream->mpa.ird = max(ird, peer_depth(peer, peer->ord, 0));
}

static const char *find_unsupported(const struct iwarp_mpa *peer)
{
	if (peer->revision < 1 || peer->revision > 2)
		return "its revision of MPA is not 1 or 2";
	if (peer->wants_markers)
		return "it needs MPA markers, which are not supported";
	if (peer->data_length > U8_MAX)
		return "it has more than 255 bytes of private data";
	return NULL;
}

static void process_request(struct iwarp_stream *stream)
{
	const struct iwarp_mpa *peer = &stream->peer_mpa;
	const char *problem = find_unsupported(peer);

	stream->mpa = (struct iwarp_mpa){
		.is_reply	= true,
		.wants_crc	= peer->wants_crc || READ_ONCE(crc),
		.revision	= clamp(peer->revision, 1, 2),
		.enhanced	= peer->enhanced,
		.peer_to_peer	= peer->peer_to_peer,
	};
	/* An empty read or write needs no special handling, but an empty send uses a receive. */
	if (peer->peer_to_peer)
		stream->mpa.rtr = peer->rtr == IWARP_RTR_READ ? IWARP_RTR_READ : IWARP_RTR_WRITE;
	negotiate_ird_ord(stream, IWARP_MAX_READS, peer->enhanced ? 0 : IWARP_MAX_READS);

	if (problem) {
		iwarp_mpa_reject(stream, NULL, 0);
		iwarp_stream_end(stream, -EPROTO, problem);
	} else {
		stream->phase = IWARP_AWAITING_ACCEPT;
		stream->awaits_since = jiffies;
	}
}

static enum iwarp_fault check_reply(const struct iwarp_mpa *peer)
{
	if (peer->ord > IWARP_MAX_READS && peer->ord != IWARP_DEPTH_UNSTATED)
		return IWARP_BAD_DEPTH;
	if (peer->peer_to_peer && !(peer->rtr & IWARP_RTR_WRITE))
		return IWARP_NO_RTR;
	return IWARP_NO_FAULT;
}

/* Allocates all that the stream needs to run. Returns the QP's queue of inbound reads, or NULL. */
static struct iwarp_inbound_read *prepare_to_run(struct iwarp_stream *stream)
{
	if (stream->for_kernel && !iwarp_stream_serve_kernel(stream))
		return NULL;
	return iwarp_inbound_alloc(stream->mpa.ird);
}

static void start_initiator(struct iwarp_stream *stream)
{
	struct iwarp_inbound_read *inbound = prepare_to_run(stream);
	struct iwarp_qp *qp = inbound ? iwarp_stream_lock_qp(stream) : NULL;
	enum iwarp_fault fault = check_reply(&stream->peer_mpa);

	if (!qp) {
		iwarp_stream_end(stream, -ECONNABORTED,
				 inbound ? "its QP has been destroyed or stopped" :
					   "memory is short");
	} else if (fault) {
		iwarp_stream_terminate(stream, qp, fault, NULL);
	} else {
		iwarp_qp_start(qp, stream->mpa.ord, stream->mpa.ird, &inbound);
		WRITE_ONCE(stream->phase, IWARP_RUNNING);
		stream->may_send = true;
		stream->up_due = true;
	}
	if (qp)
		spin_unlock_bh(&qp->lock);
	kfree(inbound);
}

static void send_rtr(struct iwarp_stream *stream)
{
	iwarp_send_frame(stream, &(struct iwarp_frame){ IWARP_WRITE, .last = true, .stag = 1 });
}

/*
 * Called when no frame has come from the peer within FIRST_FRAME_WAIT of the handshake.
 *
 * On a responder without an RTR message, RFC 5044 forbids sending before the initiator's first
 * frame. Programs written for siw do not know that rule, and would hang. So the responder waits
 * only long enough for the initiator to have read the MPA reply, and then sends.
 *
 * On an initiator, the peer may be the in-tree siw, which overlooks data that arrives just after
 * its reply until more data comes. So the initiator repeats its RTR message a few times.
 */
void iwarp_first_frame_timeout(struct iwarp_stream *stream)
{
	stream->may_send = true;
	stream->first_frame_deadline = 0;
	if (!stream->rtr_repeats)
		return;
	if (tcp_rtx_and_write_queues_empty(stream->sock->sk) && !stream->staged.count &&
	    !stream->mid_message)
		send_rtr(stream);
	if (--stream->rtr_repeats)
		stream->first_frame_deadline =
			jiffies + (FIRST_FRAME_WAIT << (RTR_REPEATS - stream->rtr_repeats));
}

static void process_reply(struct iwarp_stream *stream)
{
	const struct iwarp_mpa *peer = &stream->peer_mpa;
	const char *problem = find_unsupported(peer);
	struct iwarp_mpa *mpa = &stream->mpa;

	if (peer->rejects || problem) {
		iwarp_stream_end(stream, peer->rejects ? -ECONNRESET : -EPROTO,
				 peer->rejects ? "the peer said no" : problem);
		return;
	}
	mpa->revision = min(mpa->revision, peer->revision);
	mpa->wants_crc |= peer->wants_crc;
	mpa->peer_to_peer &= peer->peer_to_peer;
	negotiate_ird_ord(stream, mpa->ord, mpa->ird);

	start_initiator(stream);
	if (!mpa->peer_to_peer || stream->ended)
		return;
	send_rtr(stream);
	stream->rtr_repeats = RTR_REPEATS;
	stream->first_frame_deadline = jiffies + FIRST_FRAME_WAIT;
}

void iwarp_mpa_process(struct iwarp_stream *stream)
{
	if (stream->passive)
		process_request(stream);
	else
		process_reply(stream);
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
				  const struct keel_conn_param *param)
{
	struct iwarp_stream *stream = iwarp_stream_alloc(ends);
	bool enhanced = READ_ONCE(mpa_revision) == 2;
	struct iwarp_qp *qp = to_iwarp_qp(base);
	struct socket *sock;
	int err;

	if (!stream)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a connection"));
	stream->mpa = (struct iwarp_mpa){
		.wants_crc	= READ_ONCE(crc),
		.revision	= enhanced ? 2 : 1,
		.enhanced	= enhanced,
		.peer_to_peer	= enhanced,
		.rtr		= IWARP_RTR_WRITE,
		.ord		= param->initiator_depth,
		.ird		= param->responder_resources,
		.data_length	= param->private_data_len,
	};
	memcpy(stream->data, param->private_data, param->private_data_len);
	stream->for_kernel = keel_object_is_kernel(&base->obj);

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
	struct iwarp_inbound_read *inbound;
	int err;

	WRITE_ONCE(stream->for_kernel, keel_object_is_kernel(&qp->base.obj));
	inbound = prepare_to_run(stream);
	if (!inbound)
		return keel_refuse(-ENOMEM, "no memory for a connection");
	scoped_guard(spinlock_bh, &qp->lock) {
		err = link_qp(stream, qp);
		if (!err)
			iwarp_qp_start(qp, stream->mpa.ord, stream->mpa.ird, &inbound);
	}
	kfree(inbound);
	return err;
}

/* With a ready-to-receive message agreed, it is that which establishes the connection. */
int iwarp_accept(struct keel_stream *base, struct keel_qp *qp, const struct keel_conn_param *param)
{
	struct iwarp_stream *stream = to_iwarp_stream(base);
	int err;

	lock_sock(stream->sock->sk);
	negotiate_ird_ord(stream, param->initiator_depth,
			  max(param->responder_resources,
			      stream->mpa.rtr == IWARP_RTR_READ ? 1 : 0));
	if (stream->ended)
		err = keel_refuse(-ECONNRESET, "the peer has given up waiting");
	else
		err = start_responder(stream, to_iwarp_qp(qp));
	if (!err) {
		WRITE_ONCE(stream->phase, IWARP_RUNNING);
		stream->up_due = !stream->mpa.peer_to_peer;
		if (!stream->mpa.peer_to_peer)
			stream->first_frame_deadline = jiffies + FIRST_FRAME_WAIT;
		send_mpa(stream, param->private_data, param->private_data_len);
		iwarp_watchdog_restart(stream);
		iwarp_stream_kick(stream);
	}
	release_sock(stream->sock->sk);
	return err;
}
