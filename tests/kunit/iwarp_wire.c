// SPDX-License-Identifier: GPL-2.0
/* MPA, DDP and RDMAP as bytes, and cutting a stream into them. */

#include "iwarp/wire.h"
#include "seeded.h"

#define CAPACITY 600

/* A send of 5 bytes, laid out by hand from the RFCs. Its CRC is from a bitwise CRC-32C. */
static const u8 known_send[] = {
	0x00, 0x17, 0x41, 0x43, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
	0x00, 0x07, 0x00, 0x00, 0x01, 0x00, 'h', 'e', 'l', 'l', 'o', 0x00, 0x00, 0x00,
	0x42, 0x7a, 0x0b, 0x65,
};

static u32 encode(const struct iwarp_frame *frame, u8 *out)
{
	u32 size = iwarp_frame_start(frame, out);

	memcpy(out + size, frame->payload, frame->length);
	return iwarp_frame_finish(out, size + frame->length, true);
}

static void known_frame(struct kunit *test)
{
	u8 bytes[sizeof(known_send)];
	struct iwarp_frame frame;

	KUNIT_ASSERT_EQ(test, iwarp_frame_decode(&frame, known_send, sizeof(bytes), true), 0);
	KUNIT_EXPECT_TRUE(test, frame.opcode == IWARP_SEND && frame.last);
	KUNIT_EXPECT_TRUE(test, frame.msn == 7 && frame.offset == 256 && frame.length == 5);
	KUNIT_ASSERT_EQ(test, encode(&frame, bytes), sizeof(bytes));
	KUNIT_EXPECT_MEMEQ(test, bytes, known_send, sizeof(bytes));

	for (u32 bit = 0; bit < 8 * sizeof(bytes); bit++) {
		bytes[bit / 8] ^= BIT(bit % 8);
		KUNIT_EXPECT_EQ(test, iwarp_frame_decode(&frame, bytes, sizeof(bytes), true),
				IWARP_BAD_CRC);
		bytes[bit / 8] ^= BIT(bit % 8);
	}
}

static void known_mpa(struct kunit *test)
{
	static const u8 bytes[] = "MPA ID Req Frame\x50\x02\x00\x06\x80\x10\x80\x03hi";
	struct iwarp_mpa mpa;
	u8 again[sizeof(bytes) - 1];

	KUNIT_ASSERT_TRUE(test, iwarp_mpa_decode(&mpa, bytes, sizeof(again)));
	KUNIT_EXPECT_TRUE(test, !mpa.is_reply && mpa.wants_crc && mpa.peer_to_peer);
	KUNIT_EXPECT_TRUE(test, mpa.ird == 16 && mpa.ord == 3);
	KUNIT_EXPECT_TRUE(test, mpa.rtr == IWARP_RTR_WRITE &&
			  mpa.data_length == 2);
	KUNIT_ASSERT_EQ(test, iwarp_mpa_encode(&mpa, again), sizeof(again));
	KUNIT_EXPECT_MEMEQ(test, again, bytes, sizeof(again));
}

/* An MPA request and a frame of each opcode, with each amount of padding. */
struct sample {
	u8 bytes[400];
	u32 ends[1 + IWARP_OPCODES];
	u8 buffer[CAPACITY];
};

static struct sample *make_sample(struct kunit *test)
{
	struct sample *sample = kunit_kzalloc(test, sizeof(*sample), GFP_KERNEL);
	const struct iwarp_mpa mpa = { .revision = 1, .data = "abc", .data_length = 3 };

	KUNIT_ASSERT_NOT_NULL(test, sample);
	sample->ends[0] = iwarp_mpa_encode(&mpa, sample->bytes);
	for (u8 op = 0; op < IWARP_OPCODES; op++) {
		const struct iwarp_frame frame = { op, .length = op, .payload = "payload" };

		sample->ends[op + 1] = sample->ends[op] +
				       encode(&frame, sample->bytes + sample->ends[op]);
	}
	return sample;
}

/* Whether pieces that end at @cuts give the sample's units, each once and as early as can be. */
static bool survives(struct sample *sample, const u32 *cuts, u32 count)
{
	struct iwarp_framer framer = { sample->buffer, CAPACITY };
	u32 units = 0, start = 0, at = 0;

	for (const u32 *cut = cuts; cut < cuts + count; at = *cut++) {
		struct iwarp_bytes input = { sample->bytes + at, *cut - at }, unit;

		while (!iwarp_framer_next(&framer, &input, &unit)) {
			if (units > IWARP_OPCODES || start + unit.length != sample->ends[units++] ||
			    memcmp(unit.data, sample->bytes + start, unit.length))
				return false;
			start += unit.length;
		}
		if (input.length || start + framer.held != *cut ||
		    (units <= IWARP_OPCODES && sample->ends[units] <= *cut))
			return false;
	}
	return units == 1 + IWARP_OPCODES;
}

static void every_split(struct kunit *test)
{
	struct sample *sample = make_sample(test);
	u32 size = sample->ends[IWARP_OPCODES], *singles;

	for (u32 first = 0; first <= size; first++) {
		for (u32 second = first; second <= min(first + 24, size); second++) {
			if (!survives(sample, (const u32[]){ first, second, size }, 3))
				KUNIT_FAIL(test, "cut at %u and %u", first, second);
		}
	}

	singles = kunit_kcalloc(test, size, sizeof(*singles), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, singles);
	for (u32 i = 0; i < size; i++)
		singles[i] = i + 1;
	KUNIT_EXPECT_TRUE(test, survives(sample, singles, size));
}

static void asks_for_room(struct kunit *test)
{
	struct iwarp_framer framer = { make_sample(test)->buffer, CAPACITY, .mpa_done = true };
	struct iwarp_bytes input = { "\xff\xff\xc1\x40", 4 }, unit;

	KUNIT_EXPECT_EQ(test, iwarp_framer_next(&framer, &input, &unit), -ENOBUFS);
	KUNIT_EXPECT_EQ(test, framer.wanted, 65544);
	KUNIT_EXPECT_EQ(test, framer.held + input.length, 4);
}

/* Each has an allocation of its own size, so that KASAN sees a read beyond it. */
static void noise_stays_within_its_frame(struct kunit *test)
{
	struct rnd_state random = seeded(9);
	struct iwarp_frame frame;
	u32 good = 0;

	for (int round = 0; round < 3000; round++) {
		u32 length = below(&random, 40), size = ALIGN(2 + length, 4) + IWARP_CRC_SIZE;
		u8 *bytes = kzalloc(size, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, bytes);
		bytes[1] = below(&random, 8) ? length : below(&random, 256);
		bytes[2] = below(&random, 4) << 6 | 1;
		bytes[3] = 0x40 | below(&random, 16);
		if (!iwarp_frame_decode(&frame, bytes, size, false)) {
			KUNIT_EXPECT_LE(test, frame.payload - bytes + frame.length,
					size - IWARP_CRC_SIZE);
			good++;
		}
		kfree(bytes);
	}
	KUNIT_EXPECT_GT(test, good, 100);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(known_frame),
	KUNIT_CASE(known_mpa),
	KUNIT_CASE(every_split),
	KUNIT_CASE(asks_for_room),
	KUNIT_CASE(noise_stays_within_its_frame),
	{}
};

static struct kunit_suite suite = { .name = "keel_iwarp_wire", .test_cases = cases };
kunit_test_suite(suite);
