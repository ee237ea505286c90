/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_CQ_H
#define _BC_CQ_H

#include "context.h"

struct bc_cq {
	struct keel_cq base;
	struct bc_resource *resource;

	/* The rest is for kernel CQs only. */
	spinlock_t lock;		/* the next two, and polling the work queues in the list */
	u32 consumed;
	struct list_head wqs;

	/* Exchanged without a lock, which not every architecture can do to a bool. */
	int flush_due;			/* a work queue has requests that no CQE will complete */
	int armed;			/* its owner waits for a notification */
};

static inline struct bc_cq *to_bc_cq(struct keel_cq *cq)
{
	return container_of(cq, struct bc_cq, base);
}

static inline u32 bc_cq_size(const struct bc_cq *cq)
{
	return cq->base.entries + 1;
}

/* The CQE that comes @skip after the next to be read, or NULL if the card has not written it. */
static inline struct bc_cqe *bc_cq_unread(const struct bc_cq *cq, u32 skip)
{
	u32 count = cq->consumed + skip;
	struct bc_cqe *cqe = bc_memory_at(cq->resource->buffers[BC_MAIN],
					  (count & cq->base.entries) * sizeof(*cqe));

	lockdep_assert_held(&cq->lock);
	if ((READ_ONCE(cqe->type_and_lap) & BC_CQE_LAP) == !!(count & bc_cq_size(cq)))
		return NULL;
	dma_rmb();	/* the lap, before the rest */
	return cqe;
}

/* After a whole lap the bit that marks an entry as written has the wrong value, so this ends. */
#define bc_cq_for_each_unread(cqe, cq) \
	for (u32 __skip = 0; ((cqe) = bc_cq_unread(cq, __skip)); __skip++)

static inline enum bc_cqe_type bc_cqe_type(const struct bc_cqe *cqe)
{
	return FIELD_GET(BC_CQE_TYPE, cqe->type_and_lap);
}

static inline bool bc_cqe_is_of_sends(const struct bc_cqe *cqe)
{
	return bc_cqe_type(cqe) == BC_CQE_SEND || bc_cqe_type(cqe) == BC_CQE_LAST;
}

static inline __le64 *bc_cqe_handle(struct bc_cqe *cqe)
{
	return bc_cqe_is_of_sends(cqe) ? &cqe->send.handle : &cqe->datagram.handle;
}

/* Of a receive. */
static inline u32 bc_cqe_tag(const struct bc_cqe *cqe)
{
	return le32_get_bits(cqe->tag_and_qpn, BC_CQE_TAG);
}

void bc_cq_request_flush(struct bc_cq *cq);

int bc_create_cq(struct keel_cq *cq, struct keel_udata *udata);
void bc_arm_cq(struct keel_cq *cq, bool solicited_only);
void bc_destroy_cq(struct keel_cq *cq);
void bc_describe_cq(struct keel_object *obj, struct keel_description *out);

#endif
