// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that another driver exports as a dma-buf, such as a GPU's. A card cannot follow a
 * buffer that moves, so the buffer stays pinned for as long as it is mapped.
 */

#include <linux/dma-buf.h>
#include <linux/dma-resv.h>

#include "compat.h"
#include "dmabuf.h"

/* MODULE_IMPORT_NS() takes a bare word in Linux 6.12, and a string later. */
MODULE_INFO(import_ns, "DMA_BUF");

/* NCCL and UCX ask for no bytes of the descriptor -1, and take EBADF to mean that this works. */
struct dma_buf *keel_dmabuf_get(int fd, u64 offset, u64 length)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	int err = PTR_ERR_OR_ZERO(dmabuf);

	if (err)
		return fd == -1 ? dmabuf : ERR_PTR(keel_refuse(err, "%d is not a dma-buf", fd));
	if (length && offset < dmabuf->size && length <= dmabuf->size - offset)
		return dmabuf;
	err = keel_refuse(-EINVAL, "%llu bytes at the offset %llu are no part of a dma-buf of %zu",
			  length, offset, dmabuf->size);
	dma_buf_put(dmabuf);
	return ERR_PTR(err);
}

void keel_dmabuf_put(struct dma_buf *dmabuf)
{
	dma_buf_put(dmabuf);
}

#if KERNEL_HAS_DMA_BUF_MOVE_NOTIFY
/* Older kernels insist on this, although an exporter does not move a pinned buffer. */
static void keel_dmabuf_moved(struct dma_buf_attachment *attachment)
{
}
#endif

/* Peer-to-peer lets a GPU leave the buffer in its own memory. */
static const struct dma_buf_attach_ops importer = {
	.allow_peer2peer	= true,
#if KERNEL_HAS_DMA_BUF_MOVE_NOTIFY
	.move_notify		= keel_dmabuf_moved,
#endif
};

static struct sg_table *pin_and_map(struct dma_buf_attachment *attachment)
{
	struct dma_resv *resv = attachment->dmabuf->resv;
	struct sg_table *table;
	int err;

	dma_resv_lock(resv, NULL);
	err = dma_buf_pin(attachment);
	table = err ? ERR_PTR(err) : dma_buf_map_attachment(attachment, DMA_BIDIRECTIONAL);
	if (!err && IS_ERR(table))
		dma_buf_unpin(attachment);
	dma_resv_unlock(resv);
	return table;
}

static void unmap_and_unpin(struct dma_buf_attachment *attachment, struct sg_table *table)
{
	dma_resv_lock(attachment->dmabuf->resv, NULL);
	dma_buf_unmap_attachment(attachment, table, DMA_BIDIRECTIONAL);
	dma_buf_unpin(attachment);
	dma_resv_unlock(attachment->dmabuf->resv);
}

/* Counts the runs of @whole from @start to @end. With a @part, also copies their addresses. */
static unsigned int cut_runs(const struct sg_table *whole, u64 start, u64 end,
			     struct scatterlist *part)
{
	unsigned int count = 0;
	struct scatterlist *run;
	u64 position = 0;
	int i;

	for_each_sgtable_dma_sg(whole, run, i) {
		u64 from = max(position, start), to = min(position + sg_dma_len(run), end);

		count += from < to;
		if (from < to && part) {
			sg_dma_address(part) = sg_dma_address(run) + from - position;
			sg_dma_len(part) = to - from;
			part = sg_next(part);
		}
		position += sg_dma_len(run);
	}
	return count;
}

static int list_part(struct keel_dma *dma, const struct keel_umem *umem)
{
	u64 start = umem->address & PAGE_MASK, end = PAGE_ALIGN(umem->address + umem->length);
	int err = sg_alloc_table(&dma->table, cut_runs(dma->exported, start, end, NULL),
				 GFP_KERNEL_ACCOUNT);

	if (err)
		return keel_refuse(err, "no memory to list %zu bytes of a dma-buf", umem->length);
	cut_runs(dma->exported, start, end, dma->table.sgl);
	return 0;
}

/* Leaves the bus addresses of the system pages that @umem touches in dma->table. */
int keel_dmabuf_map(struct keel_dma *dma, struct device *device, const struct keel_umem *umem)
{
	struct dma_buf *dmabuf = umem->dmabuf;
	int err;

	dma->attachment = dma_buf_dynamic_attach(dmabuf, device, &importer, NULL);
	if (IS_ERR(dma->attachment))
		return keel_refuse(PTR_ERR(dma->attachment), "%s lets %s attach to no dma-buf",
				   dmabuf->exp_name, dev_name(device));
	dma->exported = pin_and_map(dma->attachment);
	if (IS_ERR(dma->exported)) {
		err = keel_refuse(PTR_ERR(dma->exported), "%s cannot pin and map a dma-buf for %s",
				  dmabuf->exp_name, dev_name(device));
		goto detach;
	}
	err = list_part(dma, umem);
	if (err)
		goto unmap;

	/* To pin it, the exporter may have begun to copy it to where the card can reach. */
	dma_resv_wait_timeout(dmabuf->resv, DMA_RESV_USAGE_KERNEL, false, MAX_SCHEDULE_TIMEOUT);
	return 0;

unmap:
	unmap_and_unpin(dma->attachment, dma->exported);
detach:
	dma_buf_detach(dmabuf, dma->attachment);
	return err;
}

void keel_dmabuf_unmap(struct keel_dma *dma)
{
	unmap_and_unpin(dma->attachment, dma->exported);
	dma_buf_detach(dma->attachment->dmabuf, dma->attachment);
}
