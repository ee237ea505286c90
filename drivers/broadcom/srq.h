/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_SRQ_H
#define _BC_SRQ_H

#include "context.h"

/* QPs complete an SRQ's requests in any order, so each has a tag that is not its place. */
struct bc_srq_tag {
	u64 wr_id;
	u32 next_free;
	bool in_use;
};

struct bc_srq {
	struct keel_srq base;
	struct bc_resource *resource;
	u32 size;

	/* The rest is for kernel SRQs only. */
	spinlock_t lock;		/* the next three; nests inside a CQ's */
	struct bc_srq_tag *tags;	/* attr.max_wr of them */
	u32 first_free;			/* attr.max_wr if there is none */
	u32 posted;
};

static inline struct bc_srq *to_bc_srq(struct keel_srq *srq)
{
	return container_of(srq, struct bc_srq, base);
}

int bc_create_srq(struct keel_srq *srq, struct keel_udata *udata);
int bc_modify_srq(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		  struct keel_udata *udata);
int bc_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
		     const struct keel_recv_wr **bad_wr);
bool bc_srq_take(struct bc_srq *srq, u32 tag, u64 *wr_id);
void bc_destroy_srq(struct keel_srq *srq);
void bc_describe_srq(struct keel_object *obj, struct keel_description *out);

#endif
