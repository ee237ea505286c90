/* SPDX-License-Identifier: GPL-2.0 */
/* What responses do to a reliable send queue. With sq.lock held. */
#ifndef _KEEL_ROCE_COMPLETER_H
#define _KEEL_ROCE_COMPLETER_H

#include "arrival.h"

void roce_take_response(struct roce_qp *qp, const struct roce_arrival *arrival);

#endif
