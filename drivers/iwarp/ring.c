// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "ring.h"

static_assert(offsetof(struct siw_sqe, flags) == offsetof(struct siw_rqe, flags));

int iwarp_ring_init(struct iwarp_ring *ring, struct keel_context *ctx, u32 entries, u32 entry_size,
		    u32 trailer_size)
{
	u32 size = roundup_pow_of_two(max(entries, 1));
	size_t bytes = (size_t)size * entry_size + trailer_size;
	struct keel_shared *shared = keel_shared_alloc(ctx, bytes), *unusable;

	/* The library takes this one offset for a failure. */
	if (!IS_ERR(shared) && shared->offset == SIW_INVAL_UOBJ_KEY) {
		unusable = shared;
		shared = keel_shared_alloc(ctx, bytes);
		keel_shared_free(unusable);
	}
	if (IS_ERR(shared))
		return PTR_ERR(shared);
	*ring = (struct iwarp_ring){ shared, entry_size, size };
	return 0;
}

/* At most once round, however fast the process posts. */
void iwarp_ring_drain(struct iwarp_ring *ring)
{
	for (u32 left = ring->size; left && iwarp_ring_has(ring, 0); left--)
		iwarp_ring_consume(ring);
}
