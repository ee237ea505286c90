/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_REFUSAL_H
#define _KEEL_BASE_REFUSAL_H

#include <linux/ktime.h>
#include <keel/refusal.h>

#define KEEL_REFUSALS_KEPT	256
#define KEEL_REFUSALS_PER_USER	64	/* so that one user cannot erase another's */

struct keel_refusal {
	u64 sequence;			/* 0 in an empty slot */
	ktime_t time;
	struct keel_owner owner;
	const struct task_struct *task;	/* only ever compared */
	const char *format;		/* likewise: it stands for the line that refused */
	u64 count;			/* the times that the owner was given this reason */
	/* Since then, the user's new entries with the same format, and with the same reason. */
	u8 later_alike;
	u8 later_equal;
	bool may_be_probe;
	int err;
	char reason[160];
};

u64 keel_refusal_sequence(void);
void keel_refusal_of_caller(u64 after, char *reason, size_t size);
bool keel_refusal_next(u64 after, struct keel_refusal *refusal);
void keel_refusal_exit(void);

#endif
