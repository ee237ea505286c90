// SPDX-License-Identifier: GPL-2.0
/* The codec of the InfiniBand CM's messages. */

#include <linux/unaligned.h>

#include "cm/roce/message.h"
#include "seeded.h"

#define BODY 24

/* The places are the specification's. */
static void known_request(struct kunit *test)
{
	static const u8 start[] = {
		1, 7, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x12, 0x34, 0, 0x10, 0, 0, 0, 0, 0, 0,
		0xaa, 0xbb, 0xcc, 0xdd, 0, 0, 0, 0, 0, 0, 0, 0, 0x01, 0x06, 0x1c, 0x06,
	};
	static const u8 terms[] = {
		0x12, 0x34, 0x56, 4, 0, 0, 0, 2, 0, 0, 0, 20 << 3 | 1 << 1 | 1,
		0xab, 0xcd, 0xef, 20 << 3 | 6, 0xff, 0xff, 3 << 4 | 5, 15 << 4 | 1 << 3,
	};
	const struct cm_message message = {
		.kind = CM_REQ, .transaction = 0x1234, .sender_id = 0xaabbccdd,
		.service = cm_service(RDMA_PS_TCP, 7174), .qpn = 0x123456, .responder_resources = 4,
		.initiator_depth = 2, .unreliable = 1, .flow_control = 1, .psn = 0xabcdef,
		.retry_cnt = 6, .mtu = 3, .rnr_retry = 5, .srq = 1, .flow_label = 0xfedcb,
		.ack_timeout = 17, .data = "hi", .data_length = 2,
	};
	u8 mad[CM_MAD_SIZE];

	cm_message_encode(&message, mad);
	KUNIT_EXPECT_MEMEQ(test, mad, start, sizeof(start));
	KUNIT_EXPECT_MEMEQ(test, mad + BODY + 32, terms, sizeof(terms));
	KUNIT_EXPECT_MEMEQ(test, mad + BODY + 88, "\xfe\xdc\xb0", 3);
	KUNIT_EXPECT_EQ(test, mad[BODY + 95], 17 << 3);
	KUNIT_EXPECT_MEMEQ(test, mad + BODY + 140, "hi", 3);
}

static void private_data_has_its_room(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, cm_message_room(CM_REQ) - CM_IP_HEADER_SIZE, 56);
	KUNIT_EXPECT_EQ(test, cm_message_room(CM_REP), 196);
	KUNIT_EXPECT_EQ(test, cm_message_room(CM_REJ), 148);
	KUNIT_EXPECT_EQ(test, cm_message_room(CM_SIDR_REQ) - CM_IP_HEADER_SIZE, 180);
	KUNIT_EXPECT_EQ(test, cm_message_room(CM_SIDR_REP), 136);
}

/* What one decoding has found survives another round, so no two fields overlap. */
static void any_body_round_trips(struct kunit *test)
{
	struct rnd_state random = seeded(5);
	u8 mad[CM_MAD_SIZE], again[CM_MAD_SIZE];
	struct cm_message first, second;

	for (int round = 0; round < 450; round++) {
		prandom_bytes_state(&random, mad, sizeof(mad));
		put_unaligned_be32(0x01070203, mad);
		put_unaligned_be16(CM_REQ + round % 9, mad + 16);
		KUNIT_ASSERT_TRUE(test, cm_message_decode(&first, mad));
		cm_message_encode(&first, again);
		KUNIT_ASSERT_TRUE(test, cm_message_decode(&second, again));

		KUNIT_EXPECT_MEMEQ(test, &first, &second, offsetof(struct cm_message, data));
		KUNIT_EXPECT_PTR_EQ(test, first.data + first.data_length,
				    (const u8 *)mad + sizeof(mad));
		KUNIT_EXPECT_MEMEQ(test, first.data, second.data, first.data_length);
	}
}

static void other_mads_are_refused(struct kunit *test)
{
	static const u8 changes[][2] = {
		{ 0, 2 }, { 1, 1 }, { 2, 1 }, { 3, 0x81 }, { 16, 1 }, { 17, 0x0f }, { 17, 0x19 },
	};
	struct cm_message message;
	u8 mad[CM_MAD_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		cm_message_encode(&(struct cm_message){ .kind = CM_RTU }, mad);
		KUNIT_ASSERT_TRUE(test, cm_message_decode(&message, mad));
		mad[changes[i][0]] = changes[i][1];
		KUNIT_EXPECT_FALSE(test, cm_message_decode(&message, mad));
	}
}

static void ipv4_header(struct kunit *test)
{
	static const u8 expected[CM_IP_HEADER_SIZE] = {
		0, 0x40, 0x1c, 0x06, [16] = 192, 0, 2, 1, [32] = 192, 0, 2, 2,
	};
	struct keel_endpoint sender = { .port = 7174 }, found;
	struct in6_addr receiver, found_receiver;
	u8 header[CM_IP_HEADER_SIZE];

	ipv6_addr_set_v4mapped(htonl(0xc0000201), &sender.addr);
	ipv6_addr_set_v4mapped(htonl(0xc0000202), &receiver);
	cm_ip_header_encode(header, &sender, &receiver);
	KUNIT_EXPECT_MEMEQ(test, header, expected, sizeof(expected));

	KUNIT_ASSERT_TRUE(test, cm_ip_header_decode(header, &found, &found_receiver));
	KUNIT_EXPECT_TRUE(test, ipv6_addr_equal(&found.addr, &sender.addr));
	KUNIT_EXPECT_TRUE(test, ipv6_addr_equal(&found_receiver, &receiver));
	KUNIT_EXPECT_EQ(test, found.port, 7174);
	header[1] = 0x50;
	KUNIT_EXPECT_FALSE(test, cm_ip_header_decode(header, &found, &found_receiver));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(known_request),
	KUNIT_CASE(private_data_has_its_room),
	KUNIT_CASE(any_body_round_trips),
	KUNIT_CASE(other_mads_are_refused),
	KUNIT_CASE(ipv4_header),
	{}
};

static struct kunit_suite suite = { .name = "keel_cm_message", .test_cases = cases };
kunit_test_suite(suite);
