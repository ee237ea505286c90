// SPDX-License-Identifier: GPL-2.0
/*
 * The gap between packets grows by a quarter in each period that brings a CNP. In each that
 * does not, the rate gains a sixteenth, or a packet if that is more. So a slow flow recovers
 * quickly, and a requester that obeys the marks itself is seldom slowed down a second time.
 */

#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "throttle.h"

#define PERIOD_NS	(4 * NSEC_PER_MSEC)
#define MIN_GAP_NS	NSEC_PER_USEC
#define MAX_GAP_NS	PERIOD_NS

/* A responder that has had to wait may catch up by this much. */
#define MAX_BURST_NS	PERIOD_NS

static void relax(struct roce_throttle *throttle, u64 now)
{
	while (throttle->gap && now - throttle->changed_at >= 2 * PERIOD_NS) {
		u64 gap = throttle->gap;

		throttle->changed_at += PERIOD_NS;
		throttle->gap = min_t(u64, gap - gap / 16, gap * PERIOD_NS / (gap + PERIOD_NS));
		if (throttle->gap < MIN_GAP_NS)
			throttle->gap = 0;
	}
}

void roce_throttle_tighten(struct roce_throttle *throttle, u64 now)
{
	relax(throttle, now);
	if (throttle->gap && now - throttle->changed_at < PERIOD_NS)
		return;
	throttle->gap = min_t(u32, throttle->gap + throttle->gap / 4 + MIN_GAP_NS, MAX_GAP_NS);
	throttle->changed_at = now;
}
EXPORT_SYMBOL_IF_KUNIT(roce_throttle_tighten);

/* The packets that may be sent now. */
u32 roce_throttle_allowance(struct roce_throttle *throttle, u64 now)
{
	relax(throttle, now);
	if (!throttle->gap)
		return U32_MAX;
	if (now < throttle->next_at)
		return 0;
	throttle->next_at = now - min_t(u64, now - throttle->next_at, MAX_BURST_NS);
	return 1 + (now - throttle->next_at) / throttle->gap;
}
EXPORT_SYMBOL_IF_KUNIT(roce_throttle_allowance);
