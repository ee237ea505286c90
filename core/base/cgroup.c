// SPDX-License-Identifier: GPL-2.0
/* The rdma cgroup: a context is an hca_handle, and any other object an hca_object. */

#include "cgroup.h"
#include "object.h"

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
 * The controller says neither its numbers nor which ancestor refused. But whichever
 * did, the caller's group is allowed no more than it has, and that can be counted.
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
	int err = rdmacg_try_charge(&obj->cgroup, &obj->dev->cgroup, resource_of(obj->type));

	return err == -EAGAIN ? refuse(obj) : err;
}

void keel_cgroup_uncharge(struct keel_object *obj)
{
	if (obj->cgroup)
		rdmacg_uncharge(obj->cgroup, &obj->dev->cgroup, resource_of(obj->type));
}
