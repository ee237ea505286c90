// SPDX-License-Identifier: GPL-2.0
/* UMR requests, which change a key's context and its list of pages from a send queue. */
#include "connectx.h"
#include "wqe.h"

#define LIST_ALIGNMENT	2048		/* of a list that is not in the request */
#define PAGE_RIGHTS	3		/* in an entry of the list: read and write */

#define MASK_PAGE_SIZE	BIT_ULL(1)
#define MASK_PD		BIT_ULL(7)
#define MKC(name)	FIELD(mkc, name)

/* The fields that a request may change, by their bits in its mask. */
static const struct field changeable[64] = {
	[0] = MKC(len),
	[1] = MKC(log_page_size),
	[6] = MKC(start_addr),
	[7] = MKC(pd),
	[8] = MKC(en_rinval),
	[13] = MKC(mkey_7_0),
	[17] = MKC(lr),
	[18] = MKC(lw),
	[19] = MKC(rr),
	[20] = MKC(rw),
	[21] = MKC(a),
	[23] = MKC(small_fence_on_rdma_read_response),
	[25] = MKC(relaxed_ordering_write),
	[29] = MKC(free),
	[47] = MKC(relaxed_ordering_read),
};

static bool holds(const struct qp *qp, bool met, const char *rule)
{
	if (!met)
		violation("port %u: a UMR on QP %#x: expected %s", qp->object.fn->index,
			  qp->object.number, rule);
	return met;
}

#define must(qp, ...)	holds(qp, __VA_ARGS__, #__VA_ARGS__)

static bool fetch_list(struct qp *qp, const u8 *wqe, u8 *list, size_t size)
{
	size_t length = wqe_size(wqe);
	struct roce_sgl sgl;

	if (wqe[UMR_FLAGS] & UMR_INLINE) {
		if (!must(qp, length == UMR_LIST + size))
			return false;
		memcpy(list, wqe + UMR_LIST, size);
		return true;
	}
	parse_sgl(&sgl, wqe + UMR_LIST, wqe + length);
	return must(qp, sgl.count == 1 && sgl.length == size) &&
	       must(qp, !(sgl.entries->address % LIST_ALIGNMENT)) &&
	       must(qp, mkey_use(qp->pd, *sgl.entries, ROCE_MAY_GATHER, list, false));
}

static bool take_list(struct qp *qp, struct mkey *mkey, const u8 *wqe)
{
	u64 count = 2 * load_be(wqe + UMR_PAIRS, 2), first = 2 * umr_offset(wqe);
	bool fetched;
	u8 *list;

	if (!count)
		return true;
	if (!must(qp, !(count * sizeof(u64) % BLOCK) && !(first * sizeof(u64) % BLOCK)) ||
	    !must(qp, first + count <= mkey->capacity))
		return false;
	list = zalloc(count * sizeof(u64));
	fetched = fetch_list(qp, wqe, list, count * sizeof(u64));
	for (u64 i = 0; i < count && fetched; i++) {
		u64 entry = load_be(list + i * sizeof(u64), sizeof(u64));

		/* mlx5_ib leaves rubbish after the last page, so entries are checked on use. */
		mkey->area.pages[first + i] = (entry & PAGE_RIGHTS) == PAGE_RIGHTS ?
					      entry - PAGE_RIGHTS : NEVER;
	}
	free(list);
	return fetched;
}

static bool pages_cover(const struct qp *qp, const struct mkey *mkey)
{
	u64 size = BIT_ULL(mkey->area.shift);
	u64 needed = howmany(mkey->area.offset + mkey->length, size);

	if (!must(qp, mkey->area.shift >= LOG_PAGE_SIZE && needed <= mkey->capacity))
		return false;
	for (u64 i = 0; i < needed; i++)
		if (!must(qp, !(mkey->area.pages[i] % size) && (i || mkey->area.pages[i] ||
								mkey->area.offset)))
			return false;
	return true;
}

static bool move_to_pd(struct qp *qp, struct mkey *mkey, u32 number)
{
	struct pd *pd = object_find(qp->object.fn, PD, number);

	if (!must(qp, GET(qpc, qp->context, st) == MLX5_QPC_ST_REG_UMR) || !must(qp, pd))
		return false;
	mkey->pd->object.users--;
	pd->object.users++;
	mkey->object.held[0] = &pd->object;
	mkey->pd = pd;
	return true;
}

static bool change_context(struct qp *qp, struct mkey *mkey, const u8 *wqe)
{
	u64 mask = load_be(wqe + UMR_MASK, 8);
	const u8 *mkc = wqe + UMR_CONTEXT;

	if (!must(qp, !(mask & MASK_PAGE_SIZE) || qp->object.fn->type != TYPE_NO_UMR) ||
	    (mask & MASK_PD && !move_to_pd(qp, mkey, GET(mkc, mkc, pd))))
		return false;
	for (size_t bit = 0; bit < ARRAY_SIZE(changeable); bit++) {
		if (!(mask & BIT_ULL(bit)))
			continue;
		if (!must(qp, changeable[bit].width))
			return false;
		copy_field(mkey->context, mkc, changeable[bit]);
	}
	mkey_load_context(mkey);
	return true;
}

/* These are mistakes that a driver's client can make, and so are no violations. */
static bool may_change(const struct qp *qp, const struct mkey *mkey, const u8 *wqe)
{
	return mkey && GET(mkc, mkey->context, umr_en) && !mkey->physical &&
	       (mkey->pd == qp->pd || GET(qpc, qp->context, st) == MLX5_QPC_ST_REG_UMR) &&
	       !(wqe[UMR_FLAGS] & (mkey->free ? UMR_NEEDS_VALID : UMR_NEEDS_FREE)) &&
	       (mkey->free || mkey->variant == wqe[CONTROL_IMMEDIATE + 3]);
}

/* Only a QP with fast registration enabled may name pages, so a process cannot. */
enum roce_status umr_run(struct qp *qp, const u8 *wqe)
{
	struct mkey *mkey = object_find(qp->object.fn, MKEY, load_be(wqe + CONTROL_IMMEDIATE, 3));
	bool was_free = mkey && mkey->free;

	if (!GET(qpc, qp->context, fre) || wqe_size(wqe) < UMR_LIST)
		return ROCE_BAD_REQUEST;
	trace_umr(qp, wqe);
	if (!may_change(qp, mkey, wqe) || umr_must_fail() || !take_list(qp, mkey, wqe) ||
	    !change_context(qp, mkey, wqe))
		return ROCE_BIND_FAILURE;
	if (mkey->free)
		return ROCE_OK;
	if (!pages_cover(qp, mkey)) {
		SET(mkc, mkey->context, free, 1);
		mkey_load_context(mkey);
		return ROCE_BIND_FAILURE;
	}
	if (was_free)
		trace_key(mkey);
	qp->needs_fence = true;
	return ROCE_OK;
}
