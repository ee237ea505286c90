/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_RECEIVE_H
#define _CX_RECEIVE_H

#include "qp.h"

int cx_post_recv(struct keel_qp *base, const struct keel_recv_wr *wr,
		 const struct keel_recv_wr **bad_wr);

#endif
