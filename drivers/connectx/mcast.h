/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_MCAST_H
#define _CX_MCAST_H

#include "qp.h"

int cx_attach_mcast(struct keel_qp *base, const struct in6_addr *group);
void cx_detach_mcast(struct keel_qp *base, const struct in6_addr *group);

#endif
