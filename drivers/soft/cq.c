// SPDX-License-Identifier: GPL-2.0

#include "cq.h"

static struct soft_cq *to_soft_cq(struct keel_cq *cq)
{
	return container_of(cq, struct soft_cq, base);
}

int soft_cq_create(struct keel_cq *cq)
{
	to_soft_cq(cq)->queue = soft_queue_create(cq->entries, sizeof(struct keel_wc));
	return PTR_ERR_OR_ZERO(to_soft_cq(cq)->queue);
}
EXPORT_SYMBOL_GPL(soft_cq_create);

void soft_cq_destroy(struct keel_cq *cq)
{
	soft_queue_free(to_soft_cq(cq)->queue);
}
EXPORT_SYMBOL_GPL(soft_cq_destroy);

static struct keel_wc *entry_at(struct soft_queue *queue, u32 index)
{
	lockdep_assert_held(&queue->lock);
	return soft_queue_entry(queue, index);
}

/* False if the CQ is full. Its owner has then been told, and the caller is to fail the QP. */
bool soft_cq_push(struct keel_cq *base, const struct keel_wc *wc, bool solicited)
{
	struct soft_cq *cq = to_soft_cq(base);
	struct soft_queue *queue = cq->queue;

	guard(spinlock_irqsave)(&queue->lock);
	if (unlikely(queue->producer - queue->consumer == queue->capacity)) {
		soft_cq_overran(base, &cq->overran);
		return false;
	}
	*entry_at(queue, queue->producer++) = *wc;
	if (soft_disarm(&cq->arming, wc, solicited))
		keel_cq_notify(base);
	return true;
}
EXPORT_SYMBOL_GPL(soft_cq_push);

int soft_cq_poll(struct keel_cq *cq, int count, struct keel_wc *wc)
{
	struct soft_queue *queue = to_soft_cq(cq)->queue;
	int polled = 0;

	guard(spinlock_irqsave)(&queue->lock);
	while (polled < count && queue->consumer != queue->producer)
		wc[polled++] = *entry_at(queue, queue->consumer++);
	return polled;
}
EXPORT_SYMBOL_GPL(soft_cq_poll);

void soft_cq_arm(struct keel_cq *base, bool solicited_only)
{
	struct soft_cq *cq = to_soft_cq(base);

	guard(spinlock_irqsave)(&cq->queue->lock);
	soft_arm(&cq->arming, solicited_only);
}
EXPORT_SYMBOL_GPL(soft_cq_arm);

u32 soft_cq_count(struct keel_cq *cq)
{
	struct soft_queue *queue = to_soft_cq(cq)->queue;

	guard(spinlock_irqsave)(&queue->lock);
	return queue->producer - queue->consumer;
}
EXPORT_SYMBOL_GPL(soft_cq_count);

static bool holds(struct keel_cq *cq, const struct keel_qp *qp)
{
	struct soft_queue *queue = to_soft_cq(cq)->queue;

	guard(spinlock_irqsave)(&queue->lock);
	for (u32 i = queue->consumer; i != queue->producer; i++) {
		if (entry_at(queue, i)->qp == qp)
			return true;
	}
	return false;
}

bool soft_qp_has_completions(const struct keel_qp *qp)
{
	return holds(qp->config.send_cq, qp) || holds(qp->config.recv_cq, qp);
}
EXPORT_SYMBOL_GPL(soft_qp_has_completions);

static void purge(struct keel_cq *cq, const struct keel_qp *qp)
{
	struct soft_queue *queue = to_soft_cq(cq)->queue;
	u32 end;

	guard(spinlock_irqsave)(&queue->lock);
	end = queue->consumer;
	for (u32 i = end; i != queue->producer; i++) {
		if (entry_at(queue, i)->qp != qp)
			*entry_at(queue, end++) = *entry_at(queue, i);
	}
	queue->producer = end;
}

/* For destroying a QP, once nothing can complete any more. The others' keep their order. */
void soft_qp_purge_completions(const struct keel_qp *qp)
{
	purge(qp->config.send_cq, qp);
	purge(qp->config.recv_cq, qp);
}
EXPORT_SYMBOL_GPL(soft_qp_purge_completions);
