/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A gate counts those who are inside something, so that its owner can shut
 * out newcomers and wait for the rest. Entering never blocks, and works in any
 * context. Nobody waits for userspace while inside a gate.
 */
#ifndef _KEEL_GATE_H
#define _KEEL_GATE_H

#include <linux/atomic.h>
#include <linux/limits.h>
#include <linux/wait_bit.h>

#define KEEL_GATE_CLOSED INT_MIN

struct keel_gate {
	atomic_t inside;	/* plus KEEL_GATE_CLOSED while closed */
};

/* A gate starts closed, so that its owner can be indexed before it is ready. */
static inline void keel_gate_init(struct keel_gate *gate)
{
	atomic_set(&gate->inside, KEEL_GATE_CLOSED);
}

static inline void keel_gate_open(struct keel_gate *gate)
{
	/* Whoever gets in sees what was written while the gate was closed. */
	atomic_set_release(&gate->inside, 0);
}

static inline bool keel_gate_is_open(const struct keel_gate *gate)
{
	/* Pairs with keel_gate_open(). */
	return atomic_read_acquire(&gate->inside) >= 0;
}

static inline bool keel_gate_enter(struct keel_gate *gate)
{
	return atomic_inc_unless_negative(&gate->inside);
}

static inline void keel_gate_leave(struct keel_gate *gate)
{
	if (atomic_dec_return(&gate->inside) == KEEL_GATE_CLOSED)
		wake_up_var(gate);
}

/* Shuts out newcomers. */
static inline void keel_gate_shut(struct keel_gate *gate)
{
	atomic_or(KEEL_GATE_CLOSED, &gate->inside);
}

/* Whether the gate is shut, and somebody has yet to leave. */
static inline bool keel_gate_is_draining(const struct keel_gate *gate)
{
	/* Pairs with the last keel_gate_leave(). */
	int inside = atomic_read_acquire(&gate->inside);

	return inside < 0 && inside != KEEL_GATE_CLOSED;
}

static inline void keel_gate_wait(struct keel_gate *gate)
{
	wait_var_event(gate, !keel_gate_is_draining(gate));
}

static inline void keel_gate_close(struct keel_gate *gate)
{
	keel_gate_shut(gate);
	keel_gate_wait(gate);
}

#endif
