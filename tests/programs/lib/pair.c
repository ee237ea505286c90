// SPDX-License-Identifier: GPL-2.0
/* Making and connecting QPs, and checking their memory. */
#include <sys/mman.h>

#include "cm.h"
#include "pair.h"

struct ibv_srq *create_srq(struct end *end, u32 depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 2 } };

	return must(ibv_create_srq(end->pd, &init));
}

struct ibv_ah_attr path_to(const struct end *from, union ibv_gid to)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = to, .sgid_index = from->gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

void create_side(struct side *s, struct end *end, struct side *peer, struct setup setup)
{
	u32 depth = setup.depth ?: 32, sges = setup.sges ?: 4;
	struct ibv_qp_init_attr_ex init = {
		.qp_type = setup.type ?: IBV_QPT_RC,
		.cap = { depth, depth, sges, sges, setup.inline_size ?: 64 },
		.sq_sig_all = setup.signal_all,
		.srq = setup.srq,
		.pd = end->pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
	};

	setup.size = setup.size ?: 16 * KIB;
	*s = (struct side){ .end = end, .peer = peer, .setup = setup };
	s->mem = mmap(NULL, setup.size + 2 * GUARD, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	expect(s->mem != MAP_FAILED);
	memset(s->mem, POISON, setup.size + 2 * GUARD);
	s->mem += GUARD;
	s->mr = must(ibv_reg_mr(end->pd, s->mem, setup.size, ACCESS_ALL));

	if (setup.channel)
		s->channel = must(ibv_create_comp_channel(end->ctx));
	s->send_cq = must(ibv_create_cq(end->ctx, setup.cqe ?: 2 * depth - 1, s, NULL, 0));
	s->recv_cq = must(ibv_create_cq(end->ctx, 2 * depth - 1, s, s->channel, 0));
	init.send_cq = s->send_cq;
	init.recv_cq = s->recv_cq;
	if (over_iwarp())
		init.comp_mask = IBV_QP_INIT_ATTR_PD;
	else if (init.qp_type == IBV_QPT_RC)
		init.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE |
				      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	s->qp = ibv_create_qp_ex(end->ctx, &init);

	/* Cards have no atomic write, and libbnxt_re has no extended QPs at all. */
	init.send_ops_flags &= ~IBV_QP_EX_WITH_ATOMIC_WRITE;
	if (!s->qp && errno == EOPNOTSUPP)
		s->qp = ibv_create_qp_ex(end->ctx, &init);
	init.comp_mask = IBV_QP_INIT_ATTR_PD;
	if (!s->qp && errno == EOPNOTSUPP)
		s->qp = ibv_create_qp_ex(end->ctx, &init);
	expect(s->qp);
}

void destroy_side(struct side *s)
{
	expect_ok(s->ah ? ibv_destroy_ah(s->ah) : 0);
	expect_ok(s->qp ? ibv_destroy_qp(s->qp) : 0);
	expect_ok(ibv_destroy_cq(s->send_cq));
	expect_ok(ibv_destroy_cq(s->recv_cq));
	expect_ok(s->channel ? ibv_destroy_comp_channel(s->channel) : 0);
	expect_ok(ibv_dereg_mr(s->mr));
	check_only_touched(s, 0, s->setup.size);
	munmap(s->mem - GUARD, s->setup.size + 2 * GUARD);
}

static struct rdma_conn_param *param_of(const struct side *s)
{
	static struct rdma_conn_param param;

	param.qp_num = s->qp->qp_num;
	param.initiator_depth = s->setup.reads ?: 4;
	param.responder_resources = param.initiator_depth;
	return &param;
}

static void connect_by_cm(struct pair *p)
{
	struct link link = new_link();

	p->a.id = link.client;
	expect(!rdma_connect(p->a.id, param_of(&p->a)));
	p->b.id = expect_cm(link.listener, CONNECT_REQUEST).cm.id;
	expect(!rdma_destroy_id(link.listener));
	expect(!rdma_accept(p->b.id, param_of(&p->b)));
	expect_cm(p->b.id, ESTABLISHED);
	expect_cm(p->a.id, ESTABLISHED);
}

struct pair *create_pair(struct setup setup)
{
	struct pair *p = must(malloc(sizeof(*p)));

	create_side(&p->b, &end_b, &p->a, setup);
	setup.srq = NULL;
	create_side(&p->a, &end_a, &p->b, setup);
	if (!setup.unconnected && over_iwarp()) {
		connect_by_cm(p);
	} else if (!setup.unconnected) {
		bring_up(&p->a, IBV_QPS_RTS);
		bring_up(&p->b, IBV_QPS_RTS);
	}
	return p;
}

void destroy_pair(struct pair *p)
{
	destroy_side(&p->a);
	destroy_side(&p->b);
	free(p);
}

int step_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	enum {
		INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
		PATH = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
		RETRIES = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY,
	};
	static const int masks[][IBV_QPS_RTS] = {
		[IBV_QPT_RC] = { INIT | IBV_QP_ACCESS_FLAGS,
				 PATH | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
				 IBV_QP_SQ_PSN | RETRIES | IBV_QP_MAX_QP_RD_ATOMIC },
		[IBV_QPT_UC] = { INIT | IBV_QP_ACCESS_FLAGS, PATH, IBV_QP_SQ_PSN },
		[IBV_QPT_UD] = { INIT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN },
	};

	return IBV_QP_STATE | masks[type][state - IBV_QPS_INIT];
}

int step_attr(const struct side *s, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	const struct setup *setup = &s->setup;

	*attr = (struct ibv_qp_attr){
		.qp_state = state,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS_REMOTE & ~setup->denied,
		.ah_attr = path_to(s->end, s->peer->end->gid),
		.path_mtu = setup->mtu ?: IBV_MTU_1024,
		.dest_qp_num = s->peer->qp->qp_num,
		.rq_psn = setup->psn,
		.sq_psn = setup->psn,
		.max_dest_rd_atomic = setup->reads ?: 4,
		.max_rd_atomic = setup->reads ?: 4,
		.min_rnr_timer = 14,	/* 1.28 ms */
		.timeout = setup->timeout ?: 18,
		.retry_cnt = setup->retries ?: 7,
		.rnr_retry = setup->rnr_retries ?: 7,
	};
	return step_mask(s->qp->qp_type, state);
}

void bring_up(struct side *s, enum ibv_qp_state last)
{
	struct ibv_qp_attr attr;

	while (s->qp->state < last) {
		int mask = step_attr(s, s->qp->state + 1, &attr);

		expect_ok(ibv_modify_qp(s->qp, &attr, mask));
		if (s->qp->qp_type == IBV_QPT_UD && !s->ah)
			s->ah = must(ibv_create_ah(s->end->pd, &attr.ah_attr));
	}
}

int set_state(struct side *s, enum ibv_qp_state state)
{
	return ibv_modify_qp(s->qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

/* After a failure. That costs less than new QPs do, and shows that these recover. */
void connect_again(struct pair *p)
{
	expect_ok(set_state(&p->a, IBV_QPS_RESET));
	expect_ok(set_state(&p->b, IBV_QPS_RESET));
	p->a.setup.psn += 0x1000;
	p->b.setup.psn += 0x1000;
	bring_up(&p->a, IBV_QPS_RTS);
	bring_up(&p->b, IBV_QPS_RTS);
}

struct ibv_qp_attr query_qp(struct side *s)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_ok(ibv_query_qp(s->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init));
	return attr;
}

void poison(struct side *s)
{
	memset(s->mem, POISON, s->setup.size);
}

void check_same(const void *actual, const void *expected, size_t len)
{
	const u8 *x = actual, *y = expected;

	if (!memcmp(x, y, len))
		return;
	while (*x == *y)
		x++, y++;
	fail("byte %td of %zu is %#x, expected %#x", x - (u8 *)actual, len, *x, *y);
}

static void check_poison(const struct side *s, const u8 *from, const u8 *end)
{
	if (*from == POISON && !memcmp(from, from + 1, end - from - 1))
		return;
	while (*from == POISON)
		from++;
	fail("the byte at offset %td was overwritten", from - s->mem);
}

void check_only_touched(const struct side *s, size_t at, size_t len)
{
	check_poison(s, s->mem - GUARD, s->mem + at);
	check_poison(s, s->mem + at + len, s->mem + s->setup.size + GUARD);
}

/*
 * Whether the two ends' memory starts with the same @len bytes, while they may be arriving.
 * memcmp() will not do: it reads a byte that differs a second time, and returns 0 if the byte
 * has arrived in between, whatever follows it.
 */
bool has_landed(const struct pair *p, size_t len)
{
	for (size_t at = 0; at < len; at++) {
		if (__atomic_load_n(&p->a.mem[at], __ATOMIC_ACQUIRE) !=
		    __atomic_load_n(&p->b.mem[at], __ATOMIC_ACQUIRE))
			return false;
	}
	return true;
}
