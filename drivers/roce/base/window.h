/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The arithmetic of congestion control: a path's round trip, and how many packets it
 * holds. No lock is taken and no clock is read here. Times are in nanoseconds.
 */
#ifndef _KEEL_ROCE_BASE_WINDOW_H
#define _KEEL_ROCE_BASE_WINDOW_H

#include <linux/minmax.h>
#include <linux/types.h>

/* Sizes count in fractions of a packet, since many senders may have to share a few. */
#define ROCE_PACKET		1024U
#define ROCE_MIN_WINDOW		(ROCE_PACKET / 64)
#define ROCE_INITIAL_WINDOW	(10 * ROCE_PACKET)
#define ROCE_MAX_WINDOW		(65536 * ROCE_PACKET)

/*
 * A window may always grow to this, which holds its own beside TCP in a queue of the
 * usual 1000 packets, and does not overflow such a queue alone. Beyond it, it grows only
 * to a multiple of the path's bandwidth-delay product.
 */
#define ROCE_FREE_WINDOW	(384 * ROCE_PACKET)

struct roce_window {
	u32 size;
	u32 threshold;			/* slow start ends here */
	u32 ceiling;			/* growth ends here */
	u32 headroom;			/* the ceiling, in bandwidth-delay products */

	u32 plateau;			/* the size at the last congestion event */
	u32 plateau_ms;			/* the time of growth that leads back to it */
	u64 grown;			/* the time of growth so far */
	u64 cut_at;
	u64 heard_at;

	u64 srtt;			/* 0 until it has been measured */
	u64 rttvar;
	u64 latest_rtt;
	u64 min_rtt;
	u64 min_rtt_at;

	u64 round_start;
	u32 round_delivered;
	u32 peak[2];			/* packets in flight, in this round and the last */
};

/* The average lags while a queue builds up. */
static inline u64 roce_window_rtt(const struct roce_window *window)
{
	return max(window->srtt, window->latest_rtt);
}

void roce_window_init(struct roce_window *window, u32 headroom);
bool roce_window_measure(struct roce_window *window, u64 rtt, u64 now);
void roce_window_grow(struct roce_window *window, u32 delivered, u32 in_flight, u64 now);
void roce_window_cut(struct roce_window *window, u64 age, u64 now);
void roce_window_collapse(struct roce_window *window, u64 now);
void roce_window_decay(struct roce_window *window, unsigned int halvings);

#endif
