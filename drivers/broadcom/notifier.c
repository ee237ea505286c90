// SPDX-License-Identifier: GPL-2.0
/* Rings of notices. The first vector's has replies and errors, and the others have completions. */

#include <linux/interrupt.h>

#include "message.h"
#include "notifier.h"

/* For each interrupt. Arming a ring that has more brings another. */
#define BUDGET 256

static void ring(const struct bc_notifier *notifier)
{
	lockdep_assert_held(&notifier->lock);
	if (!bc_is_dead(notifier->function))
		bc_ring(notifier->doorbell, notifier->irq ? BC_ARM_NOTICES : BC_RING_NOTICES,
			notifier->number, bc_position(notifier->consumed, notifier->size));
}

static bool deliver_next(struct bc_notifier *notifier)
{
	u32 index = notifier->consumed & (notifier->size - 1);
	const struct bc_notice *notice = bc_memory_at(notifier->ring, index * sizeof(*notice));

	if ((READ_ONCE(notice->lap) & BC_NOTICE_LAP) == !!(notifier->consumed & notifier->size))
		return false;
	dma_rmb();	/* the lap, before the rest */
	notifier->deliver(notifier, notice);
	notifier->consumed++;
	return true;
}

static void drain(struct bc_notifier *notifier, bool interrupted)
{
	int budget = BUDGET;

	guard(spinlock_irqsave)(&notifier->lock);
	while (budget && deliver_next(notifier))
		budget--;
	if (interrupted || budget < BUDGET)
		ring(notifier);
}

void bc_notifier_poll(struct bc_notifier *notifier)
{
	drain(notifier, false);
}

static irqreturn_t on_interrupt(int irq, void *notifier)
{
	drain(notifier, true);
	return IRQ_HANDLED;
}

static void set_irq(struct bc_notifier *notifier, int irq)
{
	guard(spinlock_irqsave)(&notifier->lock);
	WRITE_ONCE(notifier->irq, irq);
	ring(notifier);
}

/* The number that bnxt_en noted for a vector is stale once it has remade the table. */
static int attach(struct bc_notifier *notifier)
{
	struct bc_function *function = notifier->function;
	struct pci_dev *pdev = function->pdev;
	int irq = -ENODEV, err;

	lockdep_assert_held(&function->vector_lock);
	if (function->vectors_away || notifier->irq)
		return 0;
	if (pdev->msix_enabled)
		irq = pci_irq_vector(pdev, function->vectors[notifier->vector].index);
	err = irq < 0 ? irq : request_irq(irq, on_interrupt, 0, notifier->name, notifier);
	if (err)
		return keel_refuse(err, "%s has no interrupt for its vector %u", bc_name(function),
				   notifier->vector);
	if (notifier->vector) {
		unsigned int cpu = cpumask_local_spread(notifier->vector - 1,
							dev_to_node(&pdev->dev));

		irq_set_affinity_and_hint(irq, cpumask_of(cpu));
	}
	set_irq(notifier, irq);
	return 0;
}

static void detach(struct bc_notifier *notifier)
{
	int irq = notifier->irq;

	lockdep_assert_held(&notifier->function->vector_lock);
	if (!irq)
		return;
	set_irq(notifier, 0);
	irq_update_affinity_hint(irq, NULL);
	free_irq(irq, notifier);
}

static int tell_card(struct bc_notifier *notifier)
{
	struct bc_function *function = notifier->function;
	struct bc_alloc_ring request = {
		.type		= BC_RING_OF_NOTICES,
		.root		= cpu_to_le64(notifier->ring->root),
		.page_shift	= BC_PAGE_SHIFT,
		.levels		= notifier->ring->levels,
		.entries	= cpu_to_le32(notifier->size),
		.vector		= cpu_to_le16(function->vectors[notifier->vector].index),
		.interrupt_mode	= BC_RING_BY_MSIX,
	};
	struct bc_new_ring answer;
	int err = bc_ask(function, BC_ALLOC_RING, request, answer);

	notifier->number = le16_to_cpu(answer.number);
	return err;
}

static void forget(struct bc_notifier *notifier, bool in_use)
{
	pci_iounmap(notifier->function->pdev, notifier->doorbell);
	bc_memory_release_shared(notifier->ring, in_use);
	notifier->ring = NULL;
}

int bc_notifier_open(struct bc_notifier *notifier)
{
	struct bc_function *function = notifier->function;
	int err;

	spin_lock_init(&notifier->lock);
	snprintf(notifier->name, sizeof(notifier->name), "keel-%u@pci:%s", notifier->vector,
		 bc_name(function));
	notifier->doorbell = pci_iomap_range(function->pdev, BC_DOORBELL_BAR,
					     function->vectors[notifier->vector].doorbell,
					     sizeof(u64));
	if (!notifier->doorbell)
		return keel_refuse(-ENOMEM, "a doorbell of %s cannot be mapped", bc_name(function));
	err = bc_memory_alloc_ring(function, notifier->size * sizeof(struct bc_notice),
				   &notifier->ring) ?: tell_card(notifier);
	if (err) {
		forget(notifier, err == -ETIMEDOUT);
		return err;
	}

	scoped_guard(mutex, &function->vector_lock) {
		list_add_tail(&notifier->node, &function->notifiers);
		err = attach(notifier);
	}
	if (err)
		bc_notifier_close(notifier);
	return err;
}

void bc_notifier_close(struct bc_notifier *notifier)
{
	struct bc_free_ring request = {
		.type	= BC_RING_OF_NOTICES,
		.number	= cpu_to_le16(notifier->number),
	};

	if (!notifier->ring)
		return;
	scoped_guard(mutex, &notifier->function->vector_lock) {
		detach(notifier);
		list_del(&notifier->node);
	}
	forget(notifier, bc_insist(notifier->function, BC_FREE_RING, &request.message,
				   sizeof(request)));
}

void bc_notifiers_pause(struct bc_function *function)
{
	struct bc_notifier *notifier;

	guard(mutex)(&function->vector_lock);
	function->vectors_away = true;
	list_for_each_entry(notifier, &function->notifiers, node)
		detach(notifier);
}

int bc_notifiers_resume(struct bc_function *function)
{
	struct bc_notifier *notifier;
	int err = 0;

	guard(mutex)(&function->vector_lock);
	function->vectors_away = false;
	list_for_each_entry(notifier, &function->notifiers, node)
		err = err ?: attach(notifier);
	return err;
}
