/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_MR_H
#define _FACADE_MR_H

#include <rdma/ib_verbs.h>
#include <keel/verbs.h>

struct facade_mr {
	struct ib_mr ib;
	struct keel_mr *keel;
};

static inline struct keel_mr *keel_mr_of(const struct ib_mr *ib)
{
	return container_of(ib, struct facade_mr, ib)->keel;
}

#endif
