// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: time_dump DEVICE [ROUNDS]
 *
 * Time the netlink dump of a device's QPs, without the cost of formatting that
 * the rdma tool would add. Print the median of the rounds, per entry.
 */
#include "lib/nldev.h"

static void count(const struct nlattr *entry, void *arg)
{
	++*(int *)arg;
}

static int compare(const void *x, const void *y)
{
	return (*(double *)x > *(double *)y) - (*(double *)x < *(double *)y);
}

int main(int argc, char **argv)
{
	int rounds = argc > 2 ? atoi(argv[2]) : 3, entries = 0;
	struct end end = { .name = argv[1] };
	double *times;

	if (argc < 2 || rounds <= 0)
		fail("usage: time_dump DEVICE [ROUNDS]");
	end.ctx = must(open_context(&end));
	times = must(calloc(rounds, sizeof(*times)));
	for (int i = 0; i < rounds; i++) {
		double start = now();

		entries = 0;
		nl_dump(&end, NL(RES_QP_GET), count, &entries);
		times[i] = (now() - start) * 1e6 / (entries ?: 1);
	}
	qsort(times, rounds, sizeof(*times), compare);
	printf("%d QPs dumped, %.2f us for each\n", entries, times[rounds / 2]);
	return 0;
}
