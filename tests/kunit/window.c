// SPDX-License-Identifier: GPL-2.0
/* The congestion window and the responder's throttle, on a path that is only arithmetic. */

#include <linux/time64.h>

#include "roce/base/window.h"
#include "roce/throttle.h"
#include "seeded.h"

#define MS NSEC_PER_MSEC

/* It holds @pipe packets with no queue, and drops beyond @pipe + @queue. */
struct bottleneck {
	struct roce_window window;
	u64 now;
	u64 delay;
	u32 pipe;
	u32 queue;
	u32 offered;			/* the most that the sender has ready */
	u32 losses;
};

static struct bottleneck new_path(u64 delay, u32 pipe, u32 queue)
{
	struct bottleneck path = {
		.now = 1000 * MS, .delay = delay, .pipe = pipe, .queue = queue, .offered = U32_MAX,
	};

	roce_window_init(&path.window, 3);
	return path;
}

static u32 packets(const struct bottleneck *path)
{
	return path->window.size / ROCE_PACKET;
}

/* Returns the packets that the round trip delivered. */
static u32 round_trip(struct bottleneck *path)
{
	u32 sent = clamp(packets(path), 1U, path->offered);
	u32 delivered = min(sent, path->pipe + path->queue);
	u64 rtt = path->delay * max(delivered, path->pipe) / path->pipe;

	path->now += rtt + 1;
	roce_window_measure(&path->window, rtt, path->now);
	if (delivered < sent) {
		path->losses++;
		roce_window_cut(&path->window, 0, path->now);
	}
	roce_window_grow(&path->window, delivered, sent, path->now);
	return delivered;
}

static void run(struct bottleneck *path, unsigned int rounds)
{
	while (rounds--)
		round_trip(path);
}

static void fills_a_long_path_quickly(struct kunit *test)
{
	struct bottleneck path = new_path(100 * MS, 5000, U16_MAX);

	run(&path, 10);
	KUNIT_EXPECT_GE(test, packets(&path), 5000);
	run(&path, 20);
	KUNIT_EXPECT_LE(test, packets(&path), 3 * 5000);
}

static void stops_short_of_a_deep_queue(struct kunit *test)
{
	struct bottleneck path = new_path(MS / 10, 5, 1000);

	run(&path, 1000);
	KUNIT_EXPECT_EQ(test, path.window.size, ROCE_FREE_WINDOW);
	KUNIT_EXPECT_EQ(test, path.losses, 0);
}

static void does_not_grow_unused(struct kunit *test)
{
	struct bottleneck path = new_path(MS, 1000, 1000);

	path.offered = 3;
	run(&path, 1000);
	KUNIT_EXPECT_EQ(test, path.window.size, ROCE_INITIAL_WINDOW);
}

/* With a queue of half the pipe, a cut to 70% never leaves the link idle. */
static void keeps_any_link_busy(struct kunit *test)
{
	struct rnd_state random = seeded(1);

	for (int round = 0; round < 20; round++) {
		u32 pipe = 20 + below(&random, 3000);
		struct bottleneck path = new_path((1 + below(&random, 200)) * MS, pipe, pipe / 2);
		u64 busy = 0;

		run(&path, 300);
		path.losses = 0;
		for (int i = 0; i < 300; i++)
			busy += min(round_trip(&path), pipe);
		KUNIT_EXPECT_GE(test, busy, 290ULL * pipe);
		KUNIT_EXPECT_LE(test, path.losses, 30);
	}
}

static void one_cut_for_one_event(struct kunit *test)
{
	struct bottleneck path = new_path(10 * MS, 100, 50);
	u32 before;

	run(&path, 100);
	path.now += 100 * MS;
	before = path.window.size;
	for (int i = 0; i < 10; i++)
		roce_window_cut(&path.window, 0, path.now + i * MS);
	/* A time-out reports late, for a packet that left before the cut. */
	roce_window_cut(&path.window, 60 * MS, path.now + 50 * MS);
	KUNIT_EXPECT_EQ(test, path.window.size, before * 70 / 100);
}

static void shrinks_below_a_packet_and_returns(struct kunit *test)
{
	struct bottleneck path = new_path(MS, 30, 30);

	run(&path, 50);
	for (int i = 0; i < 40; i++) {
		path.now += 10 * MS;
		roce_window_cut(&path.window, 0, path.now);
	}
	KUNIT_EXPECT_EQ(test, path.window.size, ROCE_MIN_WINDOW);
	run(&path, 120);
	KUNIT_EXPECT_GE(test, packets(&path), 30);
}

static void recovers_from_silence_and_idleness(struct kunit *test)
{
	struct bottleneck path = new_path(50 * MS, 1000, 1000);

	run(&path, 100);
	roce_window_collapse(&path.window, path.now);
	KUNIT_EXPECT_EQ(test, packets(&path), 2);
	run(&path, 11);
	KUNIT_EXPECT_GE(test, packets(&path), 900);

	roce_window_decay(&path.window, 100);
	KUNIT_EXPECT_EQ(test, path.window.size, ROCE_INITIAL_WINDOW);
	run(&path, 8);
	KUNIT_EXPECT_GE(test, packets(&path), 900);
}

/* A peer that was not ready says nothing of the path. */
static void an_early_loss_keeps_slow_start(struct kunit *test)
{
	struct bottleneck path = new_path(100 * MS, 1000, 5000);

	roce_window_cut(&path.window, 0, path.now);
	run(&path, 9);
	KUNIT_EXPECT_GE(test, packets(&path), 1000);
}

/* Sends all that is allowed for a second, with a CNP each millisecond if @marked. */
static u32 throttled_second(struct roce_throttle *throttle, u64 *now, bool marked)
{
	u32 sent = 0;

	for (int ms = 0; ms < 1000; ms++, *now += MS) {
		u32 allowed;

		if (marked)
			roce_throttle_tighten(throttle, *now);
		allowed = min(roce_throttle_allowance(throttle, *now), 1000U);
		roce_throttle_sent(throttle, allowed);
		sent += allowed;
	}
	return sent;
}

static void throttle_follows_cnps(struct kunit *test)
{
	struct roce_throttle throttle = {};
	u64 now = 1000 * MS;

	KUNIT_EXPECT_EQ(test, throttled_second(&throttle, &now, false), 1000000);
	KUNIT_EXPECT_LT(test, throttled_second(&throttle, &now, true), 30000);
	KUNIT_EXPECT_LE(test, throttled_second(&throttle, &now, true), 251);
	KUNIT_EXPECT_GE(test, throttled_second(&throttle, &now, true), 249);
	throttled_second(&throttle, &now, false);
	KUNIT_EXPECT_EQ(test, throttle.gap, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(fills_a_long_path_quickly),
	KUNIT_CASE(stops_short_of_a_deep_queue),
	KUNIT_CASE(does_not_grow_unused),
	KUNIT_CASE(keeps_any_link_busy),
	KUNIT_CASE(one_cut_for_one_event),
	KUNIT_CASE(shrinks_below_a_packet_and_returns),
	KUNIT_CASE(recovers_from_silence_and_idleness),
	KUNIT_CASE(an_early_loss_keeps_slow_start),
	KUNIT_CASE(throttle_follows_cnps),
	{}
};

static struct kunit_suite suite = { .name = "keel_window", .test_cases = cases };
kunit_test_suite(suite);
