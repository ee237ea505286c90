/* SPDX-License-Identifier: GPL-2.0 */
/* The Ethernet and IP headers of a frame, and the offloads that every NIC has. */
#ifndef CARD_INET_H
#define CARD_INET_H

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "wire.h"

#define VLAN_HLEN	4
#define VLAN_VID_MASK	0xfff

/* Where the layers of a frame start, and where its IP packet ends. */
struct layers {
	size_t network, transport, end;
	bool tagged, ipv6;
	u16 tci;
	u8 protocol;
};

/* False unless the frame is IP, with room for the IP header and eight bytes more. */
bool inet_parse(const u8 *frame, size_t length, struct layers *layers);

/* The ones' complement sum of @bytes and @sum. */
u16 inet_sum(const u8 *bytes, size_t length, u32 sum);

/* Fill in the IPv4 checksum, and the TCP or UDP one if @transport is set. */
void inet_checksum(u8 *frame, size_t length, bool transport);

/* Send a TCP or UDP frame in pieces that each repeat its first @headers bytes. */
bool inet_segment(struct wire_port *port, const u8 *frame, size_t length, size_t headers,
		  size_t mss, void (*send)(struct wire_port *port, const u8 *frame, size_t length));

#endif
