// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "user.h"

void become(uid_t uid)
{
	regain_privilege();
	expect_ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 * MIB, RLIM_INFINITY }));
	expect_ok(setresuid(uid, uid, 0));
}

void open_ends(void)
{
	open_end(&end_b);
	open_end(&end_a);
}

pid_t start_user(uid_t uid, void (*fn)(void))
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		become(uid);
		expect_ok(prctl(PR_SET_PDEATHSIG, SIGKILL));
		fn();
		raise(SIGSTOP);
		_exit(1);
	}
	expect_eq(waitpid(pid, &status, WUNTRACED), pid);
	if (!WIFSTOPPED(status))
		fail("user %d ended with the status %#x", uid, status);
	return pid;
}

void as_user(uid_t uid, void (*fn)(void))
{
	pid_t pid = fork();

	if (!pid) {
		become(uid);
		fn();
		_exit(0);
	}
	expect_child_ok(pid);
}

const char *refusals(pid_t pid)
{
	static char text[64 * KIB];
	FILE *out;

	snprintf(text, sizeof(text), pid ? "exec keelctl why pid %d" : "exec keelctl why", pid);
	out = must(popen(text, "r"));
	text[fread(text, 1, sizeof(text) - 1, out)] = 0;
	expect_ok(pclose(out));
	return text;
}

const char *check_why(int err, const char *format, ...)
{
	char *rest = strdup(refusals(getpid())), *line = "", *reason, *pattern;
	va_list args;

	while (rest && *rest)
		line = strsep(&rest, "\n");
	va_start(args, format);
	expect(vasprintf(&reason, format, args) > 0);
	va_end(args);
	expect(asprintf(&pattern, "*, uid *: %s (%s)", reason, strerror(err)) > 0);
	if (fnmatch(pattern, line, 0))
		fail("the latest refusal is '%s', expected '%s'", line, pattern);
	return line;
}
