/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rate of a responder's read responses. They are not acknowledged, so they have no
 * window. Keel's requesters size their reads by one, but others ask for everything at
 * once, and then CNPs are all that tells the responder to slow down.
 */
#ifndef _KEEL_ROCE_THROTTLE_H
#define _KEEL_ROCE_THROTTLE_H

#include <linux/types.h>

/* Zeros are no limit. Times are in nanoseconds. */
struct roce_throttle {
	u64 next_at;			/* of the next packet */
	u64 changed_at;
	u32 gap;			/* between packets */
};

void roce_throttle_tighten(struct roce_throttle *throttle, u64 now);
u32 roce_throttle_allowance(struct roce_throttle *throttle, u64 now);

static inline void roce_throttle_sent(struct roce_throttle *throttle, u32 packets)
{
	throttle->next_at += (u64)packets * throttle->gap;
}

#endif
