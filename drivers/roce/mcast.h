/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_MCAST_H
#define _KEEL_ROCE_MCAST_H

#include "arrival.h"

int roce_attach_mcast(struct keel_qp *qp, const struct in6_addr *group);
void roce_detach_mcast(struct keel_qp *qp, const struct in6_addr *group);
bool roce_mcast_deliver(const struct roce_arrival *arrival);

#endif
