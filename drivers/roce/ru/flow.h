/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_FLOW_H
#define _KEEL_RU_FLOW_H

#include "qp.h"

int ru_flow_table_init(void);
void ru_flow_table_exit(void);
int ru_flows_init(struct ru_qp *qp);

/* With the QP's lock. */
void ru_flows_run(struct ru_qp *qp);
void ru_flows_expire(struct ru_qp *qp);
void ru_flows_flush(struct ru_qp *qp);

/* An ACK or a NACK from the wire, with bottom halves off. */
void ru_flow_receive(const struct ru_arrival *arrival);

#endif
