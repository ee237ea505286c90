// SPDX-License-Identifier: GPL-2.0
#include "inet.h"

#define TCP_CWR	0x80

bool inet_parse(const u8 *frame, size_t length, struct layers *layers)
{
	const u8 *ip;
	u16 type;

	if (length < ETH_HLEN + sizeof(struct iphdr) + sizeof(struct udphdr))
		return false;
	layers->tagged = load_be(frame + 2 * ETH_ALEN, 2) == ETH_P_8021Q;
	layers->tci = layers->tagged ? load_be(frame + ETH_HLEN, 2) : 0;
	layers->network = ETH_HLEN + layers->tagged * VLAN_HLEN;
	ip = frame + layers->network;
	type = load_be(ip - 2, 2);
	layers->ipv6 = type == ETH_P_IPV6;
	if (layers->ipv6) {
		layers->protocol = ip[offsetof(struct ip6_hdr, ip6_nxt)];
		layers->transport = layers->network + sizeof(struct ip6_hdr);
		layers->end = layers->transport +
			      load_be(ip + offsetof(struct ip6_hdr, ip6_plen), 2);
	} else if (type == ETH_P_IP) {
		layers->protocol = ip[offsetof(struct iphdr, protocol)];
		layers->transport = layers->network + MAX(ip[0] & 0xf, 5) * 4;
		layers->end = layers->network + load_be(ip + offsetof(struct iphdr, tot_len), 2);
	} else {
		return false;
	}
	return layers->transport + sizeof(struct udphdr) <= length;
}

u16 inet_sum(const u8 *bytes, size_t length, u32 sum)
{
	for (size_t i = 0; i < length; i++)
		sum += bytes[i] << (i % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

static void store_checksum(u8 *field, const u8 *bytes, size_t length, u32 sum)
{
	store_be(field, 2, 0);
	store_be(field, 2, (u16)~inet_sum(bytes, length, sum) ?: 0xffff);
}

void inet_checksum(u8 *frame, size_t length, bool transport)
{
	struct layers at;
	size_t field;
	u32 pseudo;
	u8 *ip;

	if (!inet_parse(frame, length, &at))
		return;
	ip = frame + at.network;
	if (!at.ipv6)
		store_checksum(ip + offsetof(struct iphdr, check), ip, at.transport - at.network,
			       0);

	field = at.transport + (at.protocol == IPPROTO_TCP ? offsetof(struct tcphdr, check) :
							     offsetof(struct udphdr, check));
	if (!transport || (at.protocol != IPPROTO_TCP && at.protocol != IPPROTO_UDP) ||
	    at.end > length || field + 2 > at.end)
		return;
	pseudo = at.protocol + at.end - at.transport;
	if (at.ipv6)
		pseudo = inet_sum(ip + offsetof(struct ip6_hdr, ip6_src), 32, pseudo);
	else
		pseudo = inet_sum(ip + offsetof(struct iphdr, saddr), 8, pseudo);
	store_checksum(frame + field, frame + at.transport, at.end - at.transport, pseudo);
}

static void add_be(u8 *field, size_t bytes, u32 amount)
{
	store_be(field, bytes, load_be(field, bytes) + amount);
}

bool inet_segment(struct wire_port *port, const u8 *frame, size_t length, size_t headers,
		  size_t mss, void (*send)(struct wire_port *port, const u8 *frame, size_t length))
{
	struct layers at;

	if (!mss || headers + mss > FRAME_MAX || !inet_parse(frame, headers, &at))
		return false;

	for (size_t done = 0; headers + done < length; done += mss) {
		size_t size = MIN(headers + mss, length - done);
		u8 piece[FRAME_MAX], *ip = piece + at.network, *l4 = piece + at.transport;

		memcpy(piece, frame, headers);
		memcpy(piece + headers, frame + headers + done, size - headers);
		if (at.ipv6) {
			store_be(ip + offsetof(struct ip6_hdr, ip6_plen), 2, size - at.transport);
		} else {
			store_be(ip + offsetof(struct iphdr, tot_len), 2, size - at.network);
			add_be(ip + offsetof(struct iphdr, id), 2, done / mss);
		}
		if (at.protocol == IPPROTO_TCP) {
			add_be(l4 + offsetof(struct tcphdr, seq), 4, done);
			if (done)
				l4[offsetof(struct tcphdr, th_flags)] &= ~TCP_CWR;
			if (done + size < length)
				l4[offsetof(struct tcphdr, th_flags)] &= ~(TH_FIN | TH_PUSH);
		} else {
			store_be(l4 + offsetof(struct udphdr, len), 2, size - at.transport);
		}
		inet_checksum(piece, size, true);
		send(port, piece, size);
	}
	return true;
}
