// SPDX-License-Identifier: GPL-2.0

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "hold.h"

void roce_hold_init(struct roce_hold *hold, void (*wake)(struct keel_waiter *waiter))
{
	keel_waiter_init(&hold->waiter, wake);
	INIT_LIST_HEAD(&hold->packets);
	hold->memcg = get_mem_cgroup_from_mm(current->mm);
}

void roce_hold_destroy(struct roce_hold *hold)
{
	keel_waiter_destroy(&hold->waiter);
	mem_cgroup_put(hold->memcg);
}

/*
 * Appends @size bytes for the caller to fill in after their list_head, or returns NULL. Only the
 * first packet may use the reserves, or exceed the cgroup's limit: a cgroup that is swapping is at
 * its limit all the time, and must still make progress.
 */
void *roce_hold_add(struct roce_hold *hold, size_t size)
{
	gfp_t gfp = (hold->count ? GFP_NOWAIT : GFP_ATOMIC) | __GFP_ACCOUNT | __GFP_NOWARN;
	struct mem_cgroup *previous;
	struct list_head *packet;

	if (hold->count == ROCE_HOLD_PACKETS)
		return NULL;
	previous = set_active_memcg(hold->memcg);
	packet = kmalloc(size, gfp | __GFP_NOMEMALLOC);
	set_active_memcg(previous);
	if (packet) {
		list_add_tail(packet, &hold->packets);
		hold->count++;
	}
	return packet;
}

void roce_hold_remove(struct roce_hold *hold, struct list_head *packet)
{
	list_del(packet);
	hold->count--;
	kfree(packet);
}

/* Drops the packets, and stops waiting. */
void roce_hold_clear(struct roce_hold *hold)
{
	while (hold->count)
		roce_hold_remove(hold, hold->packets.next);
	keel_waiter_clear(&hold->waiter);
}
