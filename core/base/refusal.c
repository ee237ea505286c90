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

/* The user's own oldest entry if they have their share, else the oldest of all. */
static struct keel_refusal *slot_to_reuse(kuid_t uid)
{
	struct keel_refusal *oldest = record, *own_oldest = NULL;
	unsigned int own = 0;

	for (struct keel_refusal *slot = record; slot < record + KEEL_REFUSALS_KEPT; slot++) {
		if (slot->sequence < oldest->sequence)
			oldest = slot;
		if (!slot->sequence || !uid_eq(slot->owner.uid, uid))
			continue;
		if (!own++ || slot->sequence < own_oldest->sequence)
			own_oldest = slot;
	}
	return own >= KEEL_REFUSALS_PER_USER ? own_oldest : oldest;
}

void keel_record_refusal(const struct keel_owner *owner, int err, const char *fmt, ...)
{
	struct keel_refusal new = { .time = ktime_get_boottime(), .err = err };
	va_list args;

	if (owner) {
		new.owner = *owner;
	} else if (in_task()) {
		new.task = current;
		new.owner.pid = current->flags & PF_KTHREAD ? NULL : task_tgid(current);
		new.owner.uid = current_euid();
	}
	get_pid(new.owner.pid);

	va_start(args, fmt);
	vsnprintf(new.reason, sizeof(new.reason), fmt, args);
	va_end(args);
	trace_keel_refusal(pid_nr(new.owner.pid), err, new.reason);

	scoped_guard(spinlock_irqsave, &record_lock) {
		struct keel_refusal *slot = slot_to_reuse(new.owner.uid);

		new.sequence = ++last_sequence;
		swap(*slot, new);
	}
	put_pid(new.owner.pid);
}
EXPORT_SYMBOL_GPL(keel_record_refusal);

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
