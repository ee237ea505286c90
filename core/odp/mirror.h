/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ODP_MIRROR_H
#define _KEEL_ODP_MIRROR_H

#include <keel/odp.h>

/* The most pages that one call of keel_mirror_fill() brings in. */
#define KEEL_MIRROR_BATCH 64UL

int keel_mirror_init(struct keel_odp *odp, struct mm_struct *mm);
long keel_mirror_fill(struct keel_odp *odp, unsigned long index, unsigned long count,
		      unsigned int gup_flags, enum keel_odp_counter counter);
void keel_mirror_close(struct keel_odp *odp);
void keel_mirror_detach(struct keel_odp *odp);

#endif
