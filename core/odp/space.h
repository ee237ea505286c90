/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ODP_SPACE_H
#define _KEEL_ODP_SPACE_H

#include <keel/odp.h>

int keel_space_join(struct keel_odp *odp, struct mm_struct *mm);
void keel_space_leave(struct keel_odp *odp);

bool keel_space_hold(struct keel_space *space);
void keel_space_release(struct keel_space *space);
bool keel_space_is_orphaned(struct keel_space *space);
void keel_spaces_reap_soon(void);
void keel_spaces_exit(void);

#endif
