// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hold_qps DEVICE COUNT [COMMAND...]
 *
 * Create COUNT QPs. Hold them while COMMAND runs or, without one, until killed.
 */
#include <sys/wait.h>

#include "lib/raw.h"

int main(int argc, char **argv)
{
	struct ibv_context *ctx;
	struct raw_qp qp;
	struct ibv_cq *cq;
	struct ibv_pd *pd;
	int count, status;

	count = argc < 3 ? 0 : atoi(argv[2]);
	if (count <= 0)
		fail("usage: hold_qps DEVICE COUNT [COMMAND...]");
	ctx = must(open_context(&(struct end){ .name = argv[1] }));
	pd = must(ibv_alloc_pd(ctx));
	cq = must(ibv_create_cq(ctx, 1, NULL, NULL, 0));

	for (int i = 0; i < count; i++) {
		errno = raw_create_qp(pd, cq, &qp);
		if (errno)
			fail("QP %d of %d: %m", i + 1, count);
	}
	printf("%d QPs held\n", count);
	fflush(stdout);

	if (argc == 3)
		return pause();
	if (!fork()) {
		execvp(argv[3], argv + 3);
		fail("%s: %m", argv[3]);
	}
	return wait(&status) < 0 || status;
}
