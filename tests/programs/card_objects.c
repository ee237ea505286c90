// SPDX-License-Identifier: GPL-2.0
/* Objects of a card, with attributes that are the same in every run and differ from each other. */
#include <sys/mman.h>

#include "lib/pair.h"

#define HUGE_PAGE	(2 * MIB)
#define SEND_DOORBELL	0x800

static struct ibv_ah_attr *mark_path(struct ibv_ah_attr *path)
{
	path->sl = 3;
	path->grh.traffic_class = 0x68;
	path->grh.flow_label = 0x12345;
	return path;
}

static void step(struct side *s, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr;
	int mask = step_attr(s, state, &attr);

	mark_path(&attr.ah_attr);
	attr.sq_psn = 0x345678;
	attr.max_rd_atomic = 3;
	attr.max_dest_rd_atomic = 8;
	expect_ok(ibv_modify_qp(s->qp, &attr, mask));
}

/* Go round every state, changing on the way what can be changed in INIT and RTS. */
static void tour(struct side *s)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.qkey = QKEY + 1,
		.min_rnr_timer = 9,
	};
	int mask = s->qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;

	step(s, IBV_QPS_INIT);
	attr.qp_state = IBV_QPS_INIT;
	if (s->qp->qp_type == IBV_QPT_RC)
		attr.qp_access_flags = ACCESS_REMOTE;
	expect_ok(ibv_modify_qp(s->qp, &attr, IBV_QP_STATE | mask));
	step(s, IBV_QPS_RTR);
	step(s, IBV_QPS_RTS);

	attr.qp_state = IBV_QPS_RTS;
	attr.qp_access_flags = s->qp->qp_type == IBV_QPT_RC ? IBV_ACCESS_REMOTE_READ : 0;
	if (s->qp->qp_type == IBV_QPT_RC)
		mask |= IBV_QP_MIN_RNR_TIMER;
	expect_ok(ibv_modify_qp(s->qp, &attr, IBV_QP_STATE | mask));
	expect_eq(state_of(s), IBV_QPS_RTS);
	expect_ok(set_state(s, IBV_QPS_ERR));
	expect_ok(set_state(s, IBV_QPS_RESET));
}

/* Make a QP that is its own peer, with its CQs and region, and take it on the tour. */
static struct side *toured(struct setup setup)
{
	struct side *s = must(malloc(sizeof(*s)));

	create_side(s, &end_a, s, setup);
	tour(s);
	return s;
}

/* Thor has neither UC nor multicast. */
static void make_objects(bool with_uc_and_multicast)
{
	union ibv_gid group = parse_gid("ff0e::1:2");
	struct ibv_srq *srq = create_srq(&end_a, 100);
	struct side *sides[] = {
		toured((struct setup){ .psn = 0xabcdef, .retries = 5, .rnr_retries = 6 }),
		toured((struct setup){ .srq = srq, .depth = 200, .sges = 1, .signal_all = true }),
		toured(with_uc_and_multicast ?
		       (struct setup){ .type = IBV_QPT_UC, .mtu = IBV_MTU_512, .sges = 9 } :
		       (struct setup){ .mtu = IBV_MTU_512, .sges = 5, .depth = 5000 }),
		toured((struct setup){ .type = IBV_QPT_UD, .size = 1, .channel = true }),
	};
	struct ibv_mr *mr = must(ibv_reg_mr(end_a.pd, sides[0]->mem, 100, IBV_ACCESS_REMOTE_READ));
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1000, NULL, NULL, 1));
	struct ibv_ah_attr path = path_to(&end_a, end_a.gid);
	struct ibv_ah *ah = must(ibv_create_ah(end_a.pd, mark_path(&path)));

	expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 7 }, IBV_SRQ_LIMIT));
	if (with_uc_and_multicast) {
		expect_ok(ibv_attach_mcast(sides[3]->qp, &group, 0));
		expect_ok(ibv_detach_mcast(sides[3]->qp, &group, 0));
	}

	expect_ok(ibv_destroy_ah(ah));
	expect_ok(ibv_destroy_cq(cq));
	expect_ok(ibv_dereg_mr(mr));
	for_each_row(s, sides)
		destroy_side(*s);
	expect_ok(ibv_destroy_srq(srq));
}

static void every_kind(void)
{
	make_objects(true);
}

static void rc_and_ud(void)
{
	make_objects(false);
}

/* One message at a time, each with its event, so that the doorbells are the same in every run. */
static void doorbells(void)
{
	struct pair *p = new_pair(.channel = true, .depth = 3);
	struct ibv_cq *cq;
	void *context;

	for (int i = 0; i < 10; i++) {
		post_recv(&p->b, .id = i, .len = 100);
		expect_empty(p->b.recv_cq);
		expect_ok(ibv_req_notify_cq(p->b.recv_cq, i % 2));
		expect_empty(p->b.recv_cq);
		post(&p->a, IBV_WR_SEND, .id = i, .len = 100, .flags = IBV_SEND_SOLICITED);
		sent(&p->a, i);
		expect_ok(ibv_get_cq_event(p->b.channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
		received(&p->b, i);
	}
	destroy_pair(p);
}

/* A second event needs the kernel to have seen to the first. */
static void srq_events(void)
{
	struct ibv_srq *srq = create_srq(&end_b, 4);
	struct pair *p = new_pair(.srq = srq);

	for (int i = 0; i < 3; i++) {
		post_recv(&p->b, .id = i, .len = 8);
		expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 1 },
					 IBV_SRQ_LIMIT));
		post(&p->a, IBV_WR_SEND, .len = 8);
		sent(&p->a, 0);
		received(&p->b, i);
		expect_event(&end_b, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
	}
}

/* The right to be read is not one to be written. Thor has the two bits in both orders. */
static const struct {
	enum ibv_wr_opcode allowed, refused;
	int access;
} one_sided[] = {
	{ IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_WRITE },
};

static void key_rights(void)
{
	for_each_row(row, one_sided) {
		struct pair *p = new_pair();
		struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, p->b.mem, 100,
						    IBV_ACCESS_LOCAL_WRITE | row->access));

		post(&p->a, row->allowed, .id = 1, .len = 100, .rkey = mr->rkey);
		sent(&p->a, 1);
		post(&p->a, row->refused, .id = 2, .len = 100, .rkey = mr->rkey);
		expect_send(&p->a, 2, IBV_WC_REM_ACCESS_ERR);
		expect_event(&end_b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	}
}

static void qp_rights(void)
{
	for_each_row(row, one_sided) {
		struct pair *p = new_pair(.denied = ACCESS_REMOTE & ~row->access);

		post(&p->a, row->allowed, .id = 1, .len = 100);
		sent(&p->a, 1);
		post(&p->a, row->refused, .id = 2, .len = 100);
		expect_send(&p->a, 2, IBV_WC_REM_INV_REQ_ERR);
	}
}

static void overflow(void)
{
	struct pair *p = new_pair(.cqe = 1);

	for (int i = 0; i <= p->a.send_cq->cqe + 1; i++)
		post(&p->a, IBV_WR_RDMA_WRITE, .len = 8);
	expect_event(&end_a, IBV_EVENT_CQ_ERR, p->a.send_cq);
}

/* The CQ goes while its notification may be on the way, and another takes its memory. */
static void unseen_event(void)
{
	for (int i = 0; i < 3; i++) {
		struct pair *p = new_pair(.channel = true);

		expect_ok(ibv_req_notify_cq(p->b.recv_cq, 0));
		expect_empty(p->b.recv_cq);
		expect_works(p);
		destroy_pair(p);
	}
}

/* The region starts inside a huge page, and the write crosses into the next. */
static void huge_pages(void)
{
	u8 *memory = must(aligned_alloc(HUGE_PAGE, 2 * HUGE_PAGE)), *target;
	struct pair *p = new_pair();
	struct ibv_mr *mr;

	memset(memory, 0, 2 * HUGE_PAGE);
	expect_ok(madvise(memory, 2 * HUGE_PAGE, 25 /* MADV_COLLAPSE */));
	mr = must(ibv_reg_mr(end_b.pd, memory + 5000, 2 * HUGE_PAGE - 9000,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	target = memory + HUGE_PAGE - 3000;
	fill_random(p->a.mem, 10000);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 10000, .to = target - p->b.mem, .rkey = mr->rkey);
	sent(&p->a, 0);
	expect_same(target, p->a.mem, 10000);
	expect(!target[-1] && !target[10000]);
}

/* One small file is mapped again and again, for more pages than two single tables can list. */
static void vast_region(void)
{
	size_t piece = 4 * MIB, size = 260 * piece;
	u8 *memory = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int file = memfd_create("piece", 0);
	struct pair *p = new_pair();
	struct ibv_mr *mr;

	expect(memory != MAP_FAILED && !ftruncate(file, piece));
	for (size_t at = 0; at < size; at += piece)
		expect(mmap(memory + at, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			    file, 0) == memory + at);
	mr = must(ibv_reg_mr(end_b.pd, memory, size,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	fill_random(p->a.mem, 10000);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 10000, .to = memory + size - 10000 - p->b.mem,
	     .rkey = mr->rkey);
	sent(&p->a, 0);
	expect_same(memory + piece - 10000, p->a.mem, 10000);
}

/* The one atomic that every version of libbnxt_re can do. */
static void swaps(void)
{
	struct pair *p = new_pair();
	u64 *target = (u64 *)p->b.mem, *before = (u64 *)p->a.mem;

	*target = 7;
	post(&p->a, IBV_WR_ATOMIC_CMP_AND_SWP, .len = 8, .operand = 7, .swap = BIT(40));
	expect_eq(sent(&p->a, 0).opcode, IBV_WC_COMP_SWAP);
	expect_eq(*before, 7);
	post(&p->a, IBV_WR_ATOMIC_CMP_AND_SWP, .len = 8, .operand = 7, .swap = 9);
	sent(&p->a, 0);
	expect_eq(*before, BIT(40));
	expect_eq(*target, BIT(40));
}

/* The list has as many entries as the card takes, and runs backwards through memory. */
static void lists(void)
{
	struct ibv_sge from[64], to[64];
	struct ibv_device_attr attr;
	struct pair *p;

	expect_ok(ibv_query_device(end_a.ctx, &attr));
	expect(attr.max_sge > 1 && attr.max_sge <= ARRAY_SIZE(from));
	p = new_pair(.sges = attr.max_sge);
	for (int i = 0; i < attr.max_sge; i++) {
		u32 at = (attr.max_sge - i) * 200;

		from[i] = (struct ibv_sge){ (uintptr_t)p->a.mem + at, 100 + i, p->a.mr->lkey };
		to[i] = (struct ibv_sge){ (uintptr_t)p->b.mem + at, 100 + i, p->b.mr->lkey };
		fill_random(p->a.mem + at, from[i].length);
	}
	post_recv(&p->b, .sge = to, .sges = attr.max_sge);
	post(&p->a, IBV_WR_SEND, .sge = from, .sges = attr.max_sge);
	received(&p->b, 0);
	expect_same(p->b.mem, p->a.mem, p->a.setup.size);
}

/* Ring for a's QP through b's doorbell page, which keel_connectx maps at offset 0. */
static void foreign_doorbell(void)
{
	u64 *page = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, end_b.ctx->cmd_fd, 0);
	struct pair *p = new_pair();

	expect(page != MAP_FAILED);
	__atomic_store_n(page + SEND_DOORBELL / sizeof(*page), htobe64(p->a.qp->qp_num << 8),
			 __ATOMIC_SEQ_CST);
	expect_works(p);
}

/* $KEY opens $ADDRESS for the kernel, and must do so for nobody else. */
static void foreign_key(void)
{
	u32 key = strtoul(must(getenv("KEY")), NULL, 0);
	u64 address = strtoull(must(getenv("ADDRESS")), NULL, 0);
	struct pair *p = new_pair();

	post(&p->a, IBV_WR_RDMA_WRITE, .sge = &(struct ibv_sge){ address, 100, key }, .sges = 1);
	expect_send(&p->a, 0, IBV_WC_LOC_PROT_ERR);
	expect_untouched(&p->b);

	p = new_pair();
	post(&p->a, IBV_WR_RDMA_READ, .len = 100, .rkey = key, .to = address - (uintptr_t)p->b.mem);
	expect_send(&p->a, 0, IBV_WC_REM_ACCESS_ERR);
	expect_untouched(&p->a);
}

static const struct test_case cases[] = {
	CASE(every_kind),
	CASE(rc_and_ud),
	CASE(doorbells),
	CASE(srq_events),
	CASE(key_rights),
	CASE(qp_rights),
	CASE(overflow),
	CASE(unseen_event),
	CASE(huge_pages),
	CASE(vast_region),
	CASE(swaps),
	CASE(lists),
	CASE(foreign_doorbell),
	CASE(foreign_key),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
