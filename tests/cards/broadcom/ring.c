// SPDX-License-Identifier: GPL-2.0
/* Page tables, and the rings that lie in them. */
#include "broadcom.h"

#define ENTRY_VALID		BIT(0)
#define ENTRY_LAST		BIT(1)
#define ENTRY_NEXT_TO_LAST	BIT(2)
#define ENTRY_FLAGS		0xfffULL
#define TABLE_ENTRIES		512

static u64 table_entry(struct function *fn, u64 table, u64 index)
{
	u64 entry;

	pci_dma_read(&fn->pci, (table & ~ENTRY_FLAGS) + index * sizeof(entry), &entry,
		     sizeof(entry));
	return entry;
}

/* A page's address with its flags. */
static u64 page_entry(struct function *fn, const struct pages *pages, u64 page)
{
	u64 table = pages->root;

	if (!pages->level)
		return table | ENTRY_VALID;
	if (pages->level == 2) {
		table = table_entry(fn, table, page / TABLE_ENTRIES);
		page %= TABLE_ENTRIES;
		if (!(table & ENTRY_VALID))
			return 0;
	}
	return table_entry(fn, table, page);
}

/* A queue's table may be longer than it need be, and marks its last two pages. */
void pages_check(struct command *cmd, const struct pages *pages, u64 size, bool is_queue)
{
	/* The top table of two may go on for many pages. */
	static const u64 limits[] = { 1, TABLE_ENTRIES, MAX_MR_SIZE >> PAGE_BITS };
	u64 count = howmany(size, BIT_ULL(pages->shift)), marks = 0;
	bool marked = is_queue && pages->level;

	if (!expect(cmd, pages->level <= 2 && pages->root && !(pages->root & ENTRY_FLAGS)))
		return;
	for (u64 i = 0; i < count || (marked && marks != ENTRY_LAST); i++) {
		u64 entry;

		if (!require(cmd, i < limits[pages->level] && marks != ENTRY_LAST,
			     "the table ends at page %llu of %llu", i, count))
			return;
		entry = page_entry(cmd->fn, pages, i);
		if (marks || (marked && !i && entry & ENTRY_LAST))
			marks = ENTRY_LAST;
		else if (marked)
			marks = entry & ENTRY_NEXT_TO_LAST;
		require(cmd, entry % BIT_ULL(pages->shift) == (ENTRY_VALID | marks) &&
			entry >> pages->shift, "page %llu, of 2^%u bytes, is listed as %#llx", i,
			pages->shift, entry);
	}
}

/* How many runs of adjoining pages there are. */
u32 pages_pieces(struct function *fn, const struct pages *pages, u64 size)
{
	u32 pieces = 0;
	u64 next = 0;

	for (u64 i = 0; i < howmany(size, BIT_ULL(pages->shift)); i++) {
		u64 page = page_entry(fn, pages, i) >> pages->shift;

		pieces += page != next;
		next = page + 1;
	}
	return pieces;
}

void pages_copy(struct function *fn, const struct pages *pages, u64 offset, void *data,
		size_t size, bool store)
{
	while (size && !is_cut_off(fn)) {
		u64 within = offset % BIT_ULL(pages->shift);
		u64 entry = page_entry(fn, pages, offset >> pages->shift);
		size_t part = MIN(size, BIT_ULL(pages->shift) - within);

		if (pages->flagged && !(entry & ENTRY_VALID))
			return violation("port %u: the page table at %#llx is gone", fn->index,
					 pages->root);
		if (store)
			pci_dma_write(&fn->pci, (entry & ~ENTRY_FLAGS) + within, data, part);
		else
			pci_dma_read(&fn->pci, (entry & ~ENTRY_FLAGS) + within, data, part);
		offset += part;
		data += part;
		size -= part;
	}
}

/* For a RoCE queue whose entries and stride are set, and which @trailer more bytes follow. */
void ring_init(struct command *cmd, struct ring *ring, u64 root, unsigned int level,
	       unsigned int size_code, u64 trailer)
{
	static const u8 shifts[] = { 12, 13, 16, 21, 23, 30 };

	if (!expect(cmd, size_code < ARRAY_SIZE(shifts) && ring->entries > 1))
		return;
	ring->pages = (struct pages){ root, level, shifts[size_code], true };
	pages_check(cmd, &ring->pages, (u64)ring->entries * ring->stride + trailer, true);
}

void ring_read(struct function *fn, struct ring *ring, u64 count, void *entry)
{
	memset(entry, 0, ring->stride);
	pages_copy(fn, &ring->pages, count % ring->entries * ring->stride, entry, ring->stride,
		   false);
}

/* Every entry that the card writes has its phase 8 bytes from the end. That byte lands last. */
void ring_produce(struct function *fn, struct ring *ring, void *entry)
{
	u64 offset = ring->produced % ring->entries * ring->stride;
	u8 *phase = entry + ring->stride - 8;

	*phase |= ring->produced++ / ring->entries % 2;
	pages_copy(fn, &ring->pages, offset, entry, ring->stride, true);
	*phase ^= 1;
	pages_copy(fn, &ring->pages, offset + ring->stride - 8, phase, 1, true);
}

bool ring_is_full(const struct ring *ring, unsigned int wanted)
{
	return ring->produced + wanted - ring->consumed >= ring->entries;
}

static bool in_range(struct object *owner, const struct ring *ring, u32 index)
{
	if (index >= ring->entries)
		violation("port %u: %s %#x has %u entries, and its doorbell says %u",
			  owner->fn->index, kind_names[owner->kind], owner->id, ring->entries,
			  index);
	return index < ring->entries;
}

/* The driver has filled the ring up to @index. */
bool ring_posted(struct object *owner, struct ring *ring, u32 index)
{
	if (!in_range(owner, ring, index))
		return false;
	owner->fn->wraps += owner->kind < GID && index < ring->produced % ring->entries;
	ring->produced += (index + ring->entries - ring->produced % ring->entries) % ring->entries;
	if (ring_is_full(ring, 0))
		violation("port %u: the driver overran %s %#x", owner->fn->index,
			  kind_names[owner->kind], owner->id);
	return true;
}

/* The driver has read the ring up to @index. */
bool ring_polled(struct object *owner, struct ring *ring, u32 index)
{
	if (!in_range(owner, ring, index))
		return false;
	ring->consumed = ring->produced - (ring->produced + ring->entries - index) % ring->entries;
	return true;
}
