/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_RESPONDER_H
#define _KEEL_ROCE_RESPONDER_H

#include "arrival.h"

/* Under RCU, with bottom halves off. They take rq.lock. */
void roce_respond(struct roce_device *dev, const struct roce_arrival *arrival);
void roce_respond_as(struct roce_qp *qp, const struct roce_arrival *arrival);
bool roce_respond_to_run(struct roce_qp *qp, const struct roce_arrival *arrival);
void roce_respond_to_held(struct roce_qp *qp);

#endif
