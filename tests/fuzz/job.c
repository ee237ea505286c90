// SPDX-License-Identifier: GPL-2.0
/* The packets of a job, from the phantom to an RU QP at end b. */
#include "bystander.h"
#include "lib/frame.h"
#include "lib/job_packet.h"
#include "lib/rank.h"
#include "util.h"

#define JOB		0x123456
#define QPN		13
#define OPEN		(16 * KIB)	/* of the rank's memory, after a page that is not */
#define PIECE		64
#define CONTEXT		7		/* what we call b's flows */

enum { REQUEST = 2, ACK = 8, NACK = 10 };
enum { SYN = 0x04, ACK_REQUEST = 0x08, REPEATED = 0x10 };
enum { WRITE = 1, READ = 2, SEND = 5 };
enum { FIRST = 1, LAST = 2, IMMEDIATE = 4, RELATIVE = 8 };

static struct flow {
	u16 id, context;		/* the second is b's, once we have heard it */
	u32 first, base, next;		/* PSNs */
} flow;

static struct rank *b;
static struct packet questions[64];	/* b's requests */
static size_t asked, answered;
static int fd, tap;

static struct ibv_sge open_memory(void)
{
	return (struct ibv_sge){ 0, OPEN, b->mr->rkey };
}

static void hear(void)
{
	struct captured heard;

	while (capture(tap, &heard)) {
		if (heard.packet.type == REQUEST)
			questions[asked++ % ARRAY_SIZE(questions)] = heard.packet;
		else if (heard.answer.destination_pdc == flow.id)
			flow.context = heard.answer.source_pdc;
	}
}

static void say(u8 *bytes, size_t size)
{
	spoil_wire(bytes, REQUEST_LEN);
	send_job_bytes(fd, bytes, size_up_to(size, MAX_JOB_PACKET), rarely());
}

static void new_flow(void)
{
	u32 first = one_of(100, 0xfffffffe, 0x7ffffffe);

	flow = (struct flow){ 1 + pick(4), 0, first, first, first };
}

static void send_request(struct packet p, u32 psn)
{
	bool opening = !flow.context || rarely();
	u8 bytes[MAX_JOB_PACKET];

	p.type = REQUEST;
	p.next_header = 3;
	p.pds_flags = (opening ? SYN : 0) | one_of(ACK_REQUEST, 0, REPEATED);
	p.psn = psn;
	p.clear_offset = flow.base - 1 - psn;
	p.source_pdc = flow.id;
	p.destination_pdc = opening ? psn - flow.first : flow.context;
	p.ses_flags |= RELATIVE;
	p.job = JOB;
	p.pid = QPN;
	say(bytes, encode_packet(&p, bytes));
}

/* Its packets come in any order, and some twice or never. */
static void message(void)
{
	u8 opcode = one_of(SEND, WRITE), flags = one_of(0, IMMEDIATE);
	u32 count = 1 + pick(3), shift = pick(count), total = count * PIECE - one_of(0, 1, PIECE);
	struct ibv_sge range = some_range(open_memory(), total);

	for (u32 i = 0; i < count; i++) {
		u32 n = (i + shift + rarely()) % count, offset = n * PIECE;
		u64 length = n == count - 1 ? total - offset : PIECE;

		send_request((struct packet){
			.opcode = opcode, .offset = range.addr, .key = range.lkey,
			.ses_flags = flags | (n ? 0 : FIRST) | (n == count - 1 ? LAST : 0),
			.header_data = n ? length << 32 | offset : 0, .length = range.length,
			.payload = length,
		}, flow.next + n);
	}
	flow.next += count;
	hear();
}

static void read_data(void)
{
	struct ibv_sge range = some_range(open_memory(), one_of(16, 0, KIB, 2 * KIB));

	send_request((struct packet){
		.opcode = READ, .ses_flags = FIRST | LAST, .offset = range.addr, .key = range.lkey,
		.length = range.length,
	}, flow.next++);
	hear();
}

/* The next requests say that we are done with the earlier ones. */
static void skip(void)
{
	flow.next += number(one_of(0, 1, 63, 64, 5000, -1));
	flow.base = flow.next - one_of(0, 0, 1, 62);
}

/* Mostly the oldest that has had no answer. */
static const struct packet *some_question(void)
{
	answered += one_of(0, 0, 0, 1, 3, -1);
	hear();
	if (answered >= asked)
		answered = asked - 1;
	return &questions[answered++ % ARRAY_SIZE(questions)];
}

static void acknowledge(void)
{
	const struct packet *q = some_question();
	bool failed = sometimes(), data = q->opcode == READ && !failed;
	u32 ahead = one_of(0, 1, 0, 3) + data;
	u8 bytes[MAX_JOB_PACKET];
	const struct answer answer = {
		.type = ACK, .next_header = data ? 5 : 4, .ack_offset = number(ahead),
		.cumulative_psn = number(q->psn - ahead), .source_pdc = number(CONTEXT),
		.destination_pdc = q->source_pdc, .bitmap_offset = 1,
		.bitmap = number(one_of(0, 2, 6, -1)), .opcode = 1 + data,
		.code = failed ? one_of(0x17, 0x18, 0x1c, 0x22, 0x3f) : 1, .job = JOB,
		.payload = data ? q->length % (KIB + 1) : 0,
	};

	/* Without data, its last eight bytes are absent. */
	say(bytes, encode_answer(&answer, bytes) - (data ? 0 : 8));
}

/* It has the code in the place of a request's offset, and the job after the first 12 bytes. */
static void refuse(void)
{
	const struct packet *q = some_question();
	u8 bytes[MAX_JOB_PACKET];

	encode_packet(&(struct packet){
		.type = NACK, .clear_offset = one_of(0x09, 0x0e, 1) << 8, .psn = number(q->psn),
		.source_pdc = CONTEXT, .destination_pdc = q->source_pdc,
		.ses_flags = JOB >> 16, .version = JOB >> 22, .message = JOB & 0xffff,
	}, bytes);
	say(bytes, 16);
}

static bool takes_work(void)
{
	return b->qp->base.state != IBV_QPS_RESET;
}

static void b_requests(void)
{
	struct ru_request r = {};

	r.op = one_of(IBV_WR_SEND, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE, IBV_WR_SEND_WITH_IMM,
		      IBV_WR_RDMA_WRITE_WITH_IMM);
	r.len = one_of(16, 3000, 0, OPEN);
	r.index = pick(2);
	if (takes_work())
		post_ru(b, r);
}

static void b_receives(void)
{
	u32 length = one_of(KIB, KIB, PIECE, 0);

	if (takes_work())
		post_ru_receive(b, 0, number(one_of(0, OPEN - length)), length);
}

static void change_state(void)
{
	struct ibv_qp_attr attr = { one_of(IBV_QPS_ERR, IBV_QPS_RESET) };

	keel_modify_qp(b->qp, &attr, IBV_QP_STATE);
	if (sometimes())
		return;
	keel_destroy_qp(b->qp);
	create_rank_qp(b, QPN);
}

/* A small one overflows. */
static void resize_cq(void)
{
	struct ibv_cq *cq = pick(2) ? b->send_cq : b->recv_cq;

	drain_cq(cq);
	ibv_resize_cq(cq, one_of(1, 2 * RANK_DEPTH));
}

static void set_up(void)
{
	const struct end phantom = { .gid = parse_gid(PHANTOM) };

	b = new_rank(&end_b, new_job(&end_b, JOB, NULL), QPN);
	expect_ok(keel_destroy_qp(b->qp));
	expect_ok(keel_dereg_mr(b->mr));
	b->mr = register_for(b->key, b->memory + PAGE, OPEN,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
			     IBV_ACCESS_REMOTE_WRITE);
	aim(b, 0, &phantom, 1);
	aim(b, 1, &phantom, 2);
	tap = open_tap();
	fd = open_job_socket(phantom.gid, PRIVILEGED);
}

static void begin(void)
{
	hear();
	answered = asked;
	create_rank_qp(b, QPN);
	new_flow();
}

static void end(void)
{
	struct ibv_cq *const cqs[] = { b->send_cq, b->recv_cq };

	expect_ok(keel_destroy_qp(b->qp));
	for_each_row(cq, cqs) {
		drain_cq(*cq);
		expect_ok((*cq)->cqe < RANK_DEPTH ? ibv_resize_cq(*cq, 2 * RANK_DEPTH) : 0);
	}
	expect_poisoned(b->memory, PAGE);
	expect_poisoned(b->memory + PAGE + OPEN, PAGE);
}

const struct target job_target = {
	"job", 60,
	ACTIONS(ACTION(message), ACTION(message), ACTION(read_data), ACTION(skip), ACTION(new_flow),
		ACTION(acknowledge), ACTION(acknowledge), ACTION(refuse), ACTION(b_requests),
		ACTION(b_receives), ACTION(change_state), ACTION(resize_cq), ACTION(linger)),
	SEEDS("b_receives message b_receives message:01010201 read_data skip message",
	      "b_requests acknowledge b_requests:0101 acknowledge acknowledge:01",
	      "b_requests:0001 refuse acknowledge acknowledge:01 b_requests refuse:0001"),
	set_up, begin, end,
};
