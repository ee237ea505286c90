// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware objects and their memory.
 *
 * Memory and numbers are freed only when the card can no longer use them. An object that the
 * firmware refuses to destroy goes on the deferred list, and keeps its references to the objects
 * that it needs. If a command got no reply, the firmware may or may not have the object, so its
 * memory is held until the function has been reset. A kernel client's memory cannot be held, so
 * for an object that may still reach some, the card loses its DMA.
 */

#include "resource.h"

static const struct kind {
	const char *name;
	enum bc_opcode destroy;
	enum bc_key_type key_type;
} kinds[] = {
	[BC_QP]		= { "a QP", BC_DESTROY_QP },
	[BC_CQ]		= { "a CQ", BC_DESTROY_CQ },
	[BC_SRQ]	= { "an SRQ", BC_DESTROY_SRQ },
	[BC_KEY]	= { "a key", BC_DESTROY_KEY, BC_KEY_OF_REGION },
	[BC_FAST_KEY]	= { "a fast region's key", BC_DESTROY_KEY, BC_KEY_OF_FAST_REGION },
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
	} else if (bc_outcome_unknown(err)) {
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

static void destroy_in_firmware(struct bc_resource *resource)
{
	struct bc_destroy_key key = {
		.type	= kinds[resource->kind].key_type,
		.key	= cpu_to_le32(resource->number),
	};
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

	if (bc_outcome_unknown(err))
		resource->base.presence = CARD_IN_DOUBT;
	else if (!err)
		resource->base.presence = CARD_ABSENT;
}

/*
 * A resource that the firmware may still have gets here only when the device is removed. Its
 * memory is then kept, and so is that of the resources which it refers to.
 */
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

/*
 * Resets a QP that the firmware has refused to destroy. It would otherwise go on placing data,
 * and completing requests that the library has forgotten.
 */
static int halt_qp(struct bc_resource *resource)
{
	struct bc_modify_qp command = {
		.mask	= cpu_to_le32(BC_SET_STATE),
		.number	= cpu_to_le32(resource->number),
	};

	return bc_call_retrying(resource->set->channel, BC_CALL(BC_MODIFY_QP, command));
}

static void defer_destroy(struct bc_resource *resource)
{
	struct bc_resources *set = resource->set;
	struct bc_function *function = set->channel->function;
	bool present = resource->base.presence == CARD_PRESENT;
	bool halted = present && resource->kind == BC_QP && !halt_qp(resource);

	card_deferred_add(&set->deferred, &resource->base);
	if (resource->borrows && !halted)
		bc_end_dma(function);
	if (present)
		keel_record_refusal(NULL, -EBUSY, "%s keeps %s, %#x: its memory is held",
				    bc_name(function), kinds[resource->kind].name,
				    resource->number);
}

/* Takes a resource back from the deferred list if it is there, which only a GID entry can be. */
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
	/* Retry once straight away: until a key has been destroyed, peers can still use it. */
	for (int try = 0; try < 2 && resource->base.presence == CARD_PRESENT; try++)
		destroy_in_firmware(resource);
	if (resource->base.presence == CARD_ABSENT)
		free_resource(resource);
	else
		defer_destroy(resource);
}

/* Dropping the last reference destroys and frees it, now or when the card allows. */
void bc_resource_put(struct bc_resource *resource)
{
	if (!resource)
		return;
	guard(mutex)(&resource->set->deferred.lock);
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
	guard(mutex)(&resource->set->deferred.lock);
	bc_resource_need_locked(resource, need, other);
	return cpu_to_le32(other ? other->number : 0);
}

static void bc_deferred_retry(struct card_resource *base)
{
	destroy_in_firmware(container_of(base, struct bc_resource, base));
}

static void bc_deferred_free(struct card_resource *base)
{
	free_resource(container_of(base, struct bc_resource, base));
}

static const struct card_deferred_ops deferred_ops = {
	.retry		= bc_deferred_retry,
	.free		= bc_deferred_free,
	.abandon	= bc_deferred_free,
};

void bc_resources_init(struct bc_resources *set, struct bc_channel *channel)
{
	set->channel = channel;
	ida_init(&set->pds);
	ida_init(&set->pages);
	card_deferred_init(&set->deferred, &deferred_ops);
	INIT_LIST_HEAD(&set->gids);
}

/* When all have been put. The memory of those that the firmware still has goes to the function. */
void bc_resources_exit(struct bc_resources *set)
{
	card_deferred_exit(&set->deferred);
	ida_destroy(&set->pds);
	ida_destroy(&set->pages);
}
