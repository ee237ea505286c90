/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_VERBS_COUNTER_SET_H
#define _KEEL_VERBS_COUNTER_SET_H

#include <rdma/rdma_netlink.h>

#include "verbs.h"

/* For the administrator. */
enum rdma_nl_counter_mode keel_counter_sets_mode(struct keel_device *dev, u32 *criteria);
int keel_counter_sets_automate(struct keel_device *dev, u32 criteria);
int keel_counter_set_bind(struct keel_device *dev, u32 qpn, u32 *id, bool to_new);
int keel_counter_set_unbind(struct keel_device *dev, u32 qpn, u32 id);

/* For a QP's life. */
void keel_counter_set_join(struct keel_qp *qp);
struct keel_counter_set *keel_counter_set_unlist(struct keel_qp *qp);
void keel_counter_set_put(struct keel_counter_set *set);

#endif
