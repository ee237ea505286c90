// SPDX-License-Identifier: GPL-2.0
/* Memory keys: making them, and what they open. umr.c changes them. */
#include "connectx.h"
#include "wqe.h"

#define ANY_QP	0xffffff

/* After a change of the context. */
void mkey_load_context(struct mkey *mkey)
{
	const u8 *mkc = mkey->context;

	mkey->free = GET(mkc, mkc, free);
	mkey->variant = GET(mkc, mkc, mkey_7_0);
	mkey->start = GET(mkc, mkc, start_addr);
	mkey->length = GET(mkc, mkc, len);
	mkey->unbounded = GET(mkc, mkc, length64);
	mkey->access = GET(mkc, mkc, lr) * ROCE_MAY_GATHER | GET(mkc, mkc, lw) * ROCE_MAY_SCATTER |
		       GET(mkc, mkc, rr) * ROCE_MAY_READ | GET(mkc, mkc, rw) * ROCE_MAY_WRITE |
		       GET(mkc, mkc, a) * ROCE_MAY_ATOMIC;
	mkey->area.shift = GET(mkc, mkc, log_page_size);
	mkey->area.offset = mkey->start % BIT_ULL(mkey->area.shift);
}

static void take_pages(struct command *cmd, struct mkey *mkey)
{
	u64 pairs = GET(create_mkey_in, cmd->in, translations_octword_actual_size);

	expect(cmd, !mkey->unbounded && mkey->start + mkey->length >= mkey->start);
	area_init(cmd, &mkey->area, AT(create_mkey_in, cmd->in, klm_pas_mtt), mkey->area.shift,
		  mkey->area.offset, mkey->length);
	expect(cmd, 2 * pairs >= cmd->pages);
	expect(cmd, cmd->in_length >= SIZE(create_mkey_in) + pairs * 2 * sizeof(u64));
	expect(cmd, GET(mkc, mkey->context, translations_octword_size) >= pairs);
	mkey->capacity = cmd->pages;
}

/* A UMR writes whole blocks of the list, and mlx5_ib does not round the size up for that. */
static void reserve_pages(struct command *cmd, struct mkey *mkey)
{
	u64 pairs = GET(mkc, mkey->context, translations_octword_size);

	expect(cmd, GET(mkc, mkey->context, umr_en));
	expect(cmd, !GET(create_mkey_in, cmd->in, translations_octword_actual_size));
	if (!expect(cmd, pairs && pairs <= BIT(27)))
		return;
	mkey->capacity = roundup(2 * pairs, BLOCK / sizeof(u64));
	mkey->area.pages = zalloc(mkey->capacity * sizeof(u64));
}

static void open_all_memory(struct command *cmd, struct mkey *mkey)
{
	require(cmd, !mkey->pd->user_qps, STATUS_BAD_PARAMETER,
		"a key to all memory in the PD of a user's QP");
	if (require(cmd, !(mkey->access & (ROCE_MAY_READ | ROCE_MAY_WRITE | ROCE_MAY_ATOMIC)),
		    STATUS_BAD_PARAMETER, "a key to all memory that a peer can use")) {
		mkey->physical = true;
		mkey->pd->physical_keys++;
	}
}

void create_mkey(struct command *cmd)
{
	const u8 *mkc = AT(create_mkey_in, cmd->in, memory_key_mkey_entry);
	u32 mode = GET(mkc, mkc, access_mode_4_2) << 2 | GET(mkc, mkc, access_mode_1_0);
	struct mkey *mkey = cmd->object;

	memcpy(mkey->context, mkc, sizeof(mkey->context));
	mkey_load_context(mkey);
	mkey->pd = object_hold(cmd, PD, GET(mkc, mkc, pd));
	expect(cmd, GET(mkc, mkc, qpn) == ANY_QP);
	expect(cmd, GET(mkc, mkc, lr));
	expect(cmd, !GET(create_mkey_in, cmd->in, pg_access));
	if (!expect(cmd, mode == MLX5_MKC_ACCESS_MODE_PA || mode == MLX5_MKC_ACCESS_MODE_MTT))
		return;

	if (mode == MLX5_MKC_ACCESS_MODE_PA)
		open_all_memory(cmd, mkey);
	else if (mkey->free)
		reserve_pages(cmd, mkey);
	else
		take_pages(cmd, mkey);
	if (!cmd->status && !mkey->free)
		trace_key(mkey);
}

void release_mkey(struct object *object)
{
	struct mkey *mkey = container_of(object, struct mkey, object);

	if (mkey->physical)
		mkey->pd->physical_keys--;
}

void query_special_keys(struct command *cmd)
{
	SET(query_special_contexts_out, cmd->out, terminate_scatter_list_mkey, DATA_NAMED_END_KEY);
}

static struct mkey *find_valid(struct pd *pd, u32 key)
{
	struct mkey *mkey = object_find(pd->object.fn, MKEY, key >> 8);

	return mkey && !mkey->free && mkey->variant == (u8)key && mkey->pd == pd ? mkey : NULL;
}

/* For a peer's send with invalidate. */
bool mkey_invalidate(struct pd *pd, u32 key)
{
	struct mkey *mkey = find_valid(pd, key);

	if (!mkey || !GET(mkc, mkey->context, en_rinval))
		return false;
	SET(mkc, mkey->context, free, 1);
	mkey_load_context(mkey);
	return true;
}

/* As use_key() of struct roce_ops. */
bool mkey_use(struct pd *pd, struct roce_sge range, enum roce_access access, void *data,
	      bool store)
{
	struct mkey *mkey = find_valid(pd, range.key);
	u64 offset;

	if (!mkey || !(mkey->access & access))
		return false;
	offset = range.address - mkey->start;
	if (!mkey->unbounded && (offset > mkey->length || range.length > mkey->length - offset))
		return false;

	if (data && mkey->physical)
		dma_copy(pd->object.fn, range.address, data, range.length, store);
	else if (data)
		area_copy(pd->object.fn, &mkey->area, offset, data, range.length, store);
	return true;
}
