/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_SRQ_H
#define _FACADE_SRQ_H

#include "event.h"

struct facade_srq {
	struct ib_srq ib;
	struct keel_srq *keel;
	struct facade_events events;
};

static inline struct facade_srq *to_facade_srq(const struct ib_srq *ib)
{
	return container_of(ib, struct facade_srq, ib);
}

int facade_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata);

#endif
