// SPDX-License-Identifier: GPL-2.0
/* What keel_connectx does with requests that libmlx5 would never make, and with its doorbells. */
#include <sys/ioctl.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "lib/input.h"

REQUEST(context_request, ib_uverbs_get_context, mlx5_ib_alloc_ucontext_req_v2);
REQUEST(cq_request, ib_uverbs_create_cq, mlx5_ib_create_cq);
REQUEST(srq_request, ib_uverbs_create_srq, mlx5_ib_create_srq);
REQUEST(qp_request, ib_uverbs_create_qp, mlx5_ib_create_qp);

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

	try_each(open_device_file(), CMD(GET_CONTEXT), &good, sizeof(good), rows, ARRAY_SIZE(rows));
}

/* Such a library gets one page with its context, and no BlueFlame. */
static void library_without_uar_methods(void)
{
	struct context_request request = { .own = { 16, 4, .lib_caps = MLX5_LIB_CAP_4K_UAR } };
	struct {
		u64 core;
		struct mlx5_ib_alloc_ucontext_resp own;
	} reply;
	int fd = open_device_file();

	expect_ok(raw_command(fd, CMD(GET_CONTEXT), &request, sizeof(request), &reply,
			      sizeof(reply)));
	expect(reply.own.tot_bfregs == 2 && !reply.own.bf_reg_size);
	expect(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
	expect_errno(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, PAGE) == MAP_FAILED, EINVAL);
}

struct uar {
	u64 handle, offset;
	u32 length, number;
};

static int uar_method(const struct end *end, u16 method, struct ib_uverbs_attr *attrs, int count)
{
	struct ib_uverbs_ioctl_hdr *header = must(calloc(1, PAGE));
	int err;

	*header = (struct ib_uverbs_ioctl_hdr){
		.length = sizeof(*header) + count * sizeof(*attrs),
		.object_id = MLX5_IB_OBJECT_UAR,
		.method_id = method,
		.num_attrs = count,
		.driver_id = RDMA_DRIVER_MLX5,
	};
	memcpy(header->attrs, attrs, count * sizeof(*attrs));
	err = ioctl(end->ctx->cmd_fd, RDMA_VERBS_IOCTL, header) ? errno : 0;
	memcpy(attrs, header->attrs, count * sizeof(*attrs));
	free(header);
	return err;
}

static int alloc_uar(const struct end *end, u64 type, struct uar *uar, void *number)
{
	struct ib_uverbs_attr attrs[] = {
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE, 8, .data = type },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, 8, .data = (uintptr_t)&uar->offset },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, 4, .data = (uintptr_t)&uar->length },
		{ MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, 4, .data = (uintptr_t)number },
	};
	int err = uar_method(end, MLX5_IB_METHOD_UAR_OBJ_ALLOC, attrs, ARRAY_SIZE(attrs));

	uar->handle = attrs[0].data;
	return err;
}

static struct uar new_uar(const struct end *end)
{
	struct uar uar;

	expect_ok(alloc_uar(end, 1, &uar, &uar.number));
	return uar;
}

static int destroy_uar(const struct end *end, u64 handle)
{
	struct ib_uverbs_attr attr = { MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE, .data = handle };

	return uar_method(end, MLX5_IB_METHOD_UAR_OBJ_DESTROY, &attr, 1);
}

/* A page that is given back may still be mapped, and so must go to no other context. */
static void uars(void)
{
	struct uar first = new_uar(&end_a), other;
	int count = 2;

	expect_eq(first.length, PAGE);
	check_doorbell_mapping(first.offset / PAGE);
	expect_errno(map(first.offset / PAGE + 1, PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED,
		     EINVAL);
	expect_eq(destroy_uar(&end_b, first.handle), ENOENT);
	expect_eq(destroy_uar(&end_a, first.handle | BIT(32)), ENOENT);
	expect_ok(destroy_uar(&end_a, first.handle));
	expect_eq(destroy_uar(&end_a, first.handle), ENOENT);
	expect(new_uar(&end_b).number != first.number);

	expect_eq(alloc_uar(&end_a, 2, &other, &other.number), EOPNOTSUPP);
	expect_eq(alloc_uar(&end_a, 1, &other, (void *)UNMAPPED), EFAULT);
	expect_eq(new_uar(&end_a).number, first.number);
	while (!alloc_uar(&end_a, 1, &other, &other.number))
		count++;
	expect_eq(count, 512);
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
		SPOIL(cq_request, flags, MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX, EINVAL),
		SPOIL(cq_request, flags, MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD, EOPNOTSUPP),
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
		SPOIL(qp_request, flags, MLX5_QP_FLAG_UAR_PAGE_INDEX, EINVAL),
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

/* A queue may name a doorbell page of its own context, and none of another. */
static void named_uars(void)
{
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	struct qp_request qp = { .own = { memory(PAGE), memory(PAGE), 4, 4, 4 } };
	struct ib_uverbs_create_qp core = {
		.pd_handle = end_a.pd->handle, cq->handle, cq->handle, .qp_type = IBV_QPT_RC,
	};
	struct cq_request other_cq = cq_in(memory(2 * PAGE));
	u32 own = new_uar(&end_a).number, foreign = new_uar(&end_b).number;
	const struct spoiler cq_row = SPOIL(cq_request, uar_page_index, foreign, EINVAL);
	const struct spoiler qp_row = SPOIL(qp_request, bfreg_index, foreign, EINVAL);

	other_cq.own.flags = MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX;
	other_cq.own.uar_page_index = own;
	try_each(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &other_cq, sizeof(other_cq), &cq_row, 1);
	memcpy(qp.core, &core, sizeof(core));
	qp.own.flags = MLX5_QP_FLAG_UAR_PAGE_INDEX;
	qp.own.bfreg_index = own;
	try_each(end_a.ctx->cmd_fd, CMD(CREATE_QP), &qp, sizeof(qp), &qp_row, 1);
}

static void mappings(void)
{
	check_doorbell_mapping(0);
	expect_errno(map(255, PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);
	for (off_t kind = MLX5_IB_MMAP_CORE_CLOCK; kind <= MLX5_IB_MMAP_DEVICE_MEM; kind++)
		expect_errno(map(kind << 8, PAGE, PROT_READ, MAP_SHARED) == MAP_FAILED, EOPNOTSUPP);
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

static int create_cq_at(u64 buffer)
{
	struct cq_request request = cq_in(buffer);

	return submit(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &request, sizeof(request));
}

static void removal(void)
{
	check_removal("keel_connectx", 0, create_cq_at);
}

static const struct test_case cases[] = {
	CASE(contexts),
	CASE(library_without_uar_methods),
	CASE(uars),
	CASE(named_uars),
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
