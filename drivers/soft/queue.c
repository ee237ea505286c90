// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "queue.h"

struct soft_queue *soft_queue_create(u32 capacity, size_t entry_size)
{
	size_t slots = roundup_pow_of_two(max(capacity, 1U));
	struct soft_queue *queue;

	queue = kvmalloc(struct_size(queue, entries, slots * entry_size), GFP_KERNEL);
	if (!queue)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a queue of %u entries",
					   capacity));
	*queue = (struct soft_queue){
		.capacity = capacity, .mask = slots - 1, .entry_size = entry_size,
	};
	spin_lock_init(&queue->lock);
	return queue;
}
EXPORT_SYMBOL_GPL(soft_queue_create);

/* The entry to fill next, or NULL if the queue is full. */
static void *reserve(struct soft_queue *queue)
{
	lockdep_assert_held(&queue->lock);
	/* Pairs with the consumer's release: it has read the entry by now. */
	if (queue->producer - smp_load_acquire(&queue->consumer) == queue->capacity)
		return NULL;
	return soft_queue_entry(queue, queue->producer);
}

static void publish(struct soft_queue *queue)
{
	/* After the entry. */
	smp_store_release(&queue->producer, queue->producer + 1);
}

/* @opcodes has a bit for each that the QP has. */
int soft_post_send(struct soft_queue *queue, const struct keel_qp *qp, u32 opcodes,
		   const struct keel_send_wr *wr, const struct keel_send_wr **bad_wr)
{
	int err = 0;

	guard(spinlock_irqsave)(&queue->lock);
	while (wr && !err) {
		/* Once it is published it may complete, and its owner may free it. */
		const struct keel_send_wr *next = wr->next;
		struct soft_wqe *wqe = reserve(queue);

		err = wqe ? soft_wqe_decode(qp, opcodes, wqe, wr) : -ENOMEM;
		if (err)
			*bad_wr = wr;
		else
			publish(queue);
		wr = next;
	}
	/* The requests, before the caller reads the QP's state. */
	smp_mb();
	return err;
}
EXPORT_SYMBOL_GPL(soft_post_send);

static int decode_recv(const struct soft_queue *queue, struct soft_recv *recv,
		       const struct keel_recv_wr *wr)
{
	u32 max_sge = (queue->entry_size - sizeof(*recv)) / sizeof(*recv->sge);

	if (wr->num_sge > max_sge)
		return keel_refuse(-EINVAL, "a receive has %u SGEs, and the limit is %u",
				   wr->num_sge, max_sge);
	recv->wr_id = wr->wr_id;
	recv->num_sge = wr->num_sge;
	memcpy(recv->sge, wr->sg_list, wr->num_sge * sizeof(*recv->sge));
	return 0;
}

int soft_post_recv(struct soft_queue *queue, const struct keel_recv_wr *wr,
		   const struct keel_recv_wr **bad_wr)
{
	int err = 0;

	guard(spinlock_irqsave)(&queue->lock);
	while (wr && !err) {
		const struct keel_recv_wr *next = wr->next;
		struct soft_recv *recv = reserve(queue);

		err = recv ? decode_recv(queue, recv, wr) : -ENOMEM;
		if (err)
			*bad_wr = wr;
		else
			publish(queue);
		wr = next;
	}
	/* The requests, before the caller reads the QP's state. */
	smp_mb();
	return err;
}
EXPORT_SYMBOL_GPL(soft_post_recv);
