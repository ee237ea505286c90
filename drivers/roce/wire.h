/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand transport headers that RoCEv2 carries in UDP. No I/O happens here. */
#ifndef _KEEL_ROCE_WIRE_H
#define _KEEL_ROCE_WIRE_H

#include <linux/bitops.h>
#include <linux/types.h>

#define ROCE_BASE_HEADER_SIZE	12
#define ROCE_MAX_HEADERS_SIZE	(ROCE_BASE_HEADER_SIZE + 28)
#define ROCE_MAX_PAYLOAD	4096
#define ROCE_ICRC_SIZE		4
#define ROCE_PSN_MASK		0xffffff
#define ROCE_RNR_RETRY_FOR_EVER	7
#define ROCE_TIMEOUT_UNIT_NS	4096

/* The top three bits of an opcode. */
enum roce_service {
	ROCE_RC	= 0,
	ROCE_UC	= 1,
	ROCE_UD	= 3,
	ROCE_CN	= 4,	/* congestion notification, for a QP of any service */
};

enum roce_op {
	ROCE_NO_OP,
	ROCE_SEND,
	ROCE_WRITE,
	/* Reads, atomics and FLUSH: these have a response other than an ACK. */
	ROCE_READ,
	ROCE_COMPARE_SWAP,
	ROCE_FETCH_ADD,
	ROCE_ATOMIC_WRITE,
	ROCE_FLUSH,
	/* Responses. */
	ROCE_ACK,
	ROCE_READ_RESPONSE,
	ROCE_ATOMIC_RESPONSE,
	ROCE_CNP,
	ROCE_OPS
};

static inline bool roce_op_is_rd_atomic(enum roce_op op)
{
	return op >= ROCE_READ;
}

static inline bool roce_op_is_response(enum roce_op op)
{
	return op >= ROCE_ACK;
}

enum roce_flags {
	/* With the operation, these select the opcode. */
	ROCE_FIRST		= BIT(0),
	ROCE_LAST		= BIT(1),
	ROCE_IMMEDIATE		= BIT(2),
	ROCE_INVALIDATE		= BIT(3),

	ROCE_SOLICITED		= BIT(4),
	ROCE_ACK_REQUEST	= BIT(5),
};

#define ROCE_ONLY (ROCE_FIRST | ROCE_LAST)

enum roce_syndrome {
	ROCE_SYNDROME_KIND	= 0x60,
	ROCE_SYNDROME_OK	= 0x1f,		/* and no credits are counted */
	ROCE_SYNDROME_RNR	= 0x20,		/* plus the code of the time to wait */
	ROCE_SYNDROME_SEQUENCE	= 0x60,
	ROCE_SYNDROME_INVALID	= 0x61,
	ROCE_SYNDROME_ACCESS	= 0x62,
	ROCE_SYNDROME_OPERATION	= 0x63,
};

/* A packet's headers in host order. A field that its opcode lacks means nothing. */
struct roce_packet {
	u8 service;
	u8 op;
	u8 flags;
	u8 syndrome;
	u32 qpn;
	u32 psn;
	u32 psns;			/* 1, unless a read or a copy within the device */
	u32 length;			/* of the payload */
	u32 msn;
	u32 qkey;
	u32 source_qpn;
	u32 rkey;
	u32 rdma_length;
	u64 address;
	u64 operand;			/* the value to swap in or add, or the one found */
	u64 compare;
	u32 imm_or_rkey;		/* the immediate, or the key to invalidate */
	u8 placement;			/* of a FLUSH: enum ib_placement_type */
	u8 selectivity;			/* and its enum ib_selectivity_level */
};

enum roce_verdict { ROCE_GOOD, ROCE_MALFORMED, ROCE_BAD_OPCODE, ROCE_BAD_PKEY };

void roce_wire_init(void);
unsigned int roce_headers_size(const struct roce_packet *packet);
void roce_encode(const struct roce_packet *packet, u8 *to);
enum roce_verdict roce_decode(struct roce_packet *packet, const u8 *from, unsigned int size);

static inline unsigned int roce_padding(u32 length)
{
	return -length & 3;
}

/* How far @psn is ahead of @base, in the half of the circle that is nearer. */
static inline s32 roce_psn_distance(u32 psn, u32 base)
{
	return sign_extend32(psn - base, 23);
}

/* How many packets carry @length bytes. Even none takes one. */
static inline u32 roce_psns_for(u32 length, u32 mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

/*
 * Switches spread flows by the UDP source port. libibverbs defines it as the flow label
 * folded to 14 bits, so that a program can choose its route. A connection without a label
 * takes one from the product of its QP numbers, which is the same at both ends.
 */
static inline u16 roce_source_port(u32 flow_label, u32 qpn, u32 dest_qpn)
{
	u64 product = (u64)qpn * dest_qpn;

	if (!flow_label)
		flow_label = (product ^ product >> 20 ^ product >> 40) & GENMASK(19, 0);
	return GENMASK(15, 14) | ((flow_label ^ flow_label >> 14) & GENMASK(13, 0));
}

unsigned int roce_rnr_microseconds(unsigned int code);
unsigned int roce_rnr_code(unsigned int microseconds);

#endif
