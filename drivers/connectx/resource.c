// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware objects and their memory.
 *
 * The one rule: memory is given back only when the card can no longer reach it.
 * What a dead card had is held until mlx5_core takes the function back, and for
 * ever unless the function has stopped by then.
 */

#include <linux/bitfield.h>

#include "resource.h"

/* The field for a page size has five bits. */
#define PAGE_SIZES	GENMASK_ULL(31, MLX5_ADAPTER_PAGE_SHIFT)
#define RECORD_SIZE	(2 * sizeof(__be32))

#define INTERFACE_STATE	GENMASK(10, 8)

/* Every one of these commands has the number where those for a PD have it. */
static const struct kind {
	const char *name;
	u16 create;
	u16 destroy;
	bool is_used;		/* by other objects, so it must not go while one of those is held */
} kinds[] = {
	[CX_QP]		 = { "a QP", MLX5_CMD_OP_CREATE_QP, MLX5_CMD_OP_DESTROY_QP },
	[CX_KEY]	 = { "a key", MLX5_CMD_OP_CREATE_MKEY, MLX5_CMD_OP_DESTROY_MKEY },
	[CX_CQ]		 = { "a CQ", MLX5_CMD_OP_CREATE_CQ, MLX5_CMD_OP_DESTROY_CQ, true },
	[CX_SRQ]	 = { "an SRQ", MLX5_CMD_OP_CREATE_RMP, MLX5_CMD_OP_DESTROY_RMP, true },
	[CX_PD]		 = { "a PD", MLX5_CMD_OP_ALLOC_PD, MLX5_CMD_OP_DEALLOC_PD, true },
	[CX_UAR]	 = { "a doorbell page", MLX5_CMD_OP_ALLOC_UAR, MLX5_CMD_OP_DEALLOC_UAR,
			     true },
	[CX_XRC_DOMAIN]	 = { "an XRC domain", MLX5_CMD_OP_ALLOC_XRCD, MLX5_CMD_OP_DEALLOC_XRCD,
			     true },
	[CX_COUNTER_SET] = { "a counter set", MLX5_CMD_OP_ALLOC_Q_COUNTER,
			     MLX5_CMD_OP_DEALLOC_Q_COUNTER, true },
};

int cx_resource_alloc(struct cx_function *function, enum cx_kind kind, u32 owner,
		      struct cx_resource **resource)
{
	*resource = kzalloc(sizeof(**resource), GFP_KERNEL_ACCOUNT);
	if (!*resource)
		return keel_refuse(-ENOMEM, "no memory for %s", kinds[kind].name);
	(*resource)->function = function;
	(*resource)->kind = kind;
	(*resource)->owner = owner;
	return 0;
}

static struct device *dma_device(const struct cx_resource *resource)
{
	return &resource->function->mdev->pdev->dev;
}

/* May answer -ERESTART: see keel_udata_pin(). */
int cx_resource_pin_queue(struct cx_resource *resource, struct keel_udata *udata, u64 buffer,
			  size_t size, u64 record)
{
	struct keel_range ranges[] = { { size ? buffer : 0, size }, { record, RECORD_SIZE } };
	struct cx_pinned *queue = &resource->buffer, *page = &resource->record;
	u64 address;
	int err;

	if (offset_in_page(ranges[0].address) || !IS_ALIGNED(record, RECORD_SIZE))
		return keel_refuse(-EINVAL,
				   "a queue (%#llx) is aligned to a page, and its record (%#llx) to 8 bytes",
				   buffer, record);
	err = keel_udata_pin(udata, ranges);
	if (err)
		return err;
	queue->umem = ranges[0].umem;
	page->umem = ranges[1].umem;

	/* The iova 0 puts the queue at the start of its first page, however large that is. */
	err = keel_dma_map(&queue->dma, dma_device(resource), queue->umem, 0, PAGE_SIZES) ?:
	      keel_dma_map(&page->dma, dma_device(resource), page->umem, record, PAGE_SIZE);
	if (err)
		return err;
	keel_dma_list(&page->dma, &address);
	resource->record_address = address + offset_in_page(record);
	resource->log_page_size = size ? queue->dma.page_shift - MLX5_ADAPTER_PAGE_SHIFT : 0;
	return 0;
}

int cx_resource_alloc_queue(struct cx_resource *resource, size_t size)
{
	struct mlx5_core_dev *mdev = resource->function->mdev;
	struct mlx5_frag_buf ring;
	struct mlx5_db record;

	if (mlx5_frag_buf_alloc_node(mdev, PAGE_ALIGN(size), &ring, dev_to_node(mdev->device)))
		return keel_refuse(-ENOMEM, "no memory for a queue of %zu bytes", size);
	resource->ring = ring;
	if (mlx5_db_alloc_node(mdev, &record, dev_to_node(mdev->device)))
		return keel_refuse(-ENOMEM, "no memory for a doorbell record");
	resource->ring_record = record;
	resource->record_address = record.dma;
	resource->log_page_size = ring.page_shift - MLX5_ADAPTER_PAGE_SHIFT;
	return 0;
}

int cx_resource_map_region(struct cx_resource *resource, struct keel_umem *umem, u64 iova)
{
	resource->buffer.umem = keel_umem_hold(umem);
	return keel_dma_map(&resource->buffer.dma, dma_device(resource), umem, iova, PAGE_SIZES);
}

static void unpin(struct cx_pinned *pinned)
{
	keel_dma_unmap(&pinned->dma);
	keel_umem_release(pinned->umem);
}

static void free_resource(struct cx_resource *resource)
{
	struct mlx5_core_dev *mdev = resource->function->mdev;

	unpin(&resource->buffer);
	unpin(&resource->record);
	if (resource->ring.frags)
		mlx5_frag_buf_free(mdev, &resource->ring);
	if (resource->ring_record.db)
		mlx5_db_free(mdev, &resource->ring_record);
	kfree(resource);
}

void *cx_resource_command(const struct cx_resource *resource, size_t *size)
{
	size_t count = resource->ring.npages ?: resource->buffer.dma.page_count;
	size_t header = *size;
	u64 *pages;
	void *in;

	/* A key's list is counted in pairs. */
	*size += sizeof(*pages) * (resource->kind == CX_KEY ? round_up(count, 2) : count);
	in = kvzalloc(*size, GFP_KERNEL_ACCOUNT);
	if (!in)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory for a command of %zu bytes", *size));

	pages = in + header;
	keel_dma_list(&resource->buffer.dma, pages);
	for (int i = 0; i < resource->ring.npages; i++)
		pages[i] = resource->ring.frags[i].map;
	for (size_t i = 0; i < count; i++)
		cpu_to_be64s(&pages[i]);
	return in;
}

/*
 * A command that timed out, or that the firmware died during, may have been
 * carried out or not. The number may even be somebody else's by now.
 */
static bool leaves_doubt(const struct cx_resource *resource, int err)
{
	return err == -ETIMEDOUT || cx_is_dead(resource->function);
}

int cx_resource_created(struct cx_resource *resource, int err, u32 number)
{
	if (!err) {
		resource->base.presence = CARD_PRESENT;
		resource->number = number;
	} else if (leaves_doubt(resource, err)) {
		resource->base.presence = CARD_IN_DOUBT;
	}
	return cx_explain(resource->function, err, "create", kinds[resource->kind].name);
}

int cx_resource_create(struct cx_resource *resource, void *in, size_t size)
{
	u32 out[MLX5_ST_SZ_DW(alloc_pd_out)] = {};
	int err;

	MLX5_SET(alloc_pd_in, in, opcode, kinds[resource->kind].create);
	err = mlx5_cmd_exec(resource->function->mdev, in, size, out, sizeof(out));
	return cx_resource_created(resource, err, MLX5_GET(alloc_pd_out, out, pd));
}

int cx_resource_get(struct cx_function *function, enum cx_kind kind, u32 owner,
		    struct cx_resource **resource)
{
	u32 in[MLX5_ST_SZ_DW(alloc_pd_in)] = {};
	int err = cx_resource_alloc(function, kind, owner, resource) ?:
		  cx_resource_create(*resource, in, sizeof(in));

	if (err) {
		cx_resource_put(*resource);
		*resource = NULL;
	}
	return err;
}

void cx_resource_destroyed(struct cx_resource *resource, int err)
{
	if (leaves_doubt(resource, err))
		resource->base.presence = CARD_IN_DOUBT;
	else if (!err)
		resource->base.presence = CARD_ABSENT;
}

static void destroy(struct cx_resource *resource)
{
	u32 in[MLX5_ST_SZ_DW(dealloc_pd_in)] = {};

	MLX5_SET(dealloc_pd_in, in, opcode, kinds[resource->kind].destroy);
	MLX5_SET(dealloc_pd_in, in, pd, resource->number);
	cx_resource_destroyed(resource, mlx5_cmd_exec_in(resource->function->mdev, dealloc_pd, in));
}

/* Whether something that may use it is held, ahead of it. With the keeper's lock. */
static bool must_wait(const struct cx_resource *resource)
{
	const struct cx_resource *earlier;

	if (!kinds[resource->kind].is_used)
		return false;
	list_for_each_entry(earlier, &resource->function->keeper.held, base.node) {
		if (earlier == resource)
			break;
		if (earlier->owner == resource->owner || resource->owner == CX_KERNEL)
			return true;
	}
	return false;
}

static void hold(struct cx_resource *resource)
{
	struct cx_function *function = resource->function;

	if (!cx_is_dead(function))
		keel_record_refusal(NULL, -EBUSY, "%s keeps %s, %#x: its memory is held",
				    cx_name(function), kinds[resource->kind].name,
				    resource->number);

	guard(mutex)(&function->keeper.lock);
	card_keeper_hold(&function->keeper, &resource->base);
}

static bool may_destroy(const struct cx_resource *resource)
{
	guard(mutex)(&resource->function->keeper.lock);
	return cx_is_dead(resource->function) || !must_wait(resource);
}

/* Destroys and frees as much as there is of @resource, now or when the card allows. */
void cx_resource_put(struct cx_resource *resource)
{
	if (!resource)
		return;
	/* A second try now is worth more than a later one: until then a key still opens. */
	for (int try = 0; try < 2; try++) {
		if (resource->base.presence == CARD_PRESENT && may_destroy(resource))
			destroy(resource);
	}
	if (resource->base.presence == CARD_ABSENT)
		free_resource(resource);
	else
		hold(resource);
}

static struct cx_resource *to_cx_resource(struct card_resource *base)
{
	return container_of(base, struct cx_resource, base);
}

static void retry_held(struct card_resource *base)
{
	if (!must_wait(to_cx_resource(base)))
		destroy(to_cx_resource(base));
}

static void free_held(struct card_resource *base)
{
	free_resource(to_cx_resource(base));
}

/* The queues can outlive the firmware, and mlx5_core does not always wait for a reset. */
static bool has_stopped(const struct cx_function *function)
{
	struct mlx5_core_dev *mdev = function->mdev;
	u32 interface;

	if (pci_channel_offline(mdev->pdev))
		return true;
	interface = ioread32be(&mdev->iseg->cmdq_addr_l_sz);
	return PCI_POSSIBLE_ERROR(interface) ||
	       FIELD_GET(INTERFACE_STATE, interface) == MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED;
}

/* mlx5_core is taking the function back. After that nobody can ask the firmware again. */
static void abandon_held(struct card_resource *base)
{
	struct cx_resource *resource = to_cx_resource(base);
	struct cx_function *function = resource->function;

	if (cx_is_dead(function) && has_stopped(function))
		free_resource(resource);
	else
		dev_err_ratelimited(function->mdev->device,
				    "the firmware keeps %s, %#x: its memory is lost\n",
				    kinds[resource->kind].name, resource->number);
}

const struct card_keeper_ops cx_keeper_ops = {
	.retry		= retry_held,
	.free		= free_held,
	.abandon	= abandon_held,
};
