// SPDX-License-Identifier: GPL-2.0
/* Malformed packets, sent over the test's own link in the name of end a. */
#include <infiniband/opcode.h>

#include "lib/frame.h"
#include "lib/pair.h"

#define OP(name)	IBV_OPCODE_##name
#define WRITE(part)	IBV_OPCODE_RC_RDMA_WRITE_##part
#define PSN		100

/* Only side b is up: its peer neither answers it nor minds what it says. */
static struct pair *new_target(enum ibv_qp_type type)
{
	struct pair *p = new_pair(.type = type, .psn = PSN, .unconnected = true, .timeout = 24,
				  .depth = 7);

	expect(!one_device());
	bring_up(&p->b, IBV_QPS_RTS);
	return p;
}

static struct frame frame_to(struct pair *p, u8 opcode)
{
	return (struct frame){ opcode, .pkey = 0xffff, .qpn = p->b.qp->qp_num, .psn = PSN };
}

static void put_reth(struct frame *f, struct pair *p, long offset, u32 len)
{
	put_field(f, (uintptr_t)p->b.mem + offset, 8);
	put_field(f, p->b.mr->rkey, 4);
	put_field(f, len, 4);
}

static struct frame good_send(struct pair *p)
{
	static const u8 opcodes[] = {
		[IBV_QPT_RC] = OP(RC_SEND_ONLY),
		[IBV_QPT_UC] = OP(UC_SEND_ONLY),
		[IBV_QPT_UD] = OP(UD_SEND_ONLY),
	};
	struct frame f = frame_to(p, opcodes[p->b.qp->qp_type]);

	if (p->b.ah) {
		put_field(&f, QKEY, 4);
		put_field(&f, p->a.qp->qp_num, 4);
	}
	put_random(&f, 16);
	return f;
}

/* The receive with id 1 is still there, and an undamaged frame fills it. */
static void expect_still_receives(struct pair *p)
{
	struct frame f = good_send(p);
	int grh = p->b.ah ? GRH : 0;

	expect_empty(p->b.recv_cq);
	expect_untouched(&p->b);
	send_frame(&f);
	expect_eq(received(&p->b, 1).byte_len, grh + 16);
	expect_same(p->b.mem + grh, f.body + f.len - 16, 16);
}

static void expect_drop(const struct frame *f, const char *name)
{
	u64 before = counter(&end_b, name);

	send_frame(f);
	wait_until(counter(&end_b, name) > before);
	expect_eq(counter(&end_b, name), before + 1);
}

#define for_each_transport(type) \
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++)

/* Shows that the other cases' frames lack nothing but what they mean to. */
static void undamaged(void)
{
	for_each_transport(type) {
		struct pair *p = new_target(type);

		post_recv(&p->b, .id = 1, .len = 100);
		expect_still_receives(p);
	}
}

#define FRAME(member)	FIELD(struct frame, member)
#define ON(type)	BIT(IBV_QPT_##type)
#define CONNECTED	(ON(RC) | ON(UC))
#define ANY		(CONNECTED | ON(UD))

static void damaged_headers(void)
{
	static const struct {
		struct field field;
		long value;
		int types;
		const char *counter;
	} rows[] = {
		{ FRAME(cut), 16 + 4, ANY, "drop_malformed" },
		{ FRAME(cut), 16 + BTH_LEN, ANY, "drop_malformed" },
		{ FRAME(cut), 1, ANY, "drop_malformed" },
		{ FRAME(udp_len_error), 400, ANY, "drop_malformed" },
		{ FRAME(udp_len_error), -40, ANY, "drop_malformed" },
		{ FRAME(version), 1, ANY, "drop_malformed" },
		{ FRAME(opcode), OP(RC_COMPARE_SWAP), ON(RC), "drop_malformed" },
		{ FRAME(icrc_error), 1, ANY, "drop_bad_icrc" },
		{ FRAME(opcode), 0x1f, ANY, "drop_bad_opcode" },
		{ FRAME(opcode), 0xff, ANY, "drop_bad_opcode" },
		{ FRAME(opcode), OP(RC_SEND_ONLY), ON(UC) | ON(UD), "drop_bad_opcode" },
		{ FRAME(opcode), OP(UD_SEND_ONLY), CONNECTED, "drop_bad_opcode" },
		{ FRAME(pkey), 0x8001, ANY, "drop_bad_pkey" },
		{ FRAME(qpn), 0, ANY, "drop_no_qp" },
		{ FRAME(qpn), 0xfffff0, ANY, "drop_no_qp" },
		{ FRAME(source_error), 0x40, CONNECTED, "drop_wrong_peer" },
		{ FRAME(body[0]), 0, ON(UD), "drop_bad_qkey" },
		{ FRAME(opcode), OP(UC_SEND_LAST), ON(UC), "drop_sequence" },
		{ FRAME(psn), PSN + 5, ON(RC), "out_of_seq_request" },
		{ FRAME(psn), PSN - 5, ON(RC), "duplicate_request" },
	};

	for_each_transport(type) {
		struct pair *p = new_target(type);

		post_recv(&p->b, .id = 1, .len = 100);
		for_each_row(row, rows) {
			struct frame f = good_send(p);

			note("type %d, %s = %ld", type, row->field.name, row->value);
			set_field(&f, &row->field, row->value);
			if (row->types & BIT(type))
				expect_drop(&f, row->counter);
		}
		expect_still_receives(p);
	}
}

static void padding_without_data(void)
{
	struct pair *p = new_target(IBV_QPT_RC);
	struct frame f = frame_to(p, OP(RC_SEND_ONLY));

	f.pad = 3;
	post_recv(&p->b, .id = 1, .len = 100);
	expect_drop(&f, "drop_malformed");
	expect_still_receives(p);
}

static void qp_not_ready(void)
{
	struct pair *p = new_pair(.psn = PSN, .unconnected = true);
	struct frame f = good_send(p);

	expect_drop(&f, "drop_qp_state");
	bring_up(&p->b, IBV_QPS_INIT);
	post_recv(&p->b, .id = 1, .len = 100);
	expect_drop(&f, "drop_qp_state");
	bring_up(&p->b, IBV_QPS_RTR);
	expect_still_receives(p);
}

/* Writes at the very end of the region, whose packets carry more or less than they declare. */
static void forged_lengths(void)
{
	static const struct {
		u32 declared;
		struct {
			u8 opcode;
			u32 len;
		} packets[2];
	} rows[] = {
		{ 8, { { WRITE(ONLY), 64 } } },
		{ 0, { { WRITE(ONLY), 64 } } },
		{ 64, { { WRITE(ONLY), 8 } } },
		{ 8, { { WRITE(FIRST), MTU } } },
		{ 2 * MTU, { { WRITE(FIRST), 8 } } },
		{ MTU + 64, { { WRITE(ONLY), MTU + 64 } } },
		{ MTU + 8, { { WRITE(FIRST), MTU }, { WRITE(LAST), 64 } } },
		{ MTU + 8, { { WRITE(FIRST), MTU }, { WRITE(MIDDLE), MTU } } },
		{ MTU + 8, { { WRITE(FIRST), MTU }, { OP(RC_SEND_LAST), 64 } } },
	};

	for_each_row(row, rows) {
		struct pair *p = new_target(IBV_QPT_RC);
		u64 dropped = counter(&end_b, "drop_malformed");
		size_t start = p->b.setup.size - row->declared;
		int count = row->packets[1].len ? 2 : 1;

		note("row %td", row - rows);
		for (int i = 0; i < count; i++) {
			struct frame f = frame_to(p, row->packets[i].opcode);

			f.psn += i;
			if (!i)
				put_reth(&f, p, start, row->declared);
			put_random(&f, row->packets[i].len);
			send_frame(&f);
		}
		wait_until(state_of(&p->b) == IBV_QPS_ERR ||
			   counter(&end_b, "drop_malformed") > dropped);
		expect_only_touched(&p->b, start, (count - 1) * MTU);
		destroy_pair(p);
	}
	expect_works(new_pair());
}

static struct frame response(struct pair *p, u8 opcode, int psn_error, size_t len)
{
	struct frame f = frame_to(p, opcode);

	f.psn += psn_error;
	put_field(&f, 0x1f000001, 4);	/* an ACK without credits, of one message */
	put_random(&f, len);
	return f;
}

static void stale_responses(void)
{
	struct pair *p = new_target(IBV_QPT_RC);
	struct frame f = response(p, OP(RC_RDMA_READ_RESPONSE_ONLY), 0, 64);

	expect_drop(&f, "drop_stale_response");
	post(&p->b, IBV_WR_RDMA_READ, .len = 64);
	for (int error = -9; error <= 9; error += 18) {
		struct frame wrong = response(p, OP(RC_RDMA_READ_RESPONSE_ONLY), error, 64);

		expect_drop(&wrong, "drop_stale_response");
	}
	expect_empty(p->b.send_cq);
	expect_untouched(&p->b);
	send_frame(&f);
	sent(&p->b, 0);
	expect_same(p->b.mem, f.body + 4, 64);
}

/* Whether it is dropped or fails the request, a response of the wrong shape places nothing. */
static void forged_responses(void)
{
	static const struct {
		enum ibv_wr_opcode request;
		u8 opcode;
		size_t len;
	} rows[] = {
		{ IBV_WR_RDMA_READ, OP(RC_RDMA_READ_RESPONSE_ONLY), 64 },
		{ IBV_WR_RDMA_READ, OP(RC_RDMA_READ_RESPONSE_ONLY), 4 },
		{ IBV_WR_RDMA_READ, OP(RC_RDMA_READ_RESPONSE_FIRST), MTU },
		{ IBV_WR_RDMA_READ, OP(RC_ATOMIC_ACKNOWLEDGE), 8 },
		{ IBV_WR_RDMA_WRITE, OP(RC_RDMA_READ_RESPONSE_ONLY), 8 },
		{ IBV_WR_RDMA_WRITE, OP(RC_ATOMIC_ACKNOWLEDGE), 8 },
	};

	for_each_row(row, rows) {
		struct pair *p = new_target(IBV_QPT_RC);
		struct frame f = response(p, row->opcode, 0, row->len);
		u64 packets = counter(&end_b, "rcvd_pkts");

		note("row %td", row - rows);
		post(&p->b, row->request, .len = 8);
		send_frame(&f);
		wait_until(counter(&end_b, "rcvd_pkts") > packets);
		expect_ok(set_state(&p->b, IBV_QPS_ERR));
		expect(next_wc(p->b.send_cq).status != IBV_WC_SUCCESS);
		expect_untouched(&p->b);
		destroy_pair(p);
	}
}

/* End b's interface has end a's address too, so the QP's peer is within the device. */
static void posing_as_local_peer(void)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct pair *p = new_target(type);
		struct frame f = good_send(p);

		post_recv(&p->b, .id = 1, .len = 100);
		expect_drop(&f, "drop_wrong_peer");
		expect_empty(p->b.recv_cq);
		expect_untouched(&p->b);
	}
}

static const struct test_case cases[] = {
	CASE(undamaged),
	CASE(damaged_headers, "rxe counts no drops"),
	CASE(padding_without_data, "rxe counts no drops"),
	CASE(qp_not_ready, "rxe counts no drops"),
	CASE(forged_lengths, "rxe counts no drops"),
	CASE(stale_responses, "rxe counts no drops"),
	CASE(forged_responses, "not meant for the in-tree stack"),
	CASE(posing_as_local_peer, "rxe counts no drops"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
