// SPDX-License-Identifier: GPL-2.0
/* Memory regions. A fast one is only a key and room for its page tables, until it is posted. */

#include "mr.h"

/* Unlike a QP's, these do not have the verbs' order. */
u8 bc_mr_rights(u32 access)
{
	return (access & IB_UVERBS_ACCESS_LOCAL_WRITE ? BC_MR_LOCAL_WRITE : 0) |
	       (access & IB_UVERBS_ACCESS_REMOTE_READ ? BC_MR_REMOTE_READ : 0) |
	       (access & IB_UVERBS_ACCESS_REMOTE_WRITE ? BC_MR_REMOTE_WRITE : 0) |
	       (access & IB_UVERBS_ACCESS_REMOTE_ATOMIC ? BC_MR_REMOTE_ATOMIC : 0);
}

/* For firmware that makes a key first, and gives it memory afterwards. */
static int register_in_two_steps(struct bc_resource *key, struct bc_register_mr *command)
{
	struct bc_create_key first = { .pd = command->key_or_pd };
	int err = bc_resource_create(key, BC_CALL(BC_CREATE_KEY, first));

	if (err)
		return err;
	command->key_or_pd = cpu_to_le32(key->number);
	err = bc_call(key->set->channel, BC_CALL(BC_REGISTER_MR, *command));
	if (bc_outcome_unknown(err))
		key->base.presence = CARD_IN_DOUBT;
	return err;
}

static int register_region(struct bc_mr *mr)
{
	const struct bc_engine *engine = bc_engine_of(&mr->base.obj);
	const struct bc_memory *memory = mr->resource->buffers[BC_MAIN];
	const struct keel_mr_attr *attr = &mr->base.attr;
	struct bc_register_mr command = {
		.shape		= FIELD_PREP(BC_MR_PAGE_SHIFT, memory->dma.page_shift) |
				  memory->levels,
		.access		= bc_mr_rights(attr->access),
		.table_shift	= cpu_to_le16(BC_PAGE_SHIFT),
		.key_or_pd	= bc_need_pd(mr->resource, &mr->base.obj),
		.root		= cpu_to_le64(memory->root),
		.iova		= cpu_to_le64(attr->iova),
		.length		= cpu_to_le64(attr->umem->length),
	};

	if ((attr->access & IB_UVERBS_ACCESS_RELAXED_ORDERING) &&
	    (le16_to_cpu(engine->limits.features3) & BC_HAS_RELAXED_ORDERING) &&
	    pcie_relaxed_ordering_enabled(engine->function->pdev))
		command.header.flags = cpu_to_le16(BC_MR_RELAXED);
	if (!bc_engine_has(engine, BC_HAS_ONE_STEP_KEYS))
		return register_in_two_steps(mr->resource, &command);
	command.header.flags |= cpu_to_le16(BC_MR_CREATES_KEY);
	return bc_resource_create(mr->resource, BC_CALL(BC_REGISTER_MR, command));
}

static int create_region(struct bc_mr *mr)
{
	struct bc_function *function = bc_engine_of(&mr->base.obj)->function;
	const struct keel_mr_attr *attr = &mr->base.attr;
	const char *name = mr->base.obj.dev->name;

	if (!attr->umem->length)
		return keel_refuse(-EINVAL, "%s cannot register a region of no bytes", name);
	if (offset_in_page(attr->iova ^ attr->umem->address))
		return keel_refuse(-EINVAL, "a zero-based region on %s must start a page", name);
	return bc_resource_for(&mr->base.obj, BC_KEY, &mr->resource) ?:
	       bc_memory_map_region(function, attr->umem, attr->iova,
				    &mr->resource->buffers[BC_MAIN]) ?:
	       register_region(mr);
}

static int create_fast_region(struct bc_mr *mr)
{
	struct bc_create_key command = {
		.type	= BC_KEY_OF_FAST_REGION,
		.access	= BC_KEY_OWNER_TAGS,
	};
	const struct keel_object *obj = &mr->base.obj;
	int err = bc_resource_for(obj, BC_FAST_KEY, &mr->resource) ?:
		  bc_memory_alloc(bc_engine_of(obj)->function, 2 * BC_PAGE_SIZE,
				  &mr->resource->buffers[BC_MAIN]);

	if (err)
		return err;
	command.pd = bc_need_pd(mr->resource, obj);
	return bc_resource_create(mr->resource, BC_CALL(BC_CREATE_KEY, command));
}

int bc_create_mr(struct keel_mr *base, struct keel_udata *udata)
{
	struct bc_mr *mr = to_bc_mr(base);
	int err = base->kind == KEEL_MR_FAST ? create_fast_region(mr) : create_region(mr);

	if (err) {
		bc_resource_put(mr->resource);
		return err;
	}
	base->lkey = mr->resource->number;
	base->rkey = mr->resource->number;
	return 0;
}

static __le64 *table_of(const struct bc_mr *mr)
{
	return bc_memory_start(mr->resource->buffers[BC_MAIN]) + mr->table * BC_PAGE_SIZE;
}

static bool table_has(const __le64 *table, const struct keel_page_list *pages)
{
	for (u32 i = 0; i < pages->count; i++) {
		if (le64_to_cpu(table[i]) != (pages->addresses[i] | BC_PAGE_VALID))
			return false;
	}
	return true;
}

/*
 * Lists a fast region's pages for a registration that is being posted, and returns the list's
 * address. The card reads a list for as long as its registration is valid, and the request that
 * invalidates the last one may not have had its turn yet. So new pages go in the other of two
 * lists. Otherwise the old key would open them for a while.
 */
u64 bc_mr_write_table(struct bc_mr *mr)
{
	const struct keel_page_list *pages = mr->base.pages;
	__le64 *table = table_of(mr);

	mr->resource->borrows = true;
	if (!table_has(table, pages)) {
		mr->table ^= 1;
		table = table_of(mr);
		for (u32 i = 0; i < pages->count; i++)
			table[i] = cpu_to_le64(pages->addresses[i] | BC_PAGE_VALID);
	}
	return mr->resource->buffers[BC_MAIN]->root + mr->table * BC_PAGE_SIZE;
}

/* The resource has its own hold on the pages, for as long as the firmware has the key. */
void bc_destroy_mr(struct keel_mr *base)
{
	bc_resource_put(to_bc_mr(base)->resource);
}

void bc_describe_mr(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_mr *mr = container_of(obj, struct bc_mr, base.obj);
	const struct bc_memory *memory = mr->resource->buffers[BC_MAIN];

	if (mr->base.kind == KEEL_MR_FAST) {
		keel_describe(out, "max_pages", NULL, mr->base.pages->capacity);
		return;
	}
	keel_describe(out, "page_size", NULL, BIT(memory->dma.page_shift));
	keel_describe(out, "pages", NULL, memory->dma.page_count);
	keel_describe(out, "levels", NULL, memory->levels);
}
