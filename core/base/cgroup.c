// SPDX-License-Identifier: GPL-2.0
/* The rdma cgroup: a context is an hca_handle, and any other object an hca_object. */

#include "cgroup.h"
#include "cgroup_pool.h"
#include "compat.h"
#include "object.h"

void keel_cgroup_add(struct keel_device *dev)
{
	dev->cgroup.name = dev->name;
	keel_rdmacg_set_index(&dev->cgroup, dev->index);
	rdmacg_register_device(&dev->cgroup);
}

/* After the last of the device's objects has gone. */
void keel_cgroup_remove(struct keel_device *dev)
{
	/* The controller has freed a cgroup's pools with it since before it counted events. */
	if (KERNEL_HAS_RDMACG_EVENTS)
		rdmacg_unregister_device(&dev->cgroup);
	else
		keel_cgroup_unregister_with_orphans(&dev->cgroup);
}

static enum rdmacg_resource_type resource_of(enum keel_object_type type)
{
	return type == KEEL_OBJECT_CONTEXT ? RDMACG_RESOURCE_HCA_HANDLE :
					     RDMACG_RESOURCE_HCA_OBJECT;
}

static u64 count_charged(struct keel_device *dev, enum keel_object_type type, struct cgroup *group)
{
	struct keel_object *obj;
	unsigned long id = 0;
	u64 count = 0;

	for (; (obj = keel_object_enter_next(dev, type, &id, ULONG_MAX)); id++) {
		count += obj->cgroup && cgroup_is_descendant(obj->cgroup->css.cgroup, group);
		keel_object_leave(obj);
		cond_resched();
	}
	return count;
}

/*
 * The refusal should name the limit, but the controller reports neither the limit nor which
 * ancestor cgroup has reached it. Whichever did, the caller's cgroup can have no more than it
 * has now. So its objects are counted, and that count is given as the limit.
 */
static int refuse(const struct keel_object *obj)
{
	struct cgroup_subsys_state *css = task_get_css(current, rdma_cgrp_id);
	u64 count = 0;

	for (enum keel_object_type type = 0; type < KEEL_OBJECT_TYPES; type++) {
		if (resource_of(type) == resource_of(obj->type))
			count += count_charged(obj->dev, type, css->cgroup);
	}
	css_put(css);
	return keel_refuse(-EAGAIN,
			   "no new %s: rdma.max limits this cgroup to %s=%llu on %s, %llu in use, 1 asked",
			   keel_object_names[obj->type],
			   obj->type == KEEL_OBJECT_CONTEXT ? "hca_handle" : "hca_object", count,
			   obj->dev->name, count);
}

int keel_cgroup_charge(struct keel_object *obj)
{
	int err;

	mutex_lock(&keel_cgroup_pools_lock);
	err = rdmacg_try_charge(&obj->cgroup, &obj->dev->cgroup, resource_of(obj->type));
	mutex_unlock(&keel_cgroup_pools_lock);
	return err == -EAGAIN ? refuse(obj) : err;
}

void keel_cgroup_uncharge(struct keel_object *obj)
{
	if (!obj->cgroup)
		return;
	guard(mutex)(&keel_cgroup_pools_lock);
	rdmacg_uncharge(obj->cgroup, &obj->dev->cgroup, resource_of(obj->type));
}
