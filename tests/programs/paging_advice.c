// SPDX-License-Identifier: GPL-2.0
/* What ibv_advise_mr() does, by its method: the librxe of the guests does not have the verb. */
#include "../../tools/libkeel/command.h"
#include "lib/paging.h"
#include "lib/user.h"

#define PAGES	300
#define SIZE	(PAGES * PAGE)

#define FOR_READING	IBV_ADVISE_MR_ADVICE_PREFETCH
#define FOR_WRITING	IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
#define IF_PRESENT	IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT
#define WAIT		IBV_ADVISE_MR_FLAG_FLUSH

static struct pair *p;

static int advise_on(struct ibv_pd *pd, u32 advice, u32 flags, struct ibv_sge *list, size_t count)
{
	struct method method = { UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR };

	add_object(&method, UVERBS_ATTR_ADVISE_MR_PD_HANDLE, pd->handle);
	add_u64(&method, UVERBS_ATTR_ADVISE_MR_ADVICE, advice);
	add_u32(&method, UVERBS_ATTR_ADVISE_MR_FLAGS, flags);
	add_input(&method, UVERBS_ATTR_ADVISE_MR_SGE_LIST, list, count * sizeof(*list));
	return keel__call(pd->context, &method);
}

static struct ibv_sge range(const struct ibv_mr *mr, long at, u32 length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + at, length, mr->lkey };
}

static int advise(u32 advice, u32 flags, struct ibv_sge sge)
{
	return advise_on(end_b.pd, advice, flags, &sge, 1);
}

static void set_up(void)
{
	p = new_pair(.size = SIZE);
	follow(&p->b, map_memory(NULL, SIZE, -1), SIZE);
	expect_ok(madvise(p->b.mem, SIZE, MADV_NOHUGEPAGE));
}

static u64 faults_after(enum ibv_wr_opcode op)
{
	post(&p->a, op, .len = SIZE);
	sent(&p->a, 0);
	expect_same(p->a.mem, p->b.mem, SIZE);
	return region_counter(&end_b, "page_faults");
}

static void for_writing(void)
{
	struct ibv_sge halves[2];

	set_up();
	halves[0] = range(p->b.mr, 1, SIZE / 2 - 1);
	halves[1] = range(p->b.mr, SIZE / 2, SIZE / 2 - 1);
	expect_ok(advise_on(end_b.pd, FOR_WRITING, WAIT, halves, 2));
	expect_eq(region_counter(&end_b, "page_prefetch"), PAGES);
	expect_eq(faults_after(IBV_WR_RDMA_WRITE), 0);
}

static void for_reading_in_background(void)
{
	set_up();
	expect_ok(advise(FOR_READING, 0, range(p->b.mr, 0, SIZE)));
	wait_until(region_counter(&end_b, "page_prefetch") == PAGES);
	expect_eq(faults_after(IBV_WR_RDMA_READ), 0);
	expect_eq(faults_after(IBV_WR_RDMA_WRITE), PAGES);
}

static void only_what_is_present(void)
{
	set_up();
	for (int page = 0; page < PAGES; page += 3)
		p->b.mem[page * PAGE] = 1;
	expect_ok(advise(IF_PRESENT, WAIT, range(p->b.mr, 0, SIZE)));
	expect_eq(region_counter(&end_b, "page_prefetch"), PAGES / 3);
	expect_eq(faults_after(IBV_WR_RDMA_WRITE), PAGES - PAGES / 3);
}

static void deregistered_meanwhile(void)
{
	for (int i = 0; i < 20; i++) {
		u8 *memory = map_memory(NULL, 16 * MIB, -1);
		struct ibv_mr *mr = must(ibv_reg_mr(end_b.pd, memory, 16 * MIB, ON_DEMAND));

		expect_ok(advise(FOR_WRITING, 0, range(mr, 0, 16 * MIB)));
		expect_ok(ibv_dereg_mr(mr));
		expect_ok(munmap(memory, 16 * MIB));
	}
}

static void refusals_of_advice(void)
{
	struct ibv_mr *pinned, *read_only;
	struct ibv_sge sge;

	set_up();
	pinned = must(ibv_reg_mr(end_b.pd, p->b.mem, PAGE, ACCESS_ALL));
	read_only = must(ibv_reg_mr(end_b.pd, p->b.mem, PAGE, IBV_ACCESS_ON_DEMAND));
	sge = range(p->b.mr, 0, PAGE);

	expect_eq(advise(3, WAIT, sge), EOPNOTSUPP);
	expect_eq(advise(FOR_READING, 2, sge), EINVAL);
	expect_eq(advise(FOR_READING, WAIT, range(pinned, 0, PAGE)), EINVAL);
	expect_eq(advise(FOR_WRITING, WAIT, range(read_only, 0, PAGE)), EPERM);
	expect_eq(advise(FOR_READING, 0, range(p->b.mr, -1, PAGE)), EFAULT);
	expect_eq(advise(FOR_READING, 0, range(p->b.mr, 1, SIZE)), EFAULT);
	expect_eq(advise_on(must(ibv_alloc_pd(end_b.ctx)), FOR_READING, 0, &sge, 1), EPERM);
	expect_eq(advise_on(end_b.pd, FOR_READING, 0, &sge, 0), EINVAL);
	sge.lkey ^= 1;
	expect_eq(advise(FOR_READING, 0, sge), ENOENT);
	expect_eq(region_counter(&end_b, "page_prefetch"), 0);

	expect_ok(munmap(p->b.mem + PAGE, PAGE));
	expect_eq(advise(FOR_READING, WAIT, range(p->b.mr, 0, SIZE)), EFAULT);
	expect_why(EFAULT, "some of the %d pages at * cannot be had for reading", PAGES);
}

static const struct test_case cases[] = {
	CASE(for_writing),
	CASE(for_reading_in_background),
	CASE(only_what_is_present),
	CASE(deregistered_meanwhile),
	CASE(refusals_of_advice),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
