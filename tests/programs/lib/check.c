// SPDX-License-Identifier: GPL-2.0
/* Assertions, waiting, seeded data and small files. */
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

#define NOBODY		65534

/* For a function whose last named parameter is "format". */
#define format_into(array) do {						\
	va_list args;							\
	va_start(args, format);						\
	vsnprintf(array, sizeof(array), format, args);			\
	va_end(args);							\
} while (0)

static __thread struct {
	const char *file;
	int line;
} marks[2];	/* in the program, and in this library */

static char last_note[200];
static __thread u64 state;

void mark_line(const char *file, int line)
{
	bool library = strstr(file, "/lib/");

	marks[1].file = NULL;
	marks[library].file = file;
	marks[library].line = line;
}

void note(const char *format, ...)
{
	format_into(last_note);
}

void fail(const char *format, ...)
{
	char text[1024];

	format_into(text);
	for_each_row(mark, marks)
		if (mark->file)
			fprintf(stderr, "%s:%d: ", mark->file, mark->line);
	fprintf(stderr, "%s%s%s\n", last_note, *last_note ? ": " : "", text);
	_exit(1);
}

void check_eq(const char *what, long long actual, long long expected)
{
	if (actual != expected)
		fail("%s is %lld, expected %lld", what, actual, expected);
}

double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static int compare(const void *x, const void *y)
{
	return (*(double *)x > *(double *)y) - (*(double *)x < *(double *)y);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

bool on_keel(void)
{
	return !access("/sys/module/keel_core", F_OK);
}

void reseed(u32 stream)
{
	u64 seed = strtoull(getenv("SEED") ?: "1", NULL, 0) << 32 | stream;

	state = (2 * seed + 1) * 0x9e3779b97f4a7c15;
}

u64 random64(void)
{
	if (!state)
		reseed(0);
	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

u32 below(u32 bound)
{
	return (random64() >> 16) % bound;
}

void fill_random(void *p, size_t len)
{
	u64 word = random64();

	for (; len >= 8; p += 8, len -= 8) {
		memcpy(p, &word, 8);
		word = word * 6364136223846793005 + 1;
	}
	memcpy(p, &word, len);
}

const char *read_file(const char *format, ...)
{
	static char text[64 * KIB];
	size_t len = 0;
	char path[256];
	ssize_t got;
	int fd;

	format_into(path);
	fd = open(path, O_RDONLY);
	while ((got = read(fd, text + len, sizeof(text) - 1 - len)) > 0)
		len += got;
	if (got < 0)
		fail("cannot read %s", path);
	close(fd);
	text[len] = 0;
	return text;
}

void write_file(const char *text, const char *format, ...)
{
	char path[256];
	int fd;

	format_into(path);
	fd = open(path, O_WRONLY | O_TRUNC);
	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		fail("writing '%s' to %s: %m", text, path);
	close(fd);
}

u64 number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	if (!at)
		fail("no '%s' in: %s", label, text);
	return strtoull(at + strlen(label), NULL, 10);
}

/* The saved user id stays 0, which is the way back. */
void drop_privilege(void)
{
	expect_ok(setresuid(NOBODY, NOBODY, 0));
}

void regain_privilege(void)
{
	expect_ok(setresuid(0, 0, 0));
}

void expect_child_ok(pid_t pid)
{
	int status;

	expect(pid > 0);
	expect_eq(waitpid(pid, &status, 0), pid);
	expect_eq(status, 0);
}

/* A child that had already crashed or given up has tested nothing. */
void kill_child(pid_t pid)
{
	int status;

	expect(pid > 0);
	expect_ok(kill(pid, SIGKILL));
	expect_eq(waitpid(pid, &status, 0), pid);
	expect_eq(status, SIGKILL);
}

/* The command must succeed, so that a missing or broken one is not taken for a silent one. */
bool prints_something(const char *command)
{
	FILE *out = must(popen(command, "r"));
	bool printed = false;

	while (fgetc(out) != EOF)
		printed = true;
	expect_ok(pclose(out));
	return printed;
}
