// SPDX-License-Identifier: GPL-2.0
/*
 * Unregistering a device from an rdma cgroup controller that leaves orphans.
 *
 * The controller keeps a pool for each pair of a cgroup and a device, on a list of
 * each. When a cgroup with a limit is removed, Linux 6.12 lifts the limit but keeps the
 * pool, and then frees the cgroup, which holds the head of one of those lists. Such an
 * orphan does no harm on its device's list, where its neighbours are other pools. But
 * rdmacg_unregister_device() also takes it off the cgroup's list, and so writes into
 * the freed cgroup. The remedy is to make each orphan a list of its own first.
 *
 * A module hears neither of a new limit nor of a cgroup's end, and cannot take the
 * controller's mutex. So each of those who change the lists is kept out in another way:
 *
 *  - Writing to rdma.max finds a device by name, so the device gets one that cannot be
 *    written. The cgroups' lists are touched only if offline, when they have no rdma.max.
 *  - Charging and uncharging are ours, and wait for keel_cgroup_pools_lock.
 *  - A cgroup goes offline a grace period after it begins to die, so under RCU none does.
 *    That is when a corrected controller frees idle pools, and then no orphan is found.
 *  - A reference keeps each cgroup that is left until the controller has done with it.
 */

#include <linux/delay.h>
#include <linux/slab.h>

#include "cgroup_pool.h"
#include "device.h"

DEFINE_MUTEX(keel_cgroup_pools_lock);	/* the lists of offline cgroups */

/* How the controller's private structure begins, in the kernels that leave orphans. */
struct pool {
	struct rdmacg_device *device;
	struct {
		int limit;
		int usage;
	} resources[RDMACG_RESOURCE_MAX];
	struct list_head cgroup_node;
	struct list_head device_node;
};

struct held_cgroup {
	struct list_head node;
	struct rdma_cgroup *cgroup;
	bool offline;
};

/* Unregistering a device that never was registered only takes and drops the mutex. */
static void wait_for_controller(void)
{
	struct rdmacg_device none = {
		.dev_node	= LIST_HEAD_INIT(none.dev_node),
		.rpools		= LIST_HEAD_INIT(none.rpools),
	};

	rdmacg_unregister_device(&none);
}

/* Every cgroup that has a pool, but for those whose last reference has gone. */
static void hold_cgroups(struct list_head *list)
{
	struct cgroup_subsys_state *root, *css;

	rcu_read_lock();
	for (root = task_css(current, rdma_cgrp_id); root->parent;)
		root = root->parent;
	css_for_each_descendant_pre(css, root) {
		struct rdma_cgroup *cgroup = container_of(css, struct rdma_cgroup, css);
		struct held_cgroup *held;

		if (css == root || list_empty(&cgroup->rpools) || !css_tryget(css))
			continue;
		/* The walk can go on from a cgroup that is held. */
		rcu_read_unlock();
		held = kzalloc(sizeof(*held), GFP_KERNEL | __GFP_NOFAIL);
		held->cgroup = cgroup;
		list_add(&held->node, list);
		rcu_read_lock();
	}
	rcu_read_unlock();
}

static bool any_is_going_offline(const struct list_head *list)
{
	const struct held_cgroup *held;

	list_for_each_entry(held, list, node) {
		if (!held->offline && percpu_ref_is_dying(&held->cgroup->css.refcnt))
			return true;
	}
	return false;
}

/*
 * The controller frees a pool as soon as it has neither a limit nor a charge, unless
 * it was going offline that lifted the limit. A pool that does not name the device
 * has another layout than ours, and is left alone.
 */
static bool is_of_offline_cgroup(const struct pool *pool, const struct rdmacg_device *device)
{
	for (int i = 0; i < RDMACG_RESOURCE_MAX; i++) {
		if (pool->resources[i].limit != S32_MAX || pool->resources[i].usage)
			return false;
	}
	return pool->device == device;
}

/* An offline cgroup that is still there may go on using its list, for other devices. */
static void unlink_from_cgroup(struct rdma_cgroup *cgroup, const struct rdmacg_device *device)
{
	struct pool *pool, *next;

	lockdep_assert_held(&keel_cgroup_pools_lock);
	list_for_each_entry_safe(pool, next, &cgroup->rpools, cgroup_node) {
		if (is_of_offline_cgroup(pool, device))
			list_del_init(&pool->cgroup_node);
	}
}

/* False if it must be tried again, since one of the cgroups in @list is going offline. */
static bool detach_orphans(struct rdmacg_device *device, struct list_head *list)
{
	struct held_cgroup *held;
	struct pool *pool;

	list_for_each_entry(held, list, node)
		held->offline = !(READ_ONCE(held->cgroup->css.flags) & CSS_ONLINE);
	/* What going offline did to the pools is visible after this. */
	wait_for_controller();

	guard(mutex)(&keel_cgroup_pools_lock);
	guard(rcu)();
	if (any_is_going_offline(list))
		return false;
	list_for_each_entry(held, list, node) {
		if (held->offline)
			unlink_from_cgroup(held->cgroup, device);
	}
	list_for_each_entry(pool, &device->rpools, device_node) {
		if (is_of_offline_cgroup(pool, device))
			INIT_LIST_HEAD(&pool->cgroup_node);
	}
	return true;
}

/* Nothing is charged to @device any more. */
void keel_cgroup_unregister_with_orphans(struct rdmacg_device *device)
{
	static char unwritable_name[IB_DEVICE_NAME_MAX + 1];
	struct held_cgroup *held, *next;
	LIST_HEAD(list);

	lockdep_assert_held_write(&keel_devices_lock);

	/* A writer's name ends at the first space, and a reader gets just one space more. */
	snprintf(unwritable_name, sizeof(unwritable_name), "%s ", device->name);
	/* The text is there before the controller can follow the pointer. */
	smp_store_release(&device->name, (char *)unwritable_name);
	wait_for_controller();

	if (!list_empty(&device->rpools)) {
		hold_cgroups(&list);
		while (!detach_orphans(device, &list))
			fsleep(USEC_PER_MSEC);
	}
	rdmacg_unregister_device(device);

	list_for_each_entry_safe(held, next, &list, node) {
		css_put(&held->cgroup->css);
		kfree(held);
	}
}
