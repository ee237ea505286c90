/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_MEMORY_H
#define _BC_MEMORY_H

#include <linux/sizes.h>

#include "function.h"

/*
 * The card's pages have 4 KiB, and a coherent allocation takes whole pages of the system, which can
 * have 64. So they are cut from blocks. A block has several of them on every system, which saves
 * allocations, and means that there is only one case to test.
 */
#define BC_BLOCK_SIZE MAX(PAGE_SIZE, SZ_16K)

struct bc_block {
	void *address;
	dma_addr_t bus;
	size_t size;
};

/* Memory that the card reaches from @root, through @levels of tables. */
struct bc_memory {
	struct bc_function *function;
	u64 root;
	u8 levels;

	struct keel_umem *umem;		/* the contents, unless they are the first blocks */
	struct keel_dma dma;
	struct bc_block *blocks;
	size_t block_count;
	struct list_head node;		/* in the function's kept list */
};

/* On failure these record a reason, and the caller must still release *@memory. */
int bc_memory_alloc(struct bc_function *function, size_t size, struct bc_memory **memory);
int bc_memory_alloc_ring(struct bc_function *function, size_t size, struct bc_memory **memory);
int bc_memory_map_ring(struct bc_function *function, struct keel_umem *umem,
		       struct bc_memory **memory);
int bc_memory_map_region(struct bc_function *function, struct keel_umem *umem, u64 iova,
			 struct bc_memory **memory);

/* Frees it now, or after the next reset if it may be @in_use by the card. NULL is allowed. */
void bc_memory_release(struct bc_memory *memory, bool in_use);

/* The same for what the Ethernet firmware writes, which is kept until a reset that is certain. */
void bc_memory_release_shared(struct bc_memory *memory, bool in_use);

void bc_memory_free_all(struct list_head *kept);
void bc_memory_lose_all(struct bc_function *function);

/* The start of what bc_memory_alloc() gave. */
static inline void *bc_memory_start(const struct bc_memory *memory)
{
	return memory->blocks->address;
}

/* An entry of a kernel ring. None crosses a page. */
static inline void *bc_memory_at(const struct bc_memory *ring, size_t offset)
{
	return ring->blocks[offset / BC_BLOCK_SIZE].address + offset % BC_BLOCK_SIZE;
}

#endif
