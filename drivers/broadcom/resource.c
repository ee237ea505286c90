// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware objects and their memory.
 *
 * Memory and numbers are given back only when the card can no longer use them.
 * A resource that is held keeps all those that it needs. What the firmware may or
 * may not have, because a command got no reply, is held until it is reset.
 */

#include "resource.h"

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

	if (number == -ENOMEM)
		return keel_refuse(number, "no memory to number %s", kinds[resource->kind].name);
	if (number < 0)
		return keel_refuse(-ENOMEM, "%s cannot give out %s: it has %u",
				   bc_name(resource->set->channel->function),
				   kinds[resource->kind].name, last + 1 - first);
	resource->number = number;
	resource->base.presence = CARD_PRESENT;
	return 0;
}

int bc_resource_create(struct bc_resource *resource, struct bc_call *call)
{
	int err = bc_call(resource->set->channel, call);

	if (!err) {
		resource->number = le32_to_cpu(call->reply.number);
		resource->base.presence = CARD_PRESENT;
	} else if (bc_leaves_doubt(err)) {
		resource->base.presence = CARD_IN_DOUBT;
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

	if (bc_leaves_doubt(err))
		resource->base.presence = CARD_IN_DOUBT;
	else if (!err)
		resource->base.presence = CARD_ABSENT;
}

/* The firmware may still have it only when its device is going. Then so may what it needs. */
static void free_resource(struct bc_resource *resource)
{
	bool abandoned = resource->base.presence != CARD_ABSENT;

	for (int i = 0; i < BC_BUFFERS; i++)
		bc_memory_release(resource->buffers[i], abandoned);
	for (int i = 0; i < BC_NEEDS; i++) {
		if (abandoned && resource->needs[i])
			resource->needs[i]->base.presence = CARD_IN_DOUBT;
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

	card_keeper_hold(&set->keeper, &resource->base);
	if (resource->base.presence != CARD_PRESENT)
		return;
	if (resource->kind == BC_QP)
		halt_qp(resource);
	keel_record_refusal(NULL, -EBUSY, "%s keeps %s, %#x: its memory is held", bc_name(function),
			    kinds[resource->kind].name, resource->number);
}

/* Only a GID can be found again while it is held. */
struct bc_resource *bc_resource_get_locked(struct bc_resource *resource)
{
	if (resource && !resource->users++)
		list_del(&resource->base.node);
	return resource;
}

void bc_resource_put_locked(struct bc_resource *resource)
{
	if (!resource || --resource->users)
		return;
	/* A second try now is worth more than a later one: until then a key still opens. */
	for (int try = 0; try < 2 && resource->base.presence == CARD_PRESENT; try++)
		destroy(resource);
	if (resource->base.presence == CARD_ABSENT)
		free_resource(resource);
	else
		hold(resource);
}

/* The last one destroys and frees as much as there is, now or when the card allows. */
void bc_resource_put(struct bc_resource *resource)
{
	if (!resource)
		return;
	guard(mutex)(&resource->set->keeper.lock);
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
	guard(mutex)(&resource->set->keeper.lock);
	bc_resource_need_locked(resource, need, other);
	return cpu_to_le32(other ? other->number : 0);
}

static void retry_held(struct card_resource *base)
{
	destroy(container_of(base, struct bc_resource, base));
}

static void free_held(struct card_resource *base)
{
	free_resource(container_of(base, struct bc_resource, base));
}

static const struct card_keeper_ops keeper_ops = {
	.retry		= retry_held,
	.free		= free_held,
	.abandon	= free_held,
};

void bc_resources_init(struct bc_resources *set, struct bc_channel *channel)
{
	set->channel = channel;
	ida_init(&set->pds);
	ida_init(&set->pages);
	card_keeper_init(&set->keeper, &keeper_ops);
	INIT_LIST_HEAD(&set->gids);
}

/* When all have been put. The memory of those that the firmware still has goes to the function. */
void bc_resources_exit(struct bc_resources *set)
{
	card_keeper_exit(&set->keeper);
	ida_destroy(&set->pds);
	ida_destroy(&set->pages);
}
