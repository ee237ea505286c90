// SPDX-License-Identifier: GPL-2.0
/* The command line that all programs with cases share. */
#include <fnmatch.h>
#include <sys/wait.h>

#include "end.h"

#define EXIT_SKIP	77

static char *place;

/* Tell tests/lib/runner, if the suite has asked for that by naming a file in $REPORT_TO. */
static void report(const char *verdict, const struct test_case *c, const char *remark)
{
	const char *path = getenv("REPORT_TO");
	FILE *file;

	printf("%s %s: %s\n", verdict, c->name, remark);
	if (!path || !*path)
		return;
	file = must(fopen(path, "a"));
	fprintf(file, "%s %s %s (%s) # %s\n", verdict, program_invocation_short_name, c->name,
		place, remark);
	expect_ok(fclose(file));
}

static bool passes(const struct test_case *c)
{
	double start = now();
	pid_t pid = fork();
	char remark[64];
	int status;

	if (!pid) {
		open_end(&end_b);
		open_end(&end_a);
		c->run();
		_exit(0);
	}
	expect_eq(waitpid(pid, &status, 0), pid);
	snprintf(remark, sizeof(remark), "%.2f s%s%s", now() - start,
		 WIFSIGNALED(status) ? ", " : "",
		 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
	report(status ? "fail" : "pass", c, remark);
	return !status;
}

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count)
{
	int ran = 0, skipped = 0, failed = 0;

	setlinebuf(stdout);
	if (argc < 3 || argc > 4) {
		fprintf(stderr, "usage: %s CASE-GLOB END [END]\n", argv[0]);
		fputs("An END is [NETNS]/DEVICE/ADDRESS. With one, it plays both parts.\n", stderr);
		return 2;
	}
	parse_end(&end_a, argv[2]);
	parse_end(&end_b, argv[argc - 1]);
	expect(asprintf(&place, "%s, %s", argc == 3 ? "one device" : "two ends",
			strrchr(argv[2], '/') + 1) > 0);

	/* Load the providers once, and not in every case. */
	ibv_free_device_list(must(ibv_get_device_list(NULL)));

	for (const struct test_case *c = cases; c < cases + count; c++) {
		if (fnmatch(argv[1], c->name, FNM_EXTMATCH))
			continue;
		if (*c->keel_only && !on_keel() && access("/sys/module/mlx5_ib", F_OK)) {
			report("skip", c, c->keel_only);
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
