/* SPDX-License-Identifier: MIT */
/* Noticing that a peer or the job has gone, and ending what waits for it. */
#ifndef FABRIC_FAILURE_H
#define FABRIC_FAILURE_H

#include "endpoint.h"

#define TICK_MS 1000

void failure_tick(struct endpoint *ep);
void failure_sweep(struct endpoint *ep);

#endif
