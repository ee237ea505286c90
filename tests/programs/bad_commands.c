// SPDX-License-Identifier: GPL-2.0
/* Malformed write(), ioctl() and mmap() calls on the device file. */
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/nldev.h"
#include "lib/pair.h"
#include "lib/raw.h"

#define EX(name)	(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define SIZE(name)	sizeof(struct ib_uverbs_##name)
#define UNMAPPED	((void *)PAGE)
#define KERNEL_ADDRESS	((void *)0xffffffff81000000)

/* Large enough for the longest reply that a header can ask for. */
static u64 reply[2 * 65536];

static struct pair *bystander;
static u64 baseline;

static void begin(void)
{
	bystander = new_pair();
	baseline = resource_count(&end_a, NULL);
}

static void expect_no_harm(void)
{
	note("afterwards");
	expect_eq(resource_count(&end_a, NULL), baseline);
	expect_untouched(&bystander->a);
	expect_works(bystander);
}

static int open_file(void)
{
	char path[100];
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", end_a.ctx->device->dev_name);
	fd = open(path, O_RDWR);
	expect(fd >= 0);
	return fd;
}

static void write_headers(void)
{
	static const struct {
		const char *name;
		int err;
		size_t len;
		struct ib_uverbs_cmd_hdr hdr;
		struct ib_uverbs_ex_cmd_hdr ex;	/* the response is filled in if it is 1 */
	} rows[] = {
		{ "no bytes", EINVAL, 0, {}, {} },
		{ "half a header", EINVAL, 7, { CMD(ALLOC_PD), 4, 1 }, {} },
		{ "only a header", ENOSPC, 8, { CMD(ALLOC_PD), 2, 1 }, {} },
		{ "short request", ENOSPC, 24, { CMD(REG_MR), 6, 3 }, { .response = 1 } },
		{ "short reply", ENOSPC, 16, { CMD(QUERY_DEVICE), 4, 1 }, { .response = 1 } },
		{ "no reply", ENOSPC, 16, { CMD(ALLOC_PD), 4, 0 }, { .response = 1 } },
		{ "too few words", EINVAL, 16, { CMD(ALLOC_PD), 3, 1 }, { .response = 1 } },
		{ "too many words", EINVAL, 16, { CMD(ALLOC_PD), 65535, 1 }, { .response = 1 } },
		{ "odd length", EINVAL, 17, { CMD(ALLOC_PD), 4, 1 }, { .response = 1 } },
		{ "short doorbell", ENOSPC, 16, { CMD(POST_SEND), 4, 1 }, { .response = 1 } },
		{ "unused command", EOPNOTSUPP, 16, { CMD(REG_SMR), 4, 1 }, { .response = 1 } },
		{ "unknown command", EOPNOTSUPP, 16, { 255, 4, 1 }, { .response = 1 } },
		{ "unknown flag", EINVAL, 16, { CMD(ALLOC_PD) | 0x100, 4, 1 }, { .response = 1 } },
		{ "unknown extended", EOPNOTSUPP, 24, { BIT(31) | 255, 0, 0 }, {} },
		{ "half an extended header", EINVAL, 16, { EX(QUERY_DEVICE), 1, 40 }, {} },
		{ "extended, short", ENOSPC, 32, { EX(CREATE_CQ), 1, 40 }, { .response = 1 } },
		{ "extended, no room", ENOSPC, 32, { EX(QUERY_DEVICE), 1, 1 }, { .response = 1 } },
		{ "extended, words", EINVAL, 32, { EX(QUERY_DEVICE), 1, 40 }, { 1, 1, 0, 0 } },
		{ "extended, reserved", EINVAL, 32, { EX(QUERY_DEVICE), 1, 40 }, { 1, 0, 0, 1 } },
		{ "extended, no address", EINVAL, 32, { EX(QUERY_DEVICE), 1, 40 }, {} },
		{ "extended, zero tail", 0, 200, { EX(QUERY_DEVICE), 22, 40 }, { .response = 1 } },
	};
	struct {
		struct ib_uverbs_cmd_hdr hdr;
		struct ib_uverbs_ex_cmd_hdr ex;
		u64 body[32];
	} msg = {};

	begin();
	for_each_row(row, rows) {
		note("%s", row->name);
		msg.hdr = row->hdr;
		msg.ex = row->ex;
		msg.ex.response *= (uintptr_t)reply;
		expect_eq(raw_write(end_a.ctx->cmd_fd, &msg, row->len), row->err);
	}
	note("a tail that asks for something unknown");
	msg.body[21] = 1;
	expect_eq(raw_write(end_a.ctx->cmd_fd, &msg, 200), EOPNOTSUPP);
	expect_eq(raw_write(end_a.ctx->cmd_fd, UNMAPPED, 16), EFAULT);
	expect_no_harm();
}

static void context_comes_first_and_once(void)
{
	int fd = open_file();
	u64 in = 0;

	begin();
	expect_eq(raw_command(fd, CMD(ALLOC_PD), &in, 8, reply, 4), EINVAL);
	expect_errno(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE) == MAP_FAILED, EINVAL);
	expect_ok(raw_command(fd, CMD(GET_CONTEXT), &in, 8, reply, 8));
	expect_eq(raw_command(fd, CMD(GET_CONTEXT), &in, 8, reply, 8), EINVAL);
	expect_ok(raw_command(fd, CMD(ALLOC_PD), &in, 8, reply, 4));
	close(fd);
	expect_no_harm();
}

#define ON(command, type, field, out_len) \
	{ #command, CMD(command), SIZE(type), offsetof(struct ib_uverbs_##type, field), out_len }

static void wrong_handles(void)
{
	static const struct {
		const char *name;
		u32 command;
		size_t in_len, handle_at, out_len;
	} rows[] = {
		ON(DEALLOC_PD, dealloc_pd, pd_handle, 0),
		ON(REG_MR, reg_mr, pd_handle, 64),
		ON(DEREG_MR, dereg_mr, mr_handle, 0),
		ON(DEALLOC_MW, dealloc_mw, mw_handle, 0),
		ON(RESIZE_CQ, resize_cq, cq_handle, 64),
		ON(REQ_NOTIFY_CQ, req_notify_cq, cq_handle, 0),
		ON(DESTROY_CQ, destroy_cq, cq_handle, 8),
		ON(QUERY_QP, query_qp, qp_handle, 256),
		ON(MODIFY_QP, modify_qp, qp_handle, 0),
		ON(POST_SEND, post_send, qp_handle, 4),
		ON(DESTROY_QP, destroy_qp, qp_handle, 4),
		ON(MODIFY_SRQ, modify_srq, srq_handle, 0),
		ON(QUERY_SRQ, query_srq, srq_handle, 16),
		ON(DESTROY_SRQ, destroy_srq, srq_handle, 4),
		ON(DESTROY_AH, destroy_ah, ah_handle, 0),
	};
	struct ibv_context *empty = must(open_context(&end_a));
	struct ibv_pd *pd = must(ibv_alloc_pd(empty));
	u32 handles[] = { 0, 0, 0, 0, pd->handle, 100000, 0x7fffffff, 0x80000000, 0xffffffff };

	/* A context with no objects, given its own stale handle and the live ones of another. */
	expect_ok(ibv_dealloc_pd(pd));
	begin();
	handles[0] = end_a.pd->handle;
	handles[1] = bystander->a.mr->handle;
	handles[2] = bystander->a.send_cq->handle;
	handles[3] = bystander->a.qp->handle;
	for_each_row(row, rows) {
		u8 in[200] = {};

		for_each_row(handle, handles) {
			note("%s, handle %#x", row->name, *handle);
			memcpy(in + row->handle_at, handle, 4);
			expect_eq(raw_command(empty->cmd_fd, row->command, in, row->in_len, reply,
					      row->out_len), ENOENT);
		}
		note("%s, the handle of another type", row->name);
		memcpy(in + row->handle_at, &handles[strstr(row->name, "MR") ? 2 : 1], 4);
		expect_eq(raw_command(end_a.ctx->cmd_fd, row->command, in, row->in_len, reply,
				      row->out_len), EINVAL);
	}
	expect_no_harm();
}

static void wrong_arguments(void)
{
	struct ibv_comp_channel not_a_channel = { .context = end_a.ctx, .fd = end_a.ctx->async_fd };
	struct ibv_ah_attr path = path_to(&end_a, end_b.gid);
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;

	begin();
	expect_errno(!ibv_reg_mr(end_a.pd, reply, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	expect_errno(!ibv_reg_mr(end_a.pd, reply, -PAGE, 0), EINVAL);
	expect_errno(!ibv_reg_mr(end_a.pd, KERNEL_ADDRESS, PAGE, 0), EFAULT);
	expect_errno(!ibv_alloc_mw(end_a.pd, 3), EINVAL);
	expect_errno(!ibv_create_cq(end_a.ctx, 0, NULL, NULL, 0), EINVAL);
	expect_errno(!ibv_create_cq(end_a.ctx, -1, NULL, NULL, 0), EINVAL);
	expect_errno(!ibv_create_cq(end_a.ctx, 1, NULL, NULL, end_a.ctx->num_comp_vectors), EINVAL);
	expect_errno(!ibv_create_cq(end_a.ctx, 1, NULL, &not_a_channel, 0), EBADF);
	not_a_channel.fd = 0;
	expect_errno(!ibv_create_cq(end_a.ctx, 1, NULL, &not_a_channel, 0), EBADF);

	init.send_cq = bystander->a.send_cq;
	init.recv_cq = init.send_cq;
	expect_errno(!ibv_create_qp(end_a.pd, &init), EOPNOTSUPP);

	expect_eq(ibv_query_port(end_a.ctx, 2, &port), EINVAL);
	expect_ok(ibv_query_port(end_a.ctx, 1, &port));
	expect_eq(ibv_query_gid_ex(end_a.ctx, 1, port.gid_tbl_len - 1, &entry, 0), ENODATA);
	expect_eq(ibv_query_gid_ex(end_a.ctx, 1, port.gid_tbl_len, &entry, 0), EINVAL);
	path.grh.sgid_index = 200;
	expect(!ibv_create_ah(end_a.pd, &path));
	expect_errno(!ibv_reg_mr(end_a.pd, reply, 8, BIT(15)), EINVAL);
	expect_no_harm();
}

static int next_fd(void)
{
	int fd = dup(0);

	close(fd);
	return fd;
}

/* An object whose handle cannot be delivered must go again, and so must its pins and its fd. */
static void unreachable_replies(void)
{
	u8 *page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_pd *pd = must(ibv_alloc_pd(end_a.ctx));
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	struct ib_uverbs_reg_mr mr = {
		.start = (uintptr_t)page, .hca_va = (uintptr_t)page, .length = PAGE,
		.pd_handle = pd->handle,
	};
	struct ib_uverbs_create_qp qp = {
		.pd_handle = pd->handle, .send_cq_handle = cq->handle, .recv_cq_handle = cq->handle,
		.max_send_wr = 1, .max_recv_wr = 1, .qp_type = IBV_QPT_RC,
	};
	struct ib_uverbs_create_srq srq = { .pd_handle = pd->handle, .max_wr = 1, .max_sge = 1 };
	struct ib_uverbs_alloc_mw mw = { .pd_handle = pd->handle, .mw_type = IBV_MW_TYPE_1 };
	struct ib_uverbs_create_cq new_cq = { .cqe = 1, .comp_channel = -1 };
	const struct {
		u32 command;
		const void *in;
		size_t in_len, out_len;
	} rows[] = {
		{ CMD(ALLOC_PD), &mw, 8, 4 },
		{ CMD(CREATE_COMP_CHANNEL), &mw, 8, 4 },
		{ CMD(REG_MR), &mr, sizeof(mr), SIZE(reg_mr_resp) },
		{ CMD(ALLOC_MW), &mw, sizeof(mw), SIZE(alloc_mw_resp) },
		{ CMD(CREATE_CQ), &new_cq, sizeof(new_cq), SIZE(create_cq_resp) + 16 },
		{ CMD(CREATE_SRQ), &srq, sizeof(srq), SIZE(create_srq_resp) + 24 },
		{ CMD(CREATE_QP), &qp, sizeof(qp), sizeof(struct raw_qp) },
	};
	u64 pinned;
	int fd;

	expect_ok(mprotect(page + PAGE, PAGE, PROT_READ));
	begin();
	fd = next_fd();
	pinned = number_after(read_file("/proc/self/status"), "VmPin:");
	for_each_row(row, rows) {
		/* The last place has room for only the first half. */
		void *places[] = { UNMAPPED, KERNEL_ADDRESS, page + PAGE - row->out_len / 2 };

		for_each_row(out, places) {
			note("command %u, reply at %p", row->command, *out);
			expect_eq(raw_command(end_a.ctx->cmd_fd, row->command, row->in, row->in_len,
					      *out, row->out_len), EFAULT);
		}
	}
	expect_eq(next_fd(), fd);
	expect_eq(number_after(read_file("/proc/self/status"), "VmPin:"), pinned);
	expect_no_harm();
	expect_ok(ibv_destroy_cq(cq));
	expect_ok(ibv_dealloc_pd(pd));
}

struct method_call {
	struct ib_uverbs_ioctl_hdr hdr;
	struct ib_uverbs_attr attrs[5];
};

/* A correct QUERY_DEVICE through the tunnel, with an unknown attribute that is optional. */
static struct method_call good_call(void)
{
	const u16 must_have = UVERBS_ATTR_F_MANDATORY;

	return (struct method_call){
		.hdr = {
			.length = sizeof(struct ib_uverbs_ioctl_hdr) + 4 * SIZE(attr),
			.object_id = UVERBS_OBJECT_DEVICE,
			.method_id = UVERBS_METHOD_INVOKE_WRITE,
			.num_attrs = 4,
			.driver_id = RDMA_DRIVER_RXE,
		},
		.attrs = {
			{ UVERBS_ATTR_WRITE_CMD, 8, must_have, .data = CMD(QUERY_DEVICE) },
			{ UVERBS_ATTR_CORE_IN, 8, must_have, .data = 0 },
			{ UVERBS_ATTR_CORE_OUT, SIZE(query_device_resp), must_have,
			  .data = (uintptr_t)reply },
			{ .attr_id = 99 },
		},
	};
}

static int call_method(int fd, void *call)
{
	return ioctl(fd, RDMA_VERBS_IOCTL, call) ? errno : 0;
}

#define CALL(member)	FIELD(struct method_call, member)

static void ioctl_fields(void)
{
	static const struct {
		struct field field;
		u64 value;
		int err;
	} rows[] = {
		{ CALL(attrs[3].attr_id), 0xffff, 0 },
		{ CALL(hdr.length), 0, EINVAL },
		{ CALL(hdr.length), 0xffff, EINVAL },
		{ CALL(hdr.num_attrs), 5, EINVAL },
		{ CALL(hdr.num_attrs), 4 + 4096, EINVAL },
		{ CALL(hdr.driver_id), RDMA_DRIVER_MLX5, EINVAL },
		{ CALL(hdr.reserved1), 1, EPROTONOSUPPORT },
		{ CALL(hdr.object_id), 999, EPROTONOSUPPORT },
		{ CALL(hdr.method_id), 999, EPROTONOSUPPORT },
		{ CALL(attrs[3].flags), UVERBS_ATTR_F_MANDATORY, EPROTONOSUPPORT },
		{ CALL(attrs[3].attr_id), UVERBS_ATTR_CORE_IN, EINVAL },
		{ CALL(attrs[0].len), 3, EINVAL },
		{ CALL(attrs[0].data), 255, EOPNOTSUPP },
		{ CALL(attrs[1].attr_data.reserved), 1, EINVAL },
		{ CALL(attrs[1].len), 4, ENOSPC },
		{ CALL(attrs[2].len), 8, ENOSPC },
		{ CALL(attrs[2].data), PAGE, EFAULT },
		{ CALL(attrs[2].data), -PAGE, EFAULT },
	};
	int fd = end_a.ctx->cmd_fd;
	struct method_call call;

	begin();
	for_each_row(row, rows) {
		note("%s = %llu", row->field.name, row->value);
		call = good_call();
		set_field(&call, &row->field, row->value);
		expect_eq(call_method(fd, &call), row->err);
	}

	note("a required attribute is missing");
	call = good_call();
	call.attrs[0] = call.attrs[3];
	expect_eq(call_method(fd, &call), EINVAL);
	expect_eq(call_method(fd, UNMAPPED), EFAULT);
	expect(ioctl(fd, RDMA_VERBS_IOCTL + 1, &call));
	expect_no_harm();
}

static bool can_map(int fd, size_t len, int flags, u64 offset)
{
	return mmap(NULL, len, PROT_READ | PROT_WRITE, flags, fd, offset) != MAP_FAILED;
}

static void mappings(void)
{
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	int fd = end_a.ctx->cmd_fd, other = must(open_context(&end_a))->cmd_fd;
	struct mminfo *ring;
	struct raw_qp qp;
	u8 *mapped;

	begin();
	expect_ok(raw_create_qp(end_a.pd, cq, &qp));
	ring = &qp.rings.sq_mi;
	expect_errno(!can_map(fd, PAGE, MAP_SHARED, BIT(40)), EINVAL);
	expect_errno(!can_map(fd, ring->size + PAGE, MAP_SHARED, ring->offset), EINVAL);
	expect_errno(!can_map(fd, ring->size, MAP_PRIVATE, ring->offset), EINVAL);
	expect_errno(!can_map(other, ring->size, MAP_SHARED, ring->offset), EINVAL);

	mapped = mmap(NULL, ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, ring->offset);
	expect(mapped != MAP_FAILED);
	expect(mremap(mapped, ring->size, ring->size + PAGE, MREMAP_MAYMOVE) == MAP_FAILED);

	note("a mapping outlives its QP, and the offset does not");
	expect_ok(raw_destroy_qp(end_a.ctx, &qp));
	expect_errno(!can_map(fd, PAGE, MAP_SHARED, qp.rings.rq_mi.offset), EINVAL);
	memset(mapped, 0xff, ring->size);
	expect_no_harm();
}

static void changed_credentials(void)
{
	struct method_call call = good_call();
	int fd = end_a.ctx->cmd_fd;
	u64 in = 0;

	expect_ok(raw_command(fd, CMD(ALLOC_PD), &in, 8, reply, 4));
	drop_privilege();
	expect_eq(raw_command(fd, CMD(ALLOC_PD), &in, 8, reply, 4), EACCES);

	/* Nobody can be tricked into an ioctl by a redirected output, so it stays allowed. */
	expect_ok(call_method(fd, &call));
}

static const struct test_case cases[] = {
	CASE(write_headers, "the in-tree core takes short extended commands"),
	CASE(context_comes_first_and_once),
	CASE(wrong_handles, "the in-tree core reads more of a doorbell first"),
	CASE(wrong_arguments),
	CASE(unreachable_replies),
	CASE(ioctl_fields),
	CASE(mappings, "rxe shares its offsets between contexts"),
	CASE(changed_credentials),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
