/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packets that a QP keeps until a page of an on-demand region has come in. Most faults take less
 * time than sending a packet again would. A packet is copied, since a fault can also last for ever,
 * and an skb may tie up a buffer of the interface or of a local sender. The QP provides the lock.
 */
#ifndef _KEEL_ROCE_BASE_HOLD_H
#define _KEEL_ROCE_BASE_HOLD_H

#include <keel/odp.h>
#include <keel/verbs.h>

#define ROCE_HOLD_PACKETS 1024

struct roce_hold {
	struct keel_waiter waiter;
	struct list_head packets;	/* oldest first; each begins with its struct list_head */
	unsigned int count;
	struct mem_cgroup *memcg;	/* the QP's maker's, which pays for them */
};

static inline bool roce_hold_is_empty(const struct roce_hold *hold)
{
	return likely(!hold->count);
}

/* In the context of the QP's maker. */
void roce_hold_init(struct roce_hold *hold, void (*wake)(struct keel_waiter *waiter));
/* After roce_hold_clear(), and without the lock. */
void roce_hold_destroy(struct roce_hold *hold);

void *roce_hold_add(struct roce_hold *hold, size_t size);
void roce_hold_remove(struct roce_hold *hold, struct list_head *packet);
void roce_hold_clear(struct roce_hold *hold);

#endif
