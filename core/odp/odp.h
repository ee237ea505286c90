/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging, as the rest of the core sees it. <keel/odp.h> has what providers use.
 *
 *	fault.c		faults and prefetches, and those who wait for them
 *	region.c	what a region has and holds
 *	space.c		the processes' address spaces
 *	pager.c		the users' threads
 *	mirror.c	the pages that are present
 */
#ifndef _KEEL_ODP_ODP_H
#define _KEEL_ODP_ODP_H

#include <keel/odp.h>

#ifdef CONFIG_MMU_NOTIFIER

void keel_odp_exit(void);
void keel_odp_reap(void);

struct keel_odp *keel_odp_create(unsigned long address, size_t length, kuid_t payer);
void keel_odp_destroy(struct keel_odp *odp);
void keel_odp_put(struct keel_odp *odp);
int keel_odp_prefetch(struct keel_odp *odp, unsigned long index, unsigned long count,
		      unsigned int gup_flags, bool wait);

#else

static inline void keel_odp_exit(void) {}
static inline void keel_odp_reap(void) {}
static inline struct keel_odp *keel_odp_create(unsigned long address, size_t length, kuid_t payer)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void keel_odp_destroy(struct keel_odp *odp) {}
static inline void keel_odp_put(struct keel_odp *odp) {}
static inline int keel_odp_prefetch(struct keel_odp *odp, unsigned long index, unsigned long count,
				    unsigned int gup_flags, bool wait)
{
	return -EOPNOTSUPP;
}

#endif

/* Keeps the structure, and not the region. keel_odp_put() may sleep. */
static inline struct keel_odp *keel_odp_get(struct keel_odp *odp)
{
	refcount_inc(&odp->holders);
	return odp;
}

#endif
