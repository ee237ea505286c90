/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A doorbell sends on the CPU that rings it, so a thread that streams on many QPs would have one
 * CPU for them all. While another is idle, a helper takes one of those QPs there, and sends until
 * its doorbell falls silent. It takes a QP whole: moving only a part of the work, such as the
 * peer's half, moves every byte from one cache to another, and gains nothing.
 */
#ifndef _KEEL_ROCE_HELPER_H
#define _KEEL_ROCE_HELPER_H

#include <linux/workqueue.h>

struct roce_poster;

struct roce_helper {
	void (*send)(struct roce_helper *helper);	/* in a task, under RCU, unlocked */
	struct work_struct item;
	struct roce_poster *poster;			/* that has engaged it, or NULL */
};

void roce_helper_init(struct roce_helper *helper, void (*send)(struct roce_helper *helper));
bool roce_helper_ring(struct roce_helper *helper);
bool roce_helper_engage(struct roce_helper *helper, u64 now);
void roce_helper_went_without(u64 start, u64 end);
void roce_helpers_init(void);
void roce_helpers_exit(void);

/* Waits until the doorbells so far have been acted on. */
static inline void roce_helper_flush(struct roce_helper *helper)
{
	flush_work(&helper->item);
}

#endif
