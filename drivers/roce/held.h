/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that a responder holds for an absent page. All with rq.lock. */
#ifndef _KEEL_ROCE_HELD_H
#define _KEEL_ROCE_HELD_H

#include "arrival.h"

bool roce_held_add(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_held_peek(struct roce_qp *qp, struct roce_arrival *arrival);
void roce_held_remove(struct roce_qp *qp);

#endif
