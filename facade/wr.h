/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _FACADE_WR_H
#define _FACADE_WR_H

#include <rdma/ib_verbs.h>

int facade_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);
int facade_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int facade_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad);

#endif
