/* SPDX-License-Identifier: GPL-2.0 */
/* A target is a parser of Keel's, at end b, and the actions that feed it. */
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include "choice.h"

struct action {
	const char *name;
	void (*run)(void);
};

#define ACTION(fn) { #fn, fn }

struct target {
	const char *name;
	u32 inputs;			/* in a round */
	const struct action *actions;	/* up to an empty one */
	const char *const *seeds;	/* inputs as text, up to a NULL */
	void (*set_up)(void);		/* once */
	void (*begin)(void);		/* before each input, if there is one */
	void (*end)(void);		/* after it: undo what it did */
	void (*tear_down)(void);	/* once, if there is one: undo the rest */
};

#define ACTIONS(...)	.actions = (const struct action[]){ __VA_ARGS__, {} }
#define SEEDS(...)	.seeds = (const char *const[]){ __VA_ARGS__, NULL }

void fuzz(const struct target *target);

/* Keel has carried something out. A run in which that is rare is stuck at a check, and fails. */
void got_through(void);

extern const struct target commands_target, methods_target, ucm_target, netlink_target;
extern const struct target portmap_target, roce_target, cm_target, iwarp_target, job_target;
extern const struct target rings_target, job_rings_target;

#endif
