// SPDX-License-Identifier: GPL-2.0
/*
 * For tools/bench, under the virtual clock: the instructions that both ends together spend on a
 * byte of a long message, and on a short message. The one CPU is never idle, and each of its
 * instructions is a nanosecond.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include "lib/pair.h"

#define LONG		(64 * KIB)
#define LONG_COUNT	512
#define SHORT		64
#define SHORT_COUNT	20000

/* rxe works in threads of its own, which have to get the CPU. */
static void take_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		sched_yield();
	expect_eq(wc.status, IBV_WC_SUCCESS);
}

/* Returns the instructions for each of @count signalled requests. */
static double rdma_cost(enum ibv_wr_opcode op, u32 size, int count, int depth)
{
	struct pair *p = new_pair(.size = size, .depth = depth, .reads = 16);
	double start = 0;

	/* The first half opens the congestion window. */
	for (int i = -count; i < count; i++) {
		if (!i)
			start = now();
		if (i + count >= depth)
			take_completion(p->a.send_cq);
		post(&p->a, op, .len = size);
	}
	start = now() - start;
	while (depth--)
		take_completion(p->a.send_cq);
	return start * 1e9 / count;
}

static void rdma(void)
{
	printf("figure write %f\n", rdma_cost(IBV_WR_RDMA_WRITE, LONG, LONG_COUNT, 16) / LONG);
	printf("figure read %f\n", rdma_cost(IBV_WR_RDMA_READ, LONG, LONG_COUNT, 16) / LONG);
	printf("figure message %f\n", rdma_cost(IBV_WR_RDMA_WRITE, SHORT, SHORT_COUNT, 128));
	printf("figure lone %f\n", rdma_cost(IBV_WR_RDMA_WRITE, SHORT, SHORT_COUNT, 1));
}

/* The reader takes @depth messages at a time. */
static double tcp_cost(size_t size, int count, int depth)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6 };
	int sender, listener, receiver;
	socklen_t length = sizeof(to);
	static u8 buffer[LONG];
	double start = 0;

	enter_netns(&end_a);
	sender = socket(AF_INET6, SOCK_STREAM, 0);
	enter_netns(&end_b);
	listener = socket(AF_INET6, SOCK_STREAM, 0);
	expect_ok(listen(listener, 1));
	expect_ok(getsockname(listener, &to, &length));
	memcpy(&to.sin6_addr, &end_b.gid, sizeof(to.sin6_addr));
	expect_ok(connect(sender, &to, length));
	expect_ok(setsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	receiver = accept(listener, NULL, NULL);

	for (int i = -count; i < count; i++) {
		if (!i)
			start = now();
		expect_eq(write(sender, buffer, size), size);
		if ((i + count + 1) % depth == 0)
			expect_eq(recv(receiver, buffer, size * depth, MSG_WAITALL), size * depth);
	}
	return (now() - start) * 1e9 / count;
}

static void tcp(void)
{
	printf("figure tcp_write %f\n", tcp_cost(LONG, LONG_COUNT, 1) / LONG);
	printf("figure tcp_message %f\n", tcp_cost(SHORT, SHORT_COUNT, 128));
	printf("figure tcp_lone %f\n", tcp_cost(SHORT, SHORT_COUNT, 1));
}

static const struct test_case cases[] = {
	CASE(rdma),
	CASE(tcp),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
