// SPDX-License-Identifier: GPL-2.0
/* Lists of pages, doorbell records and memory keys. */
#include "connectx.h"

#define ANY_QP	0xffffff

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

static void dma(struct function *fn, u64 address, void *data, size_t size, bool store)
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

		dma(fn, area->pages[offset >> area->shift] + within, data, part, store);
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

static void map_mkey(struct command *cmd, struct mkey *mkey, const u8 *mkc)
{
	unsigned int shift = GET(mkc, mkc, log_page_size);
	u64 pairs = GET(create_mkey_in, cmd->in, translations_octword_actual_size);

	expect(cmd, !mkey->unbounded && mkey->start + mkey->length >= mkey->start);
	area_init(cmd, &mkey->area, AT(create_mkey_in, cmd->in, klm_pas_mtt), shift,
		  mkey->start % BIT_ULL(shift), mkey->length);
	expect(cmd, 2 * pairs >= cmd->pages);
	expect(cmd, cmd->in_length >= SIZE(create_mkey_in) + pairs * 2 * sizeof(u64));
	expect(cmd, GET(mkc, mkc, translations_octword_size) >= pairs);
}

void create_mkey(struct command *cmd)
{
	const u8 *mkc = AT(create_mkey_in, cmd->in, memory_key_mkey_entry);
	u32 mode = GET(mkc, mkc, access_mode_4_2) << 2 | GET(mkc, mkc, access_mode_1_0);
	struct mkey *mkey = cmd->object;

	mkey->pd = object_hold(cmd, PD, GET(mkc, mkc, pd));
	mkey->variant = GET(mkc, mkc, mkey_7_0);
	mkey->start = GET(mkc, mkc, start_addr);
	mkey->length = GET(mkc, mkc, len);
	mkey->unbounded = GET(mkc, mkc, length64);
	mkey->access = GET(mkc, mkc, lr) * ROCE_MAY_GATHER | GET(mkc, mkc, lw) * ROCE_MAY_SCATTER |
		       GET(mkc, mkc, rr) * ROCE_MAY_READ | GET(mkc, mkc, rw) * ROCE_MAY_WRITE |
		       GET(mkc, mkc, a) * ROCE_MAY_ATOMIC;
	expect(cmd, GET(mkc, mkc, qpn) == ANY_QP);
	expect(cmd, GET(mkc, mkc, lr) && !GET(mkc, mkc, free));
	expect(cmd, !GET(create_mkey_in, cmd->in, pg_access));
	if (!expect(cmd, mode == MLX5_MKC_ACCESS_MODE_PA || mode == MLX5_MKC_ACCESS_MODE_MTT))
		return;

	if (mode == MLX5_MKC_ACCESS_MODE_MTT) {
		map_mkey(cmd, mkey, mkc);
	} else if (require(cmd, !mkey->pd->user_qps, STATUS_BAD_PARAMETER,
			   "a key to all memory in the PD of a user's QP")) {
		mkey->physical = true;
		mkey->pd->physical_keys++;
	}
}

void release_mkey(struct object *object)
{
	struct mkey *mkey = container_of(object, struct mkey, object);

	if (mkey->physical)
		mkey->pd->physical_keys--;
}

/* As use_key() of struct roce_ops. */
bool mkey_use(struct pd *pd, struct roce_sge range, enum roce_access access, void *data,
	      bool store)
{
	struct function *fn = pd->object.fn;
	struct mkey *mkey = object_find(fn, MKEY, range.key >> 8);
	u64 offset;

	if (!mkey || mkey->variant != (u8)range.key || mkey->pd != pd || !(mkey->access & access))
		return false;
	offset = range.address - mkey->start;
	if (!mkey->unbounded && (offset > mkey->length || range.length > mkey->length - offset))
		return false;

	if (data && mkey->physical)
		dma(fn, range.address, data, range.length, store);
	else if (data)
		area_copy(fn, &mkey->area, offset, data, range.length, store);
	return true;
}
