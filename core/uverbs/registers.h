/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_REGISTERS_H
#define _KEEL_UVERBS_REGISTERS_H

#include <keel/provider.h>

/* The pages of a card's registers that one file has mapped. */
struct uverbs_registers {
	struct mutex lock;		/* changes to the rest; nests inside mmap_lock */
	struct xarray pages;		/* by the offset of mmap(), in pages */
	struct address_space *mapping;
	struct page *sink;		/* takes the stores that come after removal */
};

void uverbs_registers_init(struct uverbs_registers *registers);
int uverbs_registers_mmap(struct keel_context *ctx, struct vm_area_struct *vma);
void uverbs_registers_revoke(struct uverbs_registers *registers, bool mapped);
void uverbs_registers_destroy(struct uverbs_registers *registers);

#endif
