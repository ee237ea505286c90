/* SPDX-License-Identifier: GPL-2.0 */
/*
 * librxe rings the doorbell for every request. If each is sent at once, a stream of short ones
 * pays for a frame and an ACK apiece. So when a program posts them faster than they are sent, its
 * QP is corked for a moment: doorbells then only count, until a batch is full or a timer expires.
 *
 * Nothing tells us whether a program will post again or is about to wait, so the cork is a guess,
 * and a wrong one is bounded in two ways. The first cork of a stream is short, and a later one
 * risks only time that the others have saved. After a net loss the next needs a far longer stream.
 *
 * No lock is taken and no clock is read here. Times are in nanoseconds.
 */
#ifndef _KEEL_ROCE_CORK_H
#define _KEEL_ROCE_CORK_H

#include <linux/types.h>

/* Requests that a cork holds back at most. */
#define ROCE_CORK_REQUESTS 32

/* Zeros are a valid start. */
struct roce_cork {
	u64 idle_since;			/* when the program got the CPU back */
	u32 cost;			/* the least that a doorbell of the streak has taken */
	u32 gathered;			/* doorbells since it went in; 0 while it is out */
	u32 gain;			/* of the streak's corks so far */
	u16 streak;			/* doorbells in a row that came sooner than the cost */
	u8 misses;			/* streaks in a row that ended in a loss */
};

static inline void roce_cork_end_streak(struct roce_cork *cork)
{
	cork->streak = 0;
	cork->gain = 0;
}

u64 roce_cork_try(struct roce_cork *cork, u64 now);
void roce_cork_sent_alone(struct roce_cork *cork, u64 start, u64 end);
void roce_cork_pull(struct roce_cork *cork, u64 now);

#endif
