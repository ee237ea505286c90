// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/bitfield.h>
#include <linux/export.h>
#include <linux/unaligned.h>
#include <keel/device.h>

#include "wire.h"

/* The base header's first word, and the other two. */
#define OPCODE		GENMASK(31, 24)
#define SOLICITED	BIT(23)
#define MIGRATED	BIT(22)
#define PADDING		GENMASK(21, 20)
#define VERSION		GENMASK(19, 16)
#define PKEY		GENMASK(15, 0)
#define BECN		BIT(30)
#define NUMBER		GENMASK(23, 0)
#define ACK_REQUEST	BIT(31)

#define FULL_MEMBER	0x8000
#define SYNDROME	0x7f	/* its top bit is reserved */
#define SERVICE_SHIFT	5
#define FORM		(ROCE_ONLY | ROCE_IMMEDIATE | ROCE_INVALIDATE)

/* What follows the base header, in this order. A datagram's own header comes first. */
enum parts {
	FLUSH	= BIT(0),
	RDMA	= BIT(1),
	ATOMIC	= BIT(2),
	ACK	= BIT(3),
	FOUND	= BIT(4),
	EXTRA	= BIT(5),
	PAYLOAD	= BIT(6),
};

/* The one word of the FLUSH header. */
#define SELECTIVITY	GENMASK(5, 4)
#define PLACEMENT	GENMASK(3, 0)

/* A CNP has only reserved bytes after its base header. */
#define CNP_OPCODE	0x81
#define CNP_RESERVED	16

#define RC	BIT(ROCE_RC)
#define RC_UC	(RC | BIT(ROCE_UC))
#define ALL	(RC_UC | BIT(ROCE_UD))
#define MIDDLE	0
#define IMM	ROCE_IMMEDIATE
#define INV	ROCE_INVALIDATE

/* By the low five bits of the opcode. */
static const struct meaning {
	u8 op;
	u8 form;
	u8 services;
	u8 parts;
} meanings[BIT(SERVICE_SHIFT)] = {
	[0x00] = { ROCE_SEND,		 ROCE_FIRST,	  RC_UC, PAYLOAD },
	[0x01] = { ROCE_SEND,		 MIDDLE,	  RC_UC, PAYLOAD },
	[0x02] = { ROCE_SEND,		 ROCE_LAST,	  RC_UC, PAYLOAD },
	[0x03] = { ROCE_SEND,		 ROCE_LAST | IMM, RC_UC, EXTRA | PAYLOAD },
	[0x04] = { ROCE_SEND,		 ROCE_ONLY,	  ALL,	 PAYLOAD },
	[0x05] = { ROCE_SEND,		 ROCE_ONLY | IMM, ALL,	 EXTRA | PAYLOAD },
	[0x06] = { ROCE_WRITE,		 ROCE_FIRST,	  RC_UC, RDMA | PAYLOAD },
	[0x07] = { ROCE_WRITE,		 MIDDLE,	  RC_UC, PAYLOAD },
	[0x08] = { ROCE_WRITE,		 ROCE_LAST,	  RC_UC, PAYLOAD },
	[0x09] = { ROCE_WRITE,		 ROCE_LAST | IMM, RC_UC, EXTRA | PAYLOAD },
	[0x0a] = { ROCE_WRITE,		 ROCE_ONLY,	  RC_UC, RDMA | PAYLOAD },
	[0x0b] = { ROCE_WRITE,		 ROCE_ONLY | IMM, RC_UC, RDMA | EXTRA | PAYLOAD },
	[0x0c] = { ROCE_READ,		 ROCE_ONLY,	  RC,	 RDMA },
	[0x0d] = { ROCE_READ_RESPONSE,	 ROCE_FIRST,	  RC,	 ACK | PAYLOAD },
	[0x0e] = { ROCE_READ_RESPONSE,	 MIDDLE,	  RC,	 PAYLOAD },
	[0x0f] = { ROCE_READ_RESPONSE,	 ROCE_LAST,	  RC,	 ACK | PAYLOAD },
	[0x10] = { ROCE_READ_RESPONSE,	 ROCE_ONLY,	  RC,	 ACK | PAYLOAD },
	[0x11] = { ROCE_ACK,		 ROCE_ONLY,	  RC,	 ACK },
	[0x12] = { ROCE_ATOMIC_RESPONSE, ROCE_ONLY,	  RC,	 ACK | FOUND },
	[0x13] = { ROCE_COMPARE_SWAP,	 ROCE_ONLY,	  RC,	 ATOMIC },
	[0x14] = { ROCE_FETCH_ADD,	 ROCE_ONLY,	  RC,	 ATOMIC },
	[0x16] = { ROCE_SEND,		 ROCE_LAST | INV, RC,	 EXTRA | PAYLOAD },
	[0x17] = { ROCE_SEND,		 ROCE_ONLY | INV, RC,	 EXTRA | PAYLOAD },
	[0x1c] = { ROCE_FLUSH,		 ROCE_ONLY,	  RC,	 FLUSH | RDMA },
	[0x1d] = { ROCE_ATOMIC_WRITE,	 ROCE_ONLY,	  RC,	 RDMA | PAYLOAD },
};

static const struct meaning cnp_meaning = { .op = ROCE_CNP, .services = BIT(ROCE_CN) };

static const struct meaning *meaning_of(u8 opcode)
{
	return opcode == CNP_OPCODE ? &cnp_meaning : &meanings[opcode % BIT(SERVICE_SHIFT)];
}

/* The same table the other way round. */
static struct encoding {
	u8 code;
	u8 size;			/* of the headers, without a datagram's */
} encodings[ROCE_OPS][FORM + 1] __ro_after_init;

void __init roce_wire_init(void)
{
	for (u8 code = 0; code < ARRAY_SIZE(meanings); code++) {
		const struct meaning *meaning = &meanings[code];
		u8 parts = meaning->parts;

		encodings[meaning->op][meaning->form] = (struct encoding){
			code, ROCE_BASE_HEADER_SIZE + (parts & RDMA ? 16 : 0) +
			(parts & ATOMIC ? 28 : 0) + (parts & ACK ? 4 : 0) +
			(parts & FOUND ? 8 : 0) + (parts & (EXTRA | FLUSH) ? 4 : 0)
		};
	}
	encodings[ROCE_CNP][0] = (struct encoding){
		CNP_OPCODE % BIT(SERVICE_SHIFT), ROCE_BASE_HEADER_SIZE + CNP_RESERVED
	};
}

static struct encoding encoding_of(const struct roce_packet *packet)
{
	return encodings[packet->op][packet->flags & FORM];
}

unsigned int roce_headers_size(const struct roce_packet *packet)
{
	return encoding_of(packet).size + (packet->service == ROCE_UD ? 8 : 0);
}
EXPORT_SYMBOL_IF_KUNIT(roce_headers_size);

static void put32(u8 **to, u32 value)
{
	put_unaligned_be32(value, *to);
	*to += sizeof(value);
}

static void put64(u8 **to, u64 value)
{
	put_unaligned_be64(value, *to);
	*to += sizeof(value);
}

/* Writes roce_headers_size() bytes. */
void roce_encode(const struct roce_packet *packet, u8 *to)
{
	u8 opcode = packet->service << SERVICE_SHIFT | encoding_of(packet).code;
	u8 parts = meaning_of(opcode)->parts;
	bool cnp = packet->op == ROCE_CNP;

	/* A QP with no alternate path is always in the migrated state. */
	put32(&to, FIELD_PREP(OPCODE, opcode) | (cnp ? 0 : MIGRATED) |
		   (packet->flags & ROCE_SOLICITED ? SOLICITED : 0) |
		   FIELD_PREP(PADDING, roce_padding(packet->length)) | KEEL_DEFAULT_PKEY);
	put32(&to, (cnp ? BECN : 0) | (packet->qpn & NUMBER));
	put32(&to, (packet->flags & ROCE_ACK_REQUEST ? ACK_REQUEST : 0) | (packet->psn & NUMBER));

	if (cnp)
		memset(to, 0, CNP_RESERVED);
	if (packet->service == ROCE_UD) {
		put32(&to, packet->qkey);
		put32(&to, packet->source_qpn);
	}
	if (parts & FLUSH)
		put32(&to, FIELD_PREP(SELECTIVITY, packet->selectivity) |
			   FIELD_PREP(PLACEMENT, packet->placement));
	if (parts & (RDMA | ATOMIC)) {
		put64(&to, packet->address);
		put32(&to, packet->rkey);
	}
	if (parts & RDMA)
		put32(&to, packet->rdma_length);
	if (parts & ACK)
		put32(&to, (u32)packet->syndrome << 24 | (packet->msn & NUMBER));
	if (parts & (ATOMIC | FOUND))
		put64(&to, packet->operand);
	if (parts & ATOMIC)
		put64(&to, packet->compare);
	if (parts & EXTRA)
		put32(&to, packet->imm_or_rkey);
}
EXPORT_SYMBOL_IF_KUNIT(roce_encode);

static u32 get32(const u8 **from)
{
	*from += sizeof(u32);
	return get_unaligned_be32(*from - sizeof(u32));
}

static u64 get64(const u8 **from)
{
	*from += sizeof(u64);
	return get_unaligned_be64(*from - sizeof(u64));
}

static void decode_parts(struct roce_packet *packet, const u8 *from, u8 parts)
{
	if (packet->service == ROCE_UD) {
		packet->qkey = get32(&from);
		packet->source_qpn = get32(&from) & NUMBER;
	}
	if (parts & FLUSH) {
		u32 word = get32(&from);

		packet->selectivity = FIELD_GET(SELECTIVITY, word);
		packet->placement = FIELD_GET(PLACEMENT, word);
	}
	if (parts & (RDMA | ATOMIC)) {
		packet->address = get64(&from);
		packet->rkey = get32(&from);
	}
	if (parts & RDMA)
		packet->rdma_length = get32(&from);
	if (parts & ACK) {
		packet->syndrome = *from & SYNDROME;
		packet->msn = get32(&from) & NUMBER;
	}
	if (parts & (ATOMIC | FOUND))
		packet->operand = get64(&from);
	if (parts & ATOMIC)
		packet->compare = get64(&from);
	if (parts & EXTRA)
		packet->imm_or_rkey = get32(&from);
}

/**
 * roce_decode() - read a packet's headers
 * @packet: the result
 * @from: the UDP payload, of which no more than ROCE_MAX_HEADERS_SIZE bytes are read
 * @size: its whole size, without the ICRC
 *
 * Return: ROCE_GOOD, or why the packet is to be dropped.
 */
enum roce_verdict roce_decode(struct roce_packet *packet, const u8 *from, unsigned int size)
{
	const struct meaning *meaning;
	unsigned int overhead;
	u32 first, last;
	u8 opcode;

	if (size < ROCE_BASE_HEADER_SIZE || size % 4)
		return ROCE_MALFORMED;
	first = get32(&from);
	opcode = FIELD_GET(OPCODE, first);
	meaning = meaning_of(opcode);

	*packet = (struct roce_packet){
		opcode >> SERVICE_SHIFT, meaning->op, meaning->form, .psns = 1,
	};
	if (first & VERSION)
		return ROCE_MALFORMED;
	if (!(meaning->services & BIT(packet->service)))
		return ROCE_BAD_OPCODE;
	if (((first & PKEY) | FULL_MEMBER) != KEEL_DEFAULT_PKEY)
		return ROCE_BAD_PKEY;

	overhead = roce_headers_size(packet) + FIELD_GET(PADDING, first);
	if (size < overhead || size - overhead > (meaning->parts & PAYLOAD ? ROCE_MAX_PAYLOAD : 0))
		return ROCE_MALFORMED;
	packet->length = size - overhead;

	packet->qpn = get32(&from) & NUMBER;
	last = get32(&from);
	packet->psn = last & NUMBER;
	packet->flags |= (first & SOLICITED ? ROCE_SOLICITED : 0) |
			 (last & ACK_REQUEST ? ROCE_ACK_REQUEST : 0);
	decode_parts(packet, from, meaning->parts);
	return ROCE_GOOD;
}
EXPORT_SYMBOL_IF_KUNIT(roce_decode);

/* From 1 the times go 10, 20, 30, 40, 60, 80, 120 and so on. 0 comes after 31. */
unsigned int roce_rnr_microseconds(unsigned int code)
{
	if (code == 1)
		return 10;
	code = code ?: 32;
	return (code % 2 ? 15 : 10) << (code / 2);
}
EXPORT_SYMBOL_IF_KUNIT(roce_rnr_microseconds);

/* The code of the shortest time that is at least so long, or of the longest but one. */
unsigned int roce_rnr_code(unsigned int microseconds)
{
	unsigned int code = 1;

	while (code < 31 && roce_rnr_microseconds(code) < microseconds)
		code++;
	return code;
}
EXPORT_SYMBOL_IF_KUNIT(roce_rnr_code);
