// SPDX-License-Identifier: GPL-2.0
/*
 * The window moves as CUBIC's does, with its constants. That is Linux's default for TCP,
 * so the two share a bottleneck evenly, and it needs nothing from the peer but ACKs.
 */

#include <kunit/visibility.h>
#include <linux/bits.h>
#include <linux/export.h>
#include <linux/math.h>
#include <linux/time64.h>

#include "window.h"

/* A congestion event leaves 70%. */
#define KEPT_PERCENT		70

/*
 * CUBIC grows by 0.53 segments a round trip, or on a curve of 0.4 for each second cubed.
 * A RoCE payload is a power of two, so a segment on the same link is about 1.5 packets.
 * The divisor is the curve's inverse, for milliseconds.
 */
#define SEGMENT			(ROCE_PACKET * 3 / 2)
#define RENO_STEP		(SEGMENT * 53 / 100)
#define CUBIC_DIVISOR		(10000000000LL / 4 / SEGMENT)
#define CUBIC_MAX_MS		BIT(20)

/* From this size on, slow start ends at a queue this long, or as long as the path if more. */
#define SLOW_START_LEAST	(32 * SEGMENT)
#define SLOW_START_QUEUE	(8ULL * NSEC_PER_MSEC)

#define MIN_RTT_LIFETIME	(10ULL * NSEC_PER_SEC)

void roce_window_init(struct roce_window *window, u32 headroom)
{
	*window = (struct roce_window){
		.size		= ROCE_INITIAL_WINDOW,
		.threshold	= ROCE_MAX_WINDOW,
		.ceiling	= ROCE_FREE_WINDOW,
		.headroom	= headroom,
	};
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_init);

/* As TCP's does. Doubling on would fill a deep queue, and leave TCP little of it for long. */
static void end_slow_start_at_queue(struct roce_window *window)
{
	if (window->size >= window->threshold || window->size < SLOW_START_LEAST ||
	    window->latest_rtt < window->min_rtt + max(window->min_rtt, SLOW_START_QUEUE))
		return;
	window->threshold = window->size;
	window->plateau = window->size;
	window->plateau_ms = 0;
	window->grown = 0;
}

/*
 * Takes a sample of the round trip. The least one is forgotten after a while, since the
 * route may have grown longer. If a large window keeps a queue standing, every later
 * sample includes that queue, and the ceiling would rise each time. So this returns true
 * when the sender should pause for a round trip, and let the next sample see the bare path.
 */
bool roce_window_measure(struct roce_window *window, u64 rtt, u64 now)
{
	bool expired = window->srtt && now - window->min_rtt_at > MIN_RTT_LIFETIME;

	rtt = max(rtt, 1ULL);
	if (!window->srtt || expired || rtt <= window->min_rtt) {
		window->min_rtt = rtt;
		window->min_rtt_at = now;
	}
	if (window->srtt) {
		window->rttvar = (3 * window->rttvar + abs_diff(window->srtt, rtt)) / 4;
		window->srtt = (7 * window->srtt + rtt) / 8;
	} else {
		window->rttvar = rtt / 4;
		window->srtt = rtt;
	}
	window->latest_rtt = rtt;
	end_slow_start_at_queue(window);
	return expired && window->peak[1] >= ROCE_FREE_WINDOW / ROCE_PACKET / 2;
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_measure);

/*
 * What was delivered in a round trip tells the path's rate. A round in which the sender
 * paused tells too little, so the ceiling comes down only by degrees.
 */
static void count_round(struct roce_window *window, u32 delivered, u32 in_flight, u64 now)
{
	u64 elapsed = now - window->round_start, packets;

	window->round_delivered += delivered;
	window->peak[0] = max(window->peak[0], in_flight);
	if (elapsed <= window->srtt)
		return;

	packets = window->headroom * window->min_rtt * window->round_delivered / elapsed;
	window->ceiling = clamp_t(u64, packets * ROCE_PACKET,
				  max(window->ceiling / 8 * 7, ROCE_FREE_WINDOW), ROCE_MAX_WINDOW);
	window->peak[1] = window->peak[0];
	window->peak[0] = 0;
	window->round_delivered = 0;
	window->round_start = now;
}

/* What @delivered packets add in congestion avoidance. */
static u32 avoidance_step(const struct roce_window *window, u32 delivered)
{
	s64 ms = min_t(u64, (window->grown + window->min_rtt) / NSEC_PER_MSEC, CUBIC_MAX_MS);
	s64 from_plateau = ms - window->plateau_ms;
	s64 target = window->plateau + from_plateau * from_plateau * from_plateau / CUBIC_DIVISOR;
	u64 each_round = max_t(s64, min_t(s64, target - window->size, window->size / 2), RENO_STEP);

	/* A tiny window would otherwise regain at one ACK all that several losses took. */
	return min_t(u64, DIV_ROUND_UP(each_round * delivered * ROCE_PACKET, window->size),
		     (u64)window->size / 8 * delivered);
}

/* @delivered packets have been acknowledged, out of @in_flight. */
void roce_window_grow(struct roce_window *window, u32 delivered, u32 in_flight, u64 now)
{
	u64 elapsed = min(now - window->heard_at, window->srtt), size = window->size;
	u32 limit;

	window->heard_at = now;
	count_round(window, delivered, in_flight, now);

	/* A window that is not being used has not been shown to fit. */
	limit = min_t(u64, window->ceiling,
		      2ULL * ROCE_PACKET * max(window->peak[0], window->peak[1]));
	if (size >= limit || now - window->cut_at < window->srtt)
		return;

	if (size < window->threshold) {
		size = min_t(u64, size + (u64)delivered * ROCE_PACKET, window->threshold);
	} else {
		window->grown += elapsed;
		size += avoidance_step(window, delivered);
	}
	window->size = min_t(u64, size, limit);
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_grow);

static u32 cube_root(u64 cube)
{
	u64 root = 0;

	for (u64 bit = CUBIC_MAX_MS; bit; bit /= 2) {
		u64 guess = root + bit;

		if (guess * guess * guess <= cube)
			root = guess;
	}
	return root;
}

static void shrink(struct roce_window *window, u64 now)
{
	u64 size = window->size;

	/* Slow start has doubled the window in the round trip that the news took. */
	if (size < window->threshold && size > ROCE_INITIAL_WINDOW)
		size = size * KEPT_PERCENT / 100;
	/* If it has not regained its last size, others want more room, and it aims lower. */
	window->plateau = size < window->plateau ? size * (100 + KEPT_PERCENT) / 200 : size;
	window->size = max_t(u32, size * KEPT_PERCENT / 100, ROCE_MIN_WINDOW);
	window->threshold = window->size;
	window->plateau_ms = cube_root((max(window->plateau, window->size) - window->size) *
				       CUBIC_DIVISOR);
	window->grown = 0;
	window->cut_at = now;
}

/*
 * A packet that was sent @age ago, or a round trip if that is longer, was lost or marked.
 * One that left before the last cut belongs to the event that caused that.
 */
void roce_window_cut(struct roce_window *window, u64 age, u64 now)
{
	if (now - window->cut_at <= max(age, roce_window_rtt(window)))
		return;
	if (window->srtt) {
		shrink(window, now);
		return;
	}
	/* The peer may not have been ready, or be far away, so slow start is still to come. */
	window->size = max(window->size / 2, ROCE_PACKET);
	window->cut_at = now;
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_cut);

/* Nothing at all is being answered. When that ends, slow start finds the path's size again. */
void roce_window_collapse(struct roce_window *window, u64 now)
{
	if (window->srtt)
		shrink(window, now);
	window->size = min(window->size, 2 * ROCE_PACKET);
	window->cut_at = now;
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_collapse);

/* After idleness, in which others may have taken the room. */
void roce_window_decay(struct roce_window *window, unsigned int halvings)
{
	window->threshold = max(window->threshold, window->size);
	window->size = max(window->size >> min(halvings, 31U),
			   min(window->size, ROCE_INITIAL_WINDOW));
}
EXPORT_SYMBOL_IF_KUNIT(roce_window_decay);
