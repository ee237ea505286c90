// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for the card, and its page tables. One page needs none, up to 512 need
 * one, and more need a directory of tables. A ring's pages always have 4 KiB.
 */

#include <linux/dma-mapping.h>
#include <linux/kmemleak.h>

#include "memory.h"

#define REGION_PAGE_SIZES GENMASK_ULL(30, PAGE_SHIFT)

static int alloc_descriptor(struct bc_function *function, struct bc_memory **memory)
{
	*memory = kzalloc(sizeof(**memory), GFP_KERNEL_ACCOUNT);
	if (!*memory)
		return keel_refuse(-ENOMEM, "no memory to describe a buffer");
	(*memory)->function = function;
	return 0;
}

static int plan_blocks(struct bc_memory *memory, size_t count)
{
	memory->blocks = kvcalloc(count, sizeof(*memory->blocks), GFP_KERNEL_ACCOUNT);
	return memory->blocks ? 0 : keel_refuse(-ENOMEM, "no memory to list %zu blocks", count);
}

/* Zeroed and contiguous. */
static struct bc_block *add_block(struct bc_memory *memory, size_t size)
{
	struct bc_block *block = &memory->blocks[memory->block_count];

	cond_resched();
	block->address = dma_alloc_coherent(&memory->function->pdev->dev, size, &block->bus,
					    GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!block->address)
		return ERR_PTR(keel_refuse(-ENOMEM, "no %zu bytes of memory for %s to reach", size,
					   bc_name(memory->function)));
	block->size = size;
	memory->block_count++;
	return block;
}

static size_t tables_for(size_t pages)
{
	return pages > 1 ? DIV_ROUND_UP(pages, BC_TABLE_ENTRIES) : 0;
}

/* @count of the card's pages, and room in the list of blocks for a directory. */
static int own_pages(struct bc_memory *memory, size_t count)
{
	size_t size = count * BC_PAGE_SIZE;
	int err = plan_blocks(memory, DIV_ROUND_UP(size, BC_BLOCK_SIZE) + 1);

	for (size_t done = 0; done < size && !err; done += BC_BLOCK_SIZE)
		err = PTR_ERR_OR_ZERO(add_block(memory, min(size - done, BC_BLOCK_SIZE)));
	return err;
}

static u64 bus_address(const struct bc_memory *memory, size_t page)
{
	size_t offset = page * BC_PAGE_SIZE;

	return memory->blocks[offset / BC_BLOCK_SIZE].bus + offset % BC_BLOCK_SIZE;
}

/* A directory is contiguous however long it is. That of the largest region has just over 2 MiB. */
static int add_directory(struct bc_memory *memory, size_t first_table, size_t tables)
{
	struct bc_block *block = add_block(memory, ALIGN(tables * sizeof(__le64), BC_PAGE_SIZE));
	__le64 *entries;

	if (IS_ERR(block))
		return PTR_ERR(block);
	entries = block->address;
	for (size_t i = 0; i < tables; i++)
		entries[i] = cpu_to_le64(bus_address(memory, first_table + i) | BC_PAGE_VALID);
	memory->root = block->bus;
	return 0;
}

/* Lists @pages in the memory's own pages from @first_table on. */
static int fill_tables(struct bc_memory *memory, size_t first_table, u64 *pages, size_t count,
		       bool is_ring)
{
	size_t tables = tables_for(count), start = first_table * BC_PAGE_SIZE;

	memory->levels = min(tables, 2);
	if (!tables) {
		memory->root = *pages;
		return 0;
	}
	if (is_ring) {
		pages[count - 1] |= BC_PAGE_LAST;
		pages[count - 2] |= BC_PAGE_BEFORE_LAST;
	}
	for (size_t i = 0; i < count; i++) {
		__le64 *entry = bc_memory_at(memory, start + i * sizeof(*entry));

		*entry = cpu_to_le64(pages[i] | BC_PAGE_VALID);
		if (i % BC_TABLE_ENTRIES == 0)
			cond_resched();
	}
	memory->root = bus_address(memory, first_table);
	return tables > 1 ? add_directory(memory, first_table, tables) : 0;
}

static u64 *alloc_list(size_t count)
{
	return kvcalloc(count, sizeof(u64), GFP_KERNEL_ACCOUNT | __GFP_NOWARN) ?:
	       ERR_PTR(keel_refuse(-ENOMEM, "no memory to list %zu pages", count));
}

/* Contiguous. */
int bc_memory_alloc(struct bc_function *function, size_t size, struct bc_memory **memory)
{
	int err = alloc_descriptor(function, memory) ?: plan_blocks(*memory, 1) ?:
		  PTR_ERR_OR_ZERO(add_block(*memory, size));

	if (!err)
		(*memory)->root = bus_address(*memory, 0);
	return err;
}

int bc_memory_alloc_ring(struct bc_function *function, size_t size, struct bc_memory **memory)
{
	size_t count = DIV_ROUND_UP(size, BC_PAGE_SIZE);
	int err = alloc_descriptor(function, memory) ?:
		  own_pages(*memory, count + tables_for(count));
	u64 *pages = err ? ERR_PTR(err) : alloc_list(count);

	if (IS_ERR(pages))
		return PTR_ERR(pages);
	for (size_t i = 0; i < count; i++)
		pages[i] = bus_address(*memory, i);
	err = fill_tables(*memory, count, pages, count, true);
	kvfree(pages);
	return err;
}

static int map(struct bc_memory *memory, struct keel_umem *umem, u64 iova, bool is_ring)
{
	struct keel_dma *dma = &memory->dma;
	size_t count;
	u64 *pages;
	int err;

	memory->umem = keel_umem_hold(umem);
	err = keel_dma_map(dma, &memory->function->pdev->dev, umem, iova,
			   is_ring ? BC_PAGE_SIZE : REGION_PAGE_SIZES);
	pages = err ? ERR_PTR(err) : alloc_list(dma->page_count);
	if (IS_ERR(pages))
		return PTR_ERR(pages);
	keel_dma_list(dma, pages);
	/* Where the system's pages are larger, a ring can end before the last of them does. */
	count = is_ring ? DIV_ROUND_UP(umem->length, BC_PAGE_SIZE) : dma->page_count;
	err = own_pages(memory, tables_for(count)) ?:
	      fill_tables(memory, 0, pages, count, is_ring);
	kvfree(pages);
	return err;
}

/* These two take a hold of their own on @umem, which is not empty. A ring's starts a page. */
int bc_memory_map_ring(struct bc_function *function, struct keel_umem *umem,
		       struct bc_memory **memory)
{
	return alloc_descriptor(function, memory) ?: map(*memory, umem, 0, true);
}

int bc_memory_map_region(struct bc_function *function, struct keel_umem *umem, u64 iova,
			 struct bc_memory **memory)
{
	return alloc_descriptor(function, memory) ?: map(*memory, umem, iova, false);
}

void bc_memory_release(struct bc_memory *memory, bool in_use)
{
	if (!memory)
		return;
	if (in_use) {
		guard(spinlock)(&memory->function->kept_lock);
		list_add(&memory->node, &memory->function->kept);
		return;
	}
	for (size_t i = 0; i < memory->block_count; i++) {
		dma_free_coherent(&memory->function->pdev->dev, memory->blocks[i].size,
				  memory->blocks[i].address, memory->blocks[i].bus);
		cond_resched();
	}
	kvfree(memory->blocks);
	keel_dma_unmap(&memory->dma);
	keel_umem_release(memory->umem);
	kfree(memory);
}

void bc_memory_release_shared(struct bc_memory *memory, bool in_use)
{
	if (!memory || !in_use) {
		bc_memory_release(memory, false);
		return;
	}
	guard(spinlock)(&memory->function->kept_lock);
	list_add(&memory->node, &memory->function->kept_ethernet);
}

/* What a function has kept, once it has been reset or can do no DMA. */
void bc_memory_free_all(struct list_head *kept)
{
	struct bc_memory *memory, *next;

	list_for_each_entry_safe(memory, next, kept, node)
		bc_memory_release(memory, false);
	INIT_LIST_HEAD(kept);
}

/* The driver is leaving, and nobody else would know when the card has let go of what is kept. */
void bc_memory_lose_all(struct bc_function *function)
{
	struct bc_memory *memory;

	if (list_empty(&function->kept))
		return;
	dev_err(&function->pdev->dev, "the firmware may still use %zu buffers: they are lost\n",
		list_count_nodes(&function->kept));
	list_for_each_entry(memory, &function->kept, node)
		kmemleak_not_leak(memory);
	list_del_init(&function->kept);
}
