/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Between the connection manager and an iWARP provider. A stream is a TCP
 * connection with MPA on it. The core knows the ids and the port mapper; the
 * provider knows the wire, and moves the QP. It also decides when a peer has been
 * silent for too long, in the handshake as well: the core sets a stream no deadline.
 */
#ifndef _KEEL_STREAM_H
#define _KEEL_STREAM_H

#include <keel/cm.h>

/* The addresses are those on the wire. */
struct keel_stream_ends {
	struct net *net;		/* the provider holds it for as long as it needs */
	int vrf;
	kuid_t uid;			/* for routing */
	struct keel_endpoint local;
	struct keel_endpoint peer;
	u8 traffic_class;
	bool one_family;
	bool port_reserved;		/* the port mapper keeps local.port bound for this use */
	bool any_port;			/* another will do if local.port is taken */
	u32 id;				/* for the core; a listener passes it to its streams */
};

/* The start of a provider's stream or listener. */
struct keel_stream {
	struct keel_stream_ends ends;

	/* The core's, and zero at first. */
	struct keel_endpoint actual_peer;
	unsigned long first_requested;
	bool backlogged;
};

/*
 * These are called with the lock of the stream's id held, so calls for different streams
 * run at the same time. They may sleep, but not wait for the network or for a call of
 * the functions below, which take that lock.
 */
struct keel_stream_ops {
	bool (*maps_ports)(void);	/* whether it wants its ports from the port mapper */

	struct keel_stream *(*listen)(const struct keel_stream_ends *ends);
	void (*unlisten)(struct keel_stream *listener);

	struct keel_stream *(*connect)(const struct keel_stream_ends *ends, struct keel_qp *qp,
				       const struct keel_conn_param *param);
	int (*accept)(struct keel_stream *stream, struct keel_qp *qp,
		      const struct keel_conn_param *param);
	/* Starts to end it. One that has not been accepted is rejected, with this private data. */
	void (*close)(struct keel_stream *stream, const void *data, u8 length);
};

/*
 * A stream has come to a listener, and made its request. Returns 0, -EAGAIN to be
 * called again a little later, or another error if it should be rejected.
 */
int keel_stream_request(struct keel_stream *stream, const struct keel_conn_param *param);

void keel_stream_up(struct keel_stream *stream, const struct keel_conn_param *param);

/**
 * keel_stream_down() - the last call for every stream, after which it can be freed
 * @stream: the stream
 * @err: 0 if either side closed it in order, -ECONNREFUSED if nothing listens,
 *	-ECONNRESET if the peer rejected or reset it, -EPROTO or -ECONNABORTED if
 *	the peer or we could not go on, and else why the peer was not reached
 * @reason: ends a sentence for the id's owner; NULL if there is nothing to explain.
 *	With -ECONNREFUSED and -EPROTO it is a constant.
 * @param: the private data of a rejection
 */
void keel_stream_down(struct keel_stream *stream, int err, const char *reason,
		      const struct keel_conn_param *param);

#endif
