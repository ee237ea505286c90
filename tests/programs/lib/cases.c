// SPDX-License-Identifier: GPL-2.0
/* The command line that all programs with cases share. */
#include <fnmatch.h>
#include <sys/wait.h>

#include "end.h"

#define EXIT_SKIP	77

static bool passes(const struct test_case *c)
{
	double start = now();
	pid_t pid = fork();
	int status;

	if (!pid) {
		open_end(&end_b);
		open_end(&end_a);
		c->run();
		_exit(0);
	}
	expect_eq(waitpid(pid, &status, 0), pid);
	if (WIFSIGNALED(status))
		puts(strsignal(WTERMSIG(status)));
	printf("%-6s %s (%.2f s)\n", status ? "FAILED" : "ok", c->name, now() - start);
	return !status;
}

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count)
{
	int ran = 0, skipped = 0, failed = 0;

	setlinebuf(stdout);
	if (argc == 2 && !strcmp(argv[1], "--list")) {
		for (size_t i = 0; i < count; i++)
			puts(cases[i].name);
		return 0;
	}
	if (argc < 3 || argc > 4) {
		fprintf(stderr, "usage: %s --list | CASE-GLOB END [END]\n", argv[0]);
		fputs("An END is [NETNS]/DEVICE/ADDRESS. With one, it plays both parts.\n", stderr);
		return 2;
	}
	parse_end(&end_a, argv[2]);
	parse_end(&end_b, argv[argc - 1]);

	/* Load the providers once, and not in every case. */
	ibv_free_device_list(must(ibv_get_device_list(NULL)));

	for (const struct test_case *c = cases; c < cases + count; c++) {
		if (fnmatch(argv[1], c->name, FNM_EXTMATCH))
			continue;
		if (*c->keel_only && !on_keel() && access("/sys/module/mlx5_ib", F_OK)) {
			printf("skip   %s: %s\n", c->name, c->keel_only);
			skipped++;
			continue;
		}
		ran++;
		failed += !passes(c);
	}
	if (!ran && !skipped)
		fail("no case matches %s", argv[1]);
	return ran ? !!failed : EXIT_SKIP;
}
