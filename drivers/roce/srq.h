/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_SRQ_H
#define _KEEL_ROCE_SRQ_H

#include "ring.h"

struct roce_srq {
	struct keel_srq base;
	spinlock_t lock;		/* ring and base.attr.limit */
	struct roce_ring ring;
};

static inline size_t roce_receive_entry_size(u32 max_sge)
{
	return sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);
}

void roce_srq_check_limit(struct roce_srq *srq);

int roce_create_srq(struct keel_srq *srq, struct keel_udata *udata);
int roce_modify_srq(struct keel_srq *srq, const struct keel_srq_attr *attr, u32 mask,
		    struct keel_udata *udata);
void roce_describe_srq(struct keel_object *obj, struct keel_description *out);
void roce_destroy_srq(struct keel_srq *srq);

#endif
