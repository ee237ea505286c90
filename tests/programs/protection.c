// SPDX-License-Identifier: GPL-2.0
/* Keys: what regions and windows allow, and the completions of requests that overstep. */
#include <sys/mman.h>

#include "lib/pair.h"
#include "lib/raw.h"

/* The region or window under test is this part of a side's memory. */
#define START	4096
#define LEN	4096

/* The key by which kernel clients of a software device reach any address. */
#define LOCAL_DMA_LKEY 0xda

#define SEND	IBV_WR_SEND
#define WRITE	IBV_WR_RDMA_WRITE
#define READ	IBV_WR_RDMA_READ
#define ADD	IBV_WR_ATOMIC_FETCH_AND_ADD

enum flaw_kind {
	WRONG_KEY, STALE_KEY, KERNEL_KEY, OTHER_PD, BEFORE_START, PAST_END, WRAPS, NO_ACCESS, FLAWS
};

static const char *const flaw_names[] = {
	"wrong key", "stale key", "the kernel's key", "other PD", "before the start",
	"past the end", "wrapping address", "no access",
};

struct target {
	u32 key;
	long at;
};

/* A key and an offset for @len bytes, with one thing wrong. @needed is the access they lack. */
static struct target flawed(struct side *s, enum flaw_kind flaw, u32 len, int needed)
{
	struct ibv_pd *pd = flaw == OTHER_PD ? must(ibv_alloc_pd(s->end->ctx)) : s->end->pd;
	int access = flaw == NO_ACCESS ? ACCESS_ALL & ~needed : ACCESS_ALL;
	struct target t = { .at = START };
	int step = len == 8 ? 8 : 1;	/* atomics stay aligned */
	struct ibv_mr *mr;

	if (!(access & IBV_ACCESS_LOCAL_WRITE))
		access = IBV_ACCESS_REMOTE_READ;
	mr = must(ibv_reg_mr(pd, s->mem + START, LEN, access));
	t.key = needed & ACCESS_REMOTE ? mr->rkey : mr->lkey;
	if (flaw == WRONG_KEY)
		t.key ^= 1;
	else if (flaw == STALE_KEY)
		expect_ok(ibv_dereg_mr(mr));
	else if (flaw == KERNEL_KEY)
		t.key = LOCAL_DMA_LKEY;
	else if (flaw == BEFORE_START)
		t.at = START - step;
	else if (flaw == PAST_END)
		t.at = START + LEN - len + step;
	else if (flaw == WRAPS)
		t.at = -(long)s->mem - 8;
	return t;
}

/* A good request before @bad succeeds, those after it are flushed, and the QP ends in error. */
static void expect_failure(struct pair *p, struct request bad, enum ibv_wc_status status)
{
	bad.id = 2;
	bad.unsignalled = true;
	post_recv(&p->a, .id = 4);
	post(&p->a, bad.op == WRITE ? READ : WRITE, .id = 1);
	expect_ok(post_request(&p->a, bad));
	post(&p->a, WRITE, .id = 3, .len = 8);
	sent(&p->a, 1);
	expect_eq(expect_send(&p->a, 2, status).qp_num, p->a.qp->qp_num);
	expect_send(&p->a, 3, IBV_WC_WR_FLUSH_ERR);
	expect_recv(&p->a, 4, IBV_WC_WR_FLUSH_ERR);
	expect_eq(state_of(&p->a), IBV_QPS_ERR);
}

static void reconnect(struct pair *p)
{
	connect_again(p);
	poison(&p->a);
	poison(&p->b);
}

static const struct access {
	enum ibv_wr_opcode op;
	u32 len;
	int local, remote;
} accesses[] = {
	{ SEND, 2500, 0, 0 },
	{ WRITE, 100, 0, IBV_ACCESS_REMOTE_WRITE },
	{ WRITE, 2500, 0, IBV_ACCESS_REMOTE_WRITE },
	{ READ, 2500, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_READ },
	{ ADD, 8, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_ATOMIC },
};

static void bad_local_memory(void)
{
	struct pair *p = new_pair();

	for_each_row(x, accesses) {
		for (int flaw = 0; flaw < (x->local ? FLAWS : NO_ACCESS); flaw++) {
			struct target t = flawed(&p->a, flaw, x->len, x->local);
			struct request bad = { x->op, .at = t.at, .len = x->len, .lkey = t.key };

			note("opcode %d, %u bytes, %s", x->op, x->len, flaw_names[flaw]);
			fill_random(p->b.mem, x->len);
			post_recv(&p->b, .len = x->len);
			expect_failure(p, bad, IBV_WC_LOC_PROT_ERR);
			expect_only_touched(&p->a, START, flaw == PAST_END ? LEN : 0);
			reconnect(p);
		}
	}
	expect_works(p);
}

/* Side b refuses @bad: neither side's memory changes, and b hears of it. */
static void expect_refused(struct pair *p, struct request bad, enum ibv_wc_status status)
{
	struct side *source = bad.op == READ ? &p->b : &p->a;

	if (bad.op != ADD)
		memset(source->mem, 0, source->setup.size);
	bad.operand = 1;
	expect_failure(p, bad, status);
	expect_untouched(source->peer);
	if (on_keel()) {
		expect_event(&end_b, status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR :
			     IBV_EVENT_QP_REQ_ERR, p->b.qp);
		expect_eq(state_of(&p->b), IBV_QPS_ERR);
	}
	reconnect(p);
}

static void expect_no_access(struct pair *p, enum ibv_wr_opcode op, u32 rkey, long to, u32 len)
{
	expect_refused(p, (struct request){ .op = op, .rkey = rkey, .to = to, .len = len },
		       IBV_WC_REM_ACCESS_ERR);
}

static void bad_remote_memory(void)
{
	struct pair *p = new_pair();

	for_each_row(x, accesses) {
		for (int flaw = 0; x->remote && flaw < FLAWS; flaw++) {
			struct target t = flawed(&p->b, flaw, x->len, x->remote);

			note("opcode %d, %u bytes, %s", x->op, x->len, flaw_names[flaw]);
			expect_no_access(p, x->op, t.key, t.at, x->len);
		}
	}

	note("a request for no bytes needs no key");
	post(&p->a, WRITE, .rkey = p->b.mr->rkey ^ 1);
	post(&p->a, READ, .rkey = p->b.mr->rkey ^ 1);
	sent(&p->a, 0);
	sent(&p->a, 0);
}

static void qp_access_flags(void)
{
	for_each_row(x, accesses) {
		note("opcode %d", x->op);
		if (x->remote)
			expect_refused(new_pair(.denied = x->remote),
				       (struct request){ .op = x->op, .len = x->len },
				       IBV_WC_REM_INV_REQ_ERR);
	}
}

static void misaligned_atomic(void)
{
	struct pair *p = new_pair();
	struct ibv_qp_ex *qp = must(ibv_qp_to_qp_ex(p->a.qp));

	/* ibv_post_send() would catch this before the kernel could. */
	ibv_wr_start(qp);
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_fetch_add(qp, p->b.mr->rkey, (uintptr_t)p->b.mem + 20, 1);
	ibv_wr_set_sge(qp, p->a.mr->lkey, (uintptr_t)p->a.mem, 8);
	expect_ok(ibv_wr_complete(qp));
	expect_send(&p->a, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_untouched(&p->b);
}

/* Neither side's memory changes. */
static void long_atomic(void)
{
	struct pair *p = new_pair();

	expect_failure(p, (struct request){ .op = ADD, .len = 16, .operand = 1 },
		       IBV_WC_LOC_LEN_ERR);
	expect_untouched(&p->a);
	expect_untouched(&p->b);
}

static void expect_receive_fails(struct pair *p, struct request recv, u32 len,
				 enum ibv_wc_status here, enum ibv_wc_status there)
{
	fill_random(p->a.mem, len);
	expect_ok(post_receive(&p->b, recv));
	post_recv(&p->b, .id = 1, .len = len);
	expect_failure(p, (struct request){ .op = SEND, .len = len }, there);
	expect_recv(&p->b, 0, here);
	expect_recv(&p->b, 1, IBV_WC_WR_FLUSH_ERR);
}

static void bad_receive_memory(void)
{
	struct pair *p = new_pair();

	for (int flaw = 0; flaw < FLAWS; flaw++) {
		struct target t = flawed(&p->b, flaw, 2500, IBV_ACCESS_LOCAL_WRITE);

		note("%s", flaw_names[flaw]);
		expect_receive_fails(p, (struct request){ .at = t.at, .len = 2500, .lkey = t.key },
				     2500, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
		expect_only_touched(&p->b, START, flaw == PAST_END ? LEN : 0);
		reconnect(p);
	}
}

static void short_receive(void)
{
	static const u32 rooms[] = { 0, 99, MTU, 2 * MTU + 5 };
	struct pair *p = new_pair();

	for_each_row(room, rooms) {
		note("room for %u bytes", *room);
		expect_receive_fails(p, (struct request){ .len = *room }, *room + 1,
				     IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
		expect_only_touched(&p->b, 0, *room);
		reconnect(p);
	}
}

/* Write @len bytes at offset @to through @rkey; they must land at @where. */
static void expect_writes(struct pair *p, u32 rkey, long to, u32 len, const u8 *where)
{
	fill_random(p->a.mem, len);
	post(&p->a, WRITE, .rkey = rkey, .to = to, .len = len);
	sent(&p->a, 0);
	expect_same(where, p->a.mem, len);
	poison(&p->a);
	poison(&p->b);
}

static void chosen_iova(void)
{
	struct pair *p = new_pair();
	u8 *start = p->b.mem + START;
	u64 iova = BIT(40) + (uintptr_t)start % PAGE;
	struct ibv_mr *mr = must(ibv_reg_mr_iova(end_b.pd, start, LEN, iova, ACCESS_ALL));

	expect_writes(p, mr->rkey, iova + 5 - (uintptr_t)p->b.mem, LEN - 5, start + 5);
	expect_no_access(p, WRITE, mr->rkey, START, 1);
}

/* Both keys take offsets. On a card, such a region must start a page. */
static void zero_based(size_t offset)
{
	struct pair *p = new_pair();
	long base = -(long)p->b.mem;
	size_t at = START + PAGE - GUARD + offset;
	struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem + at, LEN,
					    ACCESS_ALL | IBV_ACCESS_ZERO_BASED));

	expect_writes(p, mr->rkey, base + 5, LEN - 5, p->b.mem + at + 5);
	fill_random(p->a.mem, 100);
	post_recv(&p->b, .at = base + 8, .len = 100, .lkey = mr->lkey);
	post(&p->a, SEND, .len = 100);
	sent(&p->a, 0);
	received(&p->b, 0);
	expect_same(p->b.mem + at + 8, p->a.mem, 100);
	poison(&p->b);
	expect_no_access(p, WRITE, mr->rkey, base + 1, LEN);
}

static void zero_based_page(void)
{
	zero_based(0);
}

static void zero_based_anywhere(void)
{
	zero_based(77);
}

/* Bind at side b, and return the status of the completion. */
static int bind_to(struct pair *p, struct ibv_mw *mw, struct ibv_mr *mr, long at, u64 len,
		   int access)
{
	struct ibv_mw_bind_info info = { mr, (uintptr_t)p->b.mem + at, len, access };
	struct ibv_mw_bind type1 = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	struct ibv_send_wr *bad, type2 = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), info },
	};
	u32 rkey = mw->rkey;
	struct ibv_wc wc;

	if (mw->type == IBV_MW_TYPE_1)
		expect_ok(ibv_bind_mw(p->b.qp, mw, &type1));
	else
		expect_ok(ibv_post_send(p->b.qp, &type2, &bad));
	wc = next_wc(p->b.send_cq);
	expect(wc.status || wc.opcode == IBV_WC_BIND_MW);
	mw->rkey = wc.status ? rkey : ibv_inc_rkey(rkey);
	return wc.status;
}

static struct ibv_mw *bound_window(struct pair *p, enum ibv_mw_type type, int access)
{
	struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, type));

	expect_ok(bind_to(p, mw, p->b.mr, START, LEN, access | IBV_ACCESS_REMOTE_WRITE));
	return mw;
}

#define for_each_window_type(type) \
	for (enum ibv_mw_type type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++)

static void window_bounds(void)
{
	static const struct {
		enum ibv_wr_opcode op;
		long to;
		u32 len, key_error;
	} refused[] = {
		{ WRITE, START - 1, 8, 0 },
		{ WRITE, START + 1, LEN, 0 },
		{ WRITE, START, 8, 1 },
		{ READ, START, 8, 0 },
		{ ADD, START, 8, 0 },
	};
	struct pair *p = new_pair();

	for_each_window_type(type) {
		for_each_row(row, refused) {
			struct ibv_mw *mw = bound_window(p, type, 0);

			note("type %d, row %td", type, row - refused);
			expect_writes(p, mw->rkey, START, LEN, p->b.mem + START);
			expect_no_access(p, row->op, mw->rkey ^ row->key_error, row->to, row->len);
			expect_ok(ibv_dealloc_mw(mw));
		}
	}
}

static void window_holds_region(void)
{
	struct pair *p = new_pair();

	for_each_window_type(type) {
		/* The window grants remote access that the region itself does not. */
		struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem, START + LEN,
						    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
		struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, type));
		u32 rkey;

		note("type %d", type);
		expect_ok(bind_to(p, mw, mr, START, LEN, IBV_ACCESS_REMOTE_WRITE));
		rkey = mw->rkey;
		expect_eq(ibv_dereg_mr(mr), EBUSY);
		expect_writes(p, rkey, START, LEN, p->b.mem + START);
		expect_ok(ibv_dealloc_mw(mw));
		expect_ok(ibv_dereg_mr(mr));
		expect_no_access(p, WRITE, rkey, START, 8);
	}
}

static void bad_binds(void)
{
	static const struct {
		const char *name;
		int region_access;
		long at;
		u64 len;
	} rows[] = {
		{ "no right to bind", ACCESS_ALL & ~IBV_ACCESS_MW_BIND, START, LEN },
		{ "read-only region", IBV_ACCESS_MW_BIND, START, LEN },
		{ "zero-based region", ACCESS_ALL | IBV_ACCESS_ZERO_BASED, START, LEN },
		{ "before the start", ACCESS_ALL, START - 1, 8 },
		{ "past the end", ACCESS_ALL, START + 1, LEN },
		{ "wrapping length", ACCESS_ALL, START + 16, -8ULL },
	};
	struct pair *p = new_pair();

	for_each_window_type(type) {
		struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, type));

		for_each_row(row, rows) {
			struct ibv_mr *mr = ibv_reg_mr(end_b.pd, p->b.mem + START, LEN,
						       row->region_access);

			note("type %d, %s", type, row->name);
			expect_eq(bind_to(p, mw, must(mr), row->at, row->len,
					  IBV_ACCESS_REMOTE_WRITE), IBV_WC_MW_BIND_ERR);
			expect_ok(ibv_dereg_mr(mr));
			reconnect(p);
		}
	}
}

static void type1_rebind(void)
{
	struct pair *p = new_pair();
	struct ibv_mw *mw = bound_window(p, IBV_MW_TYPE_1, 0);
	u32 old = mw->rkey;

	expect_ok(bind_to(p, mw, p->b.mr, 8, 100, IBV_ACCESS_REMOTE_WRITE));
	expect_writes(p, mw->rkey, 8, 100, p->b.mem + 8);
	expect_no_access(p, WRITE, old, 8, 8);

	note("a bind of no bytes unbinds");
	expect_ok(bind_to(p, mw, p->b.mr, 0, 0, 0));
	expect_no_access(p, WRITE, mw->rkey, 8, 8);
	destroy_pair(p);
}

static void type2_belongs_to_its_qp(void)
{
	struct pair *p = new_pair();
	struct ibv_mw *mw = bound_window(p, IBV_MW_TYPE_2, IBV_ACCESS_ZERO_BASED);
	struct pair *other = new_pair();

	expect_writes(p, mw->rkey, 16 - (long)p->b.mem, 100, p->b.mem + START + 16);
	expect_no_access(other, WRITE, mw->rkey, 16 - (long)other->b.mem, 100);
	expect_untouched(&p->b);
	expect_eq(bind_to(p, mw, p->b.mr, 0, 8, IBV_ACCESS_REMOTE_WRITE), IBV_WC_MW_BIND_ERR);
}

/* The library does not tell mw->rkey the tag of a bind. */
static void type2_with_tag_0(void)
{
	struct pair *p = new_pair();

	for (int i = 0; i < 4; i++) {
		struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, IBV_MW_TYPE_2));
		struct ibv_send_wr *bad, bind = {
			.opcode = IBV_WR_BIND_MW,
			.send_flags = IBV_SEND_SIGNALED,
			.bind_mw = { mw, 0, { p->b.mr, (uintptr_t)p->b.mem + START, LEN,
					      IBV_ACCESS_REMOTE_WRITE } },
		};

		expect_ok(ibv_post_send(p->b.qp, &bind, &bad));
		sent(&p->b, 0);
		expect_writes(p, mw->rkey, START, LEN, p->b.mem + START);
	}
}

static void type2_invalidate(void)
{
	struct pair *p = new_pair();
	struct ibv_mw *mw = bound_window(p, IBV_MW_TYPE_2, 0);
	struct ibv_wc wc;

	post(&p->b, IBV_WR_LOCAL_INV, .rkey = mw->rkey);
	expect_eq(sent(&p->b, 0).opcode, IBV_WC_LOCAL_INV);
	expect_no_access(p, WRITE, mw->rkey, START, 8);

	expect_ok(bind_to(p, mw, p->b.mr, START, LEN, IBV_ACCESS_REMOTE_WRITE));
	expect_writes(p, mw->rkey, START, 8, p->b.mem + START);
	post_recv(&p->b, .len = 2500);
	post(&p->a, IBV_WR_SEND_WITH_INV, .len = 2500, .rkey = mw->rkey);
	sent(&p->a, 0);
	wc = received(&p->b, 0);
	expect(wc.wc_flags & IBV_WC_WITH_INV);
	expect_eq(wc.invalidated_rkey, mw->rkey);
	expect_no_access(p, WRITE, mw->rkey, START, 8);
	destroy_pair(p);
}

/* Neither a region nor a type 1 window can be invalidated, from either side. */
static void bad_invalidate(void)
{
	struct pair *p = new_pair();
	u32 rkeys[] = { p->b.mr->rkey, bound_window(p, IBV_MW_TYPE_1, 0)->rkey };

	for_each_row(rkey, rkeys) {
		post(&p->b, IBV_WR_LOCAL_INV, .rkey = *rkey);
		expect(next_wc(p->b.send_cq).status != IBV_WC_SUCCESS);
		reconnect(p);
		post_recv(&p->b, .len = 8);
		post(&p->a, IBV_WR_SEND_WITH_INV, .len = 8, .rkey = *rkey);
		expect(next_wc(p->a.send_cq).status != IBV_WC_SUCCESS);
		expect(next_wc(p->b.recv_cq).status != IBV_WC_SUCCESS);
		reconnect(p);
		expect_writes(p, *rkey, START, 8, p->b.mem + START);
	}
}

/* The stock provider has no entry for ibv_rereg_mr(), so this writes the command itself. */
static int rereg(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *start, int access)
{
	struct ib_uverbs_rereg_mr in = {
		.mr_handle = mr->handle,
		.flags = flags,
		.start = (uintptr_t)start,
		.hca_va = (uintptr_t)start,
		.length = start ? LEN : 0,
		.pd_handle = pd ? pd->handle : 0,
		.access_flags = access,
	};
	struct ib_uverbs_rereg_mr_resp out = { mr->lkey, mr->rkey };
	int err;

	err = raw_command(mr->context->cmd_fd, CMD(REREG_MR), &in, sizeof(in), &out, sizeof(out));
	mr->lkey = out.lkey;
	mr->rkey = out.rkey;
	return err;
}

static void rereg_translation(void)
{
	struct pair *p = new_pair();
	struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem, 100, ACCESS_ALL));
	struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, IBV_MW_TYPE_1));

	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, p->b.mem + START, 0));
	expect_writes(p, mr->rkey, START, LEN, p->b.mem + START);
	expect_no_access(p, WRITE, mr->rkey, 0, 8);

	note("a change that fails leaves the region as it was");
	expect_eq(rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, (void *)PAGE, 0), EFAULT);
	expect_ok(bind_to(p, mw, mr, START, LEN, IBV_ACCESS_REMOTE_WRITE));
	expect_eq(rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, p->b.mem, 0), EBUSY);
	expect_writes(p, mr->rkey, START, LEN, p->b.mem + START);
}

static void rereg_pd_and_access(void)
{
	struct ibv_pd *pd = must(ibv_alloc_pd(end_b.ctx));
	struct pair *p = new_pair();
	struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem, LEN, ACCESS_ALL));

	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_PD, pd, NULL, 0));
	expect_no_access(p, WRITE, mr->rkey, 0, 8);
	expect_eq(ibv_dealloc_pd(pd), EBUSY);
	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_PD, end_b.pd, NULL, 0));
	expect_ok(ibv_dealloc_pd(pd));
	expect_writes(p, mr->rkey, 0, 8, p->b.mem);

	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, IBV_ACCESS_REMOTE_READ));
	expect_no_access(p, WRITE, mr->rkey, 0, 8);
	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, ACCESS_ALL));
	expect_writes(p, mr->rkey, 0, 8, p->b.mem);
}

static void rereg_zero_based(void)
{
	struct pair *p = new_pair();
	struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem, LEN, IBV_ACCESS_ZERO_BASED));

	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL,
			ACCESS_ALL | IBV_ACCESS_ZERO_BASED));
	expect_writes(p, mr->rkey, 8 - (long)p->b.mem, 8, p->b.mem + 8);
	expect_ok(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, ACCESS_ALL));
	expect_writes(p, mr->rkey, 8, 8, p->b.mem + 8);
}

static void read_only_mapping(void)
{
	u8 *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, page, PAGE, IBV_ACCESS_REMOTE_READ));
	struct pair *p = new_pair();

	expect_errno(!ibv_reg_mr(end_b.pd, page, PAGE, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	expect(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, ACCESS_ALL));
	expect_no_access(p, WRITE, mr->rkey, page - p->b.mem, 8);
	post(&p->a, READ, .rkey = mr->rkey, .to = page - p->b.mem, .len = 8);
	sent(&p->a, 0);
	expect_eq(*(u64 *)p->a.mem, 0);
}

static const struct test_case cases[] = {
	CASE(bad_local_memory, "rxe gives another status"),
	CASE(bad_remote_memory),
	CASE(bad_receive_memory, "rxe gives another status"),
	CASE(short_receive, "rxe gives another status"),
	CASE(qp_access_flags, "rxe does not enforce them"),
	CASE(misaligned_atomic),
	CASE(long_atomic, "rxe carries it out"),
	CASE(chosen_iova),
	CASE(zero_based_page, "rxe refuses the flag"),
	CASE(zero_based_anywhere, "rxe refuses the flag"),
	CASE(window_bounds, "rxe checks only the region's"),
	CASE(window_holds_region, "rxe gives another errno"),
	CASE(bad_binds, "rxe gives another status"),
	CASE(type1_rebind),
	CASE(type2_belongs_to_its_qp, "rxe gives another status"),
	CASE(type2_with_tag_0, "rxe gives a new window a random tag"),
	CASE(type2_invalidate, "rxe sets another flag"),
	CASE(bad_invalidate, "rxe allows it"),
	CASE(rereg_translation, "rxe cannot move a region"),
	CASE(rereg_pd_and_access),
	CASE(rereg_zero_based, "rxe refuses the flag"),
	CASE(read_only_mapping),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
