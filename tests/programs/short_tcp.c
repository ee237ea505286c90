// SPDX-License-Identifier: GPL-2.0
/* iWARP while TCP gets no buffer to send from. The caller has set failslab to go by the cache. */

#include "lib/cm.h"
#include "lib/pair.h"
#include "lib/user.h"

static void starve_tcp(bool starve)
{
	write_file(starve ? "1" : "0", "/sys/kernel/slab/skbuff_fclone_cache/failslab");
}

static void write_waits(void)
{
	struct pair *p = new_pair();

	fill_random(p->a.mem, 100);
	starve_tcp(true);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 100);
	sent(&p->a, 0);
	starve_tcp(false);
	wait_until(has_landed(p, 100));
}

/* The write has completed, so the peer must not be left thinking that it has had everything. */
static void write_is_lost(void)
{
	struct pair *p = new_pair();

	starve_tcp(true);
	post(&p->a, IBV_WR_RDMA_WRITE, .len = 100);
	sent(&p->a, 0);
	expect(!rdma_disconnect(p->a.id));
	expect_event(&end_b, IBV_EVENT_QP_FATAL, p->b.qp);
	starve_tcp(false);
	expect_untouched(&p->b);
	wait_until(strstr(refusals(getpid()), "TCP did not take its last bytes"));
}

static const struct test_case cases[] = {
	CASE(write_waits),
	CASE(write_is_lost),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
