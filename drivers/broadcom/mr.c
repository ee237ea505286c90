// SPDX-License-Identifier: GPL-2.0
/* Memory regions. The kernel's are like those of a process: nothing uses the key to all memory. */

#include "mr.h"

/* Unlike a QP's, these do not have the verbs' order. */
static u8 rights(u32 access)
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
	if (bc_leaves_doubt(err))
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
		.access		= rights(attr->access),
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

int bc_create_mr(struct keel_mr *base, struct keel_udata *udata)
{
	struct bc_function *function = bc_engine_of(&base->obj)->function;
	struct bc_mr *mr = container_of(base, struct bc_mr, base);
	int err;

	if (!base->attr.umem->length)
		return keel_refuse(-EINVAL, "%s cannot register a region of no bytes",
				   base->obj.dev->name);
	err = bc_resource_for(&base->obj, BC_KEY, &mr->resource) ?:
	      bc_memory_map_region(function, base->attr.umem, base->attr.iova,
				   &mr->resource->buffers[BC_MAIN]) ?:
	      register_region(mr);
	if (err) {
		bc_resource_put(mr->resource);
		return err;
	}
	base->lkey = mr->resource->number;
	base->rkey = mr->resource->number;
	return 0;
}

/* The resource has its own hold on the pages, for as long as the firmware has the key. */
void bc_destroy_mr(struct keel_mr *base)
{
	bc_resource_put(container_of(base, struct bc_mr, base)->resource);
}

void bc_describe_mr(struct keel_object *obj, struct keel_description *out)
{
	const struct bc_mr *mr = container_of(obj, struct bc_mr, base.obj);
	const struct bc_memory *memory = mr->resource->buffers[BC_MAIN];

	keel_describe(out, "page_size", NULL, BIT(memory->dma.page_shift));
	keel_describe(out, "pages", NULL, memory->dma.page_count);
	keel_describe(out, "levels", NULL, memory->levels);
}
