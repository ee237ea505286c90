/* SPDX-License-Identifier: GPL-2.0 */
/* The life of an id as a table, which does no I/O and knows no transport. */
#ifndef _KEEL_CM_STATE_H
#define _KEEL_CM_STATE_H

#include <keel/cm.h>

enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_LISTENING,
	CM_RESOLVING,
	CM_RESOLVED,
	CM_ROUTED,
	/* From here on there is, or was, a peer. */
	CM_REQUEST_SENT,
	CM_REPLY_RECEIVED,
	CM_REQUEST_RECEIVED,
	CM_REPLY_SENT,
	CM_ESTABLISHED,
	CM_DISCONNECT_SENT,
	CM_DISCONNECT_RECEIVED,
	CM_TIME_WAIT,
	CM_LOOKUP_SENT,			/* for the QP of a datagram service */
	CM_LOOKUP_RECEIVED,
	CM_ANSWERED,			/* over for us, but the peer may ask again */
	CM_CLOSED,
	CM_REMOVED,
	CM_STATES
};

enum cm_input {
	/* From the client. */
	CM_CONNECT,
	CM_LOOK_UP,
	CM_ACCEPT,
	CM_REJECT,
	CM_NOTICE_TRAFFIC,
	CM_DISCONNECT,
	CM_CLOSE,
	/* From the clock. */
	CM_TIME_OUT,
	/* From the peer, with the InfiniBand CM's names. */
	CM_GOT_REQUEST,			/* REQ or SIDR_REQ */
	CM_GOT_WAIT,			/* MRA */
	CM_GOT_REPLY,			/* REP or SIDR_REP */
	CM_GOT_READY,			/* RTU */
	CM_GOT_REJECT,			/* REJ */
	CM_GOT_DISCONNECT,		/* DREQ */
	CM_GOT_DISCONNECTED,		/* DREP */
	/* From a transport that has connections of its own, and needs no time-wait. */
	CM_STREAM_UP,
	CM_STREAM_DOWN,
	CM_UNREACHED,
	CM_INPUTS
};

enum cm_output {
	CM_SEND_NOTHING,
	CM_SEND_REQUEST,
	CM_SEND_WAIT,
	CM_SEND_REPLY,
	CM_SEND_READY,
	CM_SEND_REJECT,
	CM_SEND_DISCONNECT,
	CM_SEND_DISCONNECTED,
	CM_SEND_AGAIN,			/* the last that was neither a wait nor an echo */
};

#define CM_NO_EVENT U8_MAX

struct cm_transition {
	u8 from;
	u8 input;
	u8 to;
	u8 output;
	u8 event;			/* enum keel_cm_event_type */
	bool duplicate;			/* the peer has sent this before */
};

struct cm_state_info {
	const char *name;
	u8 listed_as;			/* by the rdma tool */
	bool repeats;			/* sends its output again until it times out */
	unsigned int timeout_ms;	/* 0 for never */
};

extern const struct cm_state_info cm_states[CM_STATES];

const struct cm_transition *cm_transition_find(enum cm_state from, enum cm_input input);

#endif
