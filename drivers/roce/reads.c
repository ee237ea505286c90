// SPDX-License-Identifier: GPL-2.0

#include <kunit/visibility.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "reads.h"

#define MAX_SPLITS 3

/* Programs that never read give 0, and are allowed one all the same. */
static u32 allowed(u32 max_rd_atomic)
{
	return max(max_rd_atomic, 1U);
}

/* The caller frees the ring. */
int roce_reads_init(struct roce_reads *reads, u32 max_rd_atomic)
{
	u32 size = roundup_pow_of_two(allowed(max_rd_atomic) + MAX_SPLITS);

	*reads = (struct roce_reads){
		.ends = kcalloc(size, sizeof(*reads->ends), GFP_KERNEL_ACCOUNT),
		.mask = size - 1,
	};
	return reads->ends ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_init);

static u32 *end_at(const struct roce_reads *reads, u32 index)
{
	return &reads->ends[(reads->first + index) & reads->mask];
}

static bool is_repeating(const struct roce_reads *reads)
{
	return reads->in_flight < reads->count;
}

/*
 * The most PSNs that a request at @psn may have, in a work request that ends at @end, or 0
 * if it must wait. The pieces of a split request go one at a time, because a responder has
 * one record for all of them, and a second would cut the first short.
 */
u32 roce_reads_span(const struct roce_reads *reads, u32 psn, u32 end, u32 max_rd_atomic)
{
	if (reads->in_flight >= (reads->splits ? 1 : allowed(max_rd_atomic)))
		return 0;
	return (is_repeating(reads) ? *end_at(reads, reads->in_flight) : end) - psn;
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_span);

/*
 * How much of @span to ask for with room for @credit packets, or 0 to wait until the request
 * is the @oldest. Splitting costs a round trip, so a repeat that nearly fits goes whole.
 */
u32 roce_reads_fit(const struct roce_reads *reads, u32 span, u32 credit, bool oldest)
{
	if (!credit || !is_repeating(reads))
		return min(span, credit);
	if (span <= 2 * credit)
		return span;
	if (!oldest)
		return 0;
	return reads->splits < MAX_SPLITS ? credit : span;
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_fit);

/* A request that ends before the PSN @end has left. */
void roce_reads_sent(struct roce_reads *reads, u32 end)
{
	if (!is_repeating(reads)) {
		reads->count++;
	} else if (*end_at(reads, reads->in_flight) != end) {
		reads->first--;
		reads->count++;
		reads->splits++;
	}
	*end_at(reads, reads->in_flight++) = end;
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_sent);

/* Every response before @psn has come. */
void roce_reads_answered(struct roce_reads *reads, u32 psn)
{
	while (reads->count && (s32)(psn - *end_at(reads, 0)) >= 0) {
		reads->first++;
		reads->count--;
		reads->in_flight -= !!reads->in_flight;
		reads->splits -= !!reads->splits;
	}
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_answered);

/* Sending goes on from @psn, so the requests before it are in flight and the others are not. */
void roce_reads_seek(struct roce_reads *reads, u32 psn)
{
	reads->in_flight = 0;
	while (is_repeating(reads) && (s32)(psn - *end_at(reads, reads->in_flight)) >= 0)
		reads->in_flight++;
}
EXPORT_SYMBOL_IF_KUNIT(roce_reads_seek);
