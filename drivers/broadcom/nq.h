/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_NQ_H
#define _BC_NQ_H

#include "memory.h"

/* A notification queue: a ring that the card writes, and its interrupt. */
struct bc_nq {
	struct bc_function *function;
	unsigned int vector;		/* among the function's */
	u32 size;
	/* Called with the lock, and so with interrupts off. */
	void (*deliver)(struct bc_nq *nq, const struct bc_nqe *nqe);
	void *data;

	/* The rest is nq.c's. */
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
int bc_nq_open(struct bc_nq *nq);
void bc_nq_close(struct bc_nq *nq);
void bc_nq_poll(struct bc_nq *nq);

/* Around bnxt_en's changes to the MSI-X table. */
void bc_nqs_pause(struct bc_function *function);
int bc_nqs_resume(struct bc_function *function);

#endif
