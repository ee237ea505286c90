// SPDX-License-Identifier: GPL-2.0
/* The invariant CRC, which covers a packet from its IP header on, but for what routers change. */

#include <kunit/visibility.h>
#include <linux/crc32.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "icrc.h"
#include "soft/crc.h"
#include "wire.h"

/* Stands where InfiniBand has its link header. */
#define PREFIX_SIZE		8
#define CONGESTION_BYTE		4	/* of the base header */

/* The headers after IP's that have fields which may change on the way. */
#define MASKED_SIZE		(sizeof(struct udphdr) + ROCE_BASE_HEADER_SIZE)

static struct crypto_shash *accelerator;

static u32 extend(u32 crc, const void *data, unsigned int length)
{
	return soft_crc_extend(accelerator, soft_crc32, crc, data, length);
}

/* Inlined for each version of IP, so that the sizes are constants. */
static __always_inline u32 crc_of_headers(const void *outer, const u8 *base, unsigned int ip_size)
{
	u8 copy[PREFIX_SIZE + sizeof(struct ipv6hdr) + MASKED_SIZE] __aligned(8) __uninitialized;
	void *ip = copy + PREFIX_SIZE;
	struct udphdr *udp = ip + ip_size;

	memset(copy, 0xff, PREFIX_SIZE);
	memcpy(ip, outer, ip_size + sizeof(*udp));
	memcpy(udp + 1, base, ROCE_BASE_HEADER_SIZE);
	if (ip_size == sizeof(struct iphdr)) {
		struct iphdr *ip4 = ip;

		ip4->tos = 0xff;
		ip4->ttl = 0xff;
		ip4->check = CSUM_MANGLED_0;
	} else {
		struct ipv6hdr *ip6 = ip;

		*(__be32 *)ip6 |= htonl(0x0fffffff);	/* all but the version */
		ip6->hop_limit = 0xff;
	}
	udp->check = CSUM_MANGLED_0;
	((u8 *)(udp + 1))[CONGESTION_BYTE] = 0xff;
	return crc32_le(~0, copy, PREFIX_SIZE + ip_size + MASKED_SIZE);
}

static noinline_for_stack u32 extend_over_fragments(u32 crc, struct sk_buff *skb, unsigned int from,
						    unsigned int to)
{
	struct skb_seq_state state;
	unsigned int done, piece;
	const u8 *data;

	skb_prepare_seq_read(skb, from, to, &state);
	for (done = 0; (piece = skb_seq_read(done, &data, &state)); done += piece) {
		/* A piece may run on past the end that was asked for. */
		piece = min(piece, to - from - done);
		crc = extend(crc, data, piece);
	}
	return crc;
}

static u32 begin(const struct roce_segment *segment)
{
	if (segment->ip_size == sizeof(struct iphdr))
		return crc_of_headers(segment->ip, segment->payload, sizeof(struct iphdr));
	return crc_of_headers(segment->ip, segment->payload, sizeof(struct ipv6hdr));
}

/* What the last four bytes of @segment are to be. */
__le32 roce_segment_icrc(const struct roce_segment *segment)
{
	return cpu_to_le32(~extend(begin(segment), segment->payload + ROCE_BASE_HEADER_SIZE,
				   segment->size - ROCE_BASE_HEADER_SIZE - ROCE_ICRC_SIZE));
}
EXPORT_SYMBOL_IF_KUNIT(roce_segment_icrc);

/* The same for a packet in fragments, which starts at its IP header and has the base one linear. */
__le32 roce_frame_icrc(struct sk_buff *skb, unsigned int ip_size)
{
	const struct roce_segment segment = roce_segment_of(skb, ip_size);

	return cpu_to_le32(~extend_over_fragments(begin(&segment), skb, ip_size + MASKED_SIZE,
						  skb->len - ROCE_ICRC_SIZE));
}
EXPORT_SYMBOL_IF_KUNIT(roce_frame_icrc);

void __init roce_icrc_init(void)
{
	accelerator = soft_crc_open("crc32", soft_crc32);
}

void roce_icrc_exit(void)
{
	crypto_free_shash(accelerator);
}
