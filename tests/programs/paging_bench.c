// SPDX-License-Identifier: GPL-2.0
/* For tools/bench: RDMA writes between pinned regions, and on-demand ones that are cold or warm. */
#include "lib/paging.h"

#define SIZE	(8 * MIB)
#define MESSAGE	(64 * KIB)
#define DEPTH	16
#define PASSES	15

/* Writes side a's memory to side b's, and returns MiB/s. */
static double pass(struct pair *p)
{
	double start = now();

	for (long i = 0; i < SIZE / MESSAGE + DEPTH; i++) {
		if (i >= DEPTH)
			sent(&p->a, 0);
		if (i < SIZE / MESSAGE)
			post(&p->a, IBV_WR_RDMA_WRITE, .at = i * MESSAGE, .to = i * MESSAGE,
			     .len = MESSAGE);
	}
	return SIZE / MIB / (now() - start);
}

static struct pair *pair_with_access(int access)
{
	struct pair *p = new_pair();
	struct side *s = &p->a;

	for (int i = 0; i < 2; i++, s = s->peer) {
		s->mem = map_memory(NULL, SIZE, -1);
		expect_ok(madvise(s->mem, SIZE, MADV_NOHUGEPAGE));
		fill_random(s->mem, SIZE);
		s->mr = must(ibv_reg_mr(s->end->pd, s->mem, SIZE, access));
	}
	pass(p);
	return p;
}

/* The host's speed drifts, so the three take turns. */
static void writing(void)
{
	struct pair *pinned = pair_with_access(ACCESS_ALL);
	struct pair *on_demand = pair_with_access(ON_DEMAND);
	double rates[3][PASSES];

	for (int i = 0; i < PASSES; i++) {
		cool(on_demand->b.mem, SIZE);
		rates[0][i] = pass(on_demand);
		/* The rxe of Linux 7.3 copies every packet to the start of its page. */
		if (on_keel())
			expect_same(on_demand->b.mem, on_demand->a.mem, SIZE);
		rates[1][i] = pass(on_demand);
		rates[2][i] = pass(pinned);
	}
	printf("figure cold %f\n", median(rates[0], PASSES));
	printf("figure warm %f\n", median(rates[1], PASSES));
	printf("figure pinned %f\n", median(rates[2], PASSES));
}

static const struct test_case cases[] = {
	CASE(writing),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
