// SPDX-License-Identifier: GPL-2.0
/* RoCEv2 packets for a QP at end b, in the name of a peer at end a that does not exist. */
#include <infiniband/opcode.h>

#include "bystander.h"
#include "lib/bytes.h"
#include "lib/frame.h"
#include "util.h"

#define OP(name)	IBV_OPCODE_##name
#define HAS(name)	BIT(OP(name))
#define PATH_MTU	256
#define PEER_QPN	0x777777
#define PSN_MASK	0xffffff
#define ACK		0x1f

/* The library's list ends before these. */
enum {
	OP(SEND_LAST_WITH_INVALIDATE)	= 0x16,
	OP(SEND_ONLY_WITH_INVALIDATE)	= 0x17,
	OP(ATOMIC_WRITE)		= 0x1d,
};

/* Which opcodes, less their service, have which header. */
#define WITH_RANGE	(HAS(RDMA_WRITE_FIRST) | HAS(RDMA_WRITE_ONLY) | HAS(ATOMIC_WRITE) | \
			 HAS(RDMA_WRITE_ONLY_WITH_IMMEDIATE) | HAS(RDMA_READ_REQUEST))
#define WITH_OPERANDS	(HAS(COMPARE_SWAP) | HAS(FETCH_ADD))
#define WITH_ACK	(HAS(RDMA_READ_RESPONSE_FIRST) | HAS(RDMA_READ_RESPONSE_LAST) | \
			 HAS(RDMA_READ_RESPONSE_ONLY) | HAS(ACKNOWLEDGE) | HAS(ATOMIC_ACKNOWLEDGE))
#define WITH_WORD	(HAS(SEND_LAST_WITH_IMMEDIATE) | HAS(SEND_ONLY_WITH_IMMEDIATE) | \
			 HAS(RDMA_WRITE_LAST_WITH_IMMEDIATE) | HAS(SEND_LAST_WITH_INVALIDATE) | \
			 HAS(RDMA_WRITE_ONLY_WITH_IMMEDIATE) | HAS(SEND_ONLY_WITH_INVALIDATE))
#define WITHOUT_PAYLOAD	(WITH_OPERANDS | HAS(RDMA_READ_REQUEST) | HAS(ACKNOWLEDGE) | \
			 HAS(ATOMIC_ACKNOWLEDGE))
#define RESPONSES	(WITH_ACK | HAS(RDMA_READ_RESPONSE_MIDDLE))

/* The opcodes of a message's packets. */
struct message {
	u8 only, first, middle, last;
};

/* A request packet that b has sent. */
struct question {
	u8 opcode;
	u32 psn, length;
};

static struct ibv_qp peer_qp = { .qp_num = PEER_QPN };
static struct ibv_mr peer_mr = { .length = 16 * KIB, .rkey = 1 };
static struct side peer = { &end_a, .qp = &peer_qp, .mr = &peer_mr };

static struct side b, plain_sides[IBV_QPT_UD + 1];	/* kept, as they take long to make */
static struct ibv_mw *window;
static union ibv_gid group;
static bool has_joined;
static struct question questions[64];
static size_t asked, answered;
static int tap;

static void hear(void)
{
	size_t bth = over_ipv4() ? 28 : 48;
	u8 wire[128];

	while (recv(tap, wire, sizeof(wire), MSG_DONTWAIT) > 0)
		if (get_be(wire + bth + 5, 3) == PEER_QPN && !(BIT(wire[bth] % 32) & RESPONSES))
			questions[asked++ % ARRAY_SIZE(questions)] = (struct question){
				wire[bth], get_be(wire + bth + 9, 3), get_be(wire + bth + 24, 4)
			};
}

static void drain(void)
{
	if (!b.qp)
		return;
	drain_cq(b.send_cq);
	drain_cq(b.recv_cq);
}

static bool is_plain(const struct setup *setup)
{
	return !setup->srq && !setup->cqe;
}

static void end(void)
{
	if (!b.qp)
		return;
	drain();
	expect_ok(has_joined ? ibv_detach_mcast(b.qp, &group, 0) : 0);
	expect_ok(window ? ibv_dealloc_mw(window) : 0);
	if (is_plain(&b.setup)) {
		expect_ok(set_state(&b, IBV_QPS_RESET));
		expect_only_touched(&b, 0, b.setup.size);
		plain_sides[b.qp->qp_type] = b;
	} else {
		destroy_side(&b);
		expect_ok(b.setup.srq ? ibv_destroy_srq(b.setup.srq) : 0);
	}
	b.qp = NULL;
	window = NULL;
	has_joined = false;
	hear();
	answered = asked;
}

static void new_qp(void)
{
	struct setup setup = { .size = 16 * KIB, .mtu = IBV_MTU_256, .depth = 7 };

	setup.type = one_of(IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RC);
	plainly(end);
	setup.psn = one_of(100, PSN_MASK - 2, PSN_MASK / 2);
	setup.timeout = one_of(18, 1);
	setup.retries = one_of(7, 1);
	setup.rnr_retries = one_of(7, 1);
	setup.reads = one_of(4, 1);
	setup.cqe = sometimes();
	setup.denied = rarely() ? ACCESS_REMOTE : 0;
	setup.srq = sometimes() ? create_srq(&end_b, 7) : NULL;
	b = plain_sides[setup.type];
	b.setup = setup;
	if (!b.qp || !is_plain(&setup))
		create_side(&b, &end_b, &peer, setup);
	bring_up(&b, rarely() ? IBV_QPS_RTR : IBV_QPS_RTS);
}

/* Mostly it revives a QP that has failed. Returns the PSN that the QP expects. */
static u32 need_qp(void)
{
	struct ibv_qp_attr attr;

	if (!b.qp)
		plainly(new_qp);
	attr = query_qp(&b);
	if (attr.rq_psn != b.setup.psn)
		got_through();
	if (rarely() || attr.qp_state < IBV_QPS_SQE)
		return attr.rq_psn;
	drain();
	expect_ok(set_state(&b, IBV_QPS_RESET));
	bring_up(&b, IBV_QPS_RTS);
	hear();
	answered = asked;
	return b.setup.psn;
}

static struct ibv_sge some_target(u32 length)
{
	struct ibv_sge own = memory_of(&b);

	if (!sometimes() && window)
		own.lkey = window->rkey;
	return some_range(own, length);
}

static u8 some_syndrome(void)
{
	u8 bad = one_of(0x60, 0x21, 0x61, 0x62, 0x63, 0x64, 0x40);

	return sometimes() ? bad : ACK;
}

static void put_headers(struct frame *f, u32 total)
{
	u32 has = BIT(f->opcode % 32);

	if (b.ah)
		put_field(f, number(QKEY) << 32 | PEER_QPN, 8);
	if (has & (WITH_RANGE | WITH_OPERANDS)) {
		struct ibv_sge range = some_target(total);

		put_field(f, range.addr, 8);
		put_field(f, range.lkey, 4);
		if (has & WITH_RANGE)
			put_field(f, range.length, 4);
	}
	if (has & WITH_ACK)
		put_field(f, some_syndrome() << 24 | 1, 4);
	if (has & (WITH_OPERANDS | HAS(ATOMIC_ACKNOWLEDGE)))
		put_field(f, 1, 8);
	if (has & WITH_OPERANDS)
		put_field(f, POISON * 0x0101010101010101ULL, 8);
	if (has & WITH_WORD)
		put_field(f, some_target(0).lkey, 4);
}

static void damage(struct frame *f)
{
	f->opcode = number(f->opcode);
	f->pkey = number(f->pkey);
	f->qpn = number(f->qpn);
	f->pad = number(f->pad) % 16;
	f->version = rarely();
	f->cut = size_up_to(0, BTH_LEN + f->len);
	f->udp_len_error = number(0);
	f->icrc_error = rarely();
	f->source_error = number(0);
	spoil_wire(f->body, f->len < 32 ? f->len : 32);
}

static void send_packet(u8 opcode, u32 psn, u32 total, u32 payload)
{
	static const u8 services[] = { [IBV_QPT_UC] = OP(UC), [IBV_QPT_UD] = OP(UD) };
	struct frame f = {
		services[b.qp->qp_type] | opcode, .pkey = 0xffff, .qpn = b.qp->qp_num,
		.psn = number(psn) & PSN_MASK, .no_ack = pick(2),
	};

	put_headers(&f, total);
	payload = size_up_to(BIT(opcode) & WITHOUT_PAYLOAD ? 0 : payload, 1200);
	f.pad = -payload % 4;
	f.len += payload + f.pad;
	if (has_joined && !sometimes()) {
		f.group = &group;
		f.qpn = 0xffffff;
	}
	if (sometimes())
		damage(&f);
	send_frame(&f);
}

static void send_message(const struct message *m, u32 psn, u32 total)
{
	u32 left = total;

	for (; left > PATH_MTU; left -= PATH_MTU)
		send_packet(left == total ? m->first : m->middle, psn++, total, PATH_MTU);
	send_packet(left == total ? m->only : m->last, psn, total, left);
}

#define MESSAGE(kind, with...) \
	{ OP(kind##_ONLY##with), OP(kind##_FIRST), OP(kind##_MIDDLE), OP(kind##_LAST##with) }

static void message(void)
{
	static const struct message messages[] = {
		MESSAGE(SEND), MESSAGE(RDMA_WRITE), MESSAGE(SEND, _WITH_IMMEDIATE),
		MESSAGE(RDMA_WRITE, _WITH_IMMEDIATE), MESSAGE(SEND, _WITH_INVALIDATE),
	};
	const struct message *m = pick_row(messages);
	u32 total = one_of(16, 600, 0, PATH_MTU, PATH_MTU + 1);

	send_message(m, need_qp(), total);
}

/* One that has a response with data, and that may be a repeat. */
static void ask(void)
{
	u8 opcode = one_of(OP(RDMA_READ_REQUEST), OP(FETCH_ADD), OP(COMPARE_SWAP),
			   OP(ATOMIC_WRITE));
	u32 back = one_of(0, 0, 0, 1, 2, 3);
	u32 total = opcode == OP(RDMA_READ_REQUEST) ? one_of(16, 600, 0, 16 * KIB) : 8;

	send_packet(opcode, need_qp() - back, total, total);
}

static void stray(void)
{
	u8 opcode = pick(32);
	u32 psn = need_qp(), length = one_of(PATH_MTU, 8, 0);

	hear();
	if (BIT(opcode) & RESPONSES)
		psn = questions[answered % ARRAY_SIZE(questions)].psn;
	send_packet(opcode, psn, length + one_of(0, PATH_MTU), length);
}

/* Mostly to the oldest request that has had no response. */
static void respond(void)
{
	static const struct message data = MESSAGE(RDMA_READ_RESPONSE);
	const struct question *q;

	answered += one_of(0, 0, 0, 1, 2, -1);
	need_qp();
	hear();
	if (answered >= asked)
		answered = asked - 1;
	q = &questions[answered++ % ARRAY_SIZE(questions)];
	if (q->opcode == OP(RDMA_READ_REQUEST))
		send_message(&data, q->psn, q->length % (4 * KIB));
	else
		send_packet(BIT(q->opcode % 32) & WITH_OPERANDS ? OP(ATOMIC_ACKNOWLEDGE) :
								  OP(ACKNOWLEDGE), q->psn, 0, 0);
}

static void b_requests(void)
{
	if (!b.qp)
		plainly(new_qp);
	post_some_request(&b, 0);
}

static void b_receives(void)
{
	need_qp();
	post_some_receive(&b, 0);
}

static void bind_window(void)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_BIND_MW };
	struct ibv_mw_bind_info bind;
	struct ibv_sge range;

	need_qp();
	window = window ?: must(ibv_alloc_mw(end_b.pd, one_of(IBV_MW_TYPE_2, IBV_MW_TYPE_1)));
	range = some_range(memory_of(&b), 4 * KIB);
	bind = (struct ibv_mw_bind_info){ b.mr, range.addr, range.length, number(ACCESS_REMOTE) };
	wr.bind_mw = (typeof(wr.bind_mw)){ window, ibv_inc_rkey(window->rkey), bind };
	if (window->type == IBV_MW_TYPE_1)
		ibv_bind_mw(b.qp, window, &(struct ibv_mw_bind){ .bind_info = bind });
	else if (!ibv_post_send(b.qp, &wr, &bad))
		window->rkey = wr.bind_mw.rkey;
}

static void join(void)
{
	need_qp();
	has_joined = has_joined || !ibv_attach_mcast(b.qp, &group, 0);
}

static void change_state(void)
{
	need_qp();
	set_state(&b, one_of(IBV_QPS_SQD, IBV_QPS_RTS, IBV_QPS_ERR, IBV_QPS_RESET));
}

static void set_up(void)
{
	group = parse_gid(over_ipv4() ? "239.1.2.3" : "ff0e::1");
	tap = open_tap();
}

const struct target roce_target = {
	"roce", 60,
	ACTIONS(ACTION(message), ACTION(message), ACTION(ask), ACTION(stray), ACTION(respond),
		ACTION(respond), ACTION(b_requests), ACTION(b_receives),
		ACTION(bind_window), ACTION(join), ACTION(change_state), ACTION(new_qp),
		ACTION(linger)),
	SEEDS("b_receives message:0001 message:0101 ask ask:01 ask:0103 ask:03",
	      "b_requests b_requests:0101 b_requests:03 respond respond:01 respond:02",
	      "bind_window b_receives message:01 ask message:04",
	      "new_qp:01 b_receives message:0001 message:0101 stray",
	      "new_qp:02 b_receives message join b_receives message"),
	set_up, NULL, end,
};
