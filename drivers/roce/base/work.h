/* SPDX-License-Identifier: GPL-2.0 */
/* Where the transports do what cannot be done at once, and how much they do in one go. */
#ifndef _KEEL_ROCE_BASE_WORK_H
#define _KEEL_ROCE_BASE_WORK_H

#include <linux/workqueue.h>

/* Packets that a QP may send, and requests that it may flush, before it lets go of the CPU. */
#define ROCE_BUDGET		128
#define ROCE_FLUSH_BUDGET	1024

int roce_work_init(void);
void roce_work_exit(void);

/* From any context. */
void roce_queue_work(struct work_struct *work);
void roce_queue_rcu_work(struct rcu_work *work);

#endif
