// SPDX-License-Identifier: GPL-2.0
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include "frame.h"

#define ROCE_PORT	4791
#define UDP_LEN		8
#define ICRC_LEN	4

static u8 *put(u8 *at, u64 value, int size)
{
	while (size--)
		*at++ = value >> 8 * size;
	return at;
}

void put_field(struct frame *f, u64 value, int size)
{
	put(f->body + f->len, value, size);
	f->len += size;
}

void put_random(struct frame *f, size_t len)
{
	fill_random(f->body + f->len, len);
	f->len += len;
}

static u32 crc32(u32 crc, const u8 *p, size_t len)
{
	while (len--) {
		crc ^= *p++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

/* It covers eight bytes of ones and the packet, with ones for all that a router may change. */
static u32 icrc(const u8 *ip, size_t ip_len, size_t len)
{
	u8 copy[8 + 2 * KIB], *masked = copy + 8;

	memset(copy, 0xff, 8);
	memcpy(masked, ip, len);
	if (over_ipv4()) {
		masked[1] = 0xff;
		masked[8] = 0xff;
		put(masked + 10, 0xffff, 2);
	} else {
		put(masked, 0x6fffffff, 4);
		masked[7] = 0xff;
	}
	put(masked + ip_len + 6, 0xffff, 2);
	masked[ip_len + UDP_LEN + 4] = 0xff;
	return ~crc32(~0, copy, 8 + len);
}

static u8 *put_address(u8 *at, const union ibv_gid *gid, u8 error)
{
	at = mempcpy(at, gid->raw + (over_ipv4() ? 12 : 0), over_ipv4() ? 4 : 16);
	at[-1] ^= error;
	return at;
}

static u8 *put_ip_header(u8 *ip, const struct frame *f, size_t payload)
{
	u32 sum = 0;
	u8 *at = ip;

	if (over_ipv4()) {
		at = put(at, 0x45000000 | (20 + payload), 4);
		at = put(at, 0x4000, 4);	/* id 0, do not fragment */
		at = put(at, 64 << 24 | IPPROTO_UDP << 16, 4);
	} else {
		at = put(at, 0x60000000, 4);
		at = put(at, payload << 16 | IPPROTO_UDP << 8 | 64, 4);
	}
	at = put_address(at, &end_a.gid, f->source_error);
	at = put_address(at, &end_b.gid, 0);
	if (over_ipv4()) {
		for (int i = 0; i < 20; i += 2)
			sum += ip[i] << 8 | ip[i + 1];
		put(ip + 10, ~(sum % 0xffff ?: 0xffff), 2);
	}
	return at;
}

static int open_wire(struct sockaddr_ll *to)
{
	struct ifreq ifr;
	int fd;

	enter_netns(&end_b);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	must(if_indextoname(end_b.ifindex, ifr.ifr_name));
	expect_ok(ioctl(fd, SIOCGIFHWADDR, &ifr));
	close(fd);
	*to = (struct sockaddr_ll){
		.sll_family = AF_PACKET,
		.sll_protocol = htons(over_ipv4() ? ETHERTYPE_IP : ETHERTYPE_IPV6),
		.sll_ifindex = end_a.ifindex,
		.sll_halen = ETH_ALEN,
	};
	memcpy(to->sll_addr, ifr.ifr_hwaddr.sa_data, ETH_ALEN);
	enter_netns(&end_a);
	return socket(AF_PACKET, SOCK_DGRAM, 0);
}

void send_frame(const struct frame *f)
{
	size_t udp_len = UDP_LEN + BTH_LEN + f->len - f->cut + ICRC_LEN;
	static struct sockaddr_ll to;
	u8 ip[2 * KIB], *udp, *at;
	static int wire;
	u32 crc;

	if (!wire)
		wire = open_wire(&to);
	udp = put_ip_header(ip, f, udp_len);
	at = put(udp, 0xc000U << 16 | ROCE_PORT, 4);
	at = put(at, (udp_len + f->udp_len_error) << 16, 4);
	at = put(at, f->opcode << 8 | f->pad << 4 | f->version, 2);
	at = put(at, f->pkey, 2);
	at = put(at, f->qpn, 4);
	at = put(at, BIT(31) | f->psn, 4);	/* ask for an ACK */
	at = mempcpy(at, f->body, f->len) - f->cut;
	crc = htole32(icrc(ip, udp - ip, at - ip) ^ f->icrc_error);
	at = mempcpy(at, &crc, ICRC_LEN);
	expect_eq(sendto(wire, ip, at - ip, 0, (void *)&to, sizeof(to)), at - ip);
}
