// SPDX-License-Identifier: GPL-2.0
/* What keel_broadcom does with the requests of other libraries than ours, good and bad. */
#include <rdma/bnxt_re-abi.h>

#include "lib/input.h"

#define DOORBELL_PAGE	1
#define SQ_RESERVE	128
#define ENTRY		128	/* of a send or receive ring */
#define RESEND_ROW	16
#define CQE		32

/* The provider's parts of the commands, as rdma-core 64 has them. Older ones are shorter. */
struct context_part { u64 wishes; };
struct cq_part { u64 ring, handle, comp_mask; };
struct srq_part { u64 ring, handle; };
struct qp_part { u64 sq, rq, handle, comp_mask; u32 sq_slots, sq_rows; };

REQUEST(context_request, ib_uverbs_get_context, context_part);
REQUEST(cq_request, ib_uverbs_create_cq, cq_part);
REQUEST(srq_request, ib_uverbs_create_srq, srq_part);
REQUEST(qp_request, ib_uverbs_create_qp, qp_part);

static u64 read_only(void)
{
	u64 start = memory(16 * PAGE);

	expect_ok(mprotect((void *)start, 16 * PAGE, PROT_READ));
	return start;
}

/* Tries each wrong address for the ring in @field. The request needs at most 16 pages for it. */
static void try_bad_rings(u32 command, const void *good, size_t size, struct field field)
{
	const struct spoiler rows[] = {
		{ field, UNMAPPED, EFAULT },
		{ field, KERNEL, EFAULT },
		{ field, -PAGE, EINVAL },
		{ field, memory(17 * PAGE) + ENTRY, EINVAL },
		{ field, read_only(), EFAULT },
	};

	try_each(end_a.ctx->cmd_fd, command, good, size, rows, ARRAY_SIZE(rows));
}

#define bad_rings(command, request, member)				\
	try_bad_rings(CMD(command), &(request), sizeof(request),	\
		      (struct field)FIELD(typeof(request), own.member))

/* The pages of @size bytes, before one that cannot be reached. */
static u64 exactly(size_t size)
{
	size_t pages = (size + PAGE - 1) / PAGE;
	u64 start = memory((pages + 1) * PAGE);

	expect_ok(mprotect((void *)start + pages * PAGE, PAGE, PROT_NONE));
	return start;
}

static struct ibv_device_attr limits(void)
{
	struct ibv_device_attr attr;

	expect_ok(ibv_query_device(end_a.ctx, &attr));
	return attr;
}

static struct cq_request cq_in(u32 entries, u64 ring)
{
	struct ib_uverbs_create_cq core = { .cqe = entries, .comp_channel = -1 };
	struct cq_request request = { .own.ring = ring };

	memcpy(request.core, &core, sizeof(core));
	return request;
}

static struct srq_request srq_in(u32 max_wr, u32 max_sge, u64 ring)
{
	struct ib_uverbs_create_srq core = { .pd_handle = end_a.pd->handle, max_wr, max_sge };
	struct srq_request request = { .own.ring = ring };

	memcpy(request.core, &core, sizeof(core));
	return request;
}

static struct qp_request qp_in(enum ibv_qp_type type, struct ibv_qp_cap cap, u64 sq, u64 rq)
{
	u32 cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0))->handle;
	struct ib_uverbs_create_qp core = {
		.pd_handle = end_a.pd->handle, cq, cq, 0, cap.max_send_wr, cap.max_recv_wr,
		cap.max_send_sge, cap.max_recv_sge, cap.max_inline_data, .qp_type = type,
	};
	struct qp_request request = { .own = { sq, rq, 1 } };

	memcpy(request.core, &core, sizeof(core));
	return request;
}

static int create_cq(u32 entries, u64 ring)
{
	struct cq_request request = cq_in(entries, ring);

	return submit(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &request, sizeof(request));
}

static int create_srq_in(u32 max_wr, u32 max_sge, u64 ring)
{
	struct srq_request request = srq_in(max_wr, max_sge, ring);

	return submit(end_a.ctx->cmd_fd, CMD(CREATE_SRQ), &request, sizeof(request));
}

static int create_qp(enum ibv_qp_type type, struct ibv_qp_cap cap, u64 sq, u64 rq)
{
	struct qp_request request = qp_in(type, cap, sq, rq);

	return submit(end_a.ctx->cmd_fd, CMD(CREATE_QP), &request, sizeof(request));
}

static void contexts(void)
{
	struct context_request request = { .own.wishes = ~0ULL };
	struct {
		struct ib_uverbs_get_context_resp core;
		u64 own[sizeof(struct bnxt_re_uctx_resp) / sizeof(u64)];
	} out;
	const struct bnxt_re_uctx_resp *own = (const void *)out.own;

	/* A library takes no wish as granted unless the reply says so. */
	expect_ok(raw_command(open_device_file(), CMD(GET_CONTEXT), &request, sizeof(request), &out,
			      sizeof(out)));
	expect_eq(own->comp_mask, BNXT_RE_UCNTX_CMASK_HAVE_CCTX);
	expect_eq(own->chip_id0, 0x1750);
	expect_eq(own->max_cqd, limits().max_cqe);
}

static void cqs(void)
{
	struct cq_request good = cq_in(255, memory(2 * PAGE));
	struct ib_uverbs_req_notify_cq arm = {
		.cq_handle = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0))->handle,
	};

	bad_rings(CREATE_CQ, good, ring);
	expect_eq(submit(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &good, sizeof(good.core) + 8), EINVAL);
	expect_ok(raw_command(end_a.ctx->cmd_fd, CMD(REQ_NOTIFY_CQ), &arm, sizeof(arm), NULL, 0));
}

static void srqs(void)
{
	struct srq_request good = srq_in(7, 1, memory(PAGE));

	bad_rings(CREATE_SRQ, good, ring);
	expect_eq(submit(end_a.ctx->cmd_fd, CMD(CREATE_SRQ), &good, sizeof(good.core)), EINVAL);
}

static void qps(void)
{
	const struct ibv_qp_cap cap = { 1, 1, 1, 1 };
	struct qp_request good = qp_in(IBV_QPT_RC, cap, memory(16 * PAGE), memory(PAGE));

	bad_rings(CREATE_QP, good, sq);
	bad_rings(CREATE_QP, good, rq);
	expect_eq(submit(end_a.ctx->cmd_fd, CMD(CREATE_QP), &good, sizeof(good.core) + 16), EINVAL);
	expect_eq(create_qp(IBV_QPT_UC, cap, good.own.sq, good.own.rq), EOPNOTSUPP);
}

/* The most that fits a ring takes no page past it, and one more needs a ring of twice the size. */
static void ring_sizes(void)
{
	const struct ibv_qp_cap fits = { 256 - SQ_RESERVE - 1, 63 };
	const struct ibv_qp_cap more_sends = { fits.max_send_wr + 1, fits.max_recv_wr };
	const struct ibv_qp_cap more_receives = { fits.max_send_wr, fits.max_recv_wr + 1 };
	u64 plain = exactly(256 * ENTRY), with_table = exactly(256 * (ENTRY + RESEND_ROW));
	u64 small = exactly(64 * ENTRY);

	expect_ok(create_cq(64 * ENTRY / CQE - 1, small));
	expect_eq(create_cq(64 * ENTRY / CQE, small), EFAULT);
	expect_ok(create_srq_in(63, 1, small));
	expect_eq(create_srq_in(64, 1, small), EFAULT);
	expect_ok(create_qp(IBV_QPT_UD, fits, plain, small));
	expect_ok(create_qp(IBV_QPT_RC, fits, with_table, small));
	expect_eq(create_qp(IBV_QPT_RC, fits, plain, small), EFAULT);
	expect_eq(create_qp(IBV_QPT_RC, more_sends, with_table, small), EFAULT);
	expect_eq(create_qp(IBV_QPT_RC, more_receives, with_table, small), EFAULT);
}

/* Each limit can be had, and one more is refused although its memory is there. */
static void oversized(void)
{
	const struct ibv_device_attr most = limits();
	const u32 inline_size = most.max_sge * sizeof(struct ibv_sge);
	const struct ibv_qp_cap too_much[] = {
		{ .max_send_wr = most.max_qp_wr + 1 }, { .max_send_wr = ~0U },
		{ .max_recv_wr = most.max_qp_wr + 1 }, { .max_recv_wr = ~0U },
		{ .max_send_sge = most.max_sge + 1 }, { .max_recv_sge = most.max_sge + 1 },
		{ .max_inline_data = inline_size + 1 },
	};
	const struct ibv_qp_cap largest = {
		most.max_qp_wr, most.max_qp_wr, most.max_sge, most.max_sge, inline_size
	};
	u64 room = memory(2UL * (most.max_cqe + 1) * CQE), before = pinned();

	expect_eq(create_cq(most.max_cqe + 1, room), EINVAL);
	expect_eq(create_cq(~0U, room), EINVAL);
	expect_eq(create_srq_in(most.max_srq_wr + 1, 1, room), EINVAL);
	expect_eq(create_srq_in(1, most.max_srq_sge + 1, room), EINVAL);
	expect_eq(pinned(), before);
	for_each_row(cap, too_much)
		expect_eq(create_qp(IBV_QPT_RC, *cap, room, room), EINVAL);

	expect_ok(create_cq(most.max_cqe, room));
	expect_ok(create_srq_in(most.max_srq_wr, most.max_srq_sge, room));
	expect_ok(create_qp(IBV_QPT_RC, largest, room, room));
}

struct exchange {
	const char *name;
	u32 command;
	const void *request;
	size_t core_in, core_out;
	size_t old_in, old_out;		/* the provider's parts in rdma-core 44 */
	size_t new_in, new_out;		/* and in 64 */
	size_t too_short;
};

static int exchange(const struct exchange *row, size_t in, size_t out)
{
	int fd = row->command == CMD(GET_CONTEXT) ? open_device_file() : end_a.ctx->cmd_fd;
	static const u8 zeros[16];
	u8 reply[128];
	int err;

	note("%s, with %zu bytes in and %zu out", row->name, in, out);
	memset(reply, POISON, sizeof(reply));
	err = raw_command(fd, row->command, row->request, row->core_in + in, reply,
			  row->core_out + out);
	for (size_t i = err ? 0 : row->core_out + out; i < sizeof(reply); i++)
		expect_eq(reply[i], POISON);
	/* What follows the number says which optional features there are: none. */
	if (!err && out == row->new_out && out > row->old_out)
		expect_same(reply + row->core_out + row->old_out, zeros, out - row->old_out);
	return err;
}

#define EXCHANGE(command, type, request, ...)				\
	{ #type, CMD(command), request, sizeof(struct ib_uverbs_##type),	\
	  sizeof(struct ib_uverbs_##type##_resp), __VA_ARGS__ }

static void replies(void)
{
	struct qp_request qp = qp_in(IBV_QPT_RC, (struct ibv_qp_cap){}, memory(16 * PAGE),
				     memory(PAGE));
	struct srq_request srq = srq_in(1, 1, memory(PAGE));
	struct cq_request cq = cq_in(1, memory(PAGE));
	struct context_request context = {};
	const struct exchange rows[] = {
		EXCHANGE(GET_CONTEXT, get_context, &context,	0, 48,	8, 48,	32),
		EXCHANGE(ALLOC_PD, alloc_pd, &context,	0, 16,	0, 16,	12),
		EXCHANGE(CREATE_CQ, create_cq, &cq,		16, 16,	24, 24,	8),
		EXCHANGE(CREATE_SRQ, create_srq, &srq,	16, 4,	16, 16,	0),
		EXCHANGE(CREATE_QP, create_qp, &qp,		24, 8,	40, 8,	0),
	};

	for_each_row(row, rows) {
		u64 before = pinned();

		expect_eq(exchange(row, row->old_in, row->too_short), EINVAL);
		expect_eq(pinned(), before);
		expect_ok(exchange(row, row->old_in, row->old_out));
		expect_ok(exchange(row, row->new_in, row->new_out));
	}
}

/* rdma-core 54 to 63 leave the newer members as they found them on the stack. */
static void uninitialised(void)
{
	struct qp_request qp = qp_in(IBV_QPT_RC, (struct ibv_qp_cap){ 1, 1 },
				     exactly(256 * (ENTRY + RESEND_ROW)), exactly(PAGE));
	struct cq_request cq = cq_in(1, exactly(PAGE));

	qp.own.comp_mask = ~0ULL;
	qp.own.sq_slots = ~0U;
	qp.own.sq_rows = ~0U;
	cq.own.comp_mask = ~0ULL;
	expect_ok(submit(end_a.ctx->cmd_fd, CMD(CREATE_QP), &qp, sizeof(qp)));
	expect_ok(submit(end_a.ctx->cmd_fd, CMD(CREATE_CQ), &cq, sizeof(cq)));
}

static u32 doorbell_page_of(int fd)
{
	struct ib_uverbs_alloc_pd in = {};
	u32 out[1 + sizeof(struct bnxt_re_pd_resp) / sizeof(u32)];
	struct bnxt_re_pd_resp own;

	expect_ok(raw_command(fd, CMD(ALLOC_PD), &in, sizeof(in), out, sizeof(out)));
	memcpy(&own, out + 1, sizeof(own));
	expect_eq(own.dbr, DOORBELL_PAGE * PAGE);
	return own.dpi;
}

/* The kernel's doorbell page is number 0, which a context with no page of its own must not get. */
static void mappings(void)
{
	static const off_t nothing[] = { DOORBELL_PAGE + 1, 16, BIT(20), BIT(32), BIT(32) + 1 };
	struct context_request request = {};
	int fd = open_device_file();
	u32 page, *shared;

	check_doorbell_mapping(DOORBELL_PAGE);
	for_each_row(offset, nothing)
		expect_errno(map(*offset, PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);
	expect_errno(map(0, 2 * PAGE, PROT_WRITE, MAP_SHARED) == MAP_FAILED, EINVAL);

	expect_ok(submit(fd, CMD(GET_CONTEXT), &request, sizeof(request)));
	expect(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, DOORBELL_PAGE * PAGE) == MAP_FAILED);
	expect_eq(errno, EINVAL);
	page = doorbell_page_of(fd);
	expect(page && page != doorbell_page_of(end_a.ctx->cmd_fd));
	expect_eq(doorbell_page_of(fd), page);

	/* Page 0 of the file is memory, and each context's own. */
	shared = map(0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED);
	*shared = 1;
	expect_eq(*(u32 *)map(0, PAGE, PROT_READ, MAP_SHARED), 1);
	expect_eq(*(u32 *)mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), 0);
}

/* When they run out a context can still be had, and a page that is given back goes to it. */
static void doorbell_pages(void)
{
	struct ibv_context *last = NULL, *ctx;

	while (ibv_alloc_pd(ctx = open_context(&end_a)))
		last = ctx;
	expect_eq(errno, ENOMEM);
	expect_errno(!ibv_create_cq(ctx, 1, NULL, NULL, 0), ENOMEM);
	expect_ok(ibv_close_device(must(last)));
	must(ibv_alloc_pd(ctx));
}

static void transitions(void)
{
	struct pair *p = new_pair(.unconnected = true);
	struct ibv_qp_attr attr;
	int mask;

	bring_up(&p->a, IBV_QPS_INIT);
	mask = step_attr(&p->a, IBV_QPS_RTR, &attr);
	attr.path_mtu = IBV_MTU_4096;
	expect_eq(ibv_modify_qp(p->a.qp, &attr, mask), EINVAL);
	step_attr(&p->a, IBV_QPS_RTR, &attr);
	attr.max_dest_rd_atomic = limits().max_qp_rd_atom + 1;
	expect_eq(ibv_modify_qp(p->a.qp, &attr, mask), EINVAL);
	attr.max_dest_rd_atomic--;
	expect_ok(ibv_modify_qp(p->a.qp, &attr, mask));

	/* The firmware does not take this with the move, and it must not be lost for that. */
	mask = step_attr(&p->a, IBV_QPS_RTS, &attr);
	attr.min_rnr_timer = 29;
	expect_ok(ibv_modify_qp(p->a.qp, &attr, mask | IBV_QP_MIN_RNR_TIMER));
	expect_eq(query_qp(&p->a).min_rnr_timer, 29);
	expect_eq(set_state(&p->a, IBV_QPS_SQD), EOPNOTSUPP);

	bring_up(&p->b, IBV_QPS_RTS);
	expect_works(p);
}

static int create_cq_at(u64 ring)
{
	return create_cq(255, ring);
}

static void removal(void)
{
	check_removal("keel_broadcom", DOORBELL_PAGE, create_cq_at);
}

static const struct test_case cases[] = {
	CASE(contexts),
	CASE(cqs),
	CASE(srqs),
	CASE(qps),
	CASE(ring_sizes),
	CASE(oversized),
	CASE(replies),
	CASE(uninitialised),
	CASE(mappings),
	CASE(doorbell_pages),
	CASE(transitions),
	CASE(iovas),
	CASE(removal),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
