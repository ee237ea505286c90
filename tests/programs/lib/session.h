/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Workloads that outlive failure. A session is two processes, one at each end, that move data
 * until something stops them. Then another session starts.
 *
 * A failed assertion only interrupts a session, as a disturbance may. What is never
 * allowed is reported with fault(), which ends the whole program.
 */
#ifndef TESTS_SESSION_H
#define TESTS_SESSION_H

#include "end.h"

struct workload {
	const char *name;
	struct end ends[2];
	/* Finds its own end open as end_b, and the other's address in end_a. Does not return. */
	void (*play)(void);
};

/* Obeys the commands on standard input, which are listed in session.c, until that ends. */
void run_workloads(const struct workload *workloads, size_t count);

/* Both processes of a session start with the same random numbers. */
extern int own_side;		/* 0 or 1 */
extern u32 session_number;

/* These wait for the other process, and fail if it has gone. */
void exchange(const void *ours, void *theirs, size_t len);
void meet(void);

/* Waits a moment, or until @fd is readable. Fails if the device, or a needed partner, has gone. */
void idle(const char *what, int fd, bool need_partner);

void count_verified(size_t bytes);
__printf(1, 2) __noreturn void fault(const char *format, ...);

#endif
