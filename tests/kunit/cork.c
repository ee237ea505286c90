// SPDX-License-Identifier: GPL-2.0
/* The cork's guesses, against programs of several habits, in a model of time. */

#include <kunit/test.h>

#include "roce/cork.h"

#define REQUESTS	40000
#define ALONE_NS	3000	/* what a doorbell takes that sends one request */
#define BATCHED_NS	300	/* and what a request adds to a batch */

struct habit {
	u32 gap;		/* between two posts */
	u32 burst;		/* posts, after which it waits until all have been sent */
};

struct outcome {
	u64 time;
	u32 corks;
};

static struct outcome run(struct habit habit)
{
	struct outcome outcome = {};
	struct roce_cork cork = {};
	u64 now = 1, expiry = 0;

	for (int i = 1; i <= REQUESTS; i++, now += habit.gap) {
		u64 length = cork.gathered ? 0 : roce_cork_try(&cork, now);

		if (length) {
			expiry = now + length;
			outcome.corks++;
		} else if (cork.gathered) {
			cork.gathered++;
		} else {
			roce_cork_sent_alone(&cork, now, now + ALONE_NS);
			now += ALONE_NS;
		}
		if (cork.gathered && (i % habit.burst == 0 || now + habit.gap >= expiry)) {
			u32 gathered = cork.gathered;

			now = max(now, expiry);
			roce_cork_pull(&cork, now);
			now += ALONE_NS + gathered * BATCHED_NS;
		}
	}
	outcome.time = now;
	return outcome;
}

static u64 uncorked_time(struct habit habit)
{
	return (u64)REQUESTS * (habit.gap + ALONE_NS);
}

static void slow_posts_are_never_held(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, run((struct habit){ ALONE_NS + 1, REQUESTS }).corks, 0);
}

static void lone_requests_are_seldom_held(struct kunit *test)
{
	KUNIT_EXPECT_LT(test, run((struct habit){ 100, 1 }).corks, REQUESTS / 2000);
}

static void streams_gain(struct kunit *test)
{
	const struct habit habit = { 200, REQUESTS };

	KUNIT_EXPECT_LT(test, 4 * run(habit).time, uncorked_time(habit));
}

static void no_habit_loses(struct kunit *test)
{
	for (u32 gap = 50; gap <= ALONE_NS; gap *= 3) {
		for (u32 burst = 1; burst < 200; burst += 1 + burst / 3) {
			const struct habit habit = { gap, burst };

			KUNIT_EXPECT_LT_MSG(test, run(habit).time, uncorked_time(habit) / 50 * 51,
					    "gap %u, burst %u", gap, burst);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(slow_posts_are_never_held),
	KUNIT_CASE(lone_requests_are_seldom_held),
	KUNIT_CASE(streams_gain),
	KUNIT_CASE(no_habit_loses),
	{}
};

static struct kunit_suite suite = { .name = "keel_cork", .test_cases = cases };
kunit_test_suite(suite);
