/* SPDX-License-Identifier: MIT */
/*
 * An operation of the application, from its call until its completion has been read.
 *
 * Each list, request and window that works on it holds it. When the last lets go it is over, and
 * becomes an entry of its CQ. So a completion needs no memory, and a CQ cannot overflow.
 */
#ifndef FABRIC_OP_H
#define FABRIC_OP_H

#include "peer.h"

#define TX_FLAGS	(FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
			 FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_MORE)

#define ERROR_TEXT_SIZE	128

/* The arguments of any call that moves data. */
struct call {
	uint64_t flags;			/* with its kind and direction, as in a completion */
	void *buf;
	size_t len;
	void *desc;
	fi_addr_t addr;
	uint64_t tag;
	uint64_t ignore;
	uint64_t cq_data;
	uint64_t remote_address;
	uint64_t key;
	void *context;
};

struct op {
	TAILQ_ENTRY(op) node;
	struct call call;
	struct endpoint *ep;		/* neither of these is valid in a CQ */
	struct peer *peer;		/* NULL for a receive from anyone, until it matches */
	uint32_t index;			/* the peer's, in a CQ */
	uint32_t message;		/* its number */
	unsigned int holds;
	enum cause cause;
	size_t length;			/* of the message that a receive has matched */
	size_t wanted;			/* what is to be moved of that */
	size_t begun;
	char copy[];			/* of an injected buffer */
};

#define NO_INDEX UINT32_MAX

/* The application has no way to ask about it, and hears of it only if it fails. */
static inline bool call_is_unwatched(const struct call *call)
{
	return !call->context && !(call->flags & FI_COMPLETION);
}

static inline bool call_transmits(const struct call *call)
{
	return call->flags & (FI_SEND | FI_READ | FI_WRITE);
}

/* The caller holds it. */
struct op *op_new(struct endpoint *ep, struct peer *peer, const struct call *call);
void op_put(struct op *op);
void op_end(struct op *op, enum cause cause);

#endif
