/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_UDATA_H
#define _KEEL_BASE_UDATA_H

#include <keel/provider.h>

/* For the caller of a verb that answered -ERESTART, outside every gate. */
int keel_udata_pin_ranges(struct keel_udata *udata);
void keel_udata_release(struct keel_udata *udata);

#endif
