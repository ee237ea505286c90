// SPDX-License-Identifier: GPL-2.0
/*
 * Polling the CQs of kernel clients, and calling their done handlers.
 *
 * A provider notifies a CQ with a QP's locks held, and a done handler usually posts to that
 * QP. So no handler runs from the notification: it only queues the CQ's work item.
 */

#include "poll.h"

/* Completions that are polled at once, on the stack. */
#define BATCH	8

/* Completions after which the work item lets others have the CPU. */
#define BUDGET	256

static struct workqueue_struct *poll_workqueue;

/**
 * keel_cq_arm() - ask for one call of a CQ's notify callback
 * @cq: a CQ with KEEL_POLL_DIRECT
 * @solicited_only: whether only an error, or a message sent with KEEL_SEND_SOLICITED, counts
 *
 * The call comes with the next completion. Those that are there already cause none, so poll
 * once more after arming.
 *
 * Context: any.
 */
void keel_cq_arm(struct keel_cq *cq, bool solicited_only)
{
	cq->obj.dev->ops->arm_cq(cq, solicited_only);
}
EXPORT_SYMBOL_GPL(keel_cq_arm);

/**
 * keel_cq_poll() - take completions from a CQ, oldest first
 * @cq: a CQ with KEEL_POLL_DIRECT
 * @count: the most to take
 * @wc: room for that many
 *
 * Context: any.
 * Return: how many were taken. Fewer than @count means that the CQ was empty then.
 */
int keel_cq_poll(struct keel_cq *cq, int count, struct keel_wc *wc)
{
	int kept = 0, end = count;

	/*
	 * The provider removes a QP's completions only as it destroys the QP, and a handler that
	 * ran meanwhile would post to queues that are being freed. So they are dropped here from
	 * the moment when the QP's gate closes. RCU keeps the memory of that gate.
	 */
	guard(rcu)();
	while (end == count && kept < count) {
		end = kept + cq->obj.dev->ops->poll_cq(cq, count - kept, wc + kept);
		for (int i = kept; i < end; i++) {
			if (keel_gate_is_open(&wc[i].qp->obj.gate))
				wc[kept++] = wc[i];
		}
	}
	return kept;
}
EXPORT_SYMBOL_GPL(keel_cq_poll);

/**
 * keel_cq_count() - how many completions wait in a CQ
 * @cq: a CQ of a device that has the kernel verbs
 *
 * Context: any.
 * Return: the number, which may have grown by the time the caller reads it.
 */
u32 keel_cq_count(struct keel_cq *cq)
{
	return cq->obj.dev->ops->count_cq(cq);
}
EXPORT_SYMBOL_GPL(keel_cq_count);

/* Returns how many handlers it has called, which is 0 if somebody else is calling them. */
static int process_batch(struct keel_cq *cq, int count)
{
	int idle = atomic_read(&cq->batch) & ~1;
	struct keel_wc wc[BATCH];

	if (atomic_cmpxchg(&cq->batch, idle, idle + 1) != idle)
		return 0;
	count = keel_cq_poll(cq, count, wc);
	for (int i = 0; i < count; i++) {
		if (wc[i].cqe)
			(cq->done ?: wc[i].cqe->done)(cq, &wc[i]);
	}
	/* Fully ordered, as wake_up_var() requires. */
	atomic_inc_return(&cq->batch);
	wake_up_var(&cq->batch);
	return count;
}

static int process(struct keel_cq *cq, int budget)
{
	int done = 0, count = BATCH;

	while (count == BATCH && done < budget) {
		count = process_batch(cq, min(budget - done, BATCH));
		done += count;
	}
	return done;
}

/**
 * keel_cq_process() - poll a CQ, and call the done handler of each completion
 * @cq: a CQ with KEEL_POLL_DIRECT
 * @budget: the most to handle, or a negative number for all that are there
 *
 * The handlers of one CQ run one at a time, in order. If another caller is running them, this
 * one returns at once. A request whose cqe is NULL has no handler.
 *
 * Context: any; the handlers run in it.
 * Return: how many completions this call has handled.
 */
int keel_cq_process(struct keel_cq *cq, int budget)
{
	if (WARN_ON_ONCE(cq->poll_context != KEEL_POLL_DIRECT))
		return 0;
	return process(cq, budget < 0 ? INT_MAX : budget);
}
EXPORT_SYMBOL_GPL(keel_cq_process);

/* Sleeps until the handlers have run for every completion that has been polled by now. */
void keel_poll_wait_for_handlers(struct keel_cq *cq)
{
	int batch;

	might_sleep();
	/* Pairs with the start of a batch: we see it, or it sees what our caller has written. */
	smp_mb();
	batch = atomic_read_acquire(&cq->batch);
	if (batch & 1)
		wait_var_event(&cq->batch, atomic_read_acquire(&cq->batch) != batch);
}

static void keel_poll_schedule(struct keel_cq *cq)
{
	queue_work(cq->poll_context == KEEL_POLL_SOFTIRQ ? system_bh_wq : poll_workqueue,
		   &cq->work);
}

static void keel_poll_work(struct work_struct *work)
{
	struct keel_cq *cq = container_of(work, struct keel_cq, work);

	if (process(cq, BUDGET) < BUDGET) {
		/* A completion that came just before the CQ was armed notifies nobody. */
		keel_cq_arm(cq, false);
		if (process(cq, BUDGET) < BUDGET)
			return;
	}
	keel_poll_schedule(cq);
}

void keel_poll_start(struct keel_cq *cq)
{
	if (cq->poll_context == KEEL_POLL_DIRECT)
		return;
	/* Each INIT_WORK() is a class to lockdep, which must know softirqs from tasks. */
	if (cq->poll_context == KEEL_POLL_SOFTIRQ)
		INIT_WORK(&cq->work, keel_poll_work);
	else
		INIT_WORK(&cq->work, keel_poll_work);
	cq->obj.callbacks.completion = keel_poll_schedule;
	keel_cq_arm(cq, false);
}

/* A card can go on notifying until the CQ is destroyed, so cancelling would not be enough. */
void keel_poll_stop(struct keel_cq *cq)
{
	if (cq->poll_context != KEEL_POLL_DIRECT)
		disable_work_sync(&cq->work);
}

int __init keel_poll_init(void)
{
	poll_workqueue = alloc_workqueue("keel_cq", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return poll_workqueue ? 0 : -ENOMEM;
}

void keel_poll_exit(void)
{
	destroy_workqueue(poll_workqueue);
}
