/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_REQUESTER_H
#define _KEEL_ROCE_REQUESTER_H

#include "arrival.h"

/* With sq.lock. The first is for a QP from RTS on. */
void roce_requester_run(struct roce_qp *qp);
void roce_requester_resume(struct roce_qp *qp);

void roce_requester_receive(struct roce_qp *qp, const struct roce_arrival *arrival);
bool roce_requester_receive_run(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
