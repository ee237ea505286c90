/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_COUNTER_H
#define _KEEL_NL_COUNTER_H

#include "resource.h"

/* What "rdma statistic qp" and "rdma statistic mr" list. */
extern const struct nldev_resource nldev_counter_sets, nldev_mr_counters;

int nldev_put_counter(struct sk_buff *skb, const char *name, u32 index, const u64 *values);
int nldev_put_counters(struct nldev_request *request, unsigned int count, const u64 *values);

#endif
