/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_POLL_H
#define _CX_POLL_H

#include "qp.h"

int cx_poll_cq(struct keel_cq *base, int count, struct keel_wc *wc);
u32 cx_count_cq(struct keel_cq *base);
bool cx_has_receive_completions(struct cx_qp *qp);
void cx_purge_completions(struct cx_qp *qp);

#endif
