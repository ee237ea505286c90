// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/isolation.h>

#include "congestion.h"

#define IDLE		(-1)
#define BUDGET		8

/* From this many packets on, a batch takes longer to send than another CPU does to wake. */
#define LONG_BATCH	32

/* Does nothing if @cpu has a sender already, or if all are at work. They draw from one list. */
void roce_sender_start(struct roce_congestion *context, int cpu)
{
	struct roce_sender *spare = NULL;

	lockdep_assert_held(&context->lock);
	for (int i = 0; i < ROCE_SENDERS; i++) {
		if (context->senders[i].cpu == cpu)
			return;
		if (context->senders[i].cpu == IDLE)
			spare = &context->senders[i];
	}
	if (!spare)
		return;
	spare->cpu = cpu;
	queue_work_on(cpu, system_bh_wq, &spare->item);
}

/*
 * The next CPU of this node that has not been set aside, or else this one. Under RCU, which keeps
 * an active CPU from going offline.
 */
static int partner_cpu(void)
{
	int here = smp_processor_id(), cpu;

	for_each_cpu_wrap(cpu, cpumask_of_node(numa_node_id()), here + 1) {
		if (cpu_active(cpu) && !cpu_is_isolated(cpu) && housekeeping_cpu(cpu, HK_TYPE_WQ))
			return cpu;
	}
	return here;
}

/* If a long batch is due behind the share that this returns, another CPU is called for it. */
static struct roce_share *take_turn(struct roce_sender *sender)
{
	struct roce_congestion *context = sender->context;
	struct roce_share *share, *next;

	guard(spinlock)(&context->lock);
	share = list_first_entry_or_null(&context->granted, struct roce_share, turn);
	if (!share) {
		sender->cpu = IDLE;
		return NULL;
	}
	/* An item that was queued while it still ran has stayed on its old CPU. */
	sender->cpu = smp_processor_id();
	list_del_init(&share->turn);
	next = list_first_entry_or_null(&context->granted, struct roce_share, turn);
	if (next && next->has_lane && next->granted >= LONG_BATCH)
		roce_sender_start(context, partner_cpu());
	return share;
}

static void roce_sender_work(struct work_struct *item)
{
	struct roce_sender *sender = container_of(item, struct roce_sender, item);

	guard(rcu)();
	for (int budget = BUDGET; budget; budget--) {
		struct roce_share *share = take_turn(sender);

		if (!share)
			return;
		share->resume(share);
	}
	queue_work(system_bh_wq, item);
}

void roce_senders_init(struct roce_congestion *context)
{
	for (int i = 0; i < ROCE_SENDERS; i++) {
		INIT_WORK(&context->senders[i].item, roce_sender_work);
		context->senders[i].context = context;
		context->senders[i].cpu = IDLE;
	}
}

/* No share is left by now, so none of them can start another. */
void roce_senders_exit(struct roce_congestion *context)
{
	for (int i = 0; i < ROCE_SENDERS; i++)
		cancel_work_sync(&context->senders[i].item);
}
