// SPDX-License-Identifier: GPL-2.0
/* On-demand regions: every operation on absent pages, bad ranges, and who pays. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/paging.h"
#include "lib/rank.h"
#include "lib/raw.h"
#include "lib/user.h"

#define SIZE	(512 * KIB)
#define GIB	(1024 * MIB)
#define CGROUP	"/sys/fs/cgroup/paging"

#define SEND	IBV_WR_SEND
#define WRITE	IBV_WR_RDMA_WRITE
#define READ	IBV_WR_RDMA_READ
#define ADD	IBV_WR_ATOMIC_FETCH_AND_ADD

/* So that messages cross pages. */
#define AT	(PAGE - 8)
#define TO	(2 * PAGE - 16)

static const u32 lengths[] = { 1, 900, 9000, 100000, 300000 };

static struct pair *on_files(struct pair *p)
{
	follow(&p->a, map_memory(NULL, SIZE, new_memfd(SIZE)), SIZE);
	follow(&p->b, map_memory(NULL, SIZE, new_memfd(SIZE)), SIZE);
	return p;
}

static void cool_both(struct pair *p)
{
	cool(p->a.mem, SIZE);
	cool(p->b.mem, SIZE);
}

static void move_cold(struct pair *p, enum ibv_wr_opcode op, u32 len)
{
	u32 grh = p->a.qp->qp_type == IBV_QPT_UD ? GRH : 0;
	u8 *ours = p->a.mem + AT, *theirs = p->b.mem + TO;
	u8 *from = op == READ ? theirs : ours, *to = op == READ ? ours : theirs;

	note("QP type %d, opcode %d, %u bytes", p->a.qp->qp_type, op, len);
	memset(to, POISON, len + 1);
	fill_random(from, len);
	cool_both(p);
	if (op != READ)
		post_recv(&p->b, .id = 1, .at = TO - grh, .len = SIZE - TO);
	post(&p->a, op, .id = 2, .at = AT, .to = TO, .len = len);
	sent(&p->a, 2);
	if (op != READ)
		expect_eq(received(&p->b, 1).byte_len, grh + len);
	expect_same(to, from, len);
	expect_eq(to[len], POISON);
}

static void atomics_cold(struct pair *p)
{
	u64 *found = (u64 *)(p->a.mem + AT), *word = (u64 *)(p->b.mem + TO), written = 77;
	struct ibv_qp_ex *qp = must(ibv_qp_to_qp_ex(p->a.qp));

	*word = 5;
	cool_both(p);
	post(&p->a, ADD, .at = AT, .to = TO, .len = 8, .operand = 2);
	sent(&p->a, 0);
	expect(*found == 5 && *word == 7);

	cool_both(p);
	post(&p->a, IBV_WR_ATOMIC_CMP_AND_SWP, .at = AT, .to = TO, .len = 8, .operand = 7,
	     .swap = 9);
	sent(&p->a, 0);
	expect(*found == 7 && *word == 9);

	cool_both(p);
	ibv_wr_start(qp);
	qp->wr_id = 3;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, p->b.mr->rkey, (uintptr_t)word, &written);
	expect_ok(ibv_wr_complete(qp));
	sent(&p->a, 3);
	expect_eq(*word, written);
}

static void move_all_cold(struct pair *p)
{
	enum ibv_qp_type type = p->a.qp->qp_type;

	for_each_row(len, lengths) {
		if (type != IBV_QPT_UD || *len <= MTU)
			move_cold(p, SEND, *len);
		if (type != IBV_QPT_UD)
			move_cold(p, IBV_WR_RDMA_WRITE_WITH_IMM, *len);
		if (type == IBV_QPT_RC)
			move_cold(p, READ, *len);
	}
	if (type == IBV_QPT_RC)
		atomics_cold(p);
}

static void every_operation(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for_each_row(type, types) {
		move_all_cold(on_files(new_pair(.type = *type)));
		move_all_cold(on_files(new_pair(.type = *type, .srq = create_srq(&end_b, 4))));
	}
	expect_eq(counter(&end_b, "drop_no_page"), 0);
}

static void implicit_regions(void)
{
	struct pair *p = new_pair();

	/* Memory that is mapped after the registration belongs to the region too. */
	follow(&p->a, NULL, SIZE_MAX);
	follow(&p->b, NULL, SIZE_MAX);
	p->a.mem = map_memory(NULL, SIZE, new_memfd(SIZE));
	p->b.mem = map_memory(NULL, SIZE, new_memfd(SIZE));
	move_all_cold(p);

	p->b.mem = (u8 *)0xffffffff81000000;
	post(&p->a, READ, .len = 8);
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
}

/* A write that waits for its page is not overtaken by a later one that need not. */
static void order(void)
{
	struct pair *p = on_files(new_pair());

	for (int i = 0; i < 20; i++) {
		fill_random(p->a.mem, 3 * PAGE);
		post(&p->a, WRITE, .len = PAGE);
		sent(&p->a, 0);
		cool(p->b.mem + PAGE, SIZE - PAGE);
		post(&p->a, WRITE, .at = 0, .to = 9 * PAGE, .len = PAGE, .unsignalled = true);
		post(&p->a, WRITE, .at = PAGE, .len = 2 * PAGE, .unsignalled = true);
		post(&p->a, WRITE, .at = 2 * PAGE, .len = PAGE, .unsignalled = true);
		post(&p->a, READ, .at = 4 * PAGE, .to = 9 * PAGE, .len = PAGE);
		sent(&p->a, 0);
		expect_same(p->b.mem, p->a.mem + 2 * PAGE, PAGE);
		expect_same(p->a.mem + 4 * PAGE, p->a.mem, PAGE);
	}
}

static void windows(void)
{
	struct pair *p = on_files(new_pair());
	struct ibv_mw *mw = must(ibv_alloc_mw(end_b.pd, IBV_MW_TYPE_1));
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { p->b.mr, (uintptr_t)p->b.mem + TO, 9000, ACCESS_REMOTE },
	};

	expect_ok(ibv_bind_mw(p->b.qp, mw, &bind));
	sent(&p->b, 0);
	fill_random(p->a.mem, 9000);
	post(&p->a, WRITE, .to = TO, .len = 9000, .rkey = mw->rkey);
	sent(&p->a, 0);
	expect_same(p->b.mem + TO, p->a.mem, 9000);
}

/* By hand, since the librxe of the guests does not have the verb. */
static void move_region(struct side *s, int access)
{
	struct ib_uverbs_rereg_mr_resp reply;
	struct ib_uverbs_rereg_mr request = {
		.mr_handle = s->mr->handle, .length = SIZE, .access_flags = access,
		.flags = IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS,
	};

	s->mem = map_memory(NULL, SIZE, new_memfd(SIZE));
	request.start = (uintptr_t)s->mem;
	request.hca_va = request.start;
	expect_ok(raw_command(s->end->ctx->cmd_fd, CMD(REREG_MR), &request, sizeof(request), &reply,
			      sizeof(reply)));
}

static void reregistration(void)
{
	struct pair *p = on_files(new_pair());

	move_cold(p, SEND, 9000);
	move_region(&p->b, ACCESS_ALL);
	move_cold(p, SEND, 9000);
	move_region(&p->b, ON_DEMAND);
	move_cold(p, SEND, 9000);
}

static void on_file(struct rank *rank)
{
	rank->memory = map_memory(NULL, SIZE, new_memfd(SIZE));
	rank->mr = register_for(rank->key, rank->memory, SIZE, ON_DEMAND & ~IBV_ACCESS_MW_BIND);
}

static void jobs(void)
{
	static const enum ibv_wr_opcode ops[] = { SEND, WRITE, READ };
	struct ru_request request = { .at = AT, .remote = TO };
	struct rank *a, *b;

	new_ranks(7, NULL, &a, &b);
	on_file(a);
	on_file(b);
	request.rkey = b->mr->rkey;
	for_each_row(len, lengths) {
		for_each_row(op, ops) {
			note("opcode %d, %u bytes", *op, *len);
			fill_random(*op == READ ? b->memory + TO : a->memory + AT, *len);
			cool(a->memory, SIZE);
			cool(b->memory, SIZE);
			if (*op == SEND)
				post_ru_receive(b, 1, TO, SIZE - TO);
			request.op = *op;
			request.len = *len;
			post_ru(a, request);
			sent(a, 0);
			if (*op == SEND)
				expect_eq(received(b, 1).byte_len, *len);
			expect_same(a->memory + AT, b->memory + TO, *len);
		}
	}

	expect_ok(munmap(b->memory + SIZE - PAGE, PAGE));
	ru_post(a, RDMA_WRITE, .len = 9000, .rkey = b->mr->rkey, .remote = SIZE - 9000);
	expect_send(a, 0, IBV_WC_REM_ACCESS_ERR);
	expect_why(EACCES, "*a page is not mapped");
	expect_ok(munmap(a->memory + SIZE - PAGE, PAGE));
	ru_post(a, RDMA_READ, .at = SIZE - 9000, .len = 9000, .rkey = b->mr->rkey);
	expect_send(a, 0, IBV_WC_LOC_PROT_ERR);
}

/* Bad ranges. Each spoils the second of two pages. */

static void unmap(u8 *memory, int fd)
{
	expect_ok(munmap(memory + PAGE, PAGE));
}

static void write_protect(u8 *memory, int fd)
{
	expect_ok(mprotect(memory + PAGE, PAGE, PROT_READ));
}

static void protect(u8 *memory, int fd)
{
	expect_ok(mprotect(memory + PAGE, PAGE, PROT_NONE));
}

static void cut_off(u8 *memory, int fd)
{
	expect_ok(ftruncate(fd, PAGE));
}

static const struct flaw {
	void (*spoil)(u8 *memory, int fd);
	const char *reason;
} flaws[] = {
	{ unmap, "a page is not mapped" },
	{ write_protect, "a page's protection does not allow that access" },
	{ protect, "a page's protection does not allow that access" },
	{ cut_off, "a page is past its file's end*" },
};

static const struct access {
	enum ibv_wr_opcode op;
	bool remote, writes;		/* of the memory that is spoilt */
	enum ibv_wc_status status;
} accesses[] = {
	{ WRITE, false, false, IBV_WC_LOC_PROT_ERR },
	{ READ, false, true, IBV_WC_LOC_PROT_ERR },
	{ ADD, false, true, IBV_WC_LOC_PROT_ERR },
	{ SEND, true, true, IBV_WC_REM_OP_ERR },
	{ WRITE, true, true, IBV_WC_REM_ACCESS_ERR },
	{ READ, true, false, IBV_WC_REM_ACCESS_ERR },
	{ ADD, true, true, IBV_WC_REM_ACCESS_ERR },
};

static void try_access(struct pair *p, enum ibv_wr_opcode op, enum ibv_wc_status status)
{
	long at = op == ADD ? PAGE : 0;

	if (op == SEND)
		post_recv(&p->b, .len = 2 * PAGE);
	post(&p->a, op, .at = at, .to = at, .len = op == ADD ? 8 : 2 * PAGE);
	expect_send(&p->a, 0, status);
	if (op == SEND)
		expect_recv(&p->b, 0, status ? IBV_WC_LOC_PROT_ERR : IBV_WC_SUCCESS);
}

/* The page has been used before, so it is the invalidation that is tested too. */
static void bad_ranges(void)
{
	struct pair *p = new_pair();

	for_each_row(flaw, flaws) {
		for_each_row(x, accesses) {
			struct side *s = x->remote ? &p->b : &p->a;
			bool allowed = flaw->spoil == write_protect && !x->writes;
			int fd = new_memfd(2 * PAGE);

			note("%s, opcode %d, remote %d", flaw->reason, x->op, x->remote);
			follow(s, map_memory(NULL, 2 * PAGE, fd), 2 * PAGE);
			follow(s->peer, map_memory(NULL, 2 * PAGE, -1), 2 * PAGE);
			try_access(p, x->op, IBV_WC_SUCCESS);
			flaw->spoil(s->mem, fd);
			try_access(p, x->op, allowed ? IBV_WC_SUCCESS : x->status);
			if (!allowed && x->op == WRITE) {
				char pattern[128];

				snprintf(pattern, sizeof(pattern), "*key * does not open *: %s*",
					 flaw->reason);
				expect_ok(fnmatch(pattern, refusals(getpid()), 0));
			}
			connect_again(p);
		}
	}
}

/* A receive may reach into memory that is not there, as long as the message does not. */
static void long_receive(void)
{
	struct pair *p = on_files(new_pair());

	unmap(p->b.mem, -1);
	post_recv(&p->b, .len = SIZE);
	post(&p->a, SEND, .len = PAGE);
	sent(&p->a, 0);
	received(&p->b, 0);
}

/* Pages that the process has given up, or shares. */

static void write_and_read(struct pair *p, long to, u32 len)
{
	fill_random(p->a.mem, len);
	post(&p->a, WRITE, .to = to, .len = len);
	post(&p->a, READ, .at = len, .to = to, .len = len);
	sent(&p->a, 0);
	sent(&p->a, 0);
	expect_same(p->b.mem + to, p->a.mem, len);
	expect_same(p->a.mem + len, p->a.mem, len);
}

static void moved_and_dropped(void)
{
	struct pair *p = new_pair();
	u8 *moved = map_memory(NULL, PAGE, -1), before[PAGE];

	follow(&p->b, map_memory(NULL, PAGE, -1), PAGE);
	write_and_read(p, 0, PAGE);
	memcpy(before, p->b.mem, PAGE);
	expect(mremap(p->b.mem, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved);
	map_memory(p->b.mem, PAGE, -1);
	write_and_read(p, 0, PAGE);
	expect_same(moved, before, PAGE);

	/* A read now gets the page of zeros that all processes share, which no write may reach. */
	cool(p->b.mem, PAGE);
	post(&p->a, READ, .len = PAGE);
	sent(&p->a, 0);
	memset(before, 0, PAGE);
	expect_same(p->a.mem, before, PAGE);
	write_and_read(p, 0, PAGE);
	expect_same(map_memory(NULL, PAGE, -1), before, PAGE);
}

static void forked(void)
{
	struct pair *p = new_pair();
	u8 before[2 * PAGE];
	int go[2];
	pid_t pid;

	follow(&p->b, map_memory(NULL, 2 * PAGE, -1), 2 * PAGE);
	write_and_read(p, 0, 2 * PAGE);
	memcpy(before, p->b.mem, sizeof(before));
	expect_ok(pipe(go));
	pid = fork();
	if (!pid) {
		expect_eq(read(go[0], &pid, 1), 1);
		expect_same(p->b.mem, before, sizeof(before));
		_exit(0);
	}
	write_and_read(p, 0, PAGE);
	fill_random(p->b.mem + PAGE, PAGE);
	post(&p->a, READ, .to = PAGE, .len = PAGE);
	sent(&p->a, 0);
	expect_same(p->a.mem, p->b.mem + PAGE, PAGE);
	expect_eq(write(go[1], "", 1), 1);
	expect_child_ok(pid);
}

static void counters(void)
{
	struct pair *p = new_pair();

	follow(&p->b, map_memory(NULL, SIZE, new_memfd(SIZE)), SIZE);
	for (int i = 0; i < 2; i++) {
		write_and_read(p, 0, 2 * PAGE);
		expect_eq(region_counter(&end_b, "page_faults"), 2);
		expect_eq(region_counter(&end_b, "page_invalidations"), 0);
	}
	cool(p->b.mem, SIZE);
	expect_eq(region_counter(&end_b, "page_invalidations"), 2);
	expect(prints_something("rdma -j statistic show mr | grep 'page_invalidations.:2,'"));
}

/* Who pays. */

static u64 cgroup_stat(const char *label)
{
	return number_after(read_file(CGROUP "/memory.stat"), label);
}

/* On one device, since the user cannot enter another namespace. */
static struct pair *pair_without_memlock(void)
{
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * KIB, 64 * KIB }));
	drop_privilege();
	end_b = end_a;
	open_ends();
	return new_pair();
}

static void sparse_region(void)
{
	const u64 size = 64 * GIB, touched = 256;
	u64 anonymous, kernel;
	struct pair *p;

	expect(!mkdir(CGROUP, 0755) || errno == EEXIST);
	write_file("0", CGROUP "/cgroup.procs");
	p = pair_without_memlock();
	anonymous = cgroup_stat("anon ");
	kernel = cgroup_stat("\nkernel ");
	follow(&p->b, map_memory(NULL, size, -1), size);
	expect_ok(madvise(p->b.mem, size, MADV_NOHUGEPAGE));
	expect_errno(!ibv_reg_mr(end_b.pd, p->b.mem, MIB, ACCESS_ALL), ENOMEM);

	/* Nothing but the peer touches the pages until they have been counted. */
	for (u64 i = 1; i <= touched; i++) {
		memset(p->a.mem, i, 2 * PAGE);
		post(&p->a, WRITE, .to = i * (size / touched) - 2 * PAGE, .len = 2 * PAGE);
		sent(&p->a, 0);
	}
	wait_until(cgroup_stat("anon ") - anonymous > touched * 2 * PAGE * 3 / 4);
	expect(cgroup_stat("anon ") - anonymous < touched * 4 * PAGE);
	expect(cgroup_stat("\nkernel ") - kernel < touched * 4 * PAGE);
	expect(number_after(read_file("/proc/self/status"), "VmPin:") <= 24);

	for (u64 i = 1; i <= touched; i++) {
		long to = i * (size / touched) - 2 * PAGE;

		memset(p->a.mem, i, 2 * PAGE);
		expect_same(p->b.mem + to, p->a.mem, 2 * PAGE);
		post(&p->a, READ, .at = 2 * PAGE, .to = to, .len = 2 * PAGE);
		sent(&p->a, 0);
		expect_same(p->a.mem + 2 * PAGE, p->a.mem, 2 * PAGE);
	}
}

/* The suite names a $DISK. A page that has been written back must become dirty again. */
static void mapped_file(void)
{
	int fd = open(must(getenv("DISK")), O_RDWR);
	int direct = open(getenv("DISK"), O_RDWR | O_DIRECT);
	u8 *stored = aligned_alloc(PAGE, 2 * PAGE);
	struct pair *p = pair_without_memlock();

	fill_random(stored, 2 * PAGE);
	expect_eq(pwrite(direct, stored, 2 * PAGE, SIZE), 2 * PAGE);
	follow(&p->b, map_memory(NULL, MIB, fd), MIB);
	post(&p->a, READ, .to = SIZE, .len = 2 * PAGE);
	sent(&p->a, 0);
	expect_same(p->a.mem, stored, 2 * PAGE);

	for (int i = 0; i < 3; i++) {
		write_and_read(p, SIZE, 2 * PAGE);
		expect_ok(fsync(fd));
		expect_eq(pread(direct, stored, 2 * PAGE, SIZE), 2 * PAGE);
		expect_same(stored, p->a.mem, 2 * PAGE);
	}
}

static const struct test_case cases[] = {
	CASE(every_operation),
	CASE(implicit_regions),
	CASE(order),
	CASE(windows),
	CASE(reregistration),
	CASE(jobs),
	CASE(bad_ranges),
	CASE(long_receive),
	CASE(moved_and_dropped),
	CASE(forked),
	CASE(counters),
	CASE(sparse_region),
	CASE(mapped_file),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
