// SPDX-License-Identifier: GPL-2.0
/* What an RC connection does when it is used correctly. */
#include <endian.h>

#include "lib/pair.h"

#define IMM	0x01020304

static const struct operation {
	const char *name;
	enum ibv_wr_opcode op;
	enum ibv_wc_opcode send_wc, recv_wc;	/* recv_wc is 0 if no receive is used */
	bool imm;
} operations[] = {
	{ "send", IBV_WR_SEND, IBV_WC_SEND, IBV_WC_RECV, false },
	{ "send with immediate", IBV_WR_SEND_WITH_IMM, IBV_WC_SEND, IBV_WC_RECV, true },
	{ "write", IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE, 0, false },
	{ "write with immediate", IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RDMA_WRITE,
	  IBV_WC_RECV_RDMA_WITH_IMM, true },
	{ "read", IBV_WR_RDMA_READ, IBV_WC_RDMA_READ, 0, false },
};

/* Move @len bytes between odd offsets, and check all that either side can see of it. */
static void transfer(struct pair *p, const struct operation *o, u32 len, int flags)
{
	bool read = o->op == IBV_WR_RDMA_READ;
	struct side *from = read ? &p->b : &p->a, *to = from->peer;
	size_t source = read ? 13 : 3, target = read ? 3 : 13;
	struct ibv_wc wc;

	note("%s of %u bytes", o->name, len);
	fill_random(from->mem + source, len);
	if (o->recv_wc)
		post_recv(&p->b, .id = 2, .at = 13, .len = o->recv_wc == IBV_WC_RECV ? len + 5 : 0);
	post(&p->a, o->op, .id = 1, .at = 3, .to = 13, .len = len, .imm = IMM, .flags = flags);

	wc = sent(&p->a, 1);
	expect_eq(wc.opcode, o->send_wc);
	expect_eq(wc.qp_num, p->a.qp->qp_num);
	if (read)
		expect_eq(wc.byte_len, len);
	if (o->recv_wc) {
		wc = received(&p->b, 2);
		expect_eq(wc.opcode, o->recv_wc);
		expect_eq(wc.qp_num, p->b.qp->qp_num);
		expect_eq(wc.byte_len, len);
		expect_eq(!!(wc.wc_flags & IBV_WC_WITH_IMM), o->imm);
		expect(!o->imm || be32toh(wc.imm_data) == IMM);
	}
	expect_empty(p->b.recv_cq);
	expect_same(to->mem + target, from->mem + source, len);
	expect_only_touched(to, target, len);
	memset(to->mem + target, POISON, len);
	memset(from->mem + source, POISON, len);
}

static void sizes(void)
{
	static const u32 lens[] = { 0, 1, 2, 3, 4, MTU - 1, MTU, MTU + 1, 2 * MTU, 70001 };
	struct pair *p = new_pair(.size = 72 * KIB);

	for_each_row(o, operations)
		for_each_row(len, lens)
			transfer(p, o, *len, 0);
}

static void megabytes(void)
{
	struct pair *p = new_pair(.size = 2 * MIB + PAGE);

	for_each_row(o, operations)
		if (!o->imm)
			transfer(p, o, 2 * MIB + 7, 0);
}

static void small_mtu(void)
{
	struct pair *p = new_pair(.mtu = IBV_MTU_256);

	for_each_row(o, operations)
		transfer(p, o, 5 * 256 + 1, 0);
}

/* Within a device the data takes no packets; between two it must. */
static void path_taken(void)
{
	u64 copies = counter(&end_a, "local_copies"), packets = counter(&end_b, "rcvd_pkts");

	transfer(new_pair(), &operations[0], 8 * MTU, 0);
	expect_eq(counter(&end_a, "local_copies") > copies, one_device());
	expect(one_device() || counter(&end_b, "rcvd_pkts") >= packets + 8);
}

#define SGES	32
#define STRIDE	(2 * KIB)

/* Cut @len bytes into pieces of random size, some empty, in descending order of address. */
static void cut(struct side *s, struct ibv_sge *sge, u32 len)
{
	for (int left = SGES - 1; left >= 0; left--, sge++) {
		*sge = (struct ibv_sge){ (uintptr_t)s->mem + left * STRIDE + below(9), len,
					 s->mr->lkey };
		if (left)
			sge->length = left % 5 == 4 ? 0 : below(2 * len / (left + 1));
		len -= sge->length;
	}
}

/* Compare the pieces with @flat, and poison them. */
static void expect_pieces(struct side *s, const struct ibv_sge *sge, const u8 *flat)
{
	for (int i = 0; i < SGES; flat += sge[i++].length) {
		expect_same((void *)sge[i].addr, flat, sge[i].length);
		memset((void *)sge[i].addr, POISON, sge[i].length);
	}
	expect_untouched(s);
}

static void scatter_gather(void)
{
	struct pair *p = new_pair(.size = (SGES + 4) * STRIDE, .sges = SGES, .depth = 2);
	struct ibv_sge near[SGES], far[SGES];
	u8 flat[7001];

	cut(&p->a, near, sizeof(flat));
	cut(&p->b, far, sizeof(flat));
	fill_random(flat, sizeof(flat));

	memcpy(p->b.mem + 1, flat, sizeof(flat));
	post(&p->a, IBV_WR_RDMA_READ, .sge = near, .sges = SGES, .to = 1);
	sent(&p->a, 0);
	poison(&p->b);

	post(&p->a, IBV_WR_RDMA_WRITE, .sge = near, .sges = SGES, .to = 2);
	sent(&p->a, 0);
	expect_same(p->b.mem + 2, flat, sizeof(flat));
	expect_only_touched(&p->b, 2, sizeof(flat));
	poison(&p->b);

	post_recv(&p->b, .sge = far, .sges = SGES);
	post(&p->a, IBV_WR_SEND, .sge = near, .sges = SGES);
	sent(&p->a, 0);
	expect_eq(received(&p->b, 0).byte_len, sizeof(flat));
	expect_pieces(&p->a, near, flat);
	expect_pieces(&p->b, far, flat);
}

static void inline_data(void)
{
	struct pair *p = new_pair(.inline_size = 512, .mtu = IBV_MTU_256);
	static const u32 lens[] = { 0, 1, 257, 512 };
	u8 data[300], copy[sizeof(data)];
	struct ibv_sge sge[] = { { (uintptr_t)data, 7, 0 }, { (uintptr_t)data + 7, 293, 0 } };

	for_each_row(o, operations)
		for_each_row(len, lens)
			if (o->op != IBV_WR_RDMA_READ)
				transfer(p, o, *len, IBV_SEND_INLINE);

	note("unregistered memory that changes before the message can be delivered");
	fill_random(data, sizeof(data));
	memcpy(copy, data, sizeof(data));
	post(&p->a, IBV_WR_SEND, .sge = sge, .sges = 2, .flags = IBV_SEND_INLINE);
	explicit_bzero(data, sizeof(data));
	post_recv(&p->b, .len = sizeof(data));
	received(&p->b, 0);
	expect_same(p->b.mem, copy, sizeof(copy));
}

static void unsignalled(void)
{
	struct pair *p = new_pair(.depth = 15), *all = new_pair(.signal_all = true);

	/* Several times round the ring, whose slots only the signalled requests can free. */
	fill_random(p->a.mem, 640);
	for (int i = 0; i < 64; i++) {
		post(&p->a, IBV_WR_RDMA_WRITE, .id = i, .at = 10 * i, .to = 10 * i, .len = 10,
		     .unsignalled = i % 8 != 7);
		if (i % 8 == 7)
			sent(&p->a, i);
	}
	expect_empty(p->a.send_cq);
	expect_same(p->b.mem, p->a.mem, 640);

	post(&all->a, IBV_WR_RDMA_WRITE, .id = 1, .len = 1, .unsignalled = true);
	sent(&all->a, 1);
}

#define SERIES	100	/* several batches, with some left over */

static void write_series(struct pair *p, u32 lkey)
{
	fill_random(p->a.mem, 10 * SERIES);
	for (int i = 0; i < SERIES; i++)
		post(&p->a, IBV_WR_RDMA_WRITE, .at = 10 * i, .to = 10 * i, .len = 10, .lkey = lkey,
		     .unsignalled = true);
}

/* Unsignalled writes that have arrived are acknowledged, with no further use of their memory. */
static void series_ends_by_itself(void)
{
	struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct pair *p = new_pair(.depth = SERIES);

	for (int round = 0; round < 5; round++) {
		struct ibv_mr *mr = must(ibv_reg_mr(end_a.pd, p->a.mem, 10 * SERIES, 0));

		write_series(p, mr->lkey);
		wait_until(has_landed(p, 10 * SERIES));
		expect_ok(ibv_dereg_mr(mr));
		expect_ok(ibv_modify_qp(p->a.qp, &drain,
					IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
		expect_event(&end_a, IBV_EVENT_SQ_DRAINED, p->a.qp);
		expect_ok(set_state(&p->a, IBV_QPS_RTS));
	}
	expect_empty(p->a.send_cq);
	expect_only_touched(&p->b, 0, 10 * SERIES);
	expect_works(p);
}

static void series_before_a_fault(void)
{
	struct pair *p = new_pair(.depth = SERIES + 1);

	write_series(p, 0);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 1, .len = 8, .lkey = p->a.mr->lkey ^ 1);
	expect_send(&p->a, 1, IBV_WC_LOC_PROT_ERR);
	expect_same(p->b.mem, p->a.mem, 10 * SERIES);
}

/* A program may post into the slot of a request as soon as it sees the completion. */
static void full_queue(void)
{
	struct pair *p = new_pair(.depth = 7);
	u32 depth = query_qp(&p->a).cap.max_send_wr;

	for (u32 i = 0; i < 300; i++) {
		if (i >= depth)
			sent(&p->a, i - depth);
		post(&p->a, IBV_WR_RDMA_WRITE, .id = i, .len = 8);
	}
}

/* The write sends back what the read fetches, so it must not start early. */
static void fence(void)
{
	const u32 len = 40 * KIB;
	struct pair *p = new_pair(.size = 2 * len);

	fill_random(p->b.mem, len);
	post(&p->a, IBV_WR_RDMA_READ, .id = 1, .len = len);
	post(&p->a, IBV_WR_RDMA_WRITE, .id = 2, .to = len, .len = len, .flags = IBV_SEND_FENCE);
	sent(&p->a, 1);
	sent(&p->a, 2);
	expect_same(p->b.mem + len, p->b.mem, len);
}

static void more_reads_than_allowed(void)
{
	struct pair *p = new_pair(.reads = 1);

	fill_random(p->b.mem, 10 * 1500);
	for (int i = 0; i < 10; i++)
		post(&p->a, IBV_WR_RDMA_READ, .id = i, .at = i * 1500, .to = i * 1500, .len = 1500);
	for (int i = 0; i < 10; i++)
		sent(&p->a, i);
	expect_same(p->a.mem, p->b.mem, 10 * 1500);
}

static void deliver(struct pair *p, int flags)
{
	post_recv(&p->b, .len = 8);
	post(&p->a, IBV_WR_SEND, .len = 8, .flags = flags);
	sent(&p->a, 0);
	received(&p->b, 0);
}

static void expect_one_notification(struct side *s)
{
	struct ibv_cq *cq;
	void *context;

	wait_until(readable(s->channel->fd));
	expect_ok(ibv_get_cq_event(s->channel, &cq, &context));
	expect(cq == s->recv_cq);
	ibv_ack_cq_events(cq, 1);
	expect(!readable(s->channel->fd));
}

static void notifications(void)
{
	struct pair *p = new_pair(.channel = true);

	deliver(p, IBV_SEND_SOLICITED);
	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 1));
	deliver(p, 0);
	deliver(p, 0);
	expect(!readable(p->b.channel->fd));
	deliver(p, IBV_SEND_SOLICITED);
	deliver(p, IBV_SEND_SOLICITED);
	expect_one_notification(&p->b);

	note("asking for solicited completions does not narrow a request for all");
	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 0));
	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 1));
	deliver(p, 0);
	expect_one_notification(&p->b);
}

static void errors_count_as_solicited(void)
{
	struct pair *p = new_pair(.channel = true);

	expect_ok(ibv_req_notify_cq(p->b.recv_cq, 1));
	post_recv(&p->b, .len = 8);
	expect_ok(set_state(&p->b, IBV_QPS_ERR));
	expect_one_notification(&p->b);
}

static void atomics(void)
{
	static const struct {
		enum ibv_wr_opcode op;
		enum ibv_wc_opcode wc;
		u64 before, operand, swap, after;
	} rows[] = {
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD, 0xffffffff, 2, 0, 0x100000001 },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WC_FETCH_ADD, 5, -6ULL, 0, -1ULL },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP, BIT(40), BIT(40), 0x1122, 0x1122 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WC_COMP_SWAP, BIT(40), BIT(41), 0x1122, BIT(40) },
	};
	struct pair *p = new_pair();
	u64 *target = (u64 *)(p->b.mem + 16);

	for_each_row(row, rows) {
		note("row %td", row - rows);
		*target = row->before;
		post(&p->a, row->op, .at = 21, .to = 16, .len = 8, .operand = row->operand,
		     .swap = row->swap);
		expect_eq(sent(&p->a, 0).opcode, row->wc);
		expect_same(p->a.mem + 21, &row->before, 8);
		expect_eq(*target, row->after);
		expect_only_touched(&p->a, 21, 8);
		expect_only_touched(&p->b, 16, 8);
	}
}

static void atomic_write(void)
{
	struct pair *p = new_pair();
	struct ibv_qp_ex *qp = must(ibv_qp_to_qp_ex(p->a.qp));
	u64 value = random64();

	ibv_wr_start(qp);
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, p->b.mr->rkey, (uintptr_t)p->b.mem + 8, &value);
	expect_ok(ibv_wr_complete(qp));
	expect_eq(sent(&p->a, 1).opcode, IBV_WC_ATOMIC_WRITE);
	expect_same(p->b.mem + 8, &value, 8);
	expect_only_touched(&p->b, 8, 8);
}

static void psn_wraps(void)
{
	for_each_row(o, operations) {
		struct pair *p = new_pair(.psn = 0xfffffe);

		transfer(p, o, 5 * MTU, 0);
		expect_eq(query_qp(&p->b).rq_psn, 3);
		expect_works(p);
	}
}

static void receiver_not_ready(void)
{
	struct pair *p = new_pair();
	u64 naks = counter(&end_a, "rcvd_rnr_err");

	fill_random(p->a.mem, 6000);
	post(&p->a, IBV_WR_SEND, .id = 1, .len = 3000);
	post(&p->a, IBV_WR_RDMA_WRITE_WITH_IMM, .id = 2, .at = 3000, .to = 3000, .len = 3000);

	/* A limit of 7 means none. */
	wait_until(counter(&end_a, "rcvd_rnr_err") > naks + 8);
	expect_empty(p->a.send_cq);
	expect_untouched(&p->b);
	post_recv(&p->b, .id = 1, .len = 3000);
	sent(&p->a, 1);
	received(&p->b, 1);

	naks = counter(&end_a, "rcvd_rnr_err");
	wait_until(counter(&end_a, "rcvd_rnr_err") > naks);
	post_recv(&p->b, .id = 2);
	sent(&p->a, 2);
	expect_eq(received(&p->b, 2).byte_len, 3000);
	expect_same(p->b.mem, p->a.mem, 6000);
}

static void expect_gives_up(struct pair *p, enum ibv_wc_status status, const char *name)
{
	u64 before = counter(&end_a, name);

	post(&p->a, IBV_WR_SEND, .id = 1, .len = 8, .unsignalled = true);
	post(&p->a, IBV_WR_SEND, .id = 2, .len = 8);
	expect_send(&p->a, 1, status);
	expect_send(&p->a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(state_of(&p->a), IBV_QPS_ERR);
	expect_eq(counter(&end_a, name), before + 1);
}

static void rnr_retries_run_out(void)
{
	struct pair *p = new_pair(.rnr_retries = 2);
	u64 naks = counter(&end_b, "send_rnr_err");

	expect_gives_up(p, IBV_WC_RNR_RETRY_EXC_ERR, "retry_rnr_exceeded_err");
	expect_eq(counter(&end_b, "send_rnr_err"), naks + 3);
	expect_eq(state_of(&p->b), IBV_QPS_RTS);
}

static void retries_run_out(void)
{
	struct pair *p = new_pair(.timeout = 10, .retries = 2);

	expect_ok(set_state(&p->b, IBV_QPS_RESET));
	expect_gives_up(p, IBV_WC_RETRY_EXC_ERR, "retry_exceeded_err");
}

/* The first attempt meets a QP that cannot receive yet. */
static void late_responder(void)
{
	struct pair *p = new_pair(.unconnected = true, .timeout = 16);

	bring_up(&p->a, IBV_QPS_RTS);
	bring_up(&p->b, IBV_QPS_INIT);
	fill_random(p->a.mem, 3000);
	post_recv(&p->b, .len = 3000);
	post(&p->a, IBV_WR_SEND, .len = 3000);
	bring_up(&p->b, IBV_QPS_RTR);
	sent(&p->a, 0);
	received(&p->b, 0);
	expect_same(p->b.mem, p->a.mem, 3000);
}

static const struct test_case cases[] = {
	CASE(sizes),
	CASE(megabytes),
	CASE(small_mtu),
	CASE(path_taken, "rxe has one path"),
	CASE(scatter_gather),
	CASE(inline_data),
	CASE(unsignalled),
	CASE(series_ends_by_itself),
	CASE(series_before_a_fault),
	CASE(full_queue),
	CASE(fence),
	CASE(more_reads_than_allowed),
	CASE(notifications),
	CASE(errors_count_as_solicited, "rxe does not notify"),
	CASE(atomics),
	CASE(atomic_write),
	CASE(psn_wraps),
	CASE(receiver_not_ready),
	CASE(rnr_retries_run_out),
	CASE(retries_run_out),
	CASE(late_responder),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
