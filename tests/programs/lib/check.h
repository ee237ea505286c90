/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cases, assertions and seeded data. Each case has a process of its own, which
 * the first failed assertion ends, so cases need not clean up.
 */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rows.h"

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define BIT(n)		(1UL << (n))
#define KIB		1024UL
#define MIB		(1024 * KIB)
#define PAGE		4096UL

#define __printf(a, b)	__attribute((format(printf, a, b)))
#define __noreturn	__attribute((noreturn))

/* A member of a structure, for tables whose rows each spoil one. */
struct field {
	const char *name;
	size_t offset, size;
};

#define FIELD(type, member...) { #member, offsetof(type, member), sizeof(((type *)0)->member) }

/* The guests are little endian. */
static inline void set_field(void *object, const struct field *field, u64 value)
{
	memcpy((u8 *)object + field->offset, &value, field->size);
}

struct test_case {
	const char *name;
	void (*run)(void);
	/* Why the in-tree stack with rxe cannot pass, if it cannot. */
	const char *keel_only;
};

#define CASE(fn, ...)	{ .name = #fn, .run = fn, .keel_only = "" __VA_ARGS__ }

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count);
bool on_keel(void);

/* A failure reports the latest note, and the last line of the case that was marked. */
__printf(1, 2) void note(const char *format, ...);
__printf(1, 2) __noreturn void fail(const char *format, ...);
void mark_line(const char *file, int line);
void check_eq(const char *what, long long actual, long long expected);
double now(void);
double median(double *values, size_t count);

#define marked(call)	(mark_line(__FILE__, __LINE__), (call))
#define expect(cond)	marked((cond) ? (void)0 : fail("not true: %s (errno %d)", #cond, errno))
#define expect_eq(actual, expected) marked(check_eq(#actual, actual, expected))
#define expect_ok(call)	marked(check_eq(#call, call, 0))

/* For calls that return NULL or -1 and set errno. */
#define expect_errno(failed, err) (errno = 0, expect(failed), expect_eq(errno, err))

#define must(call) ({							\
	__auto_type result__ = (call);					\
	marked(result__ ? (void)0 : fail("%s: %m", #call));		\
	result__;							\
})

#define PATIENCE	30	/* seconds of guest time after which a wait counts as a hang */

/* A wait, measured in guest time: wall time less what a busy host has withheld. */
struct wait {
	double since;		/* by now() */
	bool measuring;
	double clocks[2];	/* when the measuring began */
};

#define NEW_WAIT	((struct wait){ .since = now() })

double guest_time_waited(struct wait *wait);
void keep_waiting(const char *what, struct wait *wait);

/* Like fail(), but the test fails even if it expects this program to. */
__noreturn void hung(const char *what, int seconds);

/* For calls that block: die of SIGALRM after about that much guest time. */
void limit_time(unsigned int seconds);

#define wait_until(cond) do {						\
	struct wait wait__ = NEW_WAIT;					\
	while (!marked(cond))						\
		keep_waiting(#cond, &wait__);				\
} while (0)

/* The sequence depends only on $SEED, which is 1 by default, and the thread's stream. */
void reseed(u32 stream);
u64 random64(void);
u32 below(u32 bound);
void fill_random(void *p, size_t len);

/* The text stays valid until the next call. */
__printf(1, 2) const char *read_file(const char *format, ...);
__printf(2, 3) void write_file(const char *text, const char *format, ...);
u64 number_after(const char *text, const char *label);

void drop_privilege(void);
void regain_privilege(void);
void expect_child_ok(pid_t pid);
void kill_child(pid_t pid);
bool prints_something(const char *command);

#endif
