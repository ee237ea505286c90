/* SPDX-License-Identifier: MIT */
/* What the QP has received. It is checked here, and messages are put in order. */
#ifndef FABRIC_ARRIVAL_H
#define FABRIC_ARRIVAL_H

#include "endpoint.h"

void arrival_take(struct endpoint *ep, const struct ibv_wc *wc);
void arrival_abort(struct peer *peer);

#endif
