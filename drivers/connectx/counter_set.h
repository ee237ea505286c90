/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_COUNTER_SET_H
#define _CX_COUNTER_SET_H

#include "qp.h"

extern const struct keel_counter_set_ops cx_counter_set_ops;

/* Under the QP's mutex. */
u32 cx_qp_wanted_counters(const struct cx_qp *qp);
void cx_qp_counters_changed(struct cx_qp *qp);
int cx_qp_follow_binding(struct cx_qp *qp);

#endif
