/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ODP_PAGER_H
#define _KEEL_ODP_PAGER_H

#include <linux/uidgid.h>
#include <linux/workqueue.h>

/* The faults and prefetches of one user that can be queued, and how many of them run at once. */
#define KEEL_PAGER_QUEUED	65536
#define KEEL_PAGER_RUNNING	256

struct keel_pager {
	struct workqueue_struct *workqueue;
	atomic_t queued;
	kuid_t uid;
	unsigned int users;
	struct list_head node;
	struct work_struct destroy_work;
};

struct keel_pager *keel_pager_get(kuid_t uid);
void keel_pager_put(struct keel_pager *pager);

#endif
