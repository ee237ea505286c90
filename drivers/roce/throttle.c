// SPDX-License-Identifier: GPL-2.0
/*
 * The gap between packets grows by a quarter in each period that brings a CNP, and shrinks
 * by a sixteenth in each that does not. A requester with a window of its own ends the marks
 * within a few round trips, before the gap is long enough to slow it down a second time.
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
		throttle->changed_at += PERIOD_NS;
		throttle->gap -= throttle->gap / 16;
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
