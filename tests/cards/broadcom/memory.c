// SPDX-License-Identifier: GPL-2.0
/* Memory regions. A key is a region's id, and below it a byte that differs from one to the next. */
#include "broadcom.h"

enum { TYPE_MR, TYPE_PHYSICAL_MR };
enum { LOCAL_WRITE = 1, REMOTE_READ = 2, REMOTE_WRITE = 4, REMOTE_ATOMIC = 8, MW_BIND = 0x10 };

#define ALLOCATES		0x1
#define QP_MAY_USE_RESERVED_KEY	0x4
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

	if (expect(cmd, in->mrw_flags <= TYPE_PHYSICAL_MR && !in->access))
		make_mr(cmd, in->pd_id, in->mrw_flags);
}

static struct mr *mr_to_register(struct command *cmd)
{
	const struct cmdq_register_mr *in = cmd->in;
	struct mr *mr = find_mr(cmd->fn, in->key);

	if (in->flags & ALLOCATES)
		return expect(cmd, !cmd->fn->index) ? make_mr(cmd, in->key, TYPE_MR) : NULL;
	cmd->id = in->key;
	cmd->has_id = true;
	return require(cmd, mr && !mr->access, "%#x is no unused key", in->key) ? mr : NULL;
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
	expect(cmd, in->access < 2 * MW_BIND && in->flags <= ALLOCATES);
	mr->physical = mr->type == TYPE_PHYSICAL_MR && !in->pbl;
	mr->pages = (struct pages){ in->pbl, in->log2_pg_size_lvl & 3, shift, true };
	mr->start = in->va;
	mr->length = in->mr_size;
	if (!mr->physical && expect(cmd, in->mr_size <= BIT_ULL(39)))
		pages_check(cmd, &mr->pages, in->va % BIT_ULL(shift) + in->mr_size, false);
	if (!cmd->failed)
		mr->access = ROCE_MAY_GATHER | (in->access & LOCAL_WRITE ? ROCE_MAY_SCATTER : 0) |
			     (in->access & REMOTE_READ ? ROCE_MAY_READ : 0) |
			     (in->access & REMOTE_WRITE ? ROCE_MAY_WRITE : 0);
}

void deallocate_key(struct command *cmd)
{
	const struct cmdq_deallocate_key *in = cmd->in;
	struct mr *mr = find_mr(cmd->fn, in->key);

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

	if (qp->made.qp_flags & QP_MAY_USE_RESERVED_KEY)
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
