/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_REQUEST_H
#define _KEEL_ROCE_REQUEST_H

#include "sq.h"

/* Under RCU, with sq.lock. @wqe is at sq.next. The first two return the budget used. */
int roce_send_on_wire(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns);
int roce_send_within_device(struct roce_qp *qp, struct roce_wqe *wqe, u32 psns);
void roce_send_datagram(struct roce_qp *qp, struct roce_wqe *wqe);

#endif
