// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "cork.h"

/* Doorbells in a row that show a stream. Each miss multiplies that by as much again. */
#define STREAK		8
#define MAX_MISSES	3

/* A shorter timer would cost more than it gains, and a longer one be felt as a stall. */
#define MIN_LENGTH	(10 * NSEC_PER_USEC)
#define MAX_LENGTH	(250 * NSEC_PER_USEC)

static u64 length_of(const struct roce_cork *cork)
{
	return clamp_t(u64, (u64)cork->cost * STREAK / 2 + cork->gain, MIN_LENGTH, MAX_LENGTH);
}

/* For a doorbell while the cork is out. Returns for how long it has gone in, or 0. */
u64 roce_cork_try(struct roce_cork *cork, u64 now)
{
	if ((s64)(now - READ_ONCE(cork->idle_since)) > READ_ONCE(cork->cost))
		roce_cork_end_streak(cork);
	if (cork->streak < STREAK << (ilog2(STREAK) * cork->misses)) {
		cork->streak++;
		return 0;
	}
	cork->gathered = 1;
	return length_of(cork);
}
EXPORT_SYMBOL_IF_KUNIT(roce_cork_try);

/*
 * After a doorbell for which that returned 0. It needs no lock: a virtual link does the peer's part
 * when the lock is released, and that belongs to the cost. A race can only spoil the guess.
 */
void roce_cork_sent_alone(struct roce_cork *cork, u64 start, u64 end)
{
	u32 cost = min_t(u64, end - start, MAX_LENGTH);

	if (READ_ONCE(cork->streak) <= 1 || cost < READ_ONCE(cork->cost))
		WRITE_ONCE(cork->cost, cost);
	WRITE_ONCE(cork->idle_since, end);
}
EXPORT_SYMBOL_IF_KUNIT(roce_cork_sent_alone);

/*
 * Its time is over. To be safe, all of that counts as lost, and only half of what the requests
 * would have cost alone as saved. The streak goes on if the program posts again by the time that
 * they would have taken.
 */
void roce_cork_pull(struct roce_cork *cork, u64 now)
{
	u64 alone = (u64)cork->gathered * cork->cost;
	s64 gain = cork->gain + alone / 2 - length_of(cork);

	if (gain >= 0) {
		cork->gain = min_t(u64, gain, (u64)cork->cost * ROCE_CORK_REQUESTS);
		cork->misses = 0;
	} else {
		cork->misses = min(cork->misses + 1, MAX_MISSES);
		roce_cork_end_streak(cork);
	}
	WRITE_ONCE(cork->idle_since, now + min_t(u64, alone, 4 * MAX_LENGTH));
	cork->gathered = 0;
}
EXPORT_SYMBOL_IF_KUNIT(roce_cork_pull);
