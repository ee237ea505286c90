// SPDX-License-Identifier: GPL-2.0
/* Traffic on on-demand regions while the kernel takes their pages away. $ROUNDS makes it longer. */
#include <pthread.h>
#include <signal.h>

#include "lib/paging.h"
#include "lib/rank.h"

#define SIZE	(256 * KIB)
#define HUGE	(2 * MIB)
#define WRITE	IBV_WR_RDMA_WRITE
#define READ	IBV_WR_RDMA_READ
#define FLOOD	16

#define COLLAPSE 25	/* for madvise(); the oldest headers do not have it */

static const enum ibv_wr_opcode pushes[] = { IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND };

static int rounds(int usual)
{
	return usual * (atoi(getenv("ROUNDS") ?: "") ?: 1);
}

/* Disturbances that must change no byte. */

struct area {
	u8 *memory;
	int fd;
};

static void drop_some(const struct area *area)
{
	cool(area->memory + below(SIZE / PAGE - 16) * PAGE, 16 * PAGE);
}

static void map_again(const struct area *area)
{
	map_memory(area->memory, SIZE, area->fd);
}

static void swap_out(const struct area *area)
{
	expect_ok(madvise(area->memory, SIZE, MADV_PAGEOUT));
}

static void share_with_child(const struct area *area)
{
	pid_t pid = fork();

	if (!pid)
		_exit(0);
	expect_child_ok(pid);
}

/* Into a huge page, which may fail for want of one. Dropping its end has it split again. */
static void migrate(const struct area *area)
{
	madvise(area->memory, HUGE, COLLAPSE);
	expect_ok(madvise(area->memory + HUGE - PAGE, PAGE, MADV_COLD));
}

static struct area areas[2];
static void (*disturbance)(const struct area *area);
static bool finished;

static void *disturb(void *unused)
{
	for (int i = 0; !__atomic_load_n(&finished, __ATOMIC_RELAXED); i++) {
		disturbance(&areas[i % 2]);
		usleep(below(4000));
	}
	return NULL;
}

static pthread_t start_disturbing(void (*how)(const struct area *area), bool shared)
{
	pthread_t thread;

	for_each_row(area, areas) {
		area->fd = shared ? new_memfd(SIZE) : -1;
		area->memory = map_memory(aligned_alloc(HUGE, HUGE), shared ? SIZE : HUGE,
					  area->fd);
		memset(area->memory, 0, SIZE);
	}
	disturbance = how;
	expect_ok(pthread_create(&thread, NULL, disturb, NULL));
	return thread;
}

static void stop_disturbing(pthread_t thread)
{
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	expect_ok(pthread_join(thread, NULL));
}

static bool wants_more(int round, struct wait *wait)
{
	if (round < rounds(30))
		return true;
	keep_waiting("an invalidation", wait);
	return region_counter(&end_b, "page_invalidations_handled") < 3;
}

/* Side a has a message in the first half of its memory, and reads it back into the second. */
static void verify_beside(void (*how)(const struct area *area), bool shared)
{
	pthread_t thread = start_disturbing(how, shared);
	const long last = SIZE - 8;
	struct pair *p = new_pair();
	struct wait wait = NEW_WAIT;
	int round;

	follow(&p->a, areas[0].memory, SIZE);
	follow(&p->b, areas[1].memory, SIZE);
	for (round = 0; wants_more(round, &wait); round++) {
		u32 len = 1 + below(SIZE / 2 - 8), to = below(SIZE / 2);

		if (round < rounds(30))
			wait = NEW_WAIT;
		note("round %d, %u bytes", round, len);
		fill_random(p->a.mem, len);
		post_recv(&p->b, .at = to, .len = len);
		post(&p->a, pushes[round % 2], .to = to, .len = len, .unsignalled = true);
		post(&p->a, READ, .at = SIZE / 2, .to = to, .len = len, .unsignalled = true);
		post(&p->a, IBV_WR_ATOMIC_FETCH_AND_ADD, .at = last, .to = last, .len = 8,
		     .operand = 1);
		sent(&p->a, 0);
		received(&p->b, 0);
		expect_same(p->b.mem + to, p->a.mem, len);
		expect_same(p->a.mem + SIZE / 2, p->a.mem, len);
		expect_eq(*(u64 *)(p->a.mem + last), round);
	}
	stop_disturbing(thread);
	expect_eq(*(u64 *)(p->b.mem + last), round);
}

static void dropping(void)
{
	verify_beside(drop_some, true);
}

static void remapping(void)
{
	verify_beside(map_again, true);
}

/* The suite has turned swap on. */
static void swapping(void)
{
	u64 before = number_after(read_file("/proc/vmstat"), "pswpout ");

	verify_beside(swap_out, false);
	expect(number_after(read_file("/proc/vmstat"), "pswpout ") > before);
}

static void forking(void)
{
	verify_beside(share_with_child, false);
}

static void migration(void)
{
	verify_beside(migrate, false);
}

static void dropping_under_ranks(void)
{
	pthread_t thread = start_disturbing(drop_some, true);
	struct rank *ranks[2], *a, *b;

	new_ranks(7, NULL, &a, &b);
	ranks[0] = a;
	ranks[1] = b;
	for (int i = 0; i < 2; i++) {
		ranks[i]->memory = areas[i].memory;
		ranks[i]->mr = register_for(ranks[i]->key, areas[i].memory, SIZE,
					    ON_DEMAND & ~IBV_ACCESS_MW_BIND);
	}
	for (int round = 0; round < rounds(30); round++) {
		u32 len = 1 + below(SIZE / 2), to = below(SIZE / 2), rkey = b->mr->rkey;
		struct ru_request push = {
			pushes[round % 2], .len = len, .rkey = rkey, .remote = to
		};

		note("round %d, %u bytes", round, len);
		fill_random(a->memory, len);
		post_ru_receive(b, 0, to, len);
		post_ru(a, push);
		sent(a, 0);
		received(b, 0);
		expect_same(b->memory + to, a->memory, len);
		ru_post(a, RDMA_READ, .at = SIZE / 2, .len = len, .rkey = rkey, .remote = to);
		sent(a, 0);
		expect_same(a->memory + SIZE / 2, a->memory, len);
	}
	stop_disturbing(thread);
}

/* The freed pages get other contents at once. A reader must see the old ones, or zeros. */
static void drop_and_reuse(const struct area *area)
{
	static u8 *other;

	other = other ?: map_memory(NULL, SIZE, -1);
	cool(area->memory, SIZE);
	memset(other, 0xee, SIZE);
	cool(other, SIZE);
	memset(area->memory, 0x11, SIZE);
}

static void freed_pages(void)
{
	pthread_t thread = start_disturbing(drop_and_reuse, false);
	struct pair *p = new_pair(.size = SIZE);

	follow(&p->b, areas[1].memory, SIZE);
	for (int round = 0; round < rounds(20); round++) {
		post(&p->a, READ, .len = SIZE);
		sent(&p->a, 0);
		for (size_t at = 0; at < SIZE; at++)
			if (p->a.mem[at] && p->a.mem[at] != 0x11)
				fail("byte %zu is %#x", at, p->a.mem[at]);
	}
	stop_disturbing(thread);
}

/* Memory that is given up under a flood of writes. It is a file, so that we can still see it. */

static int file;

static u8 *map_file(void)
{
	return map_memory(NULL, SIZE, file);
}

/* Each write has other bytes than the one before. Returns when the first has begun to arrive. */
static void flood(struct side *s, u8 *seen)
{
	memset(seen, 0, SIZE);
	fill_random(s->mem, SIZE + FLOOD);
	s->mem[0] = 1;
	for (int i = 0; i < FLOOD; i++)
		post(s, WRITE, .id = i, .at = i, .len = SIZE);
	wait_until(__atomic_load_n(seen, __ATOMIC_RELAXED));
}

/* Returns whether the flood was cut short. */
static bool expect_no_more_writes(struct side *s, const u8 *seen)
{
	u8 *copy = memcpy(malloc(SIZE), seen, SIZE);
	bool failed = false;

	for (int i = 0; i < FLOOD; i++)
		failed |= next_wc(s->send_cq).status;
	expect_same(seen, copy, SIZE);
	free(copy);
	return failed;
}

static void unmapping(void)
{
	struct pair *p = new_pair(.size = SIZE + FLOOD);
	u8 *seen;

	file = new_memfd(SIZE);
	seen = map_file();
	for (int cut_short = 0; cut_short < rounds(5);) {
		follow(&p->b, map_file(), SIZE);
		flood(&p->a, seen);
		expect_ok(munmap(p->b.mem, SIZE));
		/* The range is kept taken, lest the next allocation land in it. */
		expect(mmap(p->b.mem, SIZE, PROT_NONE, MAP_SHARED, file, 0) == p->b.mem);
		cut_short += expect_no_more_writes(&p->a, seen);
		connect_again(p);
	}
}

static void killing(void)
{
	const struct setup setup = { .size = SIZE + FLOOD, .timeout = 14 };
	u8 *seen;

	file = new_memfd(SIZE);
	seen = map_file();
	for (int cut_short = 0; cut_short < rounds(3);) {
		struct side near, far;
		pid_t pid;

		create_side(&near, &end_a, &far, setup);
		pid = start_far_side(&far, &near, map_file, SIZE);
		flood(&near, seen);
		kill_child(pid);
		cut_short += expect_no_more_writes(&near, seen);
		destroy_side(&near);
	}
}

static const struct test_case cases[] = {
	CASE(dropping),
	CASE(remapping),
	CASE(swapping),
	CASE(forking),
	CASE(migration),
	CASE(dropping_under_ranks),
	CASE(freed_pages),
	CASE(unmapping),
	CASE(killing),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
