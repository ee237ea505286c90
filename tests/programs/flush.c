// SPDX-License-Identifier: GPL-2.0
/* The FLUSH operation. The guests' librxe is older, so an atomic in its ring is made into one. */
#include <fcntl.h>

#include "lib/paging.h"
#include "lib/raw.h"
#include "lib/rings.h"
#include "lib/user.h"

#define WR_FLUSH	14
#define WC_FLUSH	8
#define ID		0xf1a5f1a5f1a5f1a5

enum { MAY_GLOBAL = BIT(8), MAY_PERSIST = BIT(9) };
enum { GLOBAL = BIT(0), PERSISTENT = BIT(1) };
enum { RANGE, REGION };

struct flush {
	u64 address;
	u32 length, rkey;
	u8 placement, selectivity;
};

static struct pair *p;

static enum ibv_wc_status flush(long at, u32 length, u8 placement, u8 selectivity)
{
	const struct flush fields = {
		(uintptr_t)p->b.mem + at, length, p->b.mr->rkey, placement, selectivity
	};
	struct ibv_qp_ex *qp = must(ibv_qp_to_qp_ex(p->a.qp));
	struct rings rings = find_rings();
	struct rxe_send_wr *wr = NULL;
	static u64 id = ID;
	struct ibv_wc wc;

	ibv_wr_start(qp);
	qp->wr_id = ++id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_fetch_add(qp, fields.rkey, fields.address, 0);
	ibv_wr_set_sge(qp, 0, 0, length);
	for (size_t i = 0; i < rings.count && !wr; i++)
		wr = memmem(rings.at[i].iov_base, rings.at[i].iov_len, &id, sizeof(id));
	must(wr)->opcode = WR_FLUSH;
	memcpy(&wr->wr, &fields, sizeof(fields));
	expect_ok(ibv_wr_complete(qp));

	wc = next_wc(p->a.send_cq);
	expect(wc.wr_id == id && (wc.status || wc.opcode == WC_FLUSH));
	return wc.status;
}

static void allow(int on_qp, int on_region)
{
	struct ibv_qp_attr attr = { .qp_access_flags = ACCESS_REMOTE | on_qp };

	connect_again(p);
	expect_ok(ibv_modify_qp(p->b.qp, &attr, IBV_QP_ACCESS_FLAGS));
	p->b.mr = must(ibv_reg_mr(end_b.pd, p->b.mem, 2 * PAGE, ACCESS_ALL | on_region));
}

static void write_and_flush(u8 placement, u8 selectivity)
{
	fill_random(p->a.mem, 2 * PAGE);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 2 * PAGE, .unsignalled = true);
	expect_ok(flush(0, 2 * PAGE, placement, selectivity));
	expect_same(p->b.mem, p->a.mem, 2 * PAGE);
}

static void visibility(void)
{
	p = new_pair();
	for (int on_demand = 0; on_demand < 2; on_demand++) {
		allow(MAY_GLOBAL, MAY_GLOBAL | on_demand * IBV_ACCESS_ON_DEMAND);
		write_and_flush(GLOBAL, RANGE);
		write_and_flush(GLOBAL, REGION);
		expect_works(p);
	}
}

static void refused(void)
{
	static const struct {
		int on_qp, on_region;
		long at;
		u8 placement, selectivity;
		enum ibv_wc_status status;
	} rows[] = {
		{ MAY_GLOBAL, 0, 0, GLOBAL, RANGE, IBV_WC_REM_ACCESS_ERR },
		{ MAY_GLOBAL, MAY_GLOBAL, PAGE + 1, GLOBAL, RANGE, IBV_WC_REM_ACCESS_ERR },
		{ MAY_GLOBAL | MAY_PERSIST, MAY_GLOBAL, 0, PERSISTENT, RANGE,
		  IBV_WC_REM_ACCESS_ERR },
		{ 0, MAY_GLOBAL, 0, GLOBAL, RANGE, IBV_WC_REM_INV_REQ_ERR },
		{ MAY_GLOBAL, MAY_GLOBAL, 0, 4, RANGE, IBV_WC_LOC_QP_OP_ERR },
		{ MAY_GLOBAL, MAY_GLOBAL, 0, GLOBAL, 2, IBV_WC_LOC_QP_OP_ERR },
	};

	p = new_pair();
	for_each_row(row, rows) {
		note("row %td", row - rows);
		allow(row->on_qp, row->on_region);
		expect_eq(flush(row->at, PAGE, row->placement, row->selectivity), row->status);
	}
}

static void no_persistence_in_ram(void)
{
	u8 *memory = map_memory(NULL, PAGE, -1);

	expect(!ibv_reg_mr(end_a.pd, memory, PAGE, ACCESS_ALL | MAY_PERSIST));
	expect_why(EINVAL, "the page at %p is not persistent memory", memory);
	expect(!ibv_reg_mr(end_a.pd, memory, PAGE, ON_DEMAND | MAY_PERSIST));
	expect_why(EOPNOTSUPP, "an on-demand region cannot promise persistence");
}

/* The suite names a $DAX device. */
static void persistence(void)
{
	p = new_pair();
	p->b.mem = map_memory(NULL, 2 * MIB, open(must(getenv("DAX")), O_RDWR));
	allow(MAY_GLOBAL | MAY_PERSIST, MAY_GLOBAL | MAY_PERSIST);
	write_and_flush(PERSISTENT, RANGE);
	write_and_flush(GLOBAL | PERSISTENT, REGION);
}

static const struct test_case cases[] = {
	CASE(visibility),
	CASE(refused),
	CASE(no_persistence_in_ram),
	CASE(persistence),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
