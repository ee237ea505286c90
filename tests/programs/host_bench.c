// SPDX-License-Identifier: GPL-2.0
/* The figures for tools/bench that no stock program gives, as lines of "figure NAME VALUE". */
#include <netinet/in.h>
#include <sys/mman.h>

#include "lib/cm.h"
#include "lib/nldev.h"
#include "lib/raw.h"

#define SECONDS	2
#define BLOCK	(64 * KIB)
#define REPEATS	3
#define DEEP_QPS 2000

static u8 source[BLOCK], sink[BLOCK];

static void copying(void)
{
	double start = now();
	long blocks;

	fill_random(source, BLOCK);
	for (blocks = 0; blocks % 64 || now() - start < SECONDS; blocks++) {
		memcpy(sink, source, BLOCK);
		asm volatile("" : : "r"(sink) : "memory");
	}
	printf("figure memcpy %f\n", blocks * BLOCK / MIB / (now() - start));
}

/* From a to b. */
static void streaming(void)
{
	struct sockaddr_in6 to = { .sin6_family = AF_INET6 };
	int sender = socket(AF_INET6, SOCK_STREAM, 0), listener, receiver;
	socklen_t size = sizeof(to);
	double start, bytes = 0;
	ssize_t got;

	enter_netns(&end_b);
	listener = socket(AF_INET6, SOCK_STREAM, 0);
	expect_ok(listen(listener, 1));
	expect_ok(getsockname(listener, &to, &size));
	memcpy(&to.sin6_addr, &end_b.gid, sizeof(to.sin6_addr));
	expect_ok(connect(sender, &to, size));
	receiver = accept(listener, NULL, NULL);

	start = now();
	if (!fork()) {
		while (now() - start < SECONDS)
			expect_eq(write(sender, source, BLOCK), BLOCK);
		_exit(0);
	}
	close(sender);
	while ((got = read(receiver, sink, BLOCK)) > 0)
		bytes += got;
	expect_ok(got);
	printf("figure tcp %f\n", bytes / MIB / (now() - start));
}

/* Memory that is there already, in small pages. */
static void registering(void)
{
	void *memory = mmap(NULL, KIB * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	double times[REPEATS];
	struct ibv_mr *mr;

	expect_ok(madvise(memory, KIB * MIB, MADV_NOHUGEPAGE));
	expect_ok(madvise(memory, KIB * MIB, MADV_POPULATE_WRITE));
	for_each_row(time, times) {
		*time = now();
		mr = must(ibv_reg_mr(end_a.pd, memory, KIB * MIB, IBV_ACCESS_LOCAL_WRITE));
		*time = now() - *time;
		expect_ok(ibv_dereg_mr(mr));
	}
	printf("figure register %f\n", median(times, REPEATS) * 1e3);
}

/* In KiB. Freed pages wait in lists of each CPU, which MemFree leaves out. */
static double free_memory(void)
{
	double total = number_after(read_file("/proc/meminfo"), "MemFree:");
	const char *zones = read_file("/proc/zoneinfo");

	while ((zones = strstr(zones + 1, " count:")))
		total += number_after(zones, " count:") * PAGE / KIB;
	return total;
}

static void count_entry(const struct nlattr *entry, void *count)
{
	++*(int *)count;
}

/* Neither mapping the queues nor printing the dump is the kernel's work, so both are left out. */
static void hold_qps(int count)
{
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	double memory = free_memory(), start = now(), times[REPEATS];
	struct raw_qp qp;

	for (int i = 0; i < count; i++)
		expect_ok(raw_create_qp(end_a.pd, cq, &qp));
	printf("figure create%d %f\n", count, (now() - start) * 1e6 / count);
	printf("figure memory%d %f\n", count, (memory - free_memory()) / count);

	for_each_row(time, times) {
		int entries = 0;

		*time = now();
		nl_dump(&end_a, NL(RES_QP_GET), count_entry, &entries);
		*time = now() - *time;
		expect(entries >= count);
	}
	printf("figure dump%d %f\n", count, median(times, REPEATS) * 1e6 / count);
}

/* With the queues of perftest. */
static void qps_deep(void)
{
	struct ibv_cq *cq = must(ibv_create_cq(end_a.ctx, 1, NULL, NULL, 0));
	double memory = free_memory();

	for (int i = 0; i < DEEP_QPS; i++)
		must(ibv_create_qp(end_a.pd, (&(struct ibv_qp_init_attr){
			.send_cq = cq, .recv_cq = cq, .cap = { 128, 512, 1, 1 },
			.qp_type = IBV_QPT_RC,
		})));
	printf("figure memory_deep %f\n", (memory - free_memory()) / DEEP_QPS);
}

static void qps_10000(void)
{
	hold_qps(10000);
}

static void qps_100000(void)
{
	hold_qps(100000);
}

/* Sleeps for the channel's next event, and returns its id. */
static struct rdma_cm_id *await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	expect(!rdma_get_cm_event(channel, &event));
	expect_eq(event->event, type);
	id = event->id;
	expect_ok(rdma_ack_cm_event(event));
	return id;
}

static void connect_once(struct rdma_event_channel *channel, struct rdma_cm_id *listener,
			 struct ibv_qp_init_attr *qp)
{
	struct rdma_cm_id *client, *server;

	expect(!rdma_create_id(channel, &client, NULL, RDMA_PS_TCP));
	expect(!rdma_resolve_addr(client, NULL, rdma_get_local_addr(listener), RESOLVE_MS));
	await(channel, EVENT(ADDR_RESOLVED));
	expect(!rdma_resolve_route(client, RESOLVE_MS));
	await(channel, EVENT(ROUTE_RESOLVED));
	expect(!rdma_create_qp(client, NULL, qp));
	expect(!rdma_connect(client, NULL));

	server = await(listener->channel, EVENT(CONNECT_REQUEST));
	expect(!rdma_create_qp(server, NULL, qp));
	expect(!rdma_accept(server, NULL));
	await(channel, EVENT(ESTABLISHED));
	await(listener->channel, EVENT(ESTABLISHED));

	rdma_destroy_qp(client);
	expect(!rdma_destroy_id(client));
	await(listener->channel, EVENT(DISCONNECTED));
	rdma_destroy_qp(server);
	expect(!rdma_destroy_id(server));
}

/* One thread plays both sides of one connection after another, so it keeps one CPU busy. */
static void connecting(void)
{
	struct rdma_event_channel *channel = must(rdma_create_event_channel());
	struct ibv_qp_init_attr qp = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };
	struct rdma_cm_id *listener;
	double start;
	int count;

	expect(!rdma_create_id(must(rdma_create_event_channel()), &listener, NULL, RDMA_PS_TCP));
	expect(!rdma_bind_addr(listener, address_of(&end_a, 0)));
	expect(!rdma_listen(listener, 1));
	qp.send_cq = must(ibv_create_cq(listener->verbs, 4, NULL, NULL, 0));
	qp.recv_cq = qp.send_cq;

	connect_once(channel, listener, &qp);
	start = now();
	for (count = 0; now() - start < 2 * SECONDS; count++)
		connect_once(channel, listener, &qp);
	printf("figure rate %f\n", count / (now() - start));
}

static const struct test_case cases[] = {
	CASE(connecting),
	CASE(copying),
	CASE(streaming),
	CASE(registering),
	CASE(qps_deep),
	CASE(qps_10000),
	CASE(qps_100000),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
