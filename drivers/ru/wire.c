// SPDX-License-Identifier: GPL-2.0

#include <linux/bitfield.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/unaligned.h>

#include "wire.h"

/* Every packet starts with these 16 bits. */
#define TYPE		GENMASK(15, 11)
#define NEXT_HEADER	GENMASK(10, 7)
#define DELIVERY	(RU_PATIENT | RU_CLOSING | RU_SYN | RU_ACK_REQUEST | RU_REPEATED | \
			 RU_MARKED)

#define PSN_RANGE_UNIT	128

enum next_header { NO_HEADER = 0, SES_REQUEST = 3, SES_RESPONSE = 4, SES_DATA = 5 };
enum response_opcode { RESPONSE = 1, RESPONSE_WITH_DATA = 2 };

#define LOW_6		GENMASK(5, 0)	/* of a byte whose top bits are a version or reserved */
#define RELATIVE	0x08
#define MESSAGE_FLAGS	(RU_FIRST | RU_LAST | RU_IMMEDIATE)
#define LOW_12		GENMASK(11, 0)
#define PAYLOAD_LENGTH	GENMASK(13, 0)

struct pds_header {
	__be16 prologue;
	__be16 offset;		/* from psn: a request's cleared PSN, or the one an ACK answers */
	__be32 psn;		/* an ACK's is cumulative */
	__be16 source;
	__be16 destination;
} __packed;

/* What both SES headers start with. */
struct ses_header {
	u8 opcode;
	u8 flags;		/* a response has its return code here */
	__be16 message;
	u8 generation;
	u8 job[3];
} __packed;

struct request {
	struct pds_header pds;
	struct ses_header ses;
	__be16 pid;
	__be16 resource;
	__be64 address;
	__be32 initiator;
	__be64 key;
	__be32 length;		/* a message's first packet has 64 bits of immediate here */
	__be32 offset;
	__be32 total;
} __packed;

struct ack {
	struct pds_header pds;
	u8 congestion_type;
	u8 psn_range;
	__be16 bitmap_offset;
	__be64 bitmap;
	__be64 congestion_state;
	struct ses_header ses;
	union {
		__be32 modified;
		struct {
			__be16 message;
			__be16 length;
			__be32 modified;
			__be32 offset;
		} __packed data;
	};
} __packed;

struct nack {
	struct pds_header pds;	/* its code is in the first byte of offset */
	__be32 job;		/* a free word, which Keel needs to find the flow */
} __packed;

static_assert(sizeof(struct request) == RU_MAX_HEADERS_SIZE);
static_assert(sizeof(struct ack) == 32 + 20);

unsigned int ru_headers_size(const struct ru_packet *packet)
{
	if (packet->type == RU_REQUEST)
		return sizeof(struct request);
	if (packet->type == RU_NACK)
		return sizeof(struct nack);
	return packet->opcode == RU_READ ? sizeof(struct ack) : offsetofend(struct ack, modified);
}

static struct pds_header make_pds(const struct ru_packet *packet, enum next_header next, u16 offset,
				  u32 psn)
{
	bool forward = packet->type == RU_REQUEST;

	return (struct pds_header){
		htons(FIELD_PREP(TYPE, packet->type) | FIELD_PREP(NEXT_HEADER, next) |
		      packet->delivery),
		htons(offset), htonl(psn), htons(forward ? packet->flow : packet->context),
		htons(forward ? packet->context : packet->flow),
	};
}

static struct ses_header make_ses(const struct ru_packet *packet, u8 opcode, u8 flags)
{
	struct ses_header ses = { opcode, flags, htons(packet->message) };

	put_unaligned_be24(packet->job, ses.job);
	return ses;
}

static void encode_request(const struct ru_packet *packet, struct request *to)
{
	bool first = packet->flags & RU_FIRST;

	*to = (struct request){
		.pds		= make_pds(packet, SES_REQUEST, packet->base - 1 - packet->psn,
					   packet->psn),
		.ses		= make_ses(packet, packet->opcode, packet->flags | RELATIVE),
		.pid		= htons(packet->qpn & LOW_12),
		.resource	= htons(packet->qpn >> 12),
		.address	= cpu_to_be64(packet->address),
		.initiator	= htonl(packet->source_id),
		.key		= cpu_to_be64(packet->key),
		.length		= htonl(first ? 0 : packet->length),
		.offset		= htonl(first ? packet->immediate : packet->offset),
		.total		= htonl(packet->total),
	};
}

static void encode_ack(const struct ru_packet *packet, void *to)
{
	bool data = packet->opcode == RU_READ;
	u32 cumulative = packet->base - 1;
	struct ack ack = {
		.pds		= make_pds(packet, data ? SES_DATA : SES_RESPONSE,
					   packet->psn - cumulative, cumulative),
		.psn_range	= packet->span / PSN_RANGE_UNIT,
		.bitmap_offset	= htons(packet->seen_from - cumulative),
		.bitmap		= cpu_to_be64(packet->seen),
		.ses		= make_ses(packet, data ? RESPONSE_WITH_DATA : RESPONSE,
					   packet->code),
	};

	if (data) {
		ack.data.message = htons(packet->message);
		ack.data.length = htons(packet->length);
		ack.data.modified = htonl(packet->total);
	} else {
		ack.modified = htonl(packet->total);
	}
	memcpy(to, &ack, ru_headers_size(packet));
}

/* Writes ru_headers_size() bytes. */
void ru_encode(const struct ru_packet *packet, u8 *to)
{
	if (packet->type == RU_REQUEST)
		encode_request(packet, (struct request *)to);
	else if (packet->type == RU_ACK)
		encode_ack(packet, to);
	else
		*(struct nack *)to = (struct nack){
			make_pds(packet, NO_HEADER, packet->code << 8, packet->psn),
			htonl(packet->job)
		};
}

static bool decode_request(struct ru_packet *packet, const struct request *from)
{
	u32 behind = -(s16)ntohs(from->pds.offset) - 1;

	swap(packet->flow, packet->context);
	packet->base = packet->psn - behind;
	packet->opcode = from->ses.opcode;
	packet->flags = from->ses.flags & MESSAGE_FLAGS;
	packet->message = ntohs(from->ses.message);
	packet->job = get_unaligned_be24(from->ses.job);
	packet->qpn = (ntohs(from->resource) & LOW_12) << 12 | (ntohs(from->pid) & LOW_12);
	packet->address = be64_to_cpu(from->address);
	packet->source_id = ntohl(from->initiator);
	packet->key = be64_to_cpu(from->key);
	packet->total = ntohl(from->total);
	if (packet->flags & RU_FIRST) {
		packet->immediate = ntohl(from->offset);
	} else {
		packet->length = ntohl(from->length) & PAYLOAD_LENGTH;
		packet->offset = ntohl(from->offset);
	}

	if ((packet->delivery & RU_SYN) && (packet->context > LOW_12 || packet->context < behind))
		return false;
	return behind < RU_SPAN && (from->ses.flags & ~MESSAGE_FLAGS) == RELATIVE &&
	       (packet->opcode == RU_SEND || packet->opcode == RU_WRITE ||
		packet->opcode == RU_READ);
}

static bool decode_ack(struct ru_packet *packet, const struct ack *from)
{
	packet->base = packet->psn + 1;
	packet->span = clamp(from->psn_range * PSN_RANGE_UNIT, RU_ACK_BITS, RU_SPAN);
	packet->seen_from = packet->psn + ntohs(from->bitmap_offset);
	packet->psn += (s16)ntohs(from->pds.offset);
	packet->seen = be64_to_cpu(from->bitmap);
	packet->code = from->ses.flags;
	packet->message = ntohs(from->ses.message);
	packet->job = get_unaligned_be24(from->ses.job);
	if (packet->opcode == RU_READ)
		packet->length = ntohs(from->data.length) & PAYLOAD_LENGTH;
	return packet->seen_from - packet->base < RU_SPAN && packet->code <= LOW_6;
}

/* Reads the headers from a UDP payload of @size bytes. False if they are not ones we know. */
bool ru_decode(struct ru_packet *packet, const u8 *from, unsigned int size)
{
	const struct pds_header *pds = (const void *)from;
	enum next_header next;
	u16 prologue;

	if (size < sizeof(*pds))
		return false;
	prologue = ntohs(pds->prologue);
	next = FIELD_GET(NEXT_HEADER, prologue);
	*packet = (struct ru_packet){
		.type		= FIELD_GET(TYPE, prologue),
		.delivery	= prologue & DELIVERY,
		.opcode		= next == SES_DATA ? RU_READ : 0,
		.psn		= ntohl(pds->psn),
		.context	= ntohs(pds->source),
		.flow		= ntohs(pds->destination),
	};
	if (size < ru_headers_size(packet))
		return false;

	if (packet->type == RU_REQUEST)
		return next == SES_REQUEST && decode_request(packet, (const void *)from);
	if (packet->type == RU_ACK)
		return (next == SES_RESPONSE || next == SES_DATA) &&
		       decode_ack(packet, (const void *)from);
	if (packet->type != RU_NACK || next != NO_HEADER)
		return false;
	packet->code = ntohs(pds->offset) >> 8;
	packet->job = ntohl(((const struct nack *)from)->job);
	return true;
}

/* The job decides how long the trailer is, so the payload's @size is known only later. */
bool ru_check_payload(struct ru_packet *packet, unsigned int size)
{
	u64 end = (u64)packet->offset + size;

	if (size > RU_MAX_PAYLOAD)
		return false;
	if (packet->type != RU_REQUEST)
		return size == packet->length;
	/* A read is a message of its own for each packet's worth of data. */
	if (packet->opcode == RU_READ)
		return !size && packet->flags == (RU_FIRST | RU_LAST) &&
		       packet->total <= RU_MAX_PAYLOAD;

	if (packet->flags & RU_FIRST)
		packet->length = size;
	if (size != packet->length)
		return false;
	return packet->flags & RU_LAST ? end == packet->total : size && end < packet->total;
}
