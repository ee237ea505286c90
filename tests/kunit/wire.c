// SPDX-License-Identifier: GPL-2.0
/* RoCE's transport headers and its invariant CRC. */

#include <linux/skbuff.h>
#include <linux/unaligned.h>

#include "roce/icrc.h"
#include "roce/wire.h"
#include "seeded.h"

/* An RC write with an immediate and 5 bytes, laid out by hand from the specification. */
static void known_packet(struct kunit *test)
{
	static const u8 bytes[] = {
		0x0b, 0xf0, 0xff, 0xff, 0x00, 0x12, 0x34, 0x56, 0x80, 0xab, 0xcd, 0xef,
		0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0xaa, 0xbb, 0xcc, 0xdd,
		0x00, 0x00, 0x00, 0x05, 0xde, 0xad, 0xbe, 0xef,
	};
	struct roce_packet packet;
	u8 again[sizeof(bytes)];

	KUNIT_ASSERT_EQ(test, roce_decode(&packet, bytes, sizeof(bytes) + 8), ROCE_GOOD);
	KUNIT_EXPECT_EQ(test, packet.service, ROCE_RC);
	KUNIT_EXPECT_EQ(test, packet.op, ROCE_WRITE);
	KUNIT_EXPECT_EQ(test, packet.flags,
			ROCE_ONLY | ROCE_IMMEDIATE | ROCE_SOLICITED | ROCE_ACK_REQUEST);
	KUNIT_EXPECT_EQ(test, packet.qpn, 0x123456);
	KUNIT_EXPECT_EQ(test, packet.psn, 0xabcdef);
	KUNIT_EXPECT_EQ(test, packet.address, 0x0102030405060708);
	KUNIT_EXPECT_EQ(test, packet.rkey, 0xaabbccdd);
	KUNIT_EXPECT_EQ(test, packet.rdma_length, 5);
	KUNIT_EXPECT_EQ(test, packet.length, 5);
	KUNIT_EXPECT_EQ(test, packet.imm_or_rkey, 0xdeadbeef);

	KUNIT_ASSERT_EQ(test, roce_headers_size(&packet), sizeof(bytes));
	roce_encode(&packet, again);
	KUNIT_EXPECT_MEMEQ(test, again, bytes, sizeof(bytes));
}

static void congestion_notification(struct kunit *test)
{
	static const u8 bytes[ROCE_BASE_HEADER_SIZE + 16] = {
		0x81, 0x00, 0xff, 0xff, 0x40, 0x12, 0x34, 0x56,
	};
	struct roce_packet packet;
	u8 again[sizeof(bytes)];

	KUNIT_ASSERT_EQ(test, roce_decode(&packet, bytes, sizeof(bytes)), ROCE_GOOD);
	KUNIT_EXPECT_EQ(test, packet.op, ROCE_CNP);
	KUNIT_EXPECT_EQ(test, packet.qpn, 0x123456);
	memset(again, 0xff, sizeof(again));
	roce_encode(&packet, again);
	KUNIT_EXPECT_MEMEQ(test, again, bytes, sizeof(bytes));
	KUNIT_EXPECT_EQ(test, roce_decode(&packet, bytes, sizeof(bytes) - 4), ROCE_MALFORMED);
}

static void source_ports(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, roce_source_port(0x00001, 5, 6), 0xc001);
	KUNIT_EXPECT_EQ(test, roce_source_port(0xfffff, 5, 6), 0xffc0);
	KUNIT_EXPECT_EQ(test, roce_source_port(0, 17, 18), 0xc000 + 17 * 18);
	KUNIT_EXPECT_EQ(test, roce_source_port(0, 0x100000, 0x300000), 0xc003);
}

/* 25 of RC, 12 of UC, 2 of UD and the CNP: each decodes, and encodes to itself. */
static void every_opcode(struct kunit *test)
{
	struct rnd_state random = seeded(1);
	unsigned int known = 0;

	for (unsigned int opcode = 0; opcode <= U8_MAX; opcode++) {
		u8 bytes[ROCE_MAX_HEADERS_SIZE], again[ROCE_MAX_HEADERS_SIZE];
		struct roce_packet packet, twin;
		unsigned int size = ROCE_BASE_HEADER_SIZE;

		prandom_bytes_state(&random, bytes, sizeof(bytes));
		put_unaligned_be32(opcode << 24 | 0xffff, bytes);
		while (size < sizeof(bytes) && roce_decode(&packet, bytes, size) == ROCE_MALFORMED)
			size += 4;
		if (roce_decode(&packet, bytes, size) == ROCE_BAD_OPCODE)
			continue;

		known++;
		KUNIT_ASSERT_EQ(test, roce_headers_size(&packet), size);
		roce_encode(&packet, again);
		KUNIT_EXPECT_EQ(test, again[0], opcode);
		KUNIT_ASSERT_EQ(test, roce_decode(&twin, again, size), ROCE_GOOD);
		KUNIT_EXPECT_MEMEQ(test, &twin, &packet, sizeof(packet));
	}
	KUNIT_EXPECT_EQ(test, known, 25 + 12 + 2 + 1);
}

/* Each buffer is exactly as long as the packet, so that KASAN sees a read past it. */
static void any_bytes(struct kunit *test)
{
	struct rnd_state random = seeded(2);
	unsigned int good = 0;

	for (int round = 0; round < 4000; round++) {
		unsigned int size = 4 + below(&random, 48);
		struct roce_packet packet;
		u8 *bytes = kmalloc(size, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, bytes);
		prandom_bytes_state(&random, bytes, size);
		put_unaligned_be32((get_unaligned_be32(bytes) & 0x7ff00000) | 0xffff, bytes);
		if (roce_decode(&packet, bytes, size) == ROCE_GOOD) {
			good++;
			KUNIT_EXPECT_EQ(test, roce_headers_size(&packet) + packet.length +
					(bytes[1] >> 4 & 3), size);
		}
		kfree(bytes);
	}
	KUNIT_EXPECT_GT(test, good, 50);
}

static void sequence_numbers(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, roce_psn_distance(2, 0xfffffe), 4);
	KUNIT_EXPECT_EQ(test, roce_psn_distance(0xfffffe, 2), -4);
	KUNIT_EXPECT_EQ(test, roce_psns_for(0, 256), 1);
	KUNIT_EXPECT_EQ(test, roce_psns_for(1024, 1024), 1);
	KUNIT_EXPECT_EQ(test, roce_psns_for(1025, 1024), 2);
	KUNIT_EXPECT_EQ(test, roce_psns_for(1U << 31, 256), 1 << 23);
}

static void rnr_times(struct kunit *test)
{
	static const unsigned int times[][2] = {
		{ 0, 655360 }, { 1, 10 }, { 2, 20 }, { 5, 60 }, { 12, 640 }, { 31, 491520 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		KUNIT_EXPECT_EQ(test, roce_rnr_microseconds(times[i][0]), times[i][1]);
	for (unsigned int code = 1; code < 32; code++) {
		KUNIT_EXPECT_EQ(test, roce_rnr_code(roce_rnr_microseconds(code)), code);
		KUNIT_EXPECT_EQ(test, roce_rnr_code(roce_rnr_microseconds(code) + 1),
				min(code + 1, 31));
	}
}

/* The bits of a byte that the network may change. */
static u8 variant_bits(unsigned int ip_size, unsigned int offset)
{
	static const u8 ipv4[20] = { [1] = 0xff, [8] = 0xff, [10] = 0xff, [11] = 0xff };
	static const u8 ipv6[40] = { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff };

	if (offset < ip_size)
		return ip_size == sizeof(ipv4) ? ipv4[offset] : ipv6[offset];
	offset -= ip_size;
	return offset == 6 || offset == 7 || offset == 12 ? 0xff : 0;
}

/* A bit at a time, from the definition. */
static u32 model_icrc(const u8 *bytes, unsigned int ip_size, unsigned int size)
{
	u32 crc = ~0;

	for (int i = -8; i < (int)size; i++) {
		crc ^= i < 0 ? 0xff : bytes[i] | variant_bits(ip_size, i);
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

/* Part in the head and the rest in a page, with 4 more bytes where the ICRC would be. */
static struct sk_buff *split_packet(const u8 *bytes, unsigned int head, unsigned int size)
{
	struct sk_buff *skb = alloc_skb(head, GFP_KERNEL | __GFP_NOFAIL);
	struct page *page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);

	skb_put_data(skb, bytes, head);
	memcpy(page_address(page), bytes + head, size + 4 - head);
	skb_add_rx_frag(skb, 0, page, 0, size + 4 - head, PAGE_SIZE);
	return skb;
}

static void icrc_matches_model(struct kunit *test)
{
	u8 *bytes = kunit_kmalloc(test, 1500, GFP_KERNEL);
	struct rnd_state random = seeded(3);

	KUNIT_ASSERT_NOT_NULL(test, bytes);
	for (int round = 0; round < 100; round++) {
		unsigned int ip_size = round % 2 ? 20 : 40, least = ip_size + 20;
		unsigned int size = least + below(&random, 1200);
		unsigned int head = round % 3 ? least + below(&random, size - least + 1) : size;
		const struct roce_segment segment = {
			bytes, bytes + ip_size + 8, ip_size, size + 4 - ip_size - 8
		};
		struct sk_buff *skb;
		u32 icrc;

		prandom_bytes_state(&random, bytes, size + 4);
		icrc = model_icrc(bytes, ip_size, size);
		skb = split_packet(bytes, head, size);
		KUNIT_EXPECT_EQ(test, le32_to_cpu(roce_frame_icrc(skb, ip_size)), icrc);
		KUNIT_EXPECT_EQ(test, le32_to_cpu(roce_segment_icrc(&segment)), icrc);
		kfree_skb(skb);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(known_packet),
	KUNIT_CASE(congestion_notification),
	KUNIT_CASE(source_ports),
	KUNIT_CASE(every_opcode),
	KUNIT_CASE(any_bytes),
	KUNIT_CASE(sequence_numbers),
	KUNIT_CASE(rnr_times),
	KUNIT_CASE(icrc_matches_model),
	{}
};

static struct kunit_suite suite = { .name = "keel_wire", .test_cases = cases };
kunit_test_suite(suite);
