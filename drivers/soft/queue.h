/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The work queues of kernel clients. A process has its library's ring in their place.
 *
 * A client may post with interrupts off, and so cannot take a provider's locks, which only keep
 * bottom halves out. Those who post therefore share the queue's own lock. The provider consumes
 * without it, under the lock of the QP or SRQ.
 */
#ifndef _KEEL_SOFT_QUEUE_H
#define _KEEL_SOFT_QUEUE_H

#include "wqe.h"

struct soft_queue {
	spinlock_t lock;		/* producer, and the free entries */
	u32 capacity;
	u32 mask;
	u32 entry_size;
	u32 producer;			/* these two count freely */
	u32 consumer;
	u8 entries[] __aligned(8);
};

/* An entry of a receive queue. That of a send queue is a struct soft_wqe. */
struct soft_recv {
	u64 wr_id;
	u32 num_sge;
	struct keel_sge sge[];
};

/* These three return the queue or a refusal. */
struct soft_queue *soft_queue_create(u32 capacity, size_t entry_size);

static inline struct soft_queue *soft_send_queue_create(const struct ib_uverbs_qp_cap *cap)
{
	return soft_queue_create(cap->max_send_wr, sizeof(struct soft_wqe) + soft_wqe_room(cap));
}

static inline struct soft_queue *soft_recv_queue_create(u32 max_wr, u32 max_sge)
{
	return soft_queue_create(max_wr, struct_size_t(struct soft_recv, sge, max_sge));
}

static inline void soft_queue_free(struct soft_queue *queue)
{
	kvfree(queue);
}

static inline void *soft_queue_entry(struct soft_queue *queue, u32 index)
{
	return queue->entries + (size_t)(index & queue->mask) * queue->entry_size;
}

/* For the consumer. */

static inline u32 soft_queue_count(const struct soft_queue *queue)
{
	/* Pairs with the producer's release: the entries are written by now. */
	return smp_load_acquire(&queue->producer) - READ_ONCE(queue->consumer);
}

/* The entry that is @ahead after the oldest, which must be less than the count. */
static inline void *soft_queue_peek(struct soft_queue *queue, u32 ahead)
{
	return soft_queue_entry(queue, queue->consumer + ahead);
}

static inline void soft_queue_consume(struct soft_queue *queue, u32 count)
{
	/* After reading the entries. */
	smp_store_release(&queue->consumer, queue->consumer + count);
}

/*
 * For a provider's post operations, from any context. Both end with a full barrier, so the caller
 * can then test whether the QP has failed. The one who fails it needs a barrier before flushing.
 */
int soft_post_send(struct soft_queue *queue, const struct keel_qp *qp, u32 opcodes,
		   const struct keel_send_wr *wr, const struct keel_send_wr **bad_wr);
int soft_post_recv(struct soft_queue *queue, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr);

/* Whether the one who posts may take the QP's locks and send. If not, a work item must. */
static inline bool soft_can_send_here(void)
{
	return !irqs_disabled() && !in_hardirq();
}

#endif
