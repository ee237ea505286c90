/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs. Their clients are /dev/infiniband/uverbsN and the connection manager.
 *
 * Creating, modifying and destroying may sleep. Functions that return a
 * pointer fail with ERR_PTR(). @udata is NULL except on behalf of a process.
 */
#ifndef _KEEL_VERBS_VERBS_H
#define _KEEL_VERBS_VERBS_H

#include "base/object.h"
#include "base/umem.h"

struct keel_context *keel_context_create(struct keel_device *dev, const char *kernel_name);
struct keel_context *keel_context_create_user(struct keel_device *dev, struct net *net,
					      struct keel_udata *udata);
struct keel_pd *keel_pd_create(struct keel_context *ctx, struct keel_udata *udata);

bool keel_access_writes(u32 access);
int keel_mr_check(const struct keel_device *dev, u64 address, u64 length, u64 iova, u32 access);

/* On success these two take over attr->umem. */
struct keel_mr *keel_mr_create(struct keel_pd *pd, const struct keel_mr_attr *attr,
			       struct keel_udata *udata);
int keel_mr_modify(struct keel_mr *mr, struct keel_pd *pd, const struct keel_mr_attr *attr,
		   bool set_access);
struct keel_mw *keel_mw_create(struct keel_pd *pd, enum keel_mw_type type,
			       struct keel_udata *udata);

struct keel_cq *keel_cq_create(struct keel_context *ctx, u32 entries, u32 vector,
			       const struct keel_callbacks *callbacks, struct keel_udata *udata);
int keel_cq_resize(struct keel_cq *cq, u32 entries, struct keel_udata *udata);
void keel_cq_arm(struct keel_cq *cq, bool solicited_only);
bool keel_cq_poll(struct keel_cq *cq, struct ib_uverbs_wc *wc);

struct keel_srq *keel_srq_create(struct keel_pd *pd, const struct keel_srq_attr *attr,
				 const struct keel_callbacks *callbacks,
				 struct keel_udata *udata);
int keel_srq_modify(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		    struct keel_udata *udata);

/* The first resolves @dest, and may wait for a neighbour. The second does not. */
struct keel_ah *keel_ah_create(struct keel_pd *pd, const struct keel_destination *dest,
			       struct keel_udata *udata);
struct keel_ah *keel_ah_create_for(struct keel_pd *pd, const struct keel_path *path,
				   struct keel_udata *udata);

struct keel_qp *keel_qp_create(struct keel_pd *pd, const struct keel_qp_config *config,
			       const struct keel_callbacks *callbacks, struct keel_udata *udata);
int keel_qp_modify(struct keel_qp *qp, const struct keel_qp_attr *attr, u32 mask,
		   struct keel_udata *udata);
void keel_qp_query(struct keel_qp *qp, struct keel_qp_attr *attr);
void keel_qp_query_locked(struct keel_qp *qp, struct keel_qp_attr *attr);

/* For kernel QPs, from process or softirq context. A full queue is -ENOMEM. */
int keel_qp_post_datagram(struct keel_qp *qp, const struct keel_datagram *datagram);
int keel_qp_post_recv(struct keel_qp *qp, u64 wr_id, const struct ib_uverbs_sge *buffer);

int keel_qp_check_transition(enum keel_qp_type type, enum keel_qp_state from,
			     enum keel_qp_state to, u32 mask);
int keel_qp_check_stream_transition(enum keel_qp_state from, enum keel_qp_state to, u32 mask);
int keel_qp_merge_attr(const struct keel_device *dev, struct keel_qp_attr *into,
		       const struct keel_qp_attr *from, u32 mask);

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
