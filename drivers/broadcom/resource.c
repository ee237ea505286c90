// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware objects and their memory.
 *
 * Memory and numbers are given back only when the card can no longer use them.
 * Keel's destroy operations cannot fail, but the firmware's can. What it will not
 * destroy is held, with all that it needs, and asked for again. What it may or
 * may not have, because a command got no reply, is held until it is reset.
 */

#include "resource.h"

#define FIRST_RETRY	(HZ / 8)
#define LAST_RETRY	(64 * HZ)

static const struct kind {
	const char *name;
	enum bc_opcode destroy;
} kinds[] = {
	[BC_QP]		= { "a QP", BC_DESTROY_QP },
	[BC_CQ]		= { "a CQ", BC_DESTROY_CQ },
	[BC_SRQ]	= { "an SRQ", BC_DESTROY_SRQ },
	[BC_KEY]	= { "a key", BC_DESTROY_KEY },
	[BC_AH]		= { "an AH", BC_DESTROY_AH },
	[BC_GID]	= { "a GID", BC_DESTROY_GID },
	[BC_PD]		= { "a PD" },
	[BC_PAGE]	= { "a doorbell page" },
};

int bc_resource_alloc(struct bc_resources *set, enum bc_kind kind, struct bc_resource **resource)
{
	*resource = kzalloc(sizeof(**resource), GFP_KERNEL_ACCOUNT);
	if (!*resource)
		return keel_refuse(-ENOMEM, "no memory for %s", kinds[kind].name);
	(*resource)->set = set;
	(*resource)->kind = kind;
	(*resource)->users = 1;
	INIT_LIST_HEAD(&(*resource)->gid.node);
	return 0;
}

static struct ida *numbers_of(const struct bc_resource *resource)
{
	return resource->kind == BC_PD ? &resource->set->pds : &resource->set->pages;
}

int bc_resource_number(struct bc_resource *resource, u32 first, u32 last)
{
	int number = ida_alloc_range(numbers_of(resource), first, last, GFP_KERNEL);

	if (number < 0)
		return keel_refuse(-ENOMEM, "%s cannot give out %s: it has %u",
				   bc_name(resource->set->channel->function),
				   kinds[resource->kind].name, last + 1 - first);
	resource->number = number;
	resource->state = BC_PRESENT;
	return 0;
}

int bc_resource_create(struct bc_resource *resource, struct bc_call *call)
{
	int err = bc_call(resource->set->channel, call);

	if (!err) {
		resource->number = le32_to_cpu(call->reply.number);
		resource->state = BC_PRESENT;
	} else if (bc_leaves_doubt(err)) {
		resource->state = BC_IN_DOUBT;
	}
	return err;
}

/* Makes a process's rings the first buffers. May answer -ERESTART: see keel_udata_pin(). */
int bc_resource_pin(struct bc_resource *resource, struct keel_udata *udata,
		    struct keel_range rings[KEEL_UDATA_RANGES])
{
	int err;

	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		if (offset_in_page(rings[i].address))
			return keel_refuse(-EINVAL, "the ring at %#llx does not start a page",
					   rings[i].address);
	}
	err = keel_udata_pin(udata, rings);
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		if (!err && rings[i].length)
			err = bc_memory_map_ring(resource->set->channel->function, rings[i].umem,
						 &resource->buffers[i]);
		keel_umem_release(rings[i].umem);
	}
	return err;
}

static void destroy(struct bc_resource *resource)
{
	struct bc_destroy_key key = { .key = cpu_to_le32(resource->number) };
	struct bc_about other = { .number = cpu_to_le32(resource->number) };
	enum bc_opcode opcode = kinds[resource->kind].destroy;
	struct bc_channel *channel = resource->set->channel;
	int err = 0;

	if (!opcode)
		ida_free(numbers_of(resource), resource->number);
	else if (bc_is_dead(channel->function))
		err = -EIO;
	else if (opcode == BC_DESTROY_KEY)
		err = bc_call(channel, BC_CALL(opcode, key));
	else
		err = bc_call(channel, BC_CALL(opcode, other));

	/* It cannot be asked for again: by then its number may be somebody else's. */
	if (bc_leaves_doubt(err))
		resource->state = BC_IN_DOUBT;
	else if (!err)
		resource->state = BC_ABSENT;
}

/* The firmware may still have it only when its device is going. Then so may what it needs. */
static void free_resource(struct bc_resource *resource)
{
	bool abandoned = resource->state != BC_ABSENT;

	for (int i = 0; i < BC_BUFFERS; i++)
		bc_memory_release(resource->buffers[i], abandoned);
	for (int i = 0; i < BC_NEEDS; i++) {
		if (abandoned && resource->needs[i])
			resource->needs[i]->state = BC_IN_DOUBT;
		bc_resource_put_locked(resource->needs[i]);
	}
	list_del(&resource->gid.node);
	kfree(resource);
}

/* Or it would go on placing data, and completing requests that the library has forgotten. */
static void halt_qp(struct bc_resource *resource)
{
	struct bc_modify_qp command = {
		.mask	= cpu_to_le32(BC_SET_STATE),
		.number	= cpu_to_le32(resource->number),
	};

	bc_call_insisting(resource->set->channel, BC_CALL(BC_MODIFY_QP, command));
}

static void hold(struct bc_resource *resource)
{
	struct bc_resources *set = resource->set;
	struct bc_function *function = set->channel->function;

	list_add_tail(&resource->held_node, &set->held);
	if (resource->state != BC_PRESENT)
		return;
	if (resource->kind == BC_QP)
		halt_qp(resource);
	keel_record_refusal(NULL, -EBUSY, "%s keeps %s, %#x: its memory is held", bc_name(function),
			    kinds[resource->kind].name, resource->number);
	set->retry_delay = FIRST_RETRY;
	mod_delayed_work(system_long_wq, &set->retry_work, FIRST_RETRY);
}

/* Only a GID can be found again while it is held. */
struct bc_resource *bc_resource_get_locked(struct bc_resource *resource)
{
	if (resource && !resource->users++)
		list_del(&resource->held_node);
	return resource;
}

void bc_resource_put_locked(struct bc_resource *resource)
{
	if (!resource || --resource->users)
		return;
	/* A second try now is worth more than a later one: until then a key still opens. */
	for (int try = 0; try < 2 && resource->state == BC_PRESENT; try++)
		destroy(resource);
	if (resource->state == BC_ABSENT)
		free_resource(resource);
	else
		hold(resource);
}

/* The last one destroys and frees as much as there is, now or when the card allows. */
void bc_resource_put(struct bc_resource *resource)
{
	if (!resource)
		return;
	guard(mutex)(&resource->set->lock);
	bc_resource_put_locked(resource);
}

void bc_resource_need_locked(struct bc_resource *resource, enum bc_need need,
			     struct bc_resource *other)
{
	struct bc_resource *earlier = resource->needs[need];

	resource->needs[need] = bc_resource_get_locked(other);
	bc_resource_put_locked(earlier);
}

__le32 bc_resource_need(struct bc_resource *resource, enum bc_need need, struct bc_resource *other)
{
	guard(mutex)(&resource->set->lock);
	bc_resource_need_locked(resource, need, other);
	return cpu_to_le32(other ? other->number : 0);
}

/* Returns whether any is left that is worth asking for again. */
static bool retry_all(struct bc_resources *set)
{
	struct bc_resource *resource, *next;
	bool refused = false;

	list_for_each_entry_safe(resource, next, &set->held, held_node) {
		if (resource->state == BC_PRESENT)
			destroy(resource);
		refused |= resource->state == BC_PRESENT;
		if (resource->state == BC_ABSENT) {
			list_del(&resource->held_node);
			free_resource(resource);
		}
		cond_resched();
	}
	return refused;
}

static void retry(struct work_struct *work)
{
	struct bc_resources *set = container_of(work, struct bc_resources, retry_work.work);

	guard(mutex)(&set->lock);
	set->retry_delay = min(2 * set->retry_delay, LAST_RETRY);
	if (retry_all(set))
		queue_delayed_work(system_long_wq, &set->retry_work, set->retry_delay);
}

void bc_resources_init(struct bc_resources *set, struct bc_channel *channel)
{
	set->channel = channel;
	ida_init(&set->pds);
	ida_init(&set->pages);
	mutex_init(&set->lock);
	INIT_LIST_HEAD(&set->gids);
	INIT_LIST_HEAD(&set->held);
	INIT_DELAYED_WORK(&set->retry_work, retry);
}

/* When all have been put. The memory of those that the firmware still has goes to the function. */
void bc_resources_exit(struct bc_resources *set)
{
	struct bc_resource *resource;

	disable_delayed_work_sync(&set->retry_work);
	scoped_guard(mutex, &set->lock) {
		retry_all(set);
		while ((resource = list_first_entry_or_null(&set->held, struct bc_resource,
							    held_node))) {
			list_del(&resource->held_node);
			free_resource(resource);
			cond_resched();
		}
	}
	ida_destroy(&set->pds);
	ida_destroy(&set->pages);
	mutex_destroy(&set->lock);
}
