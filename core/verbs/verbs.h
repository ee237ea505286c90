/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs that only the core calls. Most are for /dev/infiniband/uverbsN: they take the
 * provider's part of a process's command in @udata. <keel/verbs.h> has the kernel's variants.
 */
#ifndef _KEEL_VERBS_VERBS_H
#define _KEEL_VERBS_VERBS_H

#include "base/object.h"
#include "base/umem.h"

struct keel_context *keel_context_create_core(struct keel_device *dev, const char *kernel_name);
struct keel_context *keel_context_create_user(struct keel_device *dev, struct net *net,
					      struct keel_udata *udata);
struct keel_pd *keel_pd_create_user(struct keel_context *ctx, struct keel_udata *udata);

bool keel_access_writes(u32 access);
bool keel_access_suits(u32 access, const struct keel_umem *umem);
struct keel_umem *keel_mr_get_memory(const struct keel_device *dev, u64 address, u64 length,
				     u64 iova, u32 access);
int keel_mr_check(const struct keel_device *dev, u64 address, u64 length, u64 iova, u32 access);
u64 keel_mr_given_iova(const struct keel_mr_attr *attr);

/* On success these two take over attr->umem. */
struct keel_mr *keel_mr_create_user(struct keel_pd *pd, const struct keel_mr_attr *attr,
				    struct keel_udata *udata);
int keel_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr,
		   bool set_access);
struct keel_mw *keel_mw_create(struct keel_pd *pd, enum keel_mw_type type,
			       struct keel_udata *udata);

struct keel_cq *keel_cq_create_user(struct keel_context *ctx, u32 entries, u32 vector, u32 flags,
				    const struct keel_callbacks *callbacks,
				    struct keel_udata *udata);
int keel_cq_resize(struct keel_cq *cq, u32 entries, struct keel_udata *udata);

struct keel_srq *keel_srq_create_user(struct keel_pd *pd, const struct keel_srq_attr *attr,
				      const struct keel_callbacks *callbacks,
				      struct keel_udata *udata);
int keel_srq_modify_user(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
			 struct keel_udata *udata);

/* The first resolves @dest, and may wait for a neighbour. The second does not. */
struct keel_ah *keel_ah_create_user(struct keel_pd *pd, const struct keel_destination *dest,
				    struct keel_udata *udata);
struct keel_ah *keel_ah_create_for(struct keel_pd *pd, const struct keel_path *path);

struct keel_qp *keel_qp_create_user(struct keel_pd *pd, const struct keel_qp_config *config,
				    const struct keel_callbacks *callbacks,
				    struct keel_udata *udata);
int keel_qp_modify_user(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
			struct keel_udata *udata);
void keel_qp_query_locked(struct keel_qp *qp, struct keel_qp_attr *attr);

int keel_qp_check_transition(enum keel_qp_type type, enum keel_qp_state from,
			     enum keel_qp_state to, u32 mask);
int keel_qp_check_stream_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask);
int keel_qp_merge_attr(const struct keel_device *dev, struct keel_qp_attr *into,
		       const struct keel_qp_attr *from, u32 mask);

/* For the QPs of processes, whose contexts have a namespace to join in. */
int keel_mcast_attach(struct keel_qp *qp, const struct in6_addr *group);
int keel_mcast_detach(struct keel_qp *qp, const struct in6_addr *group);
void keel_mcast_detach_all(struct keel_qp *qp);

/* The access flags for FLUSH that a region or a QP of @dev can have. */
static inline u32 keel_flush_access(const struct keel_device *dev)
{
	if (!(dev->attr.capabilities & IB_UVERBS_DEVICE_FLUSH_GLOBAL))
		return 0;
	return IB_UVERBS_ACCESS_FLUSH_GLOBAL | IB_UVERBS_ACCESS_FLUSH_PERSISTENT;
}

/* Whether a process without CAP_NET_RAW may give a QP a controlled Q_Key. */
extern bool keel_privileged_qkey;

static inline int keel_check_kernel_verbs(const struct keel_device *dev, const char *what)
{
	if (dev->attr.kernel_verbs)
		return 0;
	return keel_refuse(-EOPNOTSUPP, "%s has no %s for kernel clients", dev->name, what);
}

static inline int keel_check_limit(const char *what, u64 asked, u64 limit)
{
	if (asked <= limit)
		return 0;
	return keel_refuse(-EINVAL, "%s is %llu, and the limit is %llu", what, asked, limit);
}

#endif
