/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs share, and what only the user interfaces need of them. */
#ifndef _KEEL_VERBS_VERBS_H
#define _KEEL_VERBS_VERBS_H

#include "base/object.h"

struct keel_context *keel_context_create_user(struct keel_device *dev, struct net *net,
					      struct keel_udata *udata);

bool keel_access_writes(u32 access);
int keel_mr_check(const struct keel_device *dev, u64 address, u64 length, u64 iova, u32 access);

int keel_qp_check_transition(enum keel_qp_type type, enum keel_qp_state from,
			     enum keel_qp_state to, u32 mask);
int keel_qp_check_stream_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask);
int keel_qp_merge_attr(const struct keel_device *dev, struct keel_qp_attr *into,
		       const struct keel_qp_attr *from, u32 mask);

void keel_qp_query_locked(struct keel_qp *qp, struct keel_qp_attr *attr);

/* For the QPs of processes, whose contexts have a namespace to join in. */
int keel_mcast_attach(struct keel_qp *qp, const struct in6_addr *group);
int keel_mcast_detach(struct keel_qp *qp, const struct in6_addr *group);
void keel_mcast_detach_all(struct keel_qp *qp);

/* Whether a process without CAP_NET_RAW may give a QP a controlled Q_Key. */
extern bool keel_privileged_qkey;

static inline int keel_check_limit(const char *what, u64 asked, u64 limit)
{
	if (asked <= limit)
		return 0;
	return keel_refuse(-EINVAL, "%s is %llu, and the limit is %llu", what, asked, limit);
}

#endif
