// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/unaligned.h>

#include "message.h"

#define MAD_HEADER_SIZE	24

/* Base version 1, the class CM, its version 2, and the method Send. */
#define MAD_SIGNATURE	0x01070203

/* In a request. */
#define SENDER_GID	(MAD_HEADER_SIZE + 56)
#define RECEIVER_GID	(MAD_HEADER_SIZE + 72)

/* A number at a place, counted in bits from the top of the MAD's first byte. */
struct field {
	u16 place;
	u8 width;
	u8 shift;			/* of this piece within the member */
	s16 member;			/* its offset, or -1 for a constant */
	u16 constant;
};

#define PLACE(byte, bit)		((MAD_HEADER_SIZE + (byte)) * 8 + (bit))
#define PIECE(byte, bit, width, name, shift) \
	{ PLACE(byte, bit), width, shift, offsetof(struct cm_message, name) }
#define FIELD(byte, bit, width, name)	PIECE(byte, bit, width, name, 0)
#define FIXED(byte, bit, width, value)	{ PLACE(byte, bit), width, 0, -1, value }

static const struct field header[] = {
	FIELD(-16, 0, 64, transaction),
	FIELD(-8,  0, 16, kind),
	FIELD(-4,  0, 32, options),
	{}
};

static const struct field ids[] = {
	FIELD(0, 0, 32, sender_id),
	FIELD(4, 0, 32, receiver_id),
	{}
};

static const struct field req[] = {
	FIELD(0,  0, 32, sender_id),
	FIELD(5,  0, 24, vendor_id),
	FIELD(8,  0, 64, service),
	FIELD(16, 0, 64, guid),
	FIELD(32, 0, 24, qpn),
	FIELD(35, 0, 8,  responder_resources),
	FIELD(39, 0, 8,  initiator_depth),
	FIXED(43, 0, 5,  20),		/* either side may take 4 s to answer, */
	FIXED(47, 0, 5,  20),
	FIXED(51, 0, 4,  15),		/* and try this often */
	FIELD(43, 5, 2,  unreliable),
	FIELD(43, 7, 1,  flow_control),
	FIELD(44, 0, 24, psn),
	FIELD(47, 5, 3,  retry_cnt),
	FIXED(48, 0, 16, KEEL_DEFAULT_PKEY),
	FIELD(50, 0, 4,  mtu),
	FIELD(50, 5, 3,  rnr_retry),
	FIELD(51, 4, 1,  srq),
	FIXED(52, 0, 16, 0xffff),	/* the two LIDs: any */
	FIXED(54, 0, 16, 0xffff),
	FIELD(88, 0, 20, flow_label),
	FIELD(92, 0, 8,  traffic_class),
	FIELD(93, 0, 8,  hop_limit),
	FIELD(94, 0, 4,  service_level),
	FIELD(95, 0, 5,  ack_timeout),
	{}
};

static const struct field mra[] = {
	FIELD(8, 0, 2, subject),
	FIELD(9, 0, 5, wait),
	{}
};

static const struct field rej[] = {
	FIELD(8,  0, 2,  subject),
	FIELD(9,  0, 7,  detail_length),
	FIELD(10, 0, 16, reason),
	FIELD(12, 0, 64, detail),
	{}
};

static const struct field rep[] = {
	FIELD(12, 0, 24, qpn),
	PIECE(15, 0, 8,  vendor_id, 16),
	PIECE(19, 0, 8,  vendor_id, 8),
	PIECE(23, 0, 8,  vendor_id, 0),
	FIELD(20, 0, 24, psn),
	FIELD(24, 0, 8,  responder_resources),
	FIELD(25, 0, 8,  initiator_depth),
	FIELD(26, 0, 5,  ack_timeout),
	FIELD(26, 7, 1,  flow_control),
	FIELD(27, 0, 3,  rnr_retry),
	FIELD(27, 3, 1,  srq),
	FIELD(28, 0, 64, guid),
	{}
};

static const struct field dreq[] = {
	FIELD(8, 0, 24, qpn),		/* the receiver's, here alone */
	{}
};

static const struct field sidr_req[] = {
	FIELD(0, 0, 32, sender_id),
	FIXED(4, 0, 16, KEEL_DEFAULT_PKEY),
	FIELD(8, 0, 64, service),
	{}
};

static const struct field sidr_rep[] = {
	FIELD(0,  0, 32, receiver_id),
	FIELD(4,  0, 8,  reason),
	PIECE(6,  0, 16, vendor_id, 8),
	PIECE(11, 0, 8,  vendor_id, 0),
	FIELD(8,  0, 24, qpn),
	FIELD(12, 0, 64, service),
	FIELD(20, 0, 32, qkey),
	{}
};

/* The private data fills the rest of each. */
static const struct layout {
	const struct field *parts[3];
	u8 data_offset;
} layouts[] = {
	[CM_REQ - CM_REQ]	= { { header, req },		140 },
	[CM_MRA - CM_REQ]	= { { header, ids, mra },	10 },
	[CM_REJ - CM_REQ]	= { { header, ids, rej },	84 },
	[CM_REP - CM_REQ]	= { { header, ids, rep },	36 },
	[CM_RTU - CM_REQ]	= { { header, ids },		8 },
	[CM_DREQ - CM_REQ]	= { { header, ids, dreq },	12 },
	[CM_DREP - CM_REQ]	= { { header, ids },		8 },
	[CM_SIDR_REQ - CM_REQ]	= { { header, sidr_req },	16 },
	[CM_SIDR_REP - CM_REQ]	= { { header, sidr_rep },	96 },
};

unsigned int cm_message_room(enum cm_kind kind)
{
	return CM_MAD_SIZE - MAD_HEADER_SIZE - layouts[kind - CM_REQ].data_offset;
}
EXPORT_SYMBOL_IF_KUNIT(cm_message_room);

/* Every field lies within the 8 bytes that start at its first one. */
static unsigned int bits_below(const struct field *field)
{
	return 64 - field->place % 8 - field->width;
}

static void encode_fields(const struct field *field, const struct cm_message *message, u8 *mad)
{
	for (; field && field->width; field++) {
		u8 *word = mad + field->place / 8;
		const u64 *member = (const void *)message + field->member;
		u64 value = field->member < 0 ? field->constant : *member;

		value = value >> field->shift & GENMASK_ULL(field->width - 1, 0);
		put_unaligned_be64(get_unaligned_be64(word) | value << bits_below(field), word);
	}
}

static void decode_fields(const struct field *field, struct cm_message *message, const u8 *mad)
{
	for (; field && field->width; field++) {
		u64 value = get_unaligned_be64(mad + field->place / 8) >> bits_below(field);

		value &= GENMASK_ULL(field->width - 1, 0);
		if (field->member >= 0)
			*(u64 *)((void *)message + field->member) |= value << field->shift;
	}
}

/* The private data must fit cm_message_room(). */
void cm_message_encode(const struct cm_message *message, u8 mad[CM_MAD_SIZE])
{
	const struct layout *layout = &layouts[message->kind - CM_REQ];

	memset(mad, 0, CM_MAD_SIZE);
	put_unaligned_be32(MAD_SIGNATURE, mad);
	for (size_t i = 0; i < ARRAY_SIZE(layout->parts); i++)
		encode_fields(layout->parts[i], message, mad);
	if (message->kind == CM_REQ) {
		memcpy(mad + SENDER_GID, &message->sender_gid, sizeof(struct in6_addr));
		memcpy(mad + RECEIVER_GID, &message->receiver_gid, sizeof(struct in6_addr));
	}
	if (message->data_length)
		memcpy(mad + MAD_HEADER_SIZE + layout->data_offset, message->data,
		       message->data_length);
}
EXPORT_SYMBOL_IF_KUNIT(cm_message_encode);

/* False if it is not a message that we know. */
bool cm_message_decode(struct cm_message *message, const u8 mad[CM_MAD_SIZE])
{
	const struct layout *layout;

	*message = (struct cm_message){};
	decode_fields(header, message, mad);
	if (get_unaligned_be32(mad) != MAD_SIGNATURE || message->kind < CM_REQ ||
	    message->kind > CM_SIDR_REP)
		return false;

	layout = &layouts[message->kind - CM_REQ];
	for (size_t i = 1; i < ARRAY_SIZE(layout->parts); i++)
		decode_fields(layout->parts[i], message, mad);
	if (message->kind == CM_REQ) {
		memcpy(&message->sender_gid, mad + SENDER_GID, sizeof(struct in6_addr));
		memcpy(&message->receiver_gid, mad + RECEIVER_GID, sizeof(struct in6_addr));
	}
	message->data = mad + MAD_HEADER_SIZE + layout->data_offset;
	message->data_length = cm_message_room(message->kind);
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(cm_message_decode);

/* An IPv4 address has twelve zeros before it here, and not the mapped form's prefix. */
struct ip_header {
	u8 version;
	u8 ip_version;			/* in the high half */
	__be16 sender_port;
	struct in6_addr sender;
	struct in6_addr receiver;
};

static_assert(sizeof(struct ip_header) == CM_IP_HEADER_SIZE);

void cm_ip_header_encode(u8 to[CM_IP_HEADER_SIZE], const struct keel_endpoint *sender,
			 const struct in6_addr *receiver)
{
	struct ip_header ip = { 0, 6 << 4, htons(sender->port), sender->addr, *receiver };

	if (ipv6_addr_v4mapped(receiver)) {
		ip.ip_version = 4 << 4;
		ip.sender.s6_addr32[2] = 0;
		ip.receiver.s6_addr32[2] = 0;
	}
	memcpy(to, &ip, sizeof(ip));
}
EXPORT_SYMBOL_IF_KUNIT(cm_ip_header_encode);

bool cm_ip_header_decode(const u8 from[CM_IP_HEADER_SIZE], struct keel_endpoint *sender,
			 struct in6_addr *receiver)
{
	struct ip_header ip;

	memcpy(&ip, from, sizeof(ip));
	*sender = (struct keel_endpoint){ ip.sender, ntohs(ip.sender_port) };
	*receiver = ip.receiver;
	if (ip.ip_version >> 4 == 4) {
		ipv6_addr_set_v4mapped(ip.sender.s6_addr32[3], &sender->addr);
		ipv6_addr_set_v4mapped(ip.receiver.s6_addr32[3], receiver);
	}
	return !(ip.version >> 4) && (ip.ip_version >> 4 == 4 || ip.ip_version >> 4 == 6);
}
EXPORT_SYMBOL_IF_KUNIT(cm_ip_header_decode);
