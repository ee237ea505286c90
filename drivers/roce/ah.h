/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_AH_H
#define _KEEL_ROCE_AH_H

#include "roce/base/frame.h"

struct roce_ah {
	struct keel_ah base;
	spinlock_t lock;		/* hop, which all the QPs of the PD may use at once */
	struct keel_next_hop hop;
};

int roce_create_ah(struct keel_ah *ah, struct keel_udata *udata);
void roce_route_by_ah(struct roce_route *route, struct keel_next_hop *hop, struct roce_ah *ah);

#endif
