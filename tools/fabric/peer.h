/* SPDX-License-Identifier: MIT */
/* What an endpoint knows of another. It is made by the first packet, to or from that one. */
#ifndef FABRIC_PEER_H
#define FABRIC_PEER_H

#include "av.h"

TAILQ_HEAD(peers, peer);
TAILQ_HEAD(ops, op);
TAILQ_HEAD(messages, message);
TAILQ_HEAD(requests, request);
TAILQ_HEAD(windows, window);

struct peer {
	TAILQ_ENTRY(peer) node;
	struct endpoint *ep;
	struct address address;
	struct peer *older;		/* that had the same entry of the table */

	/* queue.c */
	TAILQ_ENTRY(peer) turn;		/* while it has a backlog */
	struct requests backlog;
	uint32_t in_flight;
	bool untried;			/* the kernel may still have a flow to its predecessor */

	/* Sending */
	struct ops offered;		/* and not yet granted in full */
	uint32_t next_sent;
	uint32_t credit;
	uint32_t sends;			/* unfinished operations, RMA included */
	uint32_t injects;		/* those of them that have a copy of their data */
	bool warned;			/* the log has said that there are too many */

	/* Receiving */
	struct messages early;		/* that have overtaken another or lack a part, in order */
	struct messages unexpected;
	struct ops matched;		/* receives that need more windows */
	struct windows windows;
	uint32_t next_expected;
	uint32_t open_windows;
	uint32_t spent;			/* of its credit, and not given back */
	uint32_t owed;			/* the part of that whose messages have been received */
	uint32_t offers;		/* that no receive has taken */
	uint32_t kept;			/* its messages that are on a list */
	uint32_t posted;		/* receives that are directed at it */

	/* failure.c */
	fi_addr_t named_as;		/* by the application's latest call */
	enum cause cause;
	uint32_t silence;		/* in ticks, while it is waited for */
	bool peeked;			/* for a message of its, since the last tick */
	bool swept;			/* its operations have been ended */
	bool reported;			/* the application has had its cause */
	uint8_t report_in;		/* ticks, if an operation that nobody waits for was lost */
};

struct peer *peer_find(struct endpoint *ep, struct address address);
void peer_blame(struct peer *peer, enum cause cause);
void peer_free(struct peer *peer);

#endif
