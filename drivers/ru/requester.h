/* SPDX-License-Identifier: GPL-2.0 */
/* Sending. Under RCU, with the QP's lock. */
#ifndef _KEEL_RU_REQUESTER_H
#define _KEEL_RU_REQUESTER_H

#include "flow.h"

void ru_flows_run(struct ru_qp *qp);
void ru_flow_probe(struct ru_flow *flow, u32 psn);

#endif
