/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_POLL_H
#define _BC_POLL_H

#include "wq.h"

int bc_poll_cq(struct keel_cq *cq, int count, struct keel_wc *wc);
u32 bc_count_cq(struct keel_cq *cq);

#endif
