/* SPDX-License-Identifier: GPL-2.0 */
/* Responses from the wire. Under RCU, with bottom halves off. */
#ifndef _KEEL_RU_COMPLETER_H
#define _KEEL_RU_COMPLETER_H

#include "flow.h"

void ru_flow_receive(const struct ru_arrival *arrival);
void ru_flows_resume(struct ru_qp *qp);
void ru_flow_receive_unsigned(const struct ru_arrival *arrival);

#endif
