/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that a target holds for an absent page. Under RCU, and with the QP's lock. */
#ifndef _KEEL_RU_HELD_H
#define _KEEL_RU_HELD_H

#include "qp.h"

bool ru_held_add(struct ru_qp *qp, const struct ru_arrival *arrival);
const struct ru_arrival *ru_held_peek(struct ru_qp *qp);
void ru_held_remove(struct ru_qp *qp);

#endif
