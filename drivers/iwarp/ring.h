/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue in memory shared with libsiw: a bare array, in which a flag says whose each entry is.
 * The process can write to all of it at any time, so each field is read only once, and is
 * checked afterwards. The queue's owner provides the lock.
 */
#ifndef _KEEL_IWARP_RING_H
#define _KEEL_IWARP_RING_H

#include <keel/provider.h>
#include <rdma/siw-abi.h>

struct iwarp_ring {
	struct keel_shared *shared;
	u32 entry_size;
	u32 size;			/* a power of two, as the library's counts wrap */
	u32 index;
};

int iwarp_ring_init(struct iwarp_ring *ring, struct keel_context *ctx, u32 entries, u32 entry_size,
		    u32 trailer_size);
void iwarp_ring_drain(struct iwarp_ring *ring);

static inline void *iwarp_ring_slot(const struct iwarp_ring *ring, u32 ahead)
{
	return ring->shared->memory + ((ring->index + ahead) & (ring->size - 1)) * ring->entry_size;
}

/* Work queues, which we consume. Both kinds of entry begin alike. */

static inline bool iwarp_ring_has(const struct iwarp_ring *ring, u32 ahead)
{
	const struct siw_rqe *entry = iwarp_ring_slot(ring, ahead);

	/* Pairs with the library's store: the entry is written by now. */
	return smp_load_acquire(&entry->flags) & SIW_WQE_VALID;
}

static inline void iwarp_ring_consume(struct iwarp_ring *ring)
{
	struct siw_rqe *entry = iwarp_ring_slot(ring, 0);

	/* After reading the entry. */
	smp_store_release(&entry->flags, 0);
	/* The library rings no doorbell while it sees this entry, so look at the next only now. */
	smp_mb();
	ring->index++;
}

#endif
