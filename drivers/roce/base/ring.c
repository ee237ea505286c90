// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "ring.h"

int roce_ring_init(struct roce_ring *ring, struct keel_context *ctx, u32 entries, size_t entry_size)
{
	size_t slots = roundup_pow_of_two(entries + 1);
	u32 shift = order_base_2(entry_size);
	struct keel_shared *shared = keel_shared_alloc(ctx, sizeof(*ring->buf) + (slots << shift));

	if (IS_ERR(shared))
		return PTR_ERR(shared);
	*ring = (struct roce_ring){ shared->memory, shared, slots - 1, shift };
	ring->buf->log2_elem_size = ring->shift;
	ring->buf->index_mask = ring->mask;
	return 0;
}

void roce_ring_free(struct roce_ring *ring)
{
	keel_shared_free(ring->shared);
}

struct mminfo roce_ring_mapping(const struct roce_ring *ring)
{
	if (!ring->shared)
		return (struct mminfo){};
	return (struct mminfo){ .offset = ring->shared->offset, .size = ring->shared->size };
}

/*
 * Copies entries @from up to @to of those that start at @first, to the same places
 * counted from the start of a new ring.
 */
void roce_ring_copy(struct roce_ring *new, const struct roce_ring *old, u32 first, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++)
		memcpy(roce_ring_slot(new, i), roce_ring_slot(old, first + i), 1U << new->shift);
}
