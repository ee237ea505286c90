/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keel's destroy operations cannot fail, but a firmware's can. A keeper holds what
 * the firmware has not let go of, memory and all, and asks for it again.
 */
#ifndef _KEEL_CARD_KEEPER_H
#define _KEEL_CARD_KEEPER_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

enum card_presence {
	CARD_ABSENT,
	CARD_PRESENT,
	CARD_IN_DOUBT,	/* a command got no answer, and the number may be somebody else's by now */
};

/* Part of a provider's record of an object in the firmware. */
struct card_resource {
	enum card_presence presence;
	struct list_head node;		/* in the keeper's list, while it is held */
};

/* All are called with the keeper's lock. */
struct card_keeper_ops {
	/* May ask the firmware once more to destroy one that is present. */
	void (*retry)(struct card_resource *resource);
	/* These two get one that is off the list: it is absent, or never will be. */
	void (*free)(struct card_resource *resource);
	void (*abandon)(struct card_resource *resource);
};

struct card_keeper {
	const struct card_keeper_ops *ops;
	struct mutex lock;		/* the next two; nests inside the core's locks */
	struct list_head held;		/* oldest first */
	unsigned long delay;
	struct delayed_work work;
};

void card_keeper_init(struct card_keeper *keeper, const struct card_keeper_ops *ops);
void card_keeper_hold(struct card_keeper *keeper, struct card_resource *resource);
void card_keeper_exit(struct card_keeper *keeper);

#endif
