/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_SRQ_H
#define _KEEL_ROCE_SRQ_H

#include "wq.h"

struct roce_srq {
	struct keel_srq base;
	spinlock_t lock;		/* taking from wq, and base.attr.limit */
	struct roce_wq wq;
};

void roce_srq_check_limit(struct roce_srq *srq);

int roce_create_srq(struct keel_srq *srq, struct keel_udata *udata);
int roce_modify_srq(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		    struct keel_udata *udata);
int roce_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
		       const struct keel_recv_wr **bad_wr);
void roce_describe_srq(struct keel_object *obj, struct keel_description *out);
void roce_destroy_srq(struct keel_srq *srq);

#endif
