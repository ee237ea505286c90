/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_POST_H
#define _BC_POST_H

#include "qp.h"

int bc_post_send(struct keel_qp *qp, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr);
int bc_post_recv(struct keel_qp *qp, const struct keel_recv_wr *wr,
		 const struct keel_recv_wr **bad_wr);

#endif
