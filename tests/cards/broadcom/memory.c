// SPDX-License-Identifier: GPL-2.0
/* Memory regions. A key is a region's id, and below it a byte that differs from one to the next. */
#include "broadcom.h"

enum { TYPE_MR, TYPE_PHYSICAL_MR };
enum { LOCAL_WRITE = 1, REMOTE_READ = 2, REMOTE_WRITE = 4, REMOTE_ATOMIC = 8, MW_BIND = 0x10 };

#define ALLOCATES		0x1
#define RELAXES_ORDERING	0x4
#define OWNER_TAGS		0x20
#define FAST_ONE_LEVEL		0x40	/* and tables of 4 KiB */
#define FAST_PAGES		512
#define MAX_PAGE_BITS		30

static struct mr *make_mr(struct command *cmd, u32 pd, u8 type)
{
	struct mr *mr = object_make(cmd, MR);

	if (!mr)
		return NULL;
	mr->pd = pd;
	mr->type = type;
	mr->key = cmd->id << 8 | (u8)cmd->fn->issued[MR];
	cmd->id = mr->key;
	return mr;
}

static struct mr *find_mr(struct function *fn, u32 key)
{
	struct mr *mr = object_find(fn, MR, key >> 8);

	return mr && mr->key == key ? mr : NULL;
}

void allocate_mrw(struct command *cmd)
{
	const struct cmdq_allocate_mrw *in = cmd->in;
	bool fast = in->mrw_flags == TYPE_PHYSICAL_MR && in->access == OWNER_TAGS;
	struct mr *mr;

	if (!expect(cmd, in->mrw_flags <= TYPE_PHYSICAL_MR && (fast || !in->access)))
		return;
	mr = make_mr(cmd, in->pd_id, in->mrw_flags);
	if (mr)
		mr->fast = fast;
}

/* The low byte of a fast region's key is its owner's. */
static struct mr *find_fast_mr(struct function *fn, u32 key)
{
	struct mr *mr = object_find(fn, MR, key >> 8);

	return mr && mr->fast ? mr : NULL;
}

static enum roce_access rights(u8 access)
{
	return ROCE_MAY_GATHER | (access & LOCAL_WRITE ? ROCE_MAY_SCATTER : 0) |
	       (access & REMOTE_READ ? ROCE_MAY_READ : 0) |
	       (access & REMOTE_WRITE ? ROCE_MAY_WRITE : 0) |
	       (access & REMOTE_ATOMIC ? ROCE_MAY_ATOMIC : 0);
}

static struct mr *mr_to_register(struct command *cmd)
{
	const struct cmdq_register_mr *in = cmd->in;
	struct mr *mr = find_mr(cmd->fn, in->key);

	if (in->flags & ALLOCATES)
		return expect(cmd, is_current(cmd->fn)) ? make_mr(cmd, in->key, TYPE_MR) : NULL;
	cmd->id = in->key;
	cmd->has_id = true;
	return require(cmd, mr && !mr->access && !mr->fast, "%#x is no unused key", in->key) ?
	       mr : NULL;
}

/* A physical region with no table is all of memory. */
void register_mr(struct command *cmd)
{
	const struct cmdq_register_mr *in = cmd->in;
	struct mr *mr = mr_to_register(cmd);
	u8 shift = in->log2_pg_size_lvl >> 2;

	if (!mr || !expect(cmd, shift >= PAGE_BITS && shift <= MAX_PAGE_BITS))
		return;
	expect(cmd, in->log2_pbl_pg_size == PAGE_BITS);
	expect(cmd, in->access < 2 * MW_BIND);
	expect(cmd, !(in->flags & ~(is_current(cmd->fn) ? ALLOCATES | RELAXES_ORDERING : 0)));
	mr->physical = mr->type == TYPE_PHYSICAL_MR && !in->pbl;
	mr->pages = (struct pages){ in->pbl, in->log2_pg_size_lvl & 3, shift, true };
	mr->start = in->va;
	mr->length = in->mr_size;
	if (!mr->physical && expect(cmd, in->mr_size <= MAX_MR_SIZE))
		pages_check(cmd, &mr->pages, in->va % BIT_ULL(shift) + in->mr_size, false);
	if (!cmd->failed)
		mr->access = rights(in->access);
}

/* A region must be invalid to be registered. Its table is read only as the region is used. */
bool mr_register_fast(struct qp *qp, const struct sq_fr_pmr_hdr *wqe)
{
	struct function *fn = qp->object.fn;
	struct mr *mr = find_fast_mr(fn, wqe->l_key);
	u8 shift = PAGE_BITS + wqe->zero_based_page_size_log;
	u64 length = 0;

	memcpy(&length, wqe->length, sizeof(wqe->length));
	if (wqe->numlevels_pbl_page_size_log != FAST_ONE_LEVEL || shift > MAX_PAGE_BITS ||
	    wqe->pblptr % BIT(PAGE_BITS) ||
	    wqe->va % BIT_ULL(shift) + length > FAST_PAGES * BIT_ULL(shift)) {
		violation("port %u: QP %#x gives key %#x a bad table", fn->index, qp->object.id,
			  wqe->l_key);
		return false;
	}
	if (!(qp->made.qp_flags & QP_REGISTERS) || !mr || mr->pd != qp->made.pd_id || mr->access)
		return false;
	mr->key = wqe->l_key;
	mr->pages = (struct pages){ wqe->pblptr, 1, shift, true };
	mr->start = wqe->va;
	mr->length = length;
	mr->access = rights(wqe->access_cntl);
	fn->registrations++;
	return true;
}

/* Its owner may invalidate a region twice, and a peer only one that is open to it. */
bool mr_invalidate(struct qp *qp, u32 key, bool by_peer)
{
	struct function *fn = qp->object.fn;
	struct mr *mr = find_fast_mr(fn, key);

	if (!mr || mr->pd != qp->made.pd_id || (mr->access && mr->key != key))
		return false;
	if (by_peer && !(mr->access & (ROCE_MAY_READ | ROCE_MAY_WRITE | ROCE_MAY_ATOMIC)))
		return false;
	mr->access = 0;
	fn->remote_invalidations += by_peer;
	fn->local_invalidations += !by_peer;
	return true;
}

void deallocate_key(struct command *cmd)
{
	const struct cmdq_deallocate_key *in = cmd->in;
	struct mr *mr = find_fast_mr(cmd->fn, in->key) ?: find_mr(cmd->fn, in->key);

	require(cmd, mr && mr->type == in->mrw_flags, "%#x is no key of type %u", in->key,
		in->mrw_flags);
	if (mr)
		object_destroy(cmd, MR, mr->object.id);
	cmd->id = in->key;
}

/* As use_key() of struct roce_ops. */
bool mr_use(struct qp *qp, u32 pd, struct roce_sge range, enum roce_access access, void *data,
	    bool store)
{
	struct mr all = { .length = ~0ULL, .pd = pd, .physical = true };
	struct function *fn = qp->object.fn;
	struct mr *mr = range.key == RESERVED_KEY ? &all : find_mr(fn, range.key);
	u64 offset;

	if (qp->made.qp_flags & QP_HAS_RESERVED_KEY)
		all.access = ROCE_MAY_GATHER | ROCE_MAY_SCATTER;
	if (!mr || mr->pd != pd || !(mr->access & access))
		return false;
	offset = range.address - mr->start;
	if (offset > mr->length || range.length > mr->length - offset)
		return false;

	if (data && !mr->physical)
		pages_copy(fn, &mr->pages, offset + mr->start % BIT_ULL(mr->pages.shift), data,
			   range.length, store);
	else if (data && store)
		pci_dma_write(&fn->pci, range.address, data, range.length);
	else if (data)
		pci_dma_read(&fn->pci, range.address, data, range.length);
	return true;
}
