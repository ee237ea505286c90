/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_ECN_H
#define _KEEL_ROCE_ECN_H

#include "arrival.h"

void roce_send_cnp(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_take_cnp(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
