/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ultra Ethernet packet formats for reliable unordered delivery: a header of the
 * packet delivery sublayer (PDS), and one of the semantic sublayer (SES). No I/O
 * happens here.
 */
#ifndef _KEEL_RU_WIRE_H
#define _KEEL_RU_WIRE_H

#include <linux/bits.h>
#include <linux/types.h>

#define RU_UDP_PORT		4793
#define RU_MAX_HEADERS_SIZE	56
#define RU_MAX_PAYLOAD		4096

/*
 * PSNs that one flow can have outstanding. Every target keeps track of as many as an ACK has
 * bits for. One that keeps track of more says so in its ACKs, and ours does of RU_SPAN.
 */
#define RU_ACK_BITS		64
#define RU_SPAN			2048

enum ru_type {
	RU_REQUEST	= 2,
	RU_ACK		= 8,	/* the form with a bitmap */
	RU_NACK		= 10,
};

/* The first two are Keel's own, in bits that 0.1.0 ignores. */
enum ru_delivery_flags {
	RU_PATIENT	= 0x01,	/* a request may come again much later; responses echo it */
	RU_CLOSING	= 0x02,	/* in an empty read that is not answered: the flow has ended */
	RU_SYN		= 0x04,	/* the initiator does not know the target's id yet */
	RU_ACK_REQUEST	= 0x08,
	RU_REPEATED	= 0x10,
	RU_MARKED	= 0x20,	/* in a response: the request had met congestion */
};

enum ru_opcode {
	RU_WRITE	= 1,
	RU_READ		= 2,
	RU_SEND		= 5,
};

enum ru_message_flags {
	RU_FIRST	= 0x01,
	RU_LAST		= 0x02,
	RU_IMMEDIATE	= 0x04,	/* on every packet, although only the first has the value */
};

/* In an ACK. */
enum ru_result {
	RU_OK		= 0x01,
	RU_FORBIDDEN	= 0x17,
	RU_FAILED	= 0x18,
	RU_BAD_KEY	= 0x1c,
	RU_TOO_LONG	= 0x22,
	RU_ABSENT	= 0x100,	/* never sent: the request waits for a page */
};

/* In a NACK. */
enum ru_nack_code {
	RU_NOT_READY	= 0x09,	/* the packet may come again */
	RU_NO_CONTEXT	= 0x0e,	/* an inquiry that is granted one finds its id in the NACK */
	RU_NOT_A_CRC	= 0x0f,	/* the packet is damaged, or signed for a job that has no secret */
};

/* A packet's headers in host order. A field that its type lacks is 0. */
struct ru_packet {
	u8 type;
	u8 delivery;		/* enum ru_delivery_flags */
	u8 opcode;		/* an ACK with RU_READ carries the data */
	u8 flags;		/* enum ru_message_flags */
	u8 code;		/* enum ru_result or enum ru_nack_code */
	u16 flow;		/* the initiator's id for the delivery context */
	u16 context;		/* the target's; in a SYN, how far psn is from the first */
	u16 message;
	u32 job;
	u32 psn;		/* of the request, also in its ACK or NACK */
	u32 base;		/* the sender of this packet is done with all PSNs before it */
	u32 span;		/* in an ACK: PSNs from base on that the target keeps track of */
	u32 seen_from;		/* in an ACK: base, or a later PSN */
	u64 seen;		/* a bit for each PSN from there on */
	u32 qpn;
	u32 source_id;
	union {
		u64 address;	/* of the message's first byte */
		u64 silence;	/* in an inquiry: milliseconds since the flow's first SYN */
	};
	union {
		u64 key;
		u64 first_psn;	/* in an inquiry or a close: that with which the flow opened */
	};
	u32 immediate;
	u32 total;		/* bytes in the message */
	u32 offset;		/* of this packet's in it */
	u32 length;		/* of the payload */
};

unsigned int ru_headers_size(const struct ru_packet *packet);
void ru_encode(const struct ru_packet *packet, u8 *to);
bool ru_decode(struct ru_packet *packet, const u8 *from, unsigned int size);
bool ru_check_payload(struct ru_packet *packet, unsigned int size);

#endif
