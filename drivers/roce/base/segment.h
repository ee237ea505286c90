/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A batch is one UDP GSO frame: one set of IP and UDP headers, and then the UDP payloads of
 * several packets, its segments. All have the same size but the last, which may be shorter.
 * Whoever cuts the frame up gives each segment a copy of the headers with its own lengths, and
 * in IPv4 with the next id. The checks of both transports cover those fields, so a sender and a
 * receiver of a whole batch each work out the headers that every segment would have on a wire.
 */
#ifndef _KEEL_ROCE_BASE_SEGMENT_H
#define _KEEL_ROCE_BASE_SEGMENT_H

#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#define ROCE_MAX_OUTER_SIZE (sizeof(struct ipv6hdr) + sizeof(struct udphdr))

/* One packet. The checksums in its headers mean nothing. */
struct roce_segment {
	void *ip;			/* the UDP header follows */
	u8 *payload;			/* of UDP */
	unsigned int ip_size;
	unsigned int size;		/* of the payload */
};

/* Goes through the segments of a batch that has been received. */
struct roce_segments {
	struct roce_segment segment;
	const struct sk_buff *skb;
	unsigned int offset;		/* of the next one */
	unsigned int adjoining;		/* bytes from there on that follow the segment in memory */
	void *copy;			/* for one that is not in one piece */
	u8 headers[ROCE_MAX_OUTER_SIZE] __aligned(8);
};

static inline struct udphdr *roce_segment_udp(const struct roce_segment *segment)
{
	return segment->ip + segment->ip_size;
}

/* From the IP header on. */
static inline unsigned int roce_segment_total(const struct roce_segment *segment)
{
	return segment->ip_size + sizeof(struct udphdr) + segment->size;
}

static inline void roce_segment_resize(struct roce_segment *segment, unsigned int size)
{
	__be16 udp_size = htons(sizeof(struct udphdr) + size);

	segment->size = size;
	roce_segment_udp(segment)->len = udp_size;
	if (segment->ip_size == sizeof(struct iphdr))
		((struct iphdr *)segment->ip)->tot_len = htons(roce_segment_total(segment));
	else
		((struct ipv6hdr *)segment->ip)->payload_len = udp_size;
}

/* Changes the headers into those of the next segment. */
static inline void roce_segment_advance(struct roce_segment *segment, unsigned int size)
{
	if (segment->ip_size == sizeof(struct iphdr))
		be16_add_cpu(&((struct iphdr *)segment->ip)->id, 1);
	if (unlikely(size != segment->size))
		roce_segment_resize(segment, size);
}

/* The whole of a linear frame, which starts at its IP header. */
static inline struct roce_segment roce_segment_of(const struct sk_buff *skb, unsigned int ip_size)
{
	unsigned int start = ip_size + sizeof(struct udphdr);

	return (struct roce_segment){ skb->data, skb->data + start, ip_size, skb->len - start };
}

static inline bool roce_frame_is_batch(const struct sk_buff *skb)
{
	return skb_is_gso(skb) && (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4);
}

/* Whether the next segment follows this one in memory, so that this one stays valid beside it. */
static inline bool roce_segments_adjoin(const struct roce_segments *segments)
{
	return segments->adjoining;
}

bool roce_segments_begin(struct roce_segments *segments, const struct sk_buff *skb,
			 unsigned int ip_size);
bool roce_segments_next(struct roce_segments *segments);
unsigned int roce_segments_end(struct roce_segments *segments);

#endif
