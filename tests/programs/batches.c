// SPDX-License-Identifier: GPL-2.0
/* Packets that travel together, as one UDP GSO frame, must fare as they would have alone. */
#include <infiniband/opcode.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "lib/bytes.h"
#include "lib/frame.h"
#include "lib/pair.h"

#define ROCE_PORT	4791
#define UDP_LEN		8
#define ICRC_LEN	4
#define SIZE		MIB
#define DEPTH		256
#define FIRST_PSN	0xffff00	/* so that a batch spans the wrap */
#define RUN		6		/* packets in a hand-built batch */
#define MANY		4		/* QPs that stream side by side */
#define CROWD		16		/* and so many that their window is full */
#define BURST		8
#define LONG		(32 * KIB)

static struct pair *large_pair(enum ibv_qp_type type)
{
	return new_pair(.type = type, .size = SIZE, .depth = DEPTH, .psn = FIRST_PSN);
}

static void expect_clean_link(void)
{
	static const char *const names[] = {
		"drop_bad_icrc", "drop_malformed", "out_of_seq_request", "drop_sequence",
	};

	for_each_row(name, names) {
		/* GRO holds back what has been cut from a batch, and lets single packets pass. */
		if (getenv("MAY_REORDER") && strstr(*name, "_seq"))
			continue;
		note("%s", *name);
		expect_eq(counter(&end_a, *name) + counter(&end_b, *name), 0);
	}
}

/* @from's first @len bytes go to the other side, by a request of whichever side that takes. */
static void move(struct side *from, enum ibv_wr_opcode op, u32 len)
{
	struct side *poster = op == IBV_WR_RDMA_READ ? from->peer : from;
	bool takes_receive = op != IBV_WR_RDMA_READ && op != IBV_WR_RDMA_WRITE;

	note("opcode %d, %u bytes", op, len);
	fill_random(from->mem, len);
	poison(from->peer);
	if (takes_receive)
		post_recv(from->peer, .len = SIZE);
	post(poster, op, .len = len, .imm = 7);
	sent(poster, 0);
	if (takes_receive)
		expect_eq(received(from->peer, 0).byte_len, len);
	expect_same(from->peer->mem, from->mem, len);
	expect_only_touched(from->peer, 0, len);
}

static const enum ibv_wr_opcode operations[] = {
	IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
	IBV_WR_RDMA_READ,
};

/* Their last packets are longer than the others, as long, shorter, and padded. */
static void long_messages(void)
{
	static const u32 lengths[] = {
		SIZE, 2 * MTU, 2 * MTU - 4, 3 * MTU + 1, 64 * MTU, 65 * MTU - 3, 300007,
	};
	struct pair *p = large_pair(IBV_QPT_RC);

	for_each_row(len, lengths) {
		for_each_row(op, operations)
			move(&p->a, *op, *len);
	}
	expect_clean_link();
}

/* Posts them one by one, as fast as it can. Every @odd one is shorter than the others. */
static void stream(struct pair *p, enum ibv_wr_opcode op, u32 len, int odd, int signalled)
{
	note("opcode %d, %u bytes, odd %d, signalled %d", op, len, odd, signalled);
	fill_random(p->a.mem, DEPTH * len);
	memcpy(p->b.mem, p->a.mem, DEPTH * len);
	for (int i = 0; i < DEPTH; i++) {
		memset(p->b.mem + i * len, 0, len - (i % odd ? 0 : 5));
		if (op == IBV_WR_SEND)
			post_recv(&p->b, .id = i, .at = i * len, .len = len);
	}
	for (int i = 0; i < DEPTH; i++)
		post(&p->a, op, .id = i, .at = i * len, .to = i * len,
		     .len = len - (i % odd ? 0 : 5), .unsignalled = (i + 1) % signalled);
	for (int i = signalled - 1; i < DEPTH; i += signalled)
		sent(&p->a, i);
	for (int i = 0; op == IBV_WR_SEND && i < DEPTH; i++)
		expect_eq(received(&p->b, i).byte_len, len - (i % odd ? 0 : 5));
	expect_same(p->b.mem, p->a.mem, DEPTH * len);
}

static void short_messages(void)
{
	static const u32 lengths[] = { 8, 61, MTU };
	struct pair *p = large_pair(IBV_QPT_RC);

	for_each_row(len, lengths) {
		stream(p, IBV_WR_RDMA_WRITE, *len, DEPTH, 1);
		stream(p, IBV_WR_RDMA_WRITE, *len, 7, 64);
		stream(p, IBV_WR_SEND, *len, 20, 2);
	}
	expect_clean_link();
}

/* What a cork holds back goes out although nothing more is posted, and before the QP goes. */
static void end_of_stream(void)
{
	for (int count = 9; count < 100; count += 9) {
		struct pair *p = large_pair(IBV_QPT_RC);

		move(&p->a, IBV_WR_RDMA_WRITE, SIZE);
		fill_random(p->a.mem, count * 64);
		for (int i = 0; i < count; i++)
			post(&p->a, IBV_WR_RDMA_WRITE, .at = i * 64, .to = i * 64, .len = 64,
			     .unsignalled = true);
		if (count % 2)
			expect_ok(set_state(&p->a, IBV_QPS_RESET));
		wait_until(has_landed(p, count * 64));
		destroy_pair(p);
	}
}

/* A bad request in the midst of a stream fails in its turn, and those before it succeed. */
static void bad_twin(void)
{
	struct pair *p = large_pair(IBV_QPT_RC);

	move(&p->a, IBV_WR_RDMA_WRITE, SIZE);
	for (int i = 0; i < 100; i++)
		post(&p->a, IBV_WR_RDMA_WRITE, .id = i, .len = 64, .lkey = i == 50 ? 1 : 0);
	for (int i = 0; i < 100; i++)
		expect_send(&p->a, i, i < 50 ? IBV_WC_SUCCESS :
				      i == 50 ? IBV_WC_LOC_PROT_ERR : IBV_WC_WR_FLUSH_ERR);
}

struct poster {
	struct side *side;
	int cpu;
};

static void *post_from_cpu(void *argument)
{
	const struct poster *poster = argument;
	cpu_set_t cpus = {};

	CPU_SET(poster->cpu, &cpus);
	expect_ok(sched_setaffinity(0, sizeof(cpus), &cpus));
	for (int i = 0; i < DEPTH / 2; i++)
		post(poster->side, IBV_WR_RDMA_WRITE_WITH_IMM, .len = 20 * MTU);
	return NULL;
}

/* Each CPU has a backlog of its own, through which one's packets could pass the other's. */
static void two_cpus(void)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UC; type++) {
		struct pair *p = large_pair(type);
		pthread_t other;

		for (int i = 0; i < DEPTH; i++)
			post_recv(&p->b);
		expect_ok(pthread_create(&other, NULL, post_from_cpu,
					 &(struct poster){ &p->a, 1 }));
		post_from_cpu(&(struct poster){ &p->a, 0 });
		expect_ok(pthread_join(other, NULL));
		for (int i = 0; i < DEPTH; i++)
			received(&p->b, 0);
		expect_clean_link();
	}
}

/* Each QP's messages overwrite each other in part, so the result shows their order too. */
static void stream_on_each(struct pair **pairs, enum ibv_wr_opcode op)
{
	bool is_read = op == IBV_WR_RDMA_READ;
	static u8 expected[SIZE];

	for (int qp = 0; qp < MANY; qp++)
		fill_random(is_read ? pairs[qp]->b.mem : pairs[qp]->a.mem, LONG + BURST * KIB);
	for (int i = 0; i < MANY * BURST; i++)
		post(&pairs[i / BURST]->a, op, .id = i, .len = LONG,
		     .at = i % BURST * (is_read ? LONG / 2 : KIB),
		     .to = i % BURST * (is_read ? KIB : LONG / 2));
	for (int qp = 0; qp < MANY; qp++) {
		struct side *from = is_read ? &pairs[qp]->b : &pairs[qp]->a;

		for (int i = 0; i < BURST; i++) {
			sent(&pairs[qp]->a, qp * BURST + i);
			memcpy(expected + i * LONG / 2, from->mem + i * KIB, LONG);
		}
		expect_same(from->peer->mem, expected, (BURST + 1) * LONG / 2);
	}
}

/* The QPs wait for their window, so several CPUs send for them, and each QP moves between those. */
static void mixed_streams(void)
{
	const u32 len = SIZE / BURST;
	struct pair *pairs[CROWD];

	for (int qp = 0; qp < CROWD; qp++) {
		pairs[qp] = large_pair(IBV_QPT_RC);
		fill_random(pairs[qp]->a.mem, SIZE);
		fill_random(pairs[qp]->b.mem, SIZE);
	}
	for (int i = 0; i < CROWD * BURST; i++)
		post(&pairs[i % CROWD]->a, i / CROWD % 3 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
		     .id = i, .at = i / CROWD * len, .to = i / CROWD * len, .len = len);
	for (int i = 0; i < CROWD * BURST; i++)
		sent(&pairs[i % CROWD]->a, i);
	for (int qp = 0; qp < CROWD; qp++)
		expect_same(pairs[qp]->a.mem, pairs[qp]->b.mem, SIZE);
	expect_eq(counter(&end_b, "out_of_seq_request"), 0);
}

/* One thread streams on many QPs, and ends them abruptly. */
static void many_streams(void)
{
	struct pair *pairs[MANY];

	for (int qp = 0; qp < MANY; qp++)
		pairs[qp] = large_pair(IBV_QPT_RC);
	for (int round = 0; round < 2; round++) {
		stream_on_each(pairs, IBV_WR_RDMA_WRITE);
		stream_on_each(pairs, IBV_WR_RDMA_READ);
	}
	expect_clean_link();

	for (int i = 0; i < MANY * BURST; i++)
		post(&pairs[i % MANY]->a, IBV_WR_RDMA_WRITE, .len = LONG);
	for (int qp = 0; qp < MANY; qp++)
		destroy_pair(pairs[qp]);
}

/* Checks the packets that the tap has, and returns how many have a UDP checksum. */
static int check_capture(int tap, int expected)
{
	size_t ip_len = over_ipv4() ? 20 : 40;
	int packets = 0, cut = 0;
	u8 ip[2 * KIB], *udp = ip + ip_len;
	ssize_t len;

	while ((len = recv(tap, ip, sizeof(ip), MSG_DONTWAIT | MSG_TRUNC)) > 0) {
		if (ip[over_ipv4() ? 9 : 6] != IPPROTO_UDP || get_be(udp + 2, 2) != ROCE_PORT)
			continue;
		expect(len <= 1500);
		expect_eq(get_be(udp + 4, 2), len - ip_len);
		expect_eq(get_be(ip + len - ICRC_LEN, ICRC_LEN),
			  __builtin_bswap32(icrc_of(ip, ip_len, len - ICRC_LEN)));
		packets++;
		cut += !!get_be(udp + 6, 2);
	}
	expect(packets >= expected);
	return cut;
}

static void capture(bool of_segments)
{
	struct pair *p = large_pair(IBV_QPT_RC);
	int tap;

	move(&p->b, IBV_WR_RDMA_WRITE, SIZE);
	move(&p->b, IBV_WR_RDMA_READ, SIZE);
	tap = open_tap();
	expect_ok(setsockopt(tap, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ 16 * MIB }, sizeof(int)));
	for_each_row(op, operations) {
		move(&p->b, *op, 200 * MTU - 3);
		if (of_segments)
			expect(check_capture(tap, 200) > 100);
		else
			expect_eq(check_capture(tap, 200), 0);
	}
}

/* The link to end a must cut batches up. */
static void capture_segments(void)
{
	capture(true);
}

/* End b must have an interface that gets lists. Those packets keep their checksum of zero. */
static void capture_lists(void)
{
	capture(false);
}

/* A send of RUN packets to side b, built by hand from side a's memory. The last one is short. */
static u32 build_send(struct pair *p, struct frame *frames, u32 mtu)
{
	fill_random(p->a.mem, RUN * mtu);
	for (int i = 0; i < RUN; i++) {
		frames[i] = (struct frame){
			.opcode	= !i ? IBV_OPCODE_RC_SEND_FIRST :
				  i < RUN - 1 ? IBV_OPCODE_RC_SEND_MIDDLE : IBV_OPCODE_RC_SEND_LAST,
			.pkey	= 0xffff,
			.qpn	= p->b.qp->qp_num,
			.psn	= (FIRST_PSN + i) & 0xffffff,
			.no_ack	= true,
			.len	= i < RUN - 1 ? mtu : 100,
		};
		memcpy(frames[i].body, p->a.mem + i * mtu, frames[i].len);
	}
	post_recv(&p->b, .len = SIZE);
	return (RUN - 1) * mtu + 100;
}

/* Nothing behind the damage is placed, and the whole batch can come again. */
static void damaged_segment(void)
{
	for (int bad = 0; bad < RUN; bad++) {
		struct pair *p = large_pair(IBV_QPT_RC);
		u64 drops = counter(&end_b, "drop_bad_icrc");
		u64 duplicates = counter(&end_b, "duplicate_request");
		struct frame frames[RUN];
		u32 len = build_send(p, frames, MTU);

		note("segment %d", bad);
		frames[bad].icrc_error = 1;
		send_batch(frames, RUN);
		wait_until(counter(&end_b, "drop_bad_icrc") == drops + 1);
		expect_empty(p->b.recv_cq);
		expect_only_touched(&p->b, 0, bad * MTU);

		frames[bad].icrc_error = 0;
		send_batch(frames, RUN);
		expect_eq(received(&p->b, 0).byte_len, len);
		expect_same(p->b.mem, p->a.mem, len);
		expect_eq(counter(&end_b, "duplicate_request"), duplicates + bad);
	}
}

/* Packets of half the MTU would add up to whole ones. */
static void wrong_mtu(void)
{
	struct pair *p = large_pair(IBV_QPT_RC);
	struct frame frames[RUN];

	build_send(p, frames, MTU / 2);
	send_batch(frames, RUN);
	expect_event(&end_b, IBV_EVENT_QP_REQ_ERR, p->b.qp);
	expect_untouched(&p->b);
}

/* The packets of one batch need not be for one QP. */
static void two_qps(void)
{
	struct pair *p = large_pair(IBV_QPT_RC), *other = large_pair(IBV_QPT_RC);
	u64 gaps = counter(&end_b, "out_of_seq_request");
	struct frame frames[RUN];

	build_send(p, frames, MTU);
	for (int i = 2; i < RUN; i++)
		frames[i].qpn = other->b.qp->qp_num;
	send_batch(frames, RUN);
	wait_until(counter(&end_b, "out_of_seq_request") == gaps + RUN - 2);
	expect_only_touched(&p->b, 0, 2 * MTU);
	expect_untouched(&other->b);
}

/* Each receive gets the IP header that its datagram would have had alone. */
static void datagrams(void)
{
	struct pair *p = large_pair(IBV_QPT_UD);
	struct frame frames[RUN];

	for (int i = 0; i < RUN; i++) {
		frames[i] = (struct frame){ IBV_OPCODE_UD_SEND_ONLY, .pkey = 0xffff,
					    .qpn = p->b.qp->qp_num };
		put_field(&frames[i], QKEY, 4);
		put_field(&frames[i], p->a.qp->qp_num, 4);
		put_random(&frames[i], i < RUN - 1 ? 1000 : 8);
		post_recv(&p->b, .id = i, .at = i * PAGE, .len = PAGE);
	}
	send_batch(frames, RUN);
	for (int i = 0; i < RUN; i++) {
		size_t udp_len = UDP_LEN + BTH_LEN + frames[i].len + ICRC_LEN;
		struct ibv_wc wc = received(&p->b, i);
		u8 *grh = p->b.mem + i * PAGE;

		expect_eq(wc.byte_len, GRH + frames[i].len - 8);
		expect_same(grh + GRH, frames[i].body + 8, frames[i].len - 8);
		expect_eq(over_ipv4() ? get_be(grh + 22, 2) - 20 : get_be(grh + 4, 2), udp_len);
		must(ibv_create_ah_from_wc(end_b.pd, &wc, (void *)grh, 1));
	}
}

static void tiny_segments(void)
{
	u8 bytes[60 * 15] = {};

	for (int size = 1; size <= 15; size += 7) {
		u64 drops = counter(&end_b, "drop_malformed");

		send_as_batch(bytes, 60 * size, size);
		wait_until(counter(&end_b, "drop_malformed") == drops + 60);
	}
}

static const struct test_case cases[] = {
	CASE(long_messages),
	CASE(short_messages),
	CASE(end_of_stream),
	CASE(bad_twin),
	CASE(two_cpus),
	CASE(many_streams),
	CASE(mixed_streams),
	CASE(capture_segments),
	CASE(capture_lists),
	CASE(damaged_segment),
	CASE(wrong_mtu),
	CASE(two_qps),
	CASE(datagrams),
	CASE(tiny_segments),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
