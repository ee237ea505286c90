// SPDX-License-Identifier: GPL-2.0
/* An RU flow's scoreboard, against a plain array. */

#include "ru/scoreboard.h"
#include "seeded.h"

#define FIRST_PSN	0xfffffe00U	/* so that they wrap */
#define PSNS		3000

static void check(struct kunit *test, struct ru_scoreboard *board, const u8 *fates, u32 sent)
{
	u32 count[RU_PACKET_STATES] = {}, base = sent, first_lost = sent;

	for (u32 i = sent; i--;) {
		const struct ru_slot *slot = ru_slot_pending(board, FIRST_PSN + i);

		KUNIT_ASSERT_EQ(test, slot ? slot->state : RU_DONE, fates[i]);
		count[fates[i]]++;
		base = fates[i] == RU_DONE ? base : i;
		first_lost = fates[i] == RU_LOST ? i : first_lost;
	}
	KUNIT_ASSERT_EQ(test, board->base, FIRST_PSN + base);
	KUNIT_ASSERT_MEMEQ(test, &board->count[RU_IN_FLIGHT], &count[RU_IN_FLIGHT],
			   sizeof(count) - sizeof(*count));
	if (count[RU_LOST])
		KUNIT_ASSERT_EQ(test, ru_scoreboard_first_lost(board), FIRST_PSN + first_lost);
}

static void matches_an_array(struct kunit *test)
{
	struct ru_scoreboard *board = kunit_kzalloc(test, sizeof(*board), GFP_KERNEL);
	u8 *fates = kunit_kzalloc(test, PSNS, GFP_KERNEL);
	struct rnd_state random = seeded(1);

	KUNIT_ASSERT_TRUE(test, board && fates);
	ru_scoreboard_init(board);
	ru_scoreboard_start(board, FIRST_PSN);
	for (u32 sent = 0; sent < PSNS;) {
		u32 larger = 2 * board->capacity;

		if (ru_scoreboard_span(board) == board->capacity)
			ru_scoreboard_move(board, kcalloc(larger, sizeof(struct ru_slot),
							  GFP_KERNEL | __GFP_NOFAIL), larger);
		KUNIT_ASSERT_EQ(test, ru_scoreboard_add(board, NULL), FIRST_PSN + sent);
		fates[sent++] = RU_IN_FLIGHT;

		/* The backlog builds up and drains by turns. */
		for (int change = 0; change < (sent % 500 < 250 ? 1 : 8); change++) {
			u32 psn = board->base + below(&random, ru_scoreboard_span(board));
			u8 state = below(&random, 2) ? RU_DONE : below(&random, RU_PACKET_STATES);

			if (!ru_slot_pending(board, psn))
				continue;
			fates[psn - FIRST_PSN] = state;
			ru_scoreboard_set(board, psn, state);
		}
		ru_scoreboard_advance(board);
		if (sent % 50 == 0)
			check(test, board, fates, sent);
	}
	KUNIT_EXPECT_GT(test, board->capacity, RU_FIRST_SLOTS);
	ru_scoreboard_free(board);
}

static void skips_once_all_is_done(struct kunit *test)
{
	struct ru_scoreboard board = {};

	ru_scoreboard_init(&board);
	ru_scoreboard_start(&board, 7);
	ru_scoreboard_add(&board, NULL);
	board.skipped = 1000;
	ru_scoreboard_advance(&board);
	KUNIT_EXPECT_EQ(test, board.next, 8);
	ru_scoreboard_set(&board, 7, RU_DONE);
	ru_scoreboard_advance(&board);
	KUNIT_EXPECT_EQ(test, ru_scoreboard_add(&board, NULL), 1008);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(matches_an_array),
	KUNIT_CASE(skips_once_all_is_done),
	{}
};

static struct kunit_suite suite = { .name = "keel_scoreboard", .test_cases = cases };
kunit_test_suite(suite);
