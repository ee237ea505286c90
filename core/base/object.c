// SPDX-License-Identifier: GPL-2.0
/* What all objects share: an id, an owner, a charge, and the order of birth and death. */

#include <linux/cred.h>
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

/* Ids go round, so that a late packet or a resumed dump does not meet a reused one. */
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
		err = xa_alloc_cyclic(&table->by_id, &id, obj,
				      XA_LIMIT(FIRST_QPN, KEEL_MULTICAST_QPN - 1),
				      &table->next_id, GFP_KERNEL_ACCOUNT);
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
	/* Not listed: a kernel context is only a name, and a kernel region only a DMA mapping. */
	if (for_kernel && (obj->type == KEEL_OBJECT_CONTEXT || obj->type == KEEL_OBJECT_MR))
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

int keel_destroy(struct keel_object *obj)
{
	int err = keel_object_claim(obj);

	if (!err)
		keel_object_destroy(obj);
	return err;
}

struct keel_object *keel_object_enter(struct keel_device *dev, enum keel_object_type type, u32 id)
{
	struct keel_object *obj;

	guard(rcu)();
	obj = xa_load(&dev->objects[type].by_id, id);
	return obj && keel_gate_enter(&obj->gate) ? obj : NULL;
}
EXPORT_SYMBOL_GPL(keel_object_enter);

/* Enters the first object whose id is from *@id to @last, and stores that id. */
struct keel_object *keel_object_enter_next(struct keel_device *dev, enum keel_object_type type,
					   unsigned long *id, unsigned long last)
{
	struct keel_object *obj;

	guard(rcu)();
	xa_for_each_range(&dev->objects[type].by_id, *id, obj, *id, last) {
		if (keel_gate_enter(&obj->gate))
			return obj;
	}
	return NULL;
}
