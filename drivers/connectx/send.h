/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_SEND_H
#define _CX_SEND_H

#include "qp.h"

u32 cx_longest_request(const struct keel_qp_config *config);
int cx_post_send(struct keel_qp *base, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr);
void cx_signal_last_send(struct cx_qp *qp);

#endif
