// SPDX-License-Identifier: GPL-2.0
/* Packets to frames and back. */
#include "engine.h"

#define BTH_SIZE	12
#define ICRC_SIZE	4
#define TRANSPORT_BITS	0xe0
#define CNP_OPCODE	0x81

enum {
	DETH = BIT(0), RETH = BIT(1), ATOMIC = BIT(2), AETH = BIT(3), ORIGINAL = BIT(4),
	IMMEDIATE = BIT(5), IETH = BIT(6), FIRST = BIT(7), LAST = BIT(8), ONLY = FIRST | LAST,
};

/* By the low five bits of the opcode. */
static const struct shape {
	enum roce_op op;
	unsigned int parts;
} shapes[32] = {
	{ ROCE_SEND, FIRST },
	{ ROCE_SEND },
	{ ROCE_SEND, LAST },
	{ ROCE_SEND, LAST | IMMEDIATE },
	{ ROCE_SEND, ONLY },
	{ ROCE_SEND, ONLY | IMMEDIATE },
	{ ROCE_WRITE, FIRST | RETH },
	{ ROCE_WRITE },
	{ ROCE_WRITE, LAST },
	{ ROCE_WRITE, LAST | IMMEDIATE },
	{ ROCE_WRITE, ONLY | RETH },
	{ ROCE_WRITE, ONLY | RETH | IMMEDIATE },
	{ ROCE_READ, ONLY | RETH },
	{ ROCE_READ_RESPONSE, FIRST | AETH },
	{ ROCE_READ_RESPONSE },
	{ ROCE_READ_RESPONSE, LAST | AETH },
	{ ROCE_READ_RESPONSE, ONLY | AETH },
	{ ROCE_ACK, ONLY | AETH },
	{ ROCE_ATOMIC_ACK, ONLY | AETH | ORIGINAL },
	{ ROCE_COMPARE_SWAP, ONLY | ATOMIC },
	{ ROCE_FETCH_ADD, ONLY | ATOMIC },
	{ ROCE_NOP },
	{ ROCE_SEND, LAST | IETH },
	{ ROCE_SEND, ONLY | IETH },
};

/* The fields after the base header, in their order on the wire. */
static const struct extension {
	unsigned int parts;
	size_t bytes, member;
} extensions[] = {
	{ DETH, 4, offsetof(struct packet, qkey) },
	{ DETH, 4, offsetof(struct packet, source_qpn) },
	{ RETH | ATOMIC, 8, offsetof(struct packet, address) },
	{ RETH | ATOMIC | IETH, 4, offsetof(struct packet, rkey) },
	{ RETH, 4, offsetof(struct packet, length) },
	{ ATOMIC, 8, offsetof(struct packet, swap_or_add) },
	{ ATOMIC, 8, offsetof(struct packet, compare) },
	{ AETH, 1, offsetof(struct packet, syndrome) },
	{ AETH, 3, offsetof(struct packet, msn) },
	{ ORIGINAL, 8, offsetof(struct packet, original) },
	{ IMMEDIATE, 4, offsetof(struct packet, immediate) },
};

static unsigned int parts_of(u8 opcode)
{
	return shapes[opcode & ~TRANSPORT_BITS].parts |
	       ((opcode & TRANSPORT_BITS) == ROCE_UD ? DETH : 0);
}

static u8 opcode_of(const struct packet *packet)
{
	unsigned int place = packet->first * FIRST | packet->last * LAST |
			     packet->has_immediate * IMMEDIATE | packet->invalidates * IETH;

	if (packet->op == ROCE_CNP)
		return CNP_OPCODE;
	for (u8 i = 0; i < ARRAY_SIZE(shapes); i++)
		if (shapes[i].op == packet->op &&
		    (shapes[i].parts & (ONLY | IMMEDIATE | IETH)) == place)
			return packet->transport | i;
	errx(1, "operation %d has no opcode with the flags %#x", packet->op, place);
}

static u32 crc32(u32 crc, const u8 *bytes, size_t length)
{
	static u32 table[256];

	if (!table[1]) {
		for (u32 i = 0; i < ARRAY_SIZE(table); i++) {
			table[i] = i;
			for (int bit = 0; bit < 8; bit++)
				table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
		}
	}
	while (length--)
		crc = crc >> 8 ^ table[(u8)crc ^ *bytes++];
	return crc;
}

/* RoCE v1 has no UDP header, and its GRH has the layout of IPv6's header. */
static size_t bth_offset(const struct layers *at)
{
	return at->transport + (at->protocol == IPPROTO_UDP ? sizeof(struct udphdr) : 0);
}

/* The CRC starts with eight bytes of ones, and takes what a router may change as ones too. */
static u32 icrc(const u8 *frame, const struct layers *at)
{
	size_t headers = bth_offset(at) - at->network + BTH_SIZE;
	const u8 *rest = frame + at->network + headers;
	u8 copy[128], *ip = copy + 8, *udp = ip + at->transport - at->network;

	memset(copy, 0xff, 8);
	memcpy(ip, frame + at->network, headers);
	if (at->ipv6) {
		store_be(ip, 4, load_be(ip, 4) | 0x0fffffff);
		ip[offsetof(struct ip6_hdr, ip6_hlim)] = 0xff;
	} else {
		ip[offsetof(struct iphdr, tos)] = 0xff;
		ip[offsetof(struct iphdr, ttl)] = 0xff;
		store_be(ip + offsetof(struct iphdr, check), 2, 0xffff);
	}
	if (at->protocol == IPPROTO_UDP)
		store_be(udp + offsetof(struct udphdr, check), 2, 0xffff);
	ip[headers - BTH_SIZE + 4] = 0xff;
	return ~crc32(crc32(~0U, copy, 8 + headers), rest, frame + at->end - ICRC_SIZE - rest);
}

static u8 *put(u8 *to, size_t bytes, u64 value)
{
	store_be(to, bytes, value);
	return to + bytes;
}

static u8 *put_transport(u8 *to, const struct packet *packet)
{
	u8 opcode = opcode_of(packet), pad = -packet->size & 3;

	to = put(to, 1, opcode);
	to = put(to, 1, packet->solicited << 7 | 1 << 6 /* migrated */ | pad << 4);
	to = put(to, 2, ROCE_PKEY);
	to = put(to, 4, packet->qpn);
	to = put(to, 4, (u32)packet->wants_ack << 31 | (packet->psn & PSN_MASK));
	for (const struct extension *e = extensions; e < extensions + ARRAY_SIZE(extensions); e++)
		if (parts_of(opcode) & e->parts)
			to = put(to, e->bytes, *(const u64 *)((const u8 *)packet + e->member));
	if (packet->size)
		to = mempcpy(to, packet->payload, packet->size);
	return put(to, pad, 0);
}

static void put_ip(u8 *frame, const struct layers *at, const struct roce_gid *gid,
		   const struct roce_path *path)
{
	size_t size = at->end - at->transport;
	u8 *to = frame + at->network;

	if (at->ipv6) {
		to = put(to, 4, 6 << 28 | path->traffic_class << 20 | path->flow_label);
		to = put(to, 4, size << 16 | at->protocol << 8 | path->hop_limit);
		memcpy(mempcpy(to, gid->address, ROCE_GID_SIZE), path->address, ROCE_GID_SIZE);
	} else {
		to = put(to, 2, 0x4500 | path->traffic_class);
		to = put(to, 2, sizeof(struct iphdr) + size);
		to = put(to, 4, IP_DF);
		to = put(to, 4, (u32)path->hop_limit << 24 | at->protocol << 16);
		memcpy(mempcpy(to, gid->address + 12, 4), path->address + 12, 4);
	}
}

void packet_send(struct roce_qp *qp, const struct roce_path *path, const struct packet *packet)
{
	const struct roce_gid *gid = &qp->port->gids[path->slot];
	struct layers at = {
		.ipv6 = gid->v1 || !roce_is_ipv4(gid->address),
		.protocol = gid->v1 ? GRH_NEXT_BTH : IPPROTO_UDP,
	};
	u8 frame[FRAME_MAX], *to;
	u32 crc;

	if (!gid->valid) {
		qp->port->drops[ROCE_DROP_NO_GID]++;
		return;
	}
	to = mempcpy(mempcpy(frame, path->mac, ETH_ALEN), gid->mac, ETH_ALEN);
	if (gid->tagged)
		to = put(put(to, 2, ETH_P_8021Q), 2, path->priority << 13 | gid->vlan);
	at.network = put(to, 2, gid->v1 ? ROCE_V1_TYPE : at.ipv6 ? ETH_P_IPV6 : ETH_P_IP) - frame;
	at.transport = at.network + (at.ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr));
	at.end = put_transport(frame + bth_offset(&at), packet) + ICRC_SIZE - frame;

	/* The UDP checksum is zero, over IPv6 too. */
	if (!gid->v1) {
		to = put(put(frame + at.transport, 2, path->udp_port), 2, ROCE_UDP_PORT);
		put(to, 4, (at.end - at.transport) << 16);
	}
	put_ip(frame, &at, gid, path);
	inet_checksum(frame, at.end, false);
	crc = htole32(icrc(frame, &at));
	memcpy(frame + at.end - ICRC_SIZE, &crc, ICRC_SIZE);
	qp->port->ops->transmit(qp, frame, at.end);
}

static void get_address(u8 *gid, const struct packet *packet, size_t ipv4_at, size_t ipv6_at)
{
	const u8 *ip = packet->frame + packet->layers.network;

	if (packet->layers.ipv6)
		memcpy(gid, ip + ipv6_at, ROCE_GID_SIZE);
	else
		memcpy(put(put(gid, 8, 0), 4, 0xffff), ip + ipv4_at, 4);
}

static bool drop(struct roce_port *port, enum roce_drop reason)
{
	port->drops[reason]++;
	return false;
}

/* Fill in a packet from its frame and layers, whose end the caller has checked. */
bool packet_parse(struct roce_port *port, struct packet *packet)
{
	const struct layers *at = &packet->layers;
	const u8 *bth = packet->frame + bth_offset(at);
	const u8 *from = bth + BTH_SIZE, *end = packet->frame + at->end - ICRC_SIZE;
	unsigned int parts;
	u32 crc;

	if (from > end)
		return drop(port, ROCE_DROP_MALFORMED);
	memcpy(&crc, end, ICRC_SIZE);
	if (le32toh(crc) != icrc(packet->frame, at))
		return drop(port, ROCE_DROP_ICRC);

	parts = parts_of(bth[0]);
	end -= bth[1] >> 4 & 3;
	for (const struct extension *e = extensions; e < extensions + ARRAY_SIZE(extensions); e++) {
		if (!(parts & e->parts))
			continue;
		if (from + e->bytes <= end)
			*(u64 *)((u8 *)packet + e->member) = load_be(from, e->bytes);
		from += e->bytes;
	}
	if (from > end || end - from > ROCE_MAX_MTU || bth[1] & 0xf ||
	    load_be(bth + 2, 2) != ROCE_PKEY)
		return drop(port, ROCE_DROP_MALFORMED);

	packet->transport = bth[0] & TRANSPORT_BITS;
	packet->op = bth[0] == CNP_OPCODE ? ROCE_CNP : shapes[bth[0] & ~TRANSPORT_BITS].op;
	packet->first = parts & FIRST;
	packet->last = parts & LAST;
	packet->has_immediate = parts & IMMEDIATE;
	packet->invalidates = parts & IETH;
	packet->solicited = bth[1] >> 7;
	packet->qpn = load_be(bth + 5, 3);
	packet->wants_ack = bth[8] >> 7;
	packet->psn = load_be(bth + 9, 3);
	packet->payload = from;
	packet->size = end - from;
	get_address(packet->source, packet, offsetof(struct iphdr, saddr),
		    offsetof(struct ip6_hdr, ip6_src));
	get_address(packet->destination, packet, offsetof(struct iphdr, daddr),
		    offsetof(struct ip6_hdr, ip6_dst));
	return true;
}
