/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The read and atomic requests that a QP has sent, and that are not yet fully answered.
 *
 * A large read is asked for in requests that the window allows, so their sizes vary. A
 * responder serves a repeated request only if it lies within one that it has seen. We
 * cannot know which it has seen, so no request crosses a PSN at which an earlier one ended.
 */
#ifndef _KEEL_ROCE_READS_H
#define _KEEL_ROCE_READS_H

#include <linux/types.h>

struct roce_reads {
	u32 *ends;			/* a ring of those PSNs, in order */
	u32 mask;

	/* A reset clears everything from here on. */
	u32 first;
	u32 count;
	u32 in_flight;			/* fewer than count after going back */
	u32 splits;			/* the first so many end shorter repeats of the oldest */
};

int roce_reads_init(struct roce_reads *reads, u32 max_rd_atomic);
u32 roce_reads_span(const struct roce_reads *reads, u32 psn, u32 end, u32 max_rd_atomic);
u32 roce_reads_fit(const struct roce_reads *reads, u32 span, u32 credit, bool oldest);
void roce_reads_sent(struct roce_reads *reads, u32 end);
void roce_reads_answered(struct roce_reads *reads, u32 psn);
void roce_reads_seek(struct roce_reads *reads, u32 psn);

#endif
