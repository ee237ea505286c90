// SPDX-License-Identifier: GPL-2.0
/*
 * The coverage-guided fuzzer. Its cases are the targets, and from the environment it takes
 *
 *   SEED     the seed of the mutations (1)
 *   ROUNDS   how many times the target's number of inputs to try (1)
 *   KEPT     the start of the paths for the input under way and the blocks reached (/tmp/)
 *   REPLAY   a file with one input, to run ROUNDS times in place of all that
 */
#include "target.h"

#define TARGET(name) static void name(void) { fuzz(&name##_target); }

TARGET(commands)
TARGET(methods)
TARGET(ucm)
TARGET(netlink)
TARGET(portmap)
TARGET(roce)
TARGET(cm)
TARGET(iwarp)
TARGET(job)
TARGET(rings)
TARGET(job_rings)

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(commands), CASE(methods), CASE(ucm), CASE(netlink), CASE(portmap), CASE(roce),
		CASE(cm), CASE(iwarp), CASE(job), CASE(rings), CASE(job_rings),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
