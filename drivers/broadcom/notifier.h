/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_NOTIFIER_H
#define _BC_NOTIFIER_H

#include "memory.h"

/* A ring in which the card leaves notices, and its interrupt. */
struct bc_notifier {
	struct bc_function *function;
	unsigned int vector;		/* among the function's */
	u32 size;
	/* Called with the lock, and so with interrupts off. */
	void (*deliver)(struct bc_notifier *notifier, const struct bc_notice *notice);
	void *data;

	/* The rest is notifier.c's. */
	struct bc_memory *ring;		/* NULL unless it is open */
	void __iomem *doorbell;
	u16 number;
	struct list_head node;		/* in the function's list */
	char name[48];
	spinlock_t lock;		/* the next two */
	u32 consumed;
	int irq;			/* 0 while it has none; changed under vector_lock too */
};

/* Closing is harmless if opening failed or never happened. */
int bc_notifier_open(struct bc_notifier *notifier);
void bc_notifier_close(struct bc_notifier *notifier);
void bc_notifier_poll(struct bc_notifier *notifier);

/* Around bnxt_en's changes to the MSI-X table. */
void bc_notifiers_pause(struct bc_function *function);
int bc_notifiers_resume(struct bc_function *function);

#endif
