// SPDX-License-Identifier: GPL-2.0
/* What keel_connectx does with requests that libmlx5 would never make, and with its doorbells. */
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <rdma/mlx5-abi.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/pair.h"
#include "lib/raw.h"

#define BINDINGS	"/sys/bus/auxiliary/drivers/keel_connectx.rdma"
#define HUGE_PAGE	(2 * MIB)
#define UNMAPPED	0x10000
#define KERNEL		0xffffffff81000000

/* The core's requests end in flexible arrays, so they cannot simply be members. */
#define REQUEST(name, core_type, own_type)				\
	struct name {							\
		u64 core[sizeof(struct core_type) / sizeof(u64)];	\
		struct own_type own;					\
	}

REQUEST(context_request, ib_uverbs_get_context, mlx5_ib_alloc_ucontext_req_v2);
REQUEST(cq_request, ib_uverbs_create_cq, mlx5_ib_create_cq);
REQUEST(srq_request, ib_uverbs_create_srq, mlx5_ib_create_srq);
REQUEST(qp_request, ib_uverbs_create_qp, mlx5_ib_create_qp);

struct spoiler {
	struct field field;
	u64 value;
	int err;
};

#define SPOIL(type, member, value, err) { FIELD(struct type, own.member), value, err }

static u64 memory(size_t size)
{
	void *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(p != MAP_FAILED);
	return (uintptr_t)p;
}

static u64 pinned(void)
{
	return number_after(read_file("/proc/self/status"), "VmPin:");
}

static int submit(int fd, u32 command, const void *in, size_t size)
{
	u64 out[16];

	return raw_command(fd, command, in, size, out, sizeof(out));
}

/* Each spoilt request fails and pins nothing, and then the good one works. */
static void try_each(int fd, u32 command, const void *good, size_t size,
		     const struct spoiler *rows, size_t count)
{
	u64 before = pinned(), in[32];

	for (const struct spoiler *row = rows; row < rows + count; row++) {
		note("%s = %#llx", row->field.name, row->value);
		memcpy(in, good, size);
		set_field(in, &row->field, row->value);
		expect_eq(submit(fd, command, in, size), row->err);
		expect_eq(pinned(), before);
	}
	note("the good request");
	expect_ok(submit(fd, command, good, size));
}

static void contexts(void)
{
	static const struct spoiler rows[] = {
		SPOIL(context_request, flags, MLX5_IB_ALLOC_UCTX_DEVX, EOPNOTSUPP),
		SPOIL(context_request, flags, 2, EOPNOTSUPP),
		SPOIL(context_request, comp_mask, 1, EOPNOTSUPP),
		SPOIL(context_request, total_num_bfregs, 0, EINVAL),
		SPOIL(context_request, num_low_latency_bfregs, ~0U, EINVAL),
	};
	struct context_request good = { .own = { ~0U, 4, .max_cqe_version = 9 } };
	char path[100];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", end_a.ctx->device->dev_name);
	try_each(open(path, O_RDWR), CMD(GET_CONTEXT), &good, sizeof(good), rows, ARRAY_SIZE(rows));
}

static struct cq_request cq_in(u64 buffer)
{
	struct cq_request request = { .own = { buffer, memory(PAGE), 64 } };
	struct ib_uverbs_create_cq core = { .cqe = 127, .comp_channel = -1 };

	memcpy(request.core, &core, sizeof(core));
	return request;
}

static void cqs(void)
{
	struct cq_request good = cq_in(memory(2 * PAGE));
	u64 half = memory(2 * PAGE), read_only = memory(2 * PAGE);
	const struct spoiler rows[] = {
		SPOIL(cq_request, buf_addr, UNMAPPED, EFAULT),
		SPOIL(cq_request, buf_addr, KERNEL, EFAULT),
		SPOIL(cq_request, buf_addr, -PAGE, EINVAL),
		SPOIL(cq_request, buf_addr, half, EFAULT),
		SPOIL(cq_request, buf_addr, read_only, EFAULT),
		SPOIL(cq_request, buf_addr, good.own.buf_addr + 64, EINVAL),
		SPOIL(cq_request, db_addr, UNMAPPED, EFAULT),
		SPOIL(cq_request, db_addr, good.own.db_addr + PAGE - 4, EINVAL),
		SPOIL(cq_request, cqe_size, 0, EINVAL),
		SPOIL(cq_request, cqe_size, 256, EINVAL),
		SPOIL(cq_request, cqe_comp_en, 1, EOPNOTSUPP),
		SPOIL(cq_request, flags, MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX, EOPNOTSUPP),
	};
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	struct ib_uverbs_req_notify_cq arm = { .cq_handle = cq->handle };

	expect_ok(mprotect((void *)half + PAGE, PAGE, PROT_NONE));
	expect_ok(mprotect((void *)read_only, 2 * PAGE, PROT_READ));
	try_each(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &good, sizeof(good), rows, ARRAY_SIZE(rows));

	/* The kernel has no ring of its own to arm for this one. */
	expect_ok(raw_command(end_a.ctx->cmd_fd, CMD(REQ_NOTIFY_CQ), &arm, sizeof(arm), NULL, 0));
}

static void srqs(void)
{
	static const struct spoiler rows[] = {
		SPOIL(srq_request, buf_addr, UNMAPPED, EFAULT),
		SPOIL(srq_request, db_addr, KERNEL, EFAULT),
		SPOIL(srq_request, flags, 2, EOPNOTSUPP),
	};
	struct ib_uverbs_create_srq core = { .pd_handle = end_a.pd->handle, 7, 1 };
	struct srq_request good = { .own = { memory(PAGE), memory(PAGE) } };
	struct ibv_srq_init_attr largest = {};
	struct ibv_device_attr limits;

	memcpy(good.core, &core, sizeof(core));
	try_each(end_a.ctx->cmd_fd, CMD(CREATE_SRQ), &good, sizeof(good), rows, ARRAY_SIZE(rows));

	expect_ok(ibv_query_device(end_a.ctx, &limits));
	largest.attr = (struct ibv_srq_attr){ limits.max_srq_wr, 1 };
	must(ibv_create_srq(end_a.pd, &largest));
	largest.attr = (struct ibv_srq_attr){ 1, limits.max_srq_sge };
	must(ibv_create_srq(end_a.pd, &largest));
}

static void qps(void)
{
	static const struct spoiler rows[] = {
		SPOIL(qp_request, buf_addr, 0, EFAULT),
		SPOIL(qp_request, db_addr, 4, EINVAL),
		SPOIL(qp_request, sq_wqe_count, 3, EINVAL),
		SPOIL(qp_request, sq_wqe_count, BIT(26), EINVAL),
		SPOIL(qp_request, rq_wqe_count, 6, EINVAL),
		SPOIL(qp_request, rq_wqe_count, 1, EINVAL),
		SPOIL(qp_request, rq_wqe_count, BIT(31), EINVAL),
		SPOIL(qp_request, rq_wqe_shift, 3, EINVAL),
		SPOIL(qp_request, rq_wqe_shift, 68, EINVAL),
		SPOIL(qp_request, uidx, BIT(24), EINVAL),
		SPOIL(qp_request, flags, MLX5_QP_FLAG_UAR_PAGE_INDEX, EOPNOTSUPP),
		SPOIL(qp_request, flags, MLX5_QP_FLAG_BFREG_INDEX, EOPNOTSUPP),
		SPOIL(qp_request, flags, MLX5_QP_FLAG_TYPE_DCI, EOPNOTSUPP),
	};
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	struct qp_request good = { .own = { memory(PAGE), memory(PAGE), 4, 4, 4 } };
	struct ib_uverbs_create_qp core = {
		.pd_handle = end_a.pd->handle, cq->handle, cq->handle, .qp_type = IBV_QPT_RC,
	};
	struct ibv_qp_init_attr empty = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC };

	memcpy(good.core, &core, sizeof(core));
	try_each(end_a.ctx->cmd_fd, CMD(CREATE_QP), &good, sizeof(good), rows, ARRAY_SIZE(rows));
	expect_ok(ibv_destroy_qp(must(ibv_create_qp(end_a.pd, &empty))));
}

static void *map(off_t page, size_t size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags, end_a.ctx->cmd_fd, page * PAGE);
}

static void mappings(void)
{
	void *doorbell = map(0, PAGE, PROT_WRITE, MAP_SHARED);
	pid_t child;

	expect(doorbell != MAP_FAILED);
	expect_errno(map(255, PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);
	expect_errno(map(0, 2 * PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);
	expect_errno(map(0, PAGE, PROT_WRITE, MAP_PRIVATE) == MAP_FAILED, EINVAL);
	expect(map(0, PAGE, PROT_EXEC, MAP_SHARED) == MAP_FAILED);
	expect(mremap(doorbell, PAGE, 2 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
	for (off_t kind = MLX5_IB_MMAP_CORE_CLOCK; kind <= MLX5_IB_MMAP_DEVICE_MEM; kind++)
		expect_errno(map(kind << 8, PAGE, PROT_READ, MAP_SHARED) == MAP_FAILED, EOPNOTSUPP);

	child = fork();
	if (!child)
		_exit(!msync(doorbell, PAGE, MS_ASYNC));
	expect_child_ok(child);
}

/* More than a context has doorbell registers. */
static void many_qps(void)
{
	for (int i = 0; i < 20; i++) {
		struct pair *p = new_pair();

		fill_random(p->a.mem, 100);
		post(&p->a, IBV_WR_RDMA_WRITE, .len = 100);
		sent(&p->a, 0);
		expect_same(p->b.mem, p->a.mem, 100);
	}
}

/* The iova decides how large a page can be: it must agree with the memory within one. */
static void iovas(void)
{
	u8 *huge = must(aligned_alloc(HUGE_PAGE, 2 * HUGE_PAGE));
	struct pair *p = new_pair();

	memset(huge, 0, 2 * HUGE_PAGE);
	expect_ok(madvise(huge, 2 * HUGE_PAGE, 25 /* MADV_COLLAPSE */));
	for (int shift = 12; shift < 24; shift++) {
		u8 *start = huge + below(HUGE_PAGE / 2);
		size_t length = HUGE_PAGE + below(HUGE_PAGE / 2);
		size_t places[] = { 0, huge + HUGE_PAGE - start - 100, length - 200 };
		u64 iova = start - huge + BIT(shift);
		struct ibv_mr *mr = must(ibv_reg_mr_iova(end_b.pd, start, length, iova,
							 IBV_ACCESS_LOCAL_WRITE | ACCESS_REMOTE));

		note("iova %#llx, %zu bytes", iova, length);
		for_each_row(at, places) {
			if (*at + 200 > length)
				continue;
			fill_random(p->a.mem, 200);
			post(&p->a, IBV_WR_RDMA_WRITE, .len = 200, .rkey = mr->rkey,
			     .to = iova + *at - (uintptr_t)p->b.mem);
			sent(&p->a, 0);
			expect_same(start + *at, p->a.mem, 200);
		}
		expect_ok(ibv_dereg_mr(mr));
	}
}

static void *create_stalled_cq(void *buffer)
{
	struct cq_request request = cq_in((uintptr_t)buffer);

	return (void *)(long)submit(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &request, sizeof(request));
}

/* It waits neither for a mapped doorbell nor for a queue whose page never comes. */
static void removal(void)
{
	static const u8 zeros[PAGE];
	struct uffdio_register missing = {
		{ memory(2 * PAGE), 2 * PAGE }, UFFDIO_REGISTER_MODE_MISSING
	};
	u64 *doorbell = map(0, PAGE, PROT_WRITE, MAP_SHARED) + 0x800;
	int faults = syscall(SYS_userfaultfd, 0);
	struct pair *p = new_pair();
	struct uffd_msg fault;
	pthread_t thread;
	char path[100];
	glob_t found;
	void *result;

	post(&p->a, IBV_WR_RDMA_WRITE, .len = 1);
	sent(&p->a, 0);
	expect_ok(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	expect_ok(ioctl(faults, UFFDIO_REGISTER, &missing));
	expect_ok(pthread_create(&thread, NULL, create_stalled_cq, (void *)missing.range.start));
	expect_eq(read(faults, &fault, sizeof(fault)), sizeof(fault));

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/device/*.rdma.*", end_a.name);
	expect_ok(glob(path, 0, NULL, &found));
	write_file(basename(found.gl_pathv[0]), BINDINGS "/unbind");
	close(faults);
	expect_ok(pthread_join(thread, &result));
	expect_eq((long)result, EIO);

	/* libmlx5 rings through its own mapping, and ours shows that the store reached memory. */
	expect_eq(__atomic_load_n(doorbell, __ATOMIC_SEQ_CST), 0);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 1);
	expect(memcmp((u8 *)doorbell - 0x800, zeros, PAGE));
	write_file(basename(found.gl_pathv[0]), BINDINGS "/bind");
}

static const struct test_case cases[] = {
	CASE(contexts),
	CASE(cqs),
	CASE(srqs),
	CASE(qps),
	CASE(mappings),
	CASE(many_qps),
	CASE(iovas),
	CASE(removal),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
