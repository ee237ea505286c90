/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_SHARED_H
#define _KEEL_BASE_SHARED_H

#include <keel/provider.h>

int keel_shared_mmap(struct keel_context *ctx, struct vm_area_struct *vma);

#endif
