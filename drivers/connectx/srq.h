/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_SRQ_H
#define _CX_SRQ_H

#include "wq.h"

struct cx_srq {
	struct keel_srq base;
	struct cx_resource *resource;
	u32 entries;
	u32 stride;

	/* Only the kernel's has these. Its free entries are a list, linked through the ring. */
	spinlock_t lock;		/* the rest; nests inside a CQ's */
	u64 *wr_ids;			/* by entry */
	u32 outstanding;
	u16 posted;
	u16 head;			/* the next to be posted */
	u16 tail;			/* stays free, since the card may have read its link */
};

static inline struct cx_srq *to_cx_srq(struct keel_srq *srq)
{
	return container_of(srq, struct cx_srq, base);
}

int cx_create_idle_srq(struct cx_device *dev);
int cx_create_srq(struct keel_srq *base, struct keel_udata *udata);
int cx_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata);
int cx_post_srq_recv(struct keel_srq *base, const struct keel_recv_wr *wr,
		     const struct keel_recv_wr **bad_wr);
u64 cx_srq_retire(struct cx_srq *srq, u16 entry);
void cx_destroy_srq(struct keel_srq *base);
void cx_describe_srq(struct keel_object *obj, struct keel_description *out);

#endif
