// SPDX-License-Identifier: GPL-2.0
/* Reading a batch, wherever the ends of its pieces fall. */

#include <linux/if_ether.h>

#include "roce/base/segment.h"
#include "seeded.h"

#define MAX_BYTES	20000
#define FIRST_ID	0xfffe

static void add_piece(struct sk_buff *skb, const u8 *bytes, unsigned int size)
{
	struct page *page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);

	memcpy(page_address(page), bytes, size);
	skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, page, 0, size, PAGE_SIZE);
}

/* What does not fit the fragments goes in a second skb, as GRO does it. */
static struct sk_buff *scatter(struct rnd_state *random, const u8 *bytes, unsigned int size,
			       unsigned int ip_size, unsigned int full)
{
	unsigned int at = min(size, below(random, 3 * full)), pieces = below(random, 8);
	struct sk_buff *skb = alloc_skb(ROCE_MAX_OUTER_SIZE + at, GFP_KERNEL | __GFP_NOFAIL), *rest;
	struct iphdr *ip4 = skb_put_zero(skb, ip_size + sizeof(struct udphdr));

	skb->protocol = htons(ip_size == sizeof(*ip4) ? ETH_P_IP : ETH_P_IPV6);
	ip4->id = htons(FIRST_ID);
	skb_put_data(skb, bytes, at);
	for (unsigned int piece; pieces-- && at < size; at += piece) {
		piece = below(random, 2) ? full * (1 + below(random, 2)) : 1 + below(random, 3000);
		piece = min(piece, size - at);
		add_piece(skb, bytes + at, piece);
	}
	if (at < size) {
		rest = alloc_skb(size - at, GFP_KERNEL | __GFP_NOFAIL);
		skb_put_data(rest, bytes + at, size - at);
		skb_shinfo(skb)->frag_list = rest;
		skb->len += rest->len;
		skb->data_len += rest->len;
	}
	skb_shinfo(skb)->gso_size = full;
	return skb;
}

static void check_headers(struct kunit *test, const struct roce_segment *segment, u16 index)
{
	unsigned int udp_size = sizeof(struct udphdr) + segment->size;
	const struct ipv6hdr *ip6 = segment->ip;
	const struct iphdr *ip4 = segment->ip;

	KUNIT_EXPECT_EQ(test, ntohs(roce_segment_udp(segment)->len), udp_size);
	if (segment->ip_size == sizeof(*ip6)) {
		KUNIT_EXPECT_EQ(test, ntohs(ip6->payload_len), udp_size);
		return;
	}
	KUNIT_EXPECT_EQ(test, ntohs(ip4->tot_len), sizeof(*ip4) + udp_size);
	KUNIT_EXPECT_EQ(test, ntohs(ip4->id), (u16)(FIRST_ID + index));
}

static void read_batch(struct kunit *test, struct sk_buff *skb, const u8 *bytes,
		       unsigned int size, unsigned int ip_size)
{
	unsigned int full = skb_shinfo(skb)->gso_size, at = 0;
	struct roce_segments segments;
	const struct roce_segment *segment = &segments.segment;
	const u8 *promised = NULL;

	KUNIT_ASSERT_TRUE(test, roce_segments_begin(&segments, skb, ip_size));
	for (; roce_segments_next(&segments); at += segment->size) {
		KUNIT_EXPECT_EQ(test, segment->size, min(full, size - at));
		KUNIT_EXPECT_MEMEQ(test, segment->payload, bytes + at, segment->size);
		KUNIT_EXPECT_TRUE(test, !promised || promised == segment->payload);
		check_headers(test, segment, at / full);
		promised = roce_segments_adjoin(&segments) ? segment->payload + full : NULL;
	}
	KUNIT_EXPECT_NULL(test, promised);
	KUNIT_EXPECT_EQ(test, at, size);
	KUNIT_EXPECT_EQ(test, roce_segments_end(&segments), 0);
}

static void segments_are_what_was_sent(struct kunit *test)
{
	u8 *bytes = kunit_kmalloc(test, MAX_BYTES, GFP_KERNEL);
	struct rnd_state random = seeded(1);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	prandom_bytes_state(&random, bytes, MAX_BYTES);
	for (int round = 0; round < 200; round++) {
		unsigned int full = 1 + below(&random, 2000), ip_size = round % 2 ? 20 : 40;
		unsigned int size = 1 + below(&random, min(64 * full, MAX_BYTES));
		struct sk_buff *skb = scatter(&random, bytes, size, ip_size, full);

		read_batch(test, skb, bytes, size, ip_size);
		kfree_skb(skb);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(segments_are_what_was_sent),
	{}
};

static struct kunit_suite suite = { .name = "keel_segment", .test_cases = cases };
kunit_test_suite(suite);
