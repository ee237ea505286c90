// SPDX-License-Identifier: GPL-2.0
/* The record of recent refusals. */

#include <kunit/visibility.h>
#include <linux/cred.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>

#include "refusal.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static DEFINE_SPINLOCK(record_lock);	/* record and last_sequence */
static struct keel_refusal record[KEEL_REFUSALS_KEPT];
static u64 last_sequence;

/*
 * A program that retries, or a script that runs one in a loop, can be refused
 * thousands of times in a row. If room were always made by dropping the oldest
 * entry, that would erase the one reason that the user is looking for.
 *
 * So a process that is given the same reason again only adds to its entry's count.
 * Reasons that differ in a number or in their process need entries of their own,
 * and all of those are kept while there is room. When there is none, the entries
 * that have been followed by many like them go first.
 *
 * Healthy programs are refused too, when they probe for what a device can do. The
 * kernel cannot tell that from a mistake, so it records the reason. But a process
 * keeps one entry for each thing that it probes, and those go before all others.
 */
#define ENOUGH_EQUAL	8
#define ENOUGH_ALIKE	16

enum worth { WORTH_EMPTY, WORTH_PROBE, WORTH_MANY_EQUAL, WORTH_MANY_ALIKE, WORTH_RARE };

static enum worth worth(const struct keel_refusal *slot)
{
	if (!slot->sequence)
		return WORTH_EMPTY;
	if (slot->may_be_probe)
		return WORTH_PROBE;
	if (slot->later_equal == ENOUGH_EQUAL)
		return WORTH_MANY_EQUAL;
	return slot->later_alike == ENOUGH_ALIKE ? WORTH_MANY_ALIKE : WORTH_RARE;
}

static bool goes_before(const struct keel_refusal *slot, const struct keel_refusal *other)
{
	if (worth(slot) != worth(other))
		return worth(slot) < worth(other);
	return slot->sequence < other->sequence;
}

static bool is_alike(const struct keel_refusal *slot, const struct keel_refusal *new)
{
	return slot->format == new->format && slot->err == new->err &&
	       uid_eq(slot->owner.uid, new->owner.uid);
}

static struct keel_refusal *find_repeated(const struct keel_refusal *new)
{
	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (is_alike(slot, new) && slot->owner.pid == new->owner.pid &&
		    slot->task == new->task &&
		    (new->may_be_probe || !strcmp(slot->reason, new->reason)))
			return slot;
	}
	return NULL;
}

static void note_follower(const struct keel_refusal *new)
{
	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (!is_alike(slot, new))
			continue;
		if (slot->later_alike < ENOUGH_ALIKE)
			slot->later_alike++;
		if (slot->later_equal < ENOUGH_EQUAL && !strcmp(slot->reason, new->reason))
			slot->later_equal++;
	}
}

/* One of the user's own entries if they have their share, else one that is not theirs. */
static struct keel_refusal *slot_to_reuse(kuid_t uid)
{
	struct keel_refusal *own = NULL, *other = NULL;
	unsigned int owned = 0;

	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (slot->sequence && uid_eq(slot->owner.uid, uid)) {
			if (!owned++ || goes_before(slot, own))
				own = slot;
		} else if (!other || goes_before(slot, other)) {
			other = slot;
		}
	}
	return owned >= KEEL_REFUSALS_PER_USER ? own : other;
}

/* Leaves in @new the entry that has made room for it. */
static void add_to_record(struct keel_refusal *new)
{
	struct keel_refusal *slot;

	guard(spinlock_irqsave)(&record_lock);
	slot = find_repeated(new);
	if (!slot) {
		note_follower(new);
		slot = slot_to_reuse(new->owner.uid);
	} else if (!strcmp(slot->reason, new->reason)) {
		new->count += slot->count;
	}
	new->sequence = ++last_sequence;
	swap(*slot, *new);
}

static __printf(4, 0) void record_reason(const struct keel_owner *owner, bool may_be_probe, int err,
					 const char *fmt, va_list args)
{
	struct keel_refusal new = {
		.time		= ktime_get_boottime(),
		.format		= fmt,
		.count		= 1,
		.may_be_probe	= may_be_probe,
		.err		= err,
	};

	if (owner) {
		new.owner = *owner;
	} else if (in_task()) {
		new.task = current;
		new.owner.pid = current->flags & PF_KTHREAD ? NULL : task_tgid(current);
		new.owner.uid = current_euid();
	}
	get_pid(new.owner.pid);

	vsnprintf(new.reason, sizeof(new.reason), fmt, args);
	trace_keel_refusal(pid_nr(new.owner.pid), err, new.reason);

	add_to_record(&new);
	put_pid(new.owner.pid);
}

void keel_record_refusal(const struct keel_owner *owner, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	record_reason(owner, false, err, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(keel_record_refusal);

void keel_record_probe(int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	record_reason(NULL, true, err, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(keel_record_probe);

u64 keel_refusal_sequence(void)
{
	guard(spinlock_irqsave)(&record_lock);
	return last_sequence;
}
EXPORT_SYMBOL_IF_KUNIT(keel_refusal_sequence);

static bool is_callers(const struct keel_refusal *refusal)
{
	return refusal->task ? refusal->task == current : refusal->owner.pid == task_tgid(current);
}

/* Copies the last reason since @after that the caller gave, or was given on its behalf. */
void keel_refusal_of_caller(u64 after, char *reason, size_t size)
{
	guard(spinlock_irqsave)(&record_lock);

	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (slot->sequence > after && is_callers(slot)) {
			strscpy(reason, slot->reason, size);
			after = slot->sequence;
		}
	}
}

/* Copies the oldest entry since @after. The caller puts its pid. */
bool keel_refusal_next(u64 after, struct keel_refusal *refusal)
{
	struct keel_refusal *next = NULL;

	guard(spinlock_irqsave)(&record_lock);

	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (slot->sequence > after && (!next || slot->sequence < next->sequence))
			next = slot;
	}
	if (!next)
		return false;
	*refusal = *next;
	get_pid(refusal->owner.pid);
	return true;
}
EXPORT_SYMBOL_IF_KUNIT(keel_refusal_next);

void keel_refusal_exit(void)
{
	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++)
		put_pid(slot->owner.pid);
}
