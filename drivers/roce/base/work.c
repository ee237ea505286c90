// SPDX-License-Identifier: GPL-2.0

#include "work.h"

static struct workqueue_struct *workqueue;

void roce_queue_work(struct work_struct *work)
{
	queue_work(workqueue, work);
}

void roce_queue_rcu_work(struct rcu_work *work)
{
	queue_rcu_work(workqueue, work);
}

/* A kernel client may be sending in order to reclaim memory, so the queue has a rescuer. */
int __init roce_work_init(void)
{
	workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return workqueue ? 0 : -ENOMEM;
}

void roce_work_exit(void)
{
	destroy_workqueue(workqueue);
}
