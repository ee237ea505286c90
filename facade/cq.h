/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_CQ_H
#define _FACADE_CQ_H

#include "event.h"

struct facade_cq {
	struct ib_cq ib;
	struct keel_cq *keel;
	struct facade_events events;
	struct work_struct notify_work;		/* calls ib.comp_handler */
};

static inline struct facade_cq *to_facade_cq(const struct ib_cq *ib)
{
	return container_of(ib, struct facade_cq, ib);
}

int facade_poll_cq(struct ib_cq *ib, int count, struct ib_wc *wc);
int facade_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags);

#endif
