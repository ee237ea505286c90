// SPDX-License-Identifier: GPL-2.0
/* Lists of pages, and doorbell records. */
#include "connectx.h"

/* The pages are listed from @list to the end of the command. */
void area_init(struct command *cmd, struct area *area, const u8 *list, unsigned int shift,
	       u64 offset, u64 size)
{
	u64 listed = (cmd->in + cmd->in_length - list) / sizeof(u64), needed;

	if (!expect(cmd, shift >= LOG_PAGE_SIZE && shift < 32 && size < BIT_ULL(48)))
		return;
	needed = howmany(offset + size, BIT_ULL(shift));
	if (!require(cmd, listed >= needed, STATUS_BAD_INPUT_LENGTH,
		     "%llu pages are listed, of %llu", listed, needed))
		return;

	cmd->pages = needed;
	*area = (struct area){ zalloc(needed * sizeof(u64)), offset, shift };
	for (u64 i = 0; i < needed; i++) {
		u64 page = load_be(list + i * sizeof(u64), sizeof(u64));

		require(cmd, !(page % BIT_ULL(shift)) && (page || offset), STATUS_BAD_PARAMETER,
			"page %llu of 2^%u bytes is at %#llx", i, shift, page);
		area->pages[i] = page;
	}
}

/* A queue gives its page size relative to 4 KiB, and its offset in 64ths of a page. */
void area_of_queue(struct command *cmd, struct area *area, const u8 *list, unsigned int log_page,
		   unsigned int page_offset, u64 size)
{
	unsigned int shift = LOG_PAGE_SIZE + log_page;

	area_init(cmd, area, list, shift, (u64)page_offset << (shift - 6), size);
}

void dma_copy(struct function *fn, u64 address, void *data, size_t size, bool store)
{
	if (store)
		pci_dma_write(&fn->pci, address, data, size);
	else
		pci_dma_read(&fn->pci, address, data, size);
}

void area_copy(struct function *fn, const struct area *area, u64 offset, void *data, size_t size,
	       bool store)
{
	for (offset += area->offset; size;) {
		u64 within = offset % BIT_ULL(area->shift);
		size_t part = MIN(size, BIT_ULL(area->shift) - within);

		dma_copy(fn, area->pages[offset >> area->shift] + within, data, part, store);
		offset += part;
		data += part;
		size -= part;
	}
}

u64 record_at(struct command *cmd, u64 address)
{
	require(cmd, address && !(address % 4), STATUS_BAD_PARAMETER,
		"the doorbell record is at %#llx", address);
	return address;
}

u32 record_read(struct function *fn, u64 address)
{
	u8 word[4];

	pci_dma_read(&fn->pci, address, word, sizeof(word));
	return load_be(word, sizeof(word));
}
