/* SPDX-License-Identifier: MIT */
/*
 * What endpoints say to each other. Numbers are little-endian.
 *
 * An RU QP delivers each packet once, but in any order. So a sender numbers its messages to each
 * peer, and the receiver matches them in that order. A message travels in one of two ways:
 *
 *   EAGER ->              The data follows the header, in as many packets as it takes. If no
 *                         receive is posted, the receiver keeps a copy. The sender pays for that
 *                         from a credit, which it gets back when the message has been received.
 *
 *   OFFER ->              The data stays with the sender until a receive has matched. The
 *         <- GRANT        receiver then opens its buffer, a window at a time, and the sender
 *   write, or DATA ->     writes to it. If either cannot pin its side, DATA packets carry a copy.
 *
 * A sender that has no credit offers even a short message, and does not wait. So messages that
 * nobody receives never keep a later one from a receive that is posted for it.
 */
#ifndef FABRIC_WIRE_H
#define FABRIC_WIRE_H

#include <endian.h>
#include <stdint.h>

#define PROTOCOL_VERSION 1

/* A packet of this size fills its last frame. */
#define PACKET_MAX	(16U * 1024)
#define PAYLOAD_MAX	(PACKET_MAX - (uint32_t)sizeof(struct header))

/* Up to here, copying a message costs less than a round trip and pinning it at both ends. */
#define EAGER_MAX	(128U * 1024)
#define INJECT_MAX	1024U
#define WINDOW_MAX	(256U * 1024)

/* An eager message costs its length and this, which covers what the receiver keeps beside it. */
#define MESSAGE_COST	128U
#define CREDIT_MIN	(32U * 1024)
#define CREDIT_MAX	(16U * 1024 * 1024)

/* The unfinished operations that a sender may have for one peer, and so its unmatched offers. */
#define SENDS_MAX	65536U

enum packet_type {
	PACKET_EAGER,
	PACKET_OFFER,
	PACKET_GRANT,
	PACKET_DATA,
	PACKET_NOTICE,		/* the remote CQ data of an RMA write that has landed */
	PACKET_CREDIT,		/* a bare header, which also asks whether the peer is there */
	PACKET_GONE,		/* the endpoint of from_epoch has closed, or has given up on you */
	PACKET_TYPES
};

#define HEADER_TAGGED	1
#define HEADER_CQ_DATA	2

struct header {
	uint8_t version;
	uint8_t type;
	uint16_t flags;
	uint32_t credit;		/* given back, by a packet of any type */
	uint32_t from_epoch;
	uint32_t to_epoch;
	uint32_t message;		/* its number */
	union {
		uint32_t start;		/* EAGER: of this packet's data, in the message */
		uint32_t window;	/* GRANT and DATA; it is also the immediate of the write */
	};
	uint64_t length;		/* of the message; in a GRANT, of what is wanted of it */
	union {
		struct {
			uint64_t tag;
			uint64_t cq_data;
		};
		struct {
			uint64_t offset;	/* in the message */
			uint64_t address;
			uint32_t size;
			uint32_t key;		/* 0 if the window is not pinned */
		};
	};
};

/*
 * The address of an endpoint. Packets name their sender by its index alone, so all hosts must
 * have the same table, and the entry is here to check that. The epoch is random and never 0. It
 * tells an endpoint from those that had the entry before it.
 */
struct name {
	uint8_t gid[16];
	uint32_t qpn;
	uint32_t job;
	uint32_t index;
	uint32_t epoch;
};

#endif
