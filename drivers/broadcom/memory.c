// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for the card, and its page tables. One page needs none, up to 512 need
 * one, and more need a directory of tables. A ring's pages always have 4 KiB.
 */

#include <linux/dma-mapping.h>
#include <linux/sizes.h>

#include "memory.h"

#define TABLE_ENTRIES		(BC_PAGE_SIZE / sizeof(__le64))
#define REGION_PAGE_SIZES	GENMASK_ULL(30, PAGE_SHIFT)

/* This keeps a directory, which must be contiguous, to 256 KiB. */
#define MAX_PAGES		SZ_16M

static int start(struct bc_function *function, struct bc_memory **memory)
{
	*memory = kzalloc(sizeof(**memory), GFP_KERNEL_ACCOUNT);
	if (!*memory)
		return keel_refuse(-ENOMEM, "no memory to describe a buffer");
	(*memory)->function = function;
	return 0;
}

/* Room for @own blocks of contents, and for the tables of @pages pages. */
static int plan_blocks(struct bc_memory *memory, size_t own, size_t pages)
{
	if (pages > MAX_PAGES)
		return keel_refuse(-EINVAL, "%zu pages are asked, the limit is %u: use huge pages",
				   pages, MAX_PAGES);
	memory->blocks = kvcalloc(own + DIV_ROUND_UP(pages, TABLE_ENTRIES) + 1,
				  sizeof(*memory->blocks), GFP_KERNEL_ACCOUNT);
	return memory->blocks ? 0 : keel_refuse(-ENOMEM, "no memory to list %zu pages", pages);
}

/* Zeroed. Stores the bus address in @bus. */
static void *add_block(struct bc_memory *memory, size_t size, u64 *bus)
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
	*bus = block->bus;
	return block->address;
}

static int add_table(struct bc_memory *memory, const u64 *entries, size_t count, u64 *bus)
{
	u64 address;
	__le64 *table = add_block(memory, ALIGN(count * sizeof(*table), BC_PAGE_SIZE), &address);

	if (IS_ERR(table))
		return PTR_ERR(table);
	for (size_t i = 0; i < count; i++)
		table[i] = cpu_to_le64(entries[i] | BC_PAGE_VALID);
	*bus = address;
	return 0;
}

/* Uses up @pages: the start of that list becomes the list of tables. */
static int add_tables(struct bc_memory *memory, u64 *pages, size_t count, bool is_ring)
{
	size_t tables = DIV_ROUND_UP(count, TABLE_ENTRIES);
	int err = 0;

	memory->levels = (count > 1) + (tables > 1);
	if (is_ring && memory->levels) {
		pages[count - 1] |= BC_PAGE_LAST;
		pages[count - 2] |= BC_PAGE_BEFORE_LAST;
	}
	for (size_t i = 0; memory->levels && i < tables && !err; i++)
		err = add_table(memory, pages + i * TABLE_ENTRIES,
				min(count - i * TABLE_ENTRIES, TABLE_ENTRIES), &pages[i]);
	if (!err && tables > 1)
		err = add_table(memory, pages, tables, pages);
	memory->root = *pages;
	return err;
}

static u64 *alloc_list(size_t count)
{
	return kvcalloc(count, sizeof(u64), GFP_KERNEL_ACCOUNT | __GFP_NOWARN) ?:
	       ERR_PTR(keel_refuse(-ENOMEM, "no memory to list %zu pages", count));
}

/* Contiguous. */
int bc_memory_alloc(struct bc_function *function, size_t size, struct bc_memory **memory)
{
	return start(function, memory) ?: plan_blocks(*memory, 1, 0) ?:
	       PTR_ERR_OR_ZERO(add_block(*memory, size, &(*memory)->root));
}

int bc_memory_alloc_ring(struct bc_function *function, size_t size, struct bc_memory **memory)
{
	size_t count = DIV_ROUND_UP(size, BC_PAGE_SIZE);
	int err = start(function, memory) ?: plan_blocks(*memory, count, count);
	u64 *pages = err ? ERR_PTR(err) : alloc_list(count);

	if (IS_ERR(pages))
		return PTR_ERR(pages);
	for (size_t i = 0; i < count && !err; i++)
		err = PTR_ERR_OR_ZERO(add_block(*memory, BC_PAGE_SIZE, &pages[i]));
	err = err ?: add_tables(*memory, pages, count, true);
	kvfree(pages);
	return err;
}

static int map(struct bc_memory *memory, struct keel_umem *umem, u64 iova, bool is_ring)
{
	struct keel_dma *dma = &memory->dma;
	u64 *pages;
	int err;

	memory->umem = keel_umem_hold(umem);
	err = keel_dma_map(dma, &memory->function->pdev->dev, umem, iova,
			   is_ring ? BC_PAGE_SIZE : REGION_PAGE_SIZES) ?:
	      plan_blocks(memory, 0, dma->page_count);
	pages = err ? ERR_PTR(err) : alloc_list(dma->page_count);
	if (IS_ERR(pages))
		return PTR_ERR(pages);
	keel_dma_list(dma, pages);
	/* Where the system's pages are larger, a ring can end before the last of them does. */
	err = add_tables(memory, pages,
			 is_ring ? DIV_ROUND_UP(umem->length, BC_PAGE_SIZE) : dma->page_count,
			 is_ring);
	kvfree(pages);
	return err;
}

/* These two take a hold of their own on @umem, which is not empty. A ring's starts a page. */
int bc_memory_map_ring(struct bc_function *function, struct keel_umem *umem,
		       struct bc_memory **memory)
{
	return start(function, memory) ?: map(*memory, umem, 0, true);
}

int bc_memory_map_region(struct bc_function *function, struct keel_umem *umem, u64 iova,
			 struct bc_memory **memory)
{
	return start(function, memory) ?: map(*memory, umem, iova, false);
}

void bc_memory_release(struct bc_memory *memory, bool using)
{
	if (!memory)
		return;
	if (using) {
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

void bc_memory_release_shared(struct bc_memory *memory, bool using)
{
	if (!memory || !using) {
		bc_memory_release(memory, false);
		return;
	}
	guard(spinlock)(&memory->function->kept_lock);
	list_add(&memory->node, &memory->function->stranded);
}

/* What a function has kept, once it has been reset or can do no DMA. */
void bc_memory_free_all(struct list_head *kept)
{
	struct bc_memory *memory, *next;

	list_for_each_entry_safe(memory, next, kept, node)
		bc_memory_release(memory, false);
	INIT_LIST_HEAD(kept);
}
