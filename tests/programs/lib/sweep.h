/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Failing each of the kernel's allocations in turn, and each copy from or to the process.
 *
 *	while (sweeping()) {
 *		attempt(pd = ibv_alloc_pd(ctx));
 *		attempt(!ibv_dealloc_pd(pd));
 *	}
 *
 * In each pass one attempt meets one failure. It may succeed all the same. If not, it must say
 * that it ran short, must have changed no count, and must succeed when it is made again.
 * Each failure comes twice: alone, and as the start of a shortage in which every later
 * allocation from a slab fails too. If failslab filters by cache, only the marked caches fail.
 *
 * $SAMPLES, if set, is about the most places to try in one attempt. $ALONE, if set, leaves
 * out the shortages.
 */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "end.h"

bool sweeping(void);
void begin_attempt(const char *call);
bool end_attempt(bool succeeded);

/* Ends the failures early, for the rest of an attempt that is only there to learn its result. */
void relent(void);

/* Between these, every allocation from a slab fails. For what must work even then. */
void start_shortage(void);
void end_shortage(void);

/* Whether this pass has had its failure, which may then show later, in an event. */
bool struck(void);

/* @call is true if it succeeded, and otherwise sets errno. */
#define attempt_once(call)	(marked(begin_attempt(#call)), end_attempt(call))
#define attempt(call) do {					\
	while (!attempt_once(call))				\
		begin_retry();					\
} while (0)

void begin_retry(void);

/* For the calls that return an errno. */
static inline bool ok(int err)
{
	errno = err;
	return !err;
}

/* The counts that a failure must leave alone. By default, those of both ends' devices. */
extern void (*describe_counts)(FILE *to);

#endif
