// SPDX-License-Identifier: GPL-2.0
/*
 * The figures of jobs for tools/bench. Each case prints lines of "figure NAME VALUE".
 * Traffic is measured as perftest measures it, with the other end in a second thread.
 */
#include <pthread.h>
#include <sys/stat.h>

#include "lib/rank.h"

#define SECONDS	2
#define PINGS	1000
#define CGROUP	"/sys/fs/cgroup/fill"

static struct rank *a, *b;

static struct ibv_wc spin_for(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		;
	expect_eq(wc.status, IBV_WC_SUCCESS);
	return wc;
}

static void send_inline(struct rank *rank)
{
	keel_wr_start(rank->qp);
	keel_wr_send(rank->qp);
	keel_wr_set_ru_addr(rank->qp, NULL, 0);
	keel_wr_set_inline_data(rank->qp, rank->memory, 64);
	expect_ok(keel_wr_complete(rank->qp));
}

static void *receive(void *echo)
{
	for (int i = 0; i < 64; i++)
		post_ru_receive(b, 0, 0, 64 * KIB);
	for (;;) {
		spin_for(b->recv_cq);
		if (echo)
			send_inline(b);
		post_ru_receive(b, 0, 0, 64 * KIB);
	}
	return NULL;
}

/* It ends with the case. */
static void start_receiver(bool echo)
{
	pthread_t thread;

	new_ranks(1, NULL, &a, &b);
	expect_ok(pthread_create(&thread, NULL, receive, echo ? b : NULL));
}

/* Requests a second. */
static double rate(enum ibv_wr_opcode op, u32 size, int depth)
{
	const struct ru_request request = { .op = op, .len = size, .rkey = b->mr->rkey };
	double start = now();
	long done = 0;

	for (int i = 0; i < depth; i++)
		post_ru(a, request);
	for (; now() - start < SECONDS; done++) {
		spin_for(a->send_cq);
		post_ru(a, request);
	}
	for (int i = 0; i < depth; i++, done++)
		spin_for(a->send_cq);
	return done / (now() - start);
}

static void rdma(void)
{
	new_ranks(1, NULL, &a, &b);
	printf("figure writes %f\n", rate(IBV_WR_RDMA_WRITE, 64 * KIB, 16) / 16);
	printf("figure reads %f\n", rate(IBV_WR_RDMA_READ, 64 * KIB, 16) / 16);
	printf("figure messages %f\n", rate(IBV_WR_RDMA_WRITE, 64, 128));
}

static void streaming(void)
{
	start_receiver(false);
	printf("figure sends %f\n", rate(IBV_WR_SEND, 64 * KIB, 16) / 16);
}

static void echoing(void)
{
	double times[PINGS];

	start_receiver(true);
	for_each_row(time, times) {
		post_ru_receive(a, 0, 0, 64);
		*time = now();
		send_inline(a);
		spin_for(a->recv_cq);
		*time = now() - *time;
	}
	printf("figure latency %f\n", median(times, PINGS) / 2 * 1e6);
}

static u64 kernel_memory(void)
{
	return number_after(read_file(CGROUP "/memory.stat"), "\nkernel ");
}

/* Every entry is a different QP behind one neighbour, and goes through the resolver. */
static void fill_table(u32 count)
{
	const struct keel_job_attr attr = {
		.id = count, .max_addr_entries = count, .sgid_index = end_a.gid_index,
	};
	struct keel_ah_attr_ex *table = must(calloc(count, sizeof(*table)));
	struct keel_job *job;
	double start;
	u64 before;

	for (u32 i = 0; i < count; i++)
		table[i] = job_address(&end_a, &end_b, i);
	before = kernel_memory();
	start = now();
	job = must(keel_alloc_job(end_a.ctx, &attr, NULL));
	expect_ok(keel_insert_addrs(job, table, 0, count, NULL));
	printf("figure time%u %f\n", count, (now() - start) * 1e3);
	wait_until(kernel_memory() > before);
	printf("figure memory%u %llu\n", count, (kernel_memory() - before) / KIB);
}

static void fill(void)
{
	expect_ok(mkdir(CGROUP, 0755));
	write_file("0", CGROUP "/cgroup.procs");
	fill_table(100000);
	fill_table(1000000);
}

static const struct test_case cases[] = {
	CASE(rdma),
	CASE(streaming),
	CASE(echoing),
	CASE(fill),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
