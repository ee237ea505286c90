/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ODP_PAGER_H
#define _KEEL_ODP_PAGER_H

#include <linux/uidgid.h>
#include <linux/workqueue.h>

/* How many faults one user can have queued, and as many prefetches. */
#define KEEL_LANE_LENGTH 65536

/* Prefetches have a lane of their own, so that no traffic waits behind them. */
enum keel_lane_kind { KEEL_LANE_FAULTS, KEEL_LANE_PREFETCHES, KEEL_LANES };

struct keel_lane {
	struct workqueue_struct *workqueue;
	atomic_t queued;
};

struct keel_pager {
	struct keel_lane lanes[KEEL_LANES];
	kuid_t uid;
	unsigned int users;
	struct list_head node;
};

struct keel_pager *keel_pager_get(kuid_t uid);
void keel_pager_put(struct keel_pager *pager);
void keel_pagers_exit(void);

#endif
