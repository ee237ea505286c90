// SPDX-License-Identifier: GPL-2.0
/*
 * The addresses by which a kernel client names its memory to a device.
 *
 * A software device has no bus device as its parent. It copies with the CPU, so its addresses
 * are kernel pointers and there is nothing to undo. A client that uses these calls all the
 * same is right for a card too.
 */

#include <linux/dma-mapping.h>
#include <keel/verbs.h>

/**
 * keel_dma_map_single() - let a device reach a buffer
 * @dev: the device
 * @buffer: memory from kmalloc() or the page allocator
 * @size: its size
 * @direction: which way the data goes
 * @address: where to store the address for a struct keel_sge
 *
 * Return: 0 or -ENOMEM.
 */
int keel_dma_map_single(struct keel_device *dev, void *buffer, size_t size,
			enum dma_data_direction direction, u64 *address)
{
	if (!dev->parent) {
		*address = (uintptr_t)buffer;
		return 0;
	}
	*address = dma_map_single(dev->parent, buffer, size, direction);
	return dma_mapping_error(dev->parent, *address);
}
EXPORT_SYMBOL_GPL(keel_dma_map_single);

/* Undoes keel_dma_map_single(), once the requests that use the buffer have completed. */
void keel_dma_unmap_single(struct keel_device *dev, u64 address, size_t size,
			   enum dma_data_direction direction)
{
	if (dev->parent)
		dma_unmap_single(dev->parent, address, size, direction);
}
EXPORT_SYMBOL_GPL(keel_dma_unmap_single);

/**
 * keel_dma_map_sg() - let a device reach the memory of a scatterlist
 * @dev: the device
 * @sg: the list
 * @nents: how many entries it has
 * @direction: which way the data goes
 *
 * Return: how many entries now have an sg_dma_address() and an sg_dma_len(), or 0 for failure.
 */
int keel_dma_map_sg(struct keel_device *dev, struct scatterlist *sg, int nents,
		    enum dma_data_direction direction)
{
	struct scatterlist *entry;
	int i;

	if (dev->parent)
		return dma_map_sg(dev->parent, sg, nents, direction);
	for_each_sg(sg, entry, nents, i) {
		sg_dma_address(entry) = (uintptr_t)sg_virt(entry);
		sg_dma_len(entry) = entry->length;
	}
	return nents;
}
EXPORT_SYMBOL_GPL(keel_dma_map_sg);

/* Undoes keel_dma_map_sg(), and takes the @nents that were passed to that. */
void keel_dma_unmap_sg(struct keel_device *dev, struct scatterlist *sg, int nents,
		       enum dma_data_direction direction)
{
	if (dev->parent)
		dma_unmap_sg(dev->parent, sg, nents, direction);
}
EXPORT_SYMBOL_GPL(keel_dma_unmap_sg);

/* For a buffer that stays mapped: call this before the CPU touches it. */
void keel_dma_sync_for_cpu(struct keel_device *dev, u64 address, size_t size,
			   enum dma_data_direction direction)
{
	if (dev->parent)
		dma_sync_single_for_cpu(dev->parent, address, size, direction);
}
EXPORT_SYMBOL_GPL(keel_dma_sync_for_cpu);

/* And this before it is posted again. */
void keel_dma_sync_for_device(struct keel_device *dev, u64 address, size_t size,
			      enum dma_data_direction direction)
{
	if (dev->parent)
		dma_sync_single_for_device(dev->parent, address, size, direction);
}
EXPORT_SYMBOL_GPL(keel_dma_sync_for_device);
