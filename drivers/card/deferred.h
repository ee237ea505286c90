/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Deferred destruction of firmware objects.
 *
 * A provider's destroy operations cannot fail, but the firmware's destroy commands can. While
 * the firmware has an object, the card may still write to that object's memory, so the memory
 * must not be freed. Such an object goes on this list, which keeps its memory and repeats the
 * command at growing intervals.
 */
#ifndef _KEEL_CARD_DEFERRED_H
#define _KEEL_CARD_DEFERRED_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

enum card_presence {
	CARD_ABSENT,
	CARD_PRESENT,
	CARD_IN_DOUBT,	/* a command timed out; the number may have been reused */
};

/* Part of a provider's record of an object in the firmware. */
struct card_resource {
	enum card_presence presence;
	struct list_head node;		/* in the deferred list, while it is held */
};

/* All are called with the deferred list's lock. */
struct card_deferred_ops {
	/* May repeat the destroy command for a resource that is CARD_PRESENT. */
	void (*retry)(struct card_resource *resource);
	/* The resource is off the list. free() gets one that is gone, abandon() any other. */
	void (*free)(struct card_resource *resource);
	void (*abandon)(struct card_resource *resource);
};

struct card_deferred {
	const struct card_deferred_ops *ops;
	struct mutex lock;		/* the next two; nests inside the core's locks */
	struct list_head held;		/* oldest first */
	unsigned long delay;
	struct delayed_work work;
};

void card_deferred_init(struct card_deferred *deferred, const struct card_deferred_ops *ops);
void card_deferred_add(struct card_deferred *deferred, struct card_resource *resource);
void card_deferred_exit(struct card_deferred *deferred);

#endif
