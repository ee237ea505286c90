/* SPDX-License-Identifier: GPL-2.0 */
/* The life of an id as a table, which does no I/O and knows no transport. */
#ifndef _KEEL_CM_STATE_H
#define _KEEL_CM_STATE_H

#include "cm.h"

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
	/* From the peer. */
	CM_GOT_REQUEST,
	CM_GOT_WAIT,
	CM_GOT_REPLY,
	CM_GOT_READY,
	CM_GOT_REJECT,
	CM_GOT_DISCONNECT,
	CM_GOT_DISCONNECTED,
	/* From a transport that has connections of its own, and needs no time-wait. */
	CM_STREAM_UP,
	CM_STREAM_DOWN,
	CM_UNREACHED,
	CM_INPUTS
};

enum cm_output {
	CM_SAY_NOTHING,
	CM_SAY_REQUEST,
	CM_SAY_WAIT,
	CM_SAY_REPLY,
	CM_SAY_READY,
	CM_SAY_REJECT,
	CM_SAY_DISCONNECT,
	CM_SAY_DISCONNECTED,
	CM_SAY_AGAIN,			/* the last that was neither a wait nor an echo */
};

#define CM_NO_EVENT U8_MAX

struct cm_transition {
	u8 from;
	u8 input;
	u8 to;
	u8 output;
	u8 event;			/* enum keel_cm_event_type */
	bool duplicate;			/* the peer has said this before */
};

struct cm_state_info {
	const char *name;
	u8 listed_as;			/* by the rdma tool */
	bool repeats;			/* says its output again until it times out */
	unsigned int timeout_ms;	/* 0 for never */
};

extern const struct cm_state_info cm_states[CM_STATES];

const struct cm_transition *cm_transition_find(enum cm_state from, enum cm_input input);

#endif
