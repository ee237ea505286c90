/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue in memory shared with librxe or libkeel.
 *
 * The process can write to all of it at any time. So the geometry and our
 * own index are kept here, the process's index is masked, and an entry is copied
 * before it is looked at. The queue's owner provides the lock.
 */
#ifndef _KEEL_ROCE_BASE_RING_H
#define _KEEL_ROCE_BASE_RING_H

#include <keel/provider.h>
#include <rdma/rdma_user_rxe.h>

struct roce_ring {
	struct rxe_queue_buf *buf;
	struct keel_shared *shared;
	u32 mask;			/* also the capacity: one slot stays empty */
	u32 shift;
	u32 index;			/* the producer's in a CQ, else the consumer's */
};

int roce_ring_init(struct roce_ring *ring, struct keel_context *ctx, u32 entries,
		   size_t entry_size);
void roce_ring_free(struct roce_ring *ring);
struct mminfo roce_ring_mapping(const struct roce_ring *ring);
void roce_ring_copy(struct roce_ring *new, const struct roce_ring *old, u32 first, u32 from,
		    u32 to);

static inline void *roce_ring_slot(const struct roce_ring *ring, u32 index)
{
	return ring->buf->data + ((size_t)(index & ring->mask) << ring->shift);
}

static inline u32 roce_ring_producer(const struct roce_ring *ring)
{
	/* Pairs with the producer's release: the entries are written by now. */
	return smp_load_acquire(&ring->buf->producer_index);
}

static inline u32 roce_ring_consumer(const struct roce_ring *ring)
{
	/* Pairs with the consumer's release: the entries have been read by now. */
	return smp_load_acquire(&ring->buf->consumer_index);
}

static inline void roce_ring_set_producer(struct roce_ring *ring, u32 index)
{
	/* After the entries. */
	smp_store_release(&ring->buf->producer_index, index & ring->mask);
}

static inline void roce_ring_set_consumer(struct roce_ring *ring, u32 index)
{
	/* After reading the entries. */
	smp_store_release(&ring->buf->consumer_index, index & ring->mask);
}

/* Work queues, which we consume. */

static inline u32 roce_ring_posted(const struct roce_ring *ring)
{
	return (roce_ring_producer(ring) - ring->index) & ring->mask;
}

static inline void roce_ring_consume(struct roce_ring *ring, u32 count)
{
	ring->index += count;
	roce_ring_set_consumer(ring, ring->index);
}

/* A send request's list and its inline data share a place, so each limit raises the other. */
static inline void roce_fit_inline(struct ib_uverbs_qp_cap *cap)
{
	cap->max_send_sge = max3(cap->max_send_sge, 1U,
				 (u32)DIV_ROUND_UP(cap->max_inline_data, sizeof(struct rxe_sge)));
	cap->max_inline_data = cap->max_send_sge * sizeof(struct rxe_sge);
}

/* The compiler must not read the ring again in place of the copy. */
static inline void roce_ring_fetch(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	barrier();
}

#endif
