// SPDX-License-Identifier: GPL-2.0
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>

#include "bytes.h"
#include "frame.h"

#define ROCE_PORT	4791
#define UDP_LEN		8
#define ICRC_LEN	4
#define SOURCE_PORT	0xc000U

void put_field(struct frame *f, u64 value, int size)
{
	put_be(f->body + f->len, value, size);
	f->len += size;
}

void put_random(struct frame *f, size_t len)
{
	fill_random(f->body + f->len, len);
	f->len += len;
}

/* It covers eight bytes of ones and the packet, with ones for all that a router may change. */
u32 icrc_of(const u8 *ip, size_t ip_len, size_t len)
{
	u8 copy[8 + 2 * KIB], *masked = copy + 8;

	memset(copy, 0xff, 8);
	memcpy(masked, ip, len);
	if (over_ipv4()) {
		masked[1] = 0xff;
		masked[8] = 0xff;
		put_be(masked + 10, 0xffff, 2);
	} else {
		put_be(masked, 0x6fffffff, 4);
		masked[7] = 0xff;
	}
	put_be(masked + ip_len + 6, 0xffff, 2);
	masked[ip_len + UDP_LEN + 4] = 0xff;
	return crc32(copy, 8 + len);
}

static u8 *put_address(u8 *at, const union ibv_gid *gid, u8 error)
{
	at = mempcpy(at, gid->raw + (over_ipv4() ? 12 : 0), over_ipv4() ? 4 : 16);
	at[-1] ^= error;
	return at;
}

static u8 *put_ip_header(u8 *ip, const struct frame *f, u16 id, size_t payload)
{
	u32 sum = 0;
	u8 *at = ip;

	if (over_ipv4()) {
		at = put_be(at, 0x45000000 | f->traffic_class << 16 | (20 + payload), 4);
		at = put_be(at, id << 16 | 0x4000, 4);	/* do not fragment */
		at = put_be(at, 64 << 24 | IPPROTO_UDP << 16, 4);
	} else {
		at = put_be(at, 0x60000000 | f->traffic_class << 20, 4);
		at = put_be(at, payload << 16 | IPPROTO_UDP << 8 | 64, 4);
	}
	at = put_address(at, &end_a.gid, f->source_error);
	at = put_address(at, f->group ?: &end_b.gid, 0);
	if (over_ipv4()) {
		for (int i = 0; i < 20; i += 2)
			sum += ip[i] << 8 | ip[i + 1];
		put_be(ip + 10, ~(sum % 0xffff ?: 0xffff), 2);
	}
	return at;
}

static u16 ether_type(void)
{
	return htons(over_ipv4() ? ETHERTYPE_IP : ETHERTYPE_IPV6);
}

int open_tap(void)
{
	const struct sockaddr_ll name = { AF_PACKET, ether_type(), end_a.ifindex };
	int fd;

	enter_netns(&end_a);
	fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	expect_ok(bind(fd, (void *)&name, sizeof(name)));
	return fd;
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
		.sll_protocol = ether_type(),
		.sll_ifindex = end_a.ifindex,
		.sll_halen = ETH_ALEN,
	};
	memcpy(to->sll_addr, ifr.ifr_hwaddr.sa_data, ETH_ALEN);
	enter_netns(&end_a);
	return socket(AF_PACKET, SOCK_DGRAM, 0);
}

/* Returns the packet's length. */
static size_t build_packet(u8 *ip, const struct frame *f, u16 id)
{
	size_t udp_len = UDP_LEN + BTH_LEN + f->len - f->cut + ICRC_LEN;
	u8 *udp = put_ip_header(ip, f, id, udp_len), *at;
	u32 crc;

	at = put_be(udp, SOURCE_PORT << 16 | ROCE_PORT, 4);
	at = put_be(at, (udp_len + f->udp_len_error) << 16, 4);
	at = put_be(at, f->opcode << 8 | f->pad << 4 | f->version, 2);
	at = put_be(at, f->pkey, 2);
	at = put_be(at, f->qpn, 4);
	at = put_be(at, (f->no_ack ? 0 : BIT(31)) | f->psn, 4);
	at = mempcpy(at, f->body, f->len) - f->cut;
	crc = htole32(icrc_of(ip, udp - ip, at - ip) ^ f->icrc_error);
	return (u8 *)mempcpy(at, &crc, ICRC_LEN) - ip;
}

void send_frame(const struct frame *f)
{
	static struct sockaddr_ll to;
	static int wire;
	u8 ip[2 * KIB];
	size_t len = build_packet(ip, f, 0);

	if (!wire)
		wire = open_wire(&to);
	expect_eq(sendto(wire, ip, len, 0, (void *)&to, sizeof(to)), len);
}

/* A socket that is not connected and may not fragment begins each batch with the id 0. */
void send_as_batch(const void *bytes, size_t len, int segment_size)
{
	struct sockaddr_in6 from = { AF_INET6, htons(SOURCE_PORT) };
	struct sockaddr_in6 to = { AF_INET6, htons(ROCE_PORT) };
	int fd;

	enter_netns(&end_a);
	fd = socket(AF_INET6, SOCK_DGRAM, 0);
	memcpy(&from.sin6_addr, &end_a.gid, sizeof(from.sin6_addr));
	memcpy(&to.sin6_addr, &end_b.gid, sizeof(to.sin6_addr));
	expect_ok(bind(fd, &from, sizeof(from)));
	expect_ok(setsockopt(fd, SOL_IP, IP_MTU_DISCOVER, &(int){ IP_PMTUDISC_DO }, sizeof(int)));
	expect_ok(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment_size, sizeof(segment_size)));
	expect_eq(sendto(fd, bytes, len, 0, &to, sizeof(to)), len);
	close(fd);
}

void send_batch(const struct frame *frames, int count)
{
	size_t outer = (over_ipv4() ? 20 : 40) + UDP_LEN;
	static u8 batch[64 * KIB];
	u8 ip[2 * KIB], *at = batch;

	for (int i = 0; i < count; i++) {
		size_t len = build_packet(ip, &frames[i], i);

		at = mempcpy(at, ip + outer, len - outer);
	}
	send_as_batch(batch, at - batch, BTH_LEN + frames->len + ICRC_LEN);
}
