// SPDX-License-Identifier: GPL-2.0
/*
 * Notification queues (NQs). The first vector's has command replies and asynchronous events, and
 * the others have the notifications of CQs and SRQs.
 */

#include <linux/interrupt.h>

#include "message.h"
#include "nq.h"

/* For each interrupt. Arming a ring that has more brings another. */
#define BUDGET 256

static void ring_doorbell(const struct bc_nq *nq)
{
	lockdep_assert_held(&nq->lock);
	if (!bc_is_dead(nq->function))
		bc_ring(nq->doorbell, nq->irq ? BC_ARM_NQ : BC_RING_NQ,
			nq->number, bc_position(nq->consumed, nq->size));
}

static bool deliver_next(struct bc_nq *nq)
{
	u32 index = nq->consumed & (nq->size - 1);
	const struct bc_nqe *nqe = bc_memory_at(nq->ring, index * sizeof(*nqe));

	if ((READ_ONCE(nqe->lap) & BC_NQE_LAP) == !!(nq->consumed & nq->size))
		return false;
	dma_rmb();	/* the lap, before the rest */
	nq->deliver(nq, nqe);
	nq->consumed++;
	return true;
}

static void drain(struct bc_nq *nq, bool interrupted)
{
	int budget = BUDGET;

	guard(spinlock_irqsave)(&nq->lock);
	while (budget && deliver_next(nq))
		budget--;
	if (interrupted || budget < BUDGET)
		ring_doorbell(nq);
}

void bc_nq_poll(struct bc_nq *nq)
{
	drain(nq, false);
}

static irqreturn_t bc_nq_interrupt(int irq, void *nq)
{
	drain(nq, true);
	return IRQ_HANDLED;
}

static void set_irq(struct bc_nq *nq, int irq)
{
	guard(spinlock_irqsave)(&nq->lock);
	WRITE_ONCE(nq->irq, irq);
	ring_doorbell(nq);
}

/* The number that bnxt_en noted for a vector is stale once it has remade the table. */
static int attach_irq(struct bc_nq *nq)
{
	struct bc_function *function = nq->function;
	struct pci_dev *pdev = function->pdev;
	int irq = -ENODEV, err;

	lockdep_assert_held(&function->vector_lock);
	if (function->vectors_stopped || nq->irq)
		return 0;
	if (pdev->msix_enabled)
		irq = pci_irq_vector(pdev, function->vectors[nq->vector].index);
	err = irq < 0 ? irq : request_irq(irq, bc_nq_interrupt, 0, nq->name, nq);
	if (err)
		return keel_refuse(err, "%s has no interrupt for its vector %u", bc_name(function),
				   nq->vector);
	if (nq->vector) {
		unsigned int cpu = cpumask_local_spread(nq->vector - 1,
							dev_to_node(&pdev->dev));

		irq_set_affinity_and_hint(irq, cpumask_of(cpu));
	}
	set_irq(nq, irq);
	return 0;
}

static void detach_irq(struct bc_nq *nq)
{
	int irq = nq->irq;

	lockdep_assert_held(&nq->function->vector_lock);
	if (!irq)
		return;
	set_irq(nq, 0);
	irq_update_affinity_hint(irq, NULL);
	free_irq(irq, nq);
}

static int alloc_in_firmware(struct bc_nq *nq)
{
	struct bc_function *function = nq->function;
	struct bc_alloc_ring request = {
		.type		= BC_RING_TYPE_NQ,
		.root		= cpu_to_le64(nq->ring->root),
		.page_shift	= BC_PAGE_SHIFT,
		.levels		= nq->ring->levels,
		.entries	= cpu_to_le32(nq->size),
		.vector		= cpu_to_le16(function->vectors[nq->vector].index),
		.interrupt_mode	= BC_RING_BY_MSIX,
	};
	struct bc_new_ring answer;
	int err = bc_ask(function, BC_ALLOC_RING, request, answer);

	nq->number = le16_to_cpu(answer.number);
	return err;
}

/*
 * The Ethernet firmware owns the ring, but only RoCE's objects post to it. So one that it has kept
 * is idle once those are gone, whether or not the function has been reset.
 */
static void free_ring(struct bc_nq *nq, bool in_use)
{
	pci_iounmap(nq->function->pdev, nq->doorbell);
	bc_memory_release(nq->ring, in_use);
	nq->ring = NULL;
}

int bc_nq_open(struct bc_nq *nq)
{
	struct bc_function *function = nq->function;
	int err;

	spin_lock_init(&nq->lock);
	snprintf(nq->name, sizeof(nq->name), "keel-%u@pci:%s", nq->vector,
		 bc_name(function));
	nq->doorbell = pci_iomap_range(function->pdev, BC_DOORBELL_BAR,
				       function->vectors[nq->vector].doorbell,
				       sizeof(u64));
	if (!nq->doorbell)
		return keel_refuse(-ENOMEM, "a doorbell of %s cannot be mapped", bc_name(function));
	err = bc_memory_alloc_ring(function, nq->size * sizeof(struct bc_nqe),
				   &nq->ring) ?: alloc_in_firmware(nq);
	if (err) {
		free_ring(nq, err == -ETIMEDOUT);
		return err;
	}

	scoped_guard(mutex, &function->vector_lock) {
		list_add_tail(&nq->node, &function->nqs);
		err = attach_irq(nq);
	}
	if (err)
		bc_nq_close(nq);
	return err;
}

void bc_nq_close(struct bc_nq *nq)
{
	struct bc_free_ring request = {
		.type	= BC_RING_TYPE_NQ,
		.number	= cpu_to_le16(nq->number),
	};

	if (!nq->ring)
		return;
	scoped_guard(mutex, &nq->function->vector_lock) {
		detach_irq(nq);
		list_del(&nq->node);
	}
	free_ring(nq, bc_retry_message(nq->function, BC_FREE_RING, &request.message,
				       sizeof(request)));
}

void bc_nqs_pause(struct bc_function *function)
{
	struct bc_nq *nq;

	guard(mutex)(&function->vector_lock);
	function->vectors_stopped = true;
	list_for_each_entry(nq, &function->nqs, node)
		detach_irq(nq);
}

int bc_nqs_resume(struct bc_function *function)
{
	struct bc_nq *nq;
	int err = 0;

	guard(mutex)(&function->vector_lock);
	function->vectors_stopped = false;
	list_for_each_entry(nq, &function->nqs, node)
		err = err ?: attach_irq(nq);
	return err;
}
