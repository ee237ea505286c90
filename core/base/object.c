// SPDX-License-Identifier: GPL-2.0
/* What all objects share: an id, an owner, a charge, and the steps of creating and destroying. */

#include <linux/cred.h>
#include <linux/idr.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "cgroup.h"
#include "object.h"
#include "quota.h"

/* QP numbers have 24 bits. The lowest are special, and the highest means multicast. */
#define FIRST_QPN 16

const char *const keel_object_names[KEEL_OBJECT_TYPES] = {
	[KEEL_OBJECT_AH]	= "AH",
	[KEEL_OBJECT_MW]	= "MW",
	[KEEL_OBJECT_QP]	= "QP",
	[KEEL_OBJECT_SRQ]	= "SRQ",
	[KEEL_OBJECT_MR]	= "MR",
	[KEEL_OBJECT_JKEY]	= "job key",
	[KEEL_OBJECT_JOB]	= "job",
	[KEEL_OBJECT_CQ]	= "CQ",
	[KEEL_OBJECT_PD]	= "PD",
	[KEEL_OBJECT_CONTEXT]	= "context",
};

/* Processes must not be able to take the address handles that the CM's messages need. */
static bool is_counted(const struct keel_object *obj)
{
	return obj->owner.pid || obj->type != KEEL_OBJECT_AH;
}

static void uncount(struct keel_object *obj)
{
	if (is_counted(obj))
		keel_quota_return(&obj->dev->objects[obj->type].quota, &obj->ctx->payer);
}

/*
 * Two software devices can have the same GID, as those of a VLAN and of its parent do.
 * Only the QP number then says which of them a packet is for, so they share one set.
 */
static DEFINE_IDA(software_qpns);

static int index_software_qp(struct keel_object *obj, u32 *qpn)
{
	static u32 next = FIRST_QPN;
	int id, err;

	id = ida_alloc_range(&software_qpns, READ_ONCE(next), KEEL_MULTICAST_QPN - 1, GFP_KERNEL);
	if (id == -ENOSPC)
		id = ida_alloc_range(&software_qpns, FIRST_QPN, KEEL_MULTICAST_QPN - 1, GFP_KERNEL);
	if (id < 0)
		return id;
	WRITE_ONCE(next, id + 1);

	*qpn = id;
	err = xa_insert(&obj->dev->objects[obj->type].by_id, id, obj, GFP_KERNEL_ACCOUNT);
	if (err)
		ida_free(&software_qpns, id);
	return err;
}

/*
 * Ids are allocated cyclically, so that a late packet or a resumed dump does not meet a new
 * object that has an old one's id.
 */
int keel_object_index(struct keel_object *obj, u32 id)
{
	struct keel_object_table *table = &obj->dev->objects[obj->type];
	const char *name = keel_object_names[obj->type];
	int err;

	err = is_counted(obj) ? keel_quota_take(&table->quota, &obj->ctx->payer, name, NULL) : 0;
	if (err)
		return err;
	if (id)
		err = xa_insert(&table->by_id, id, obj, GFP_KERNEL_ACCOUNT);
	else if (obj->type == KEEL_OBJECT_QP)
		err = index_software_qp(obj, &id);
	else
		err = xa_alloc_cyclic(&table->by_id, &id, obj, XA_LIMIT(1, INT_MAX),
				      &table->next_id, GFP_KERNEL_ACCOUNT);
	if (err < 0) {
		uncount(obj);
		return keel_refuse(err, "no id for a new %s", name);
	}
	obj->id = id;
	return 0;
}

static void drop_id(struct keel_object *obj)
{
	xa_erase(&obj->dev->objects[obj->type].by_id, obj->id);
	if (obj->type == KEEL_OBJECT_QP && obj->id >= FIRST_QPN && !obj->dev->ops->numbers_qps)
		ida_free(&software_qpns, obj->id);
	uncount(obj);
}

/* For an id that a card may hand out again before the object is freed. */
void keel_object_unindex(struct keel_object *obj)
{
	drop_id(obj);
	obj->id = 0;
}

/* Undoes as much of keel_object_alloc() as was done. */
static void free_object(struct keel_object *obj)
{
	if (obj->id)
		drop_id(obj);
	keel_cgroup_uncharge(obj);
	if (obj->pd)
		keel_object_unuse(&obj->pd->obj);
	if (obj->type != KEEL_OBJECT_CONTEXT)
		keel_object_unuse(&obj->ctx->obj);
	put_pid(obj->owner.pid);
	mutex_destroy(&obj->lock);
	if (obj->type == KEEL_OBJECT_CONTEXT && obj->ctx->holds_device)
		keel_gate_leave(&obj->dev->kernel_users);
	kfree_rcu(obj, rcu);
}

int keel_object_depend(struct keel_object *parent)
{
	if (keel_object_use(parent))
		return 0;
	return keel_refuse(-EINVAL, "%s %u is being destroyed", keel_object_names[parent->type],
			   parent->id);
}

static int adopt(struct keel_object *obj, const struct keel_object_request *request,
		 bool for_kernel)
{
	int err;

	if (request->pd) {
		err = keel_object_depend(&request->pd->obj);
		if (err)
			return err;
		obj->pd = request->pd;
	}
	if (obj->type == KEEL_OBJECT_CONTEXT)
		obj->ctx->payer = for_kernel ? KEEL_PAYER_KERNEL : keel_payer_of_caller();
	if (!for_kernel) {
		obj->owner.pid = get_pid(task_tgid(current));
		obj->owner.uid = current_euid();
		err = keel_cgroup_charge(obj);
		if (err)
			return err;
	}
	/* A kernel context is only a name, and is not listed. */
	if (for_kernel && obj->type == KEEL_OBJECT_CONTEXT)
		return 0;
	return request->unnumbered ? 0 : keel_object_index(obj, request->id);
}

void *keel_object_alloc(const struct keel_object_request *request)
{
	struct keel_context *ctx = request->pd ? request->pd->obj.ctx : request->ctx;
	struct keel_device *dev = ctx ? ctx->obj.dev : request->dev;
	const char *name = keel_object_names[request->type];
	size_t size = dev->ops->object_size[request->type];
	struct keel_object *obj;
	int err;

	if (!size)
		return ERR_PTR(keel_refuse(-EOPNOTSUPP, "%s has no %ss", dev->name, name));
	obj = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!obj)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a new %s", name));

	obj->dev = dev;
	obj->ctx = ctx ?: container_of(obj, struct keel_context, obj);
	obj->type = request->type;
	obj->destroy = request->destroy;
	if (request->callbacks)
		obj->callbacks = *request->callbacks;
	keel_gate_init(&obj->gate);
	mutex_init(&obj->lock);
	if (ctx)
		atomic_inc(&ctx->obj.users);

	err = adopt(obj, request, ctx ? !!ctx->kernel_name : request->for_kernel);
	if (err) {
		free_object(obj);
		return ERR_PTR(err);
	}
	return obj;
}

void *keel_object_publish(struct keel_object *obj, int err)
{
	if (err) {
		free_object(obj);
		return ERR_PTR(err);
	}
	keel_gate_open(&obj->gate);
	return obj;
}

/* Wins the right to destroy the object, and stops anything new from depending on it. */
int keel_object_claim(struct keel_object *obj)
{
	int users = atomic_cmpxchg(&obj->users, 0, -1);
	const char *name = keel_object_names[obj->type];

	if (users < 0)
		return keel_refuse(-EINVAL, "%s %u is being destroyed", name, obj->id);
	if (users)
		return keel_refuse(-EBUSY, "%s %u still has %d users", name, obj->id, users);
	return 0;
}

void keel_object_destroy(struct keel_object *obj)
{
	keel_gate_close(&obj->gate);
	obj->destroy(obj);
	free_object(obj);
}

/**
 * keel_destroy() - destroy an object of any type
 * @obj: the object
 *
 * Return: 0, or -EBUSY while another object uses this one. A context is used by all that was
 * made in it, and so goes last.
 */
int keel_destroy(struct keel_object *obj)
{
	int err = keel_object_claim(obj);

	if (!err)
		keel_object_destroy(obj);
	return err;
}
EXPORT_SYMBOL_GPL(keel_destroy);
