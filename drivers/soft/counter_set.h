/* SPDX-License-Identifier: GPL-2.0 */
/* Counting for single QPs. While no device has a counter set, the code for it is patched out. */
#ifndef _KEEL_SOFT_COUNTER_SET_H
#define _KEEL_SOFT_COUNTER_SET_H

#include <linux/jump_label.h>

#include "device.h"

DECLARE_STATIC_KEY_FALSE(soft_sets_key);
extern const struct keel_counter_set_ops soft_counter_set_ops;

static __always_inline bool soft_sets_exist(void)
{
	return static_branch_unlikely(&soft_sets_key);
}

/* Only in the QP's set, if it has one. */
void soft_set_count(const struct keel_qp *qp, unsigned int counter, u32 amount);

/* In its device too. */
static inline void soft_qp_count(const struct keel_qp *qp, unsigned int counter, u32 amount)
{
	soft_count_many(qp->obj.dev, counter, amount);
	if (soft_sets_exist())
		soft_set_count(qp, counter, amount);
}

#endif
