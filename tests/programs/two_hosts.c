// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: two_hosts -d DEVICE -g GID-INDEX -t rc|ru [-s KIB] [-k SECRET] [SERVER]
 *
 * Sends, writes and reads from a client to a server on another host, with every byte
 * checked. Messages of all sizes up to -s are in flight together, each in a slot of its
 * own. The two meet over TCP. With "ru" they are ranks of a job, which may have a secret.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "lib/rank.h"

#define TCP_PORT	18515
#define JOB		77
#define SLOTS		8

/* What one host needs to know of the other. */
struct identity {
	union ibv_gid gid;
	u64 address;
	u32 rkey, qpn;
};

static u32 sizes[SLOTS] = { 1, MTU - 1, MTU, MTU + 1, 4099, 65 * KIB + 1 };
static u32 slot_size = 2 * MIB;
static const char *server, *secret;
static int sock;

static struct rank *rank;	/* with RU */
static struct side side;	/* with RC */
static struct ibv_cq *send_cq, *recv_cq;
static struct identity other;
static u8 *memory, *expected;

static void meet(void)
{
	struct sockaddr_in address = { AF_INET, htons(TCP_PORT) };
	int one = 1;

	sock = socket(AF_INET, SOCK_STREAM, 0);
	expect_ok(setsockopt(sock, SOL_SOCKET, SO_REUSEADDR, &one, sizeof(one)));
	expect_ok(setsockopt(sock, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one)));
	if (server) {
		expect_eq(inet_pton(AF_INET, server, &address.sin_addr), 1);
		expect_ok(connect(sock, (struct sockaddr *)&address, sizeof(address)));
		return;
	}
	expect_ok(bind(sock, (struct sockaddr *)&address, sizeof(address)));
	expect_ok(listen(sock, 1));
	sock = accept(sock, NULL, NULL);
	expect(sock >= 0);
}

static void swap(const void *ours, void *theirs, size_t size)
{
	expect_eq(send(sock, ours, size, MSG_NOSIGNAL), size);
	expect_eq(recv(sock, theirs, size, MSG_WAITALL), size);
}

static void barrier(void)
{
	u8 byte = 0;

	swap(&byte, &byte, 1);
}

static void connect_ru(void)
{
	struct identity self = { .gid = end_a.gid, .qpn = server ? 1 : 2 };
	size_t size = SLOTS * slot_size;

	rank = new_rank(&end_a, new_job(&end_a, JOB, secret), self.qpn);
	rank->memory = must(aligned_alloc(PAGE, size));
	rank->mr = register_for(rank->key, rank->memory, size, IBV_ACCESS_LOCAL_WRITE |
				IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	memory = rank->memory;
	send_cq = rank->send_cq;
	recv_cq = rank->recv_cq;

	self.rkey = rank->mr->rkey;
	swap(&self, &other, sizeof(self));
	end_b.gid = other.gid;
	aim(rank, 0, &end_b, other.qpn);
}

/* The library takes what it needs of the other host from a side, so that gets a stand-in. */
static void connect_rc(void)
{
	static struct ibv_qp qp;
	static struct ibv_mr mr;
	static struct side peer = { .end = &end_b, .qp = &qp, .mr = &mr };
	struct identity self;

	create_side(&side, &end_a, &peer,
		    (struct setup){ .size = SLOTS * slot_size, .timeout = 16 });
	memory = side.mem;
	send_cq = side.send_cq;
	recv_cq = side.recv_cq;

	self = (struct identity){ end_a.gid, (uintptr_t)memory, side.mr->rkey, side.qp->qp_num };
	swap(&self, &other, sizeof(self));
	end_b.gid = other.gid;
	qp.qp_num = other.qpn;
	mr.rkey = other.rkey;
	peer.mem = (u8 *)other.address;
	bring_up(&side, IBV_QPS_RTS);
}

static void post_message(enum ibv_wr_opcode op, u32 number)
{
	u32 at = number * slot_size;

	if (rank)
		post_ru(rank, (struct ru_request){ .op = op, .id = number, .at = at, .imm = number,
			.len = sizes[number], .rkey = other.rkey, .remote = at });
	else
		post(&side, op, .id = number, .at = at, .to = at, .len = sizes[number],
		     .imm = number);
}

static void post_slot_as_receive(u32 slot)
{
	if (rank)
		post_ru_receive(rank, slot, slot * slot_size, slot_size);
	else
		post_recv(&side, .id = slot, .at = slot * slot_size, .len = slot_size);
}

/* What a slot holds when it has that message. */
static void make_slot(u8 *slot, enum ibv_wr_opcode op, u32 number)
{
	reseed(op * SLOTS + number);
	fill_random(slot, sizes[number]);
	memset(slot + sizes[number], POISON, slot_size - sizes[number]);
}

static void check_slot(u32 slot, enum ibv_wr_opcode op, u32 number)
{
	note("opcode %d, %u bytes", op, sizes[number]);
	make_slot(expected, op, number);
	expect_same(memory + slot * slot_size, expected, slot_size);
}

static void run_requests(enum ibv_wr_opcode op)
{
	u32 done = 0;

	note("opcode %d", op);
	for (u32 number = 0; number < SLOTS; number++)
		post_message(op, number);
	while (done != BIT(SLOTS) - 1) {
		struct ibv_wc wc = next_wc(send_cq);

		expect_eq(wc.status, IBV_WC_SUCCESS);
		expect(wc.wr_id < SLOTS && !(done & BIT(wc.wr_id)));
		done |= BIT(wc.wr_id);
	}
}

/* RU keeps no order, so any message may have taken any receive. */
static void check_receives(enum ibv_wr_opcode op)
{
	for (u32 seen = 0; seen != BIT(SLOTS) - 1;) {
		struct ibv_wc wc = next_wc(recv_cq);
		u32 number = ntohl(wc.imm_data);

		expect_eq(wc.status, IBV_WC_SUCCESS);
		expect(number < SLOTS && !(seen & BIT(number)));
		seen |= BIT(number);
		expect_eq(wc.byte_len, sizes[number]);
		check_slot(op == IBV_WR_SEND_WITH_IMM ? wc.wr_id : number, op, number);
	}
}

static void move(enum ibv_wr_opcode op)
{
	bool has_data = (op == IBV_WR_RDMA_READ) == !server;
	bool receives = !server && (op == IBV_WR_SEND_WITH_IMM || op == IBV_WR_RDMA_WRITE_WITH_IMM);
	double start;

	memset(memory, POISON, SLOTS * slot_size);
	for (u32 slot = 0; slot < SLOTS; slot++) {
		if (has_data)
			make_slot(memory + slot * slot_size, op, slot);
		if (receives)
			post_slot_as_receive(slot);
	}
	barrier();
	start = now();
	if (server)
		run_requests(op);
	barrier();
	printf("opcode %d took %.2f s\n", op, now() - start);

	if (receives)
		check_receives(op);
	for (u32 slot = 0; !receives && slot < SLOTS; slot++)
		check_slot(slot, op, slot);
	expect_empty(send_cq);
	expect_empty(recv_cq);
}

int main(int argc, char **argv)
{
	const char *transport = "";
	int letter, gid_index = 0;

	setlinebuf(stdout);
	end_a.netns = "";
	while ((letter = getopt(argc, argv, "d:g:t:s:k:")) != -1) {
		if (letter == 'd')
			end_a.name = optarg;
		else if (letter == 'g')
			gid_index = atoi(optarg);
		else if (letter == 't')
			transport = optarg;
		else if (letter == 's')
			slot_size = atoi(optarg) * KIB;
		else if (letter == 'k')
			secret = optarg;
		else
			return 2;
	}
	server = argv[optind];
	expect(end_a.name && slot_size >= 128 * KIB && (!secret || strlen(secret) == 16));
	expect(!strcmp(transport, "rc") || !strcmp(transport, "ru"));
	sizes[SLOTS - 2] = slot_size / 4;
	sizes[SLOTS - 1] = slot_size - 3;
	expected = must(malloc(slot_size));

	expect_ok(ibv_query_gid(must(open_context(&end_a)), 1, gid_index, &end_a.gid));
	open_end(&end_a);
	/* The other host differs only in its GID, as far as the library looks. */
	end_b = end_a;
	meet();
	if (!strcmp(transport, "ru"))
		connect_ru();
	else
		connect_rc();

	move(IBV_WR_SEND_WITH_IMM);
	move(IBV_WR_RDMA_WRITE);
	move(IBV_WR_RDMA_WRITE_WITH_IMM);
	move(IBV_WR_RDMA_READ);
	barrier();
	puts("every byte is right");
	return 0;
}
