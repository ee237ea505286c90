/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Resuming a QP takes its lock, and room in a window is freed under another QP's. So the shares
 * whose turn has come are resumed by a work item, in a softirq. A congestion context has several
 * such senders, or all of its QPs together would have the speed of one CPU.
 */
#ifndef _KEEL_ROCE_BASE_SENDER_H
#define _KEEL_ROCE_BASE_SENDER_H

#include <linux/workqueue.h>

/* The window of a short path has room for few full batches, so more would find none to send. */
#define ROCE_SENDERS 4

struct roce_congestion;

struct roce_sender {
	struct work_struct item;
	struct roce_congestion *context;
	int cpu;			/* under the context's lock; negative while it is idle */
};

void roce_senders_init(struct roce_congestion *context);
void roce_senders_exit(struct roce_congestion *context);
void roce_sender_start(struct roce_congestion *context, int cpu);

#endif
