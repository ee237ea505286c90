/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_DATAGRAM_H
#define _CX_DATAGRAM_H

#include "qp.h"

int cx_create_ah(struct keel_ah *ah, struct keel_udata *udata);
int cx_post_datagram(struct keel_qp *base, const struct keel_datagram *datagram);
int cx_post_recv(struct keel_qp *base, u64 wr_id, const struct ib_uverbs_sge *buffer);
int cx_attach_mcast(struct keel_qp *base, const struct in6_addr *group);
void cx_detach_mcast(struct keel_qp *base, const struct in6_addr *group);

#endif
