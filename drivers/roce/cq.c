// SPDX-License-Identifier: GPL-2.0

#include "cq.h"
#include "device.h"

#define RESIZE_BATCH 1024

static struct roce_cq *to_roce_cq(struct keel_cq *cq)
{
	return container_of(cq, struct roce_cq, base);
}

static u32 unpolled(const struct roce_ring *ring)
{
	return (ring->index - roce_ring_consumer(ring)) & ring->mask;
}

/* The replies to creating and to resizing are both a bare struct mminfo. */
static int make_ring(struct roce_ring *ring, struct keel_cq *cq, u32 entries,
		     struct keel_udata *udata)
{
	struct mminfo *reply = keel_udata_reply(udata, sizeof(*reply));
	int err = PTR_ERR_OR_ZERO(reply) ?:
		  roce_ring_init(ring, cq->obj.ctx, entries, sizeof(struct ib_uverbs_wc));

	if (!err && reply)
		*reply = roce_ring_mapping(ring);
	return err;
}

int roce_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct roce_cq *cq = to_roce_cq(base);
	int err = make_ring(&cq->ring, base, base->entries, udata);

	spin_lock_init(&cq->lock);
	base->entries = cq->ring.mask;
	return err;
}

/*
 * Nobody polls meanwhile, but completions go on coming. The copy chases them
 * without the lock, and takes it for the last few.
 */
static int move_completions(struct roce_cq *cq, struct roce_ring *other, u32 entries)
{
	u32 first, count, copied = 0;

	spin_lock_bh(&cq->lock);
	first = cq->ring.index - unpolled(&cq->ring);
	while ((count = cq->ring.index - first) <= entries && count - copied > RESIZE_BATCH) {
		spin_unlock_bh(&cq->lock);
		roce_ring_copy(other, &cq->ring, first, copied, copied + RESIZE_BATCH);
		copied += RESIZE_BATCH;
		cond_resched();
		spin_lock_bh(&cq->lock);
	}
	if (count <= entries) {
		roce_ring_copy(other, &cq->ring, first, copied, count);
		other->index = count;
		roce_ring_set_producer(other, count);
		swap(cq->ring, *other);
		WRITE_ONCE(cq->base.entries, cq->ring.mask);
	}
	spin_unlock_bh(&cq->lock);

	if (count <= entries)
		return 0;
	return keel_refuse(-EINVAL, "CQ %u holds %u completions, and %u entries are asked",
			   cq->base.obj.id, count, entries);
}

int roce_resize_cq(struct keel_cq *base, u32 entries, struct keel_udata *udata)
{
	struct roce_ring other;
	int err = make_ring(&other, base, entries, udata);

	if (err)
		return err;
	err = move_completions(to_roce_cq(base), &other, entries);
	roce_ring_free(&other);
	return err;
}

void roce_destroy_cq(struct keel_cq *base)
{
	roce_ring_free(&to_roce_cq(base)->ring);
}

void roce_arm_cq(struct keel_cq *base, bool solicited_only)
{
	struct roce_cq *cq = to_roce_cq(base);

	guard(spinlock_bh)(&cq->lock);
	if (cq->armed != ROCE_CQ_ANY)
		cq->armed = solicited_only ? ROCE_CQ_SOLICITED : ROCE_CQ_ANY;
}

/* With bottom halves off. False if the CQ is full. */
bool roce_cq_push(struct keel_cq *base, const struct ib_uverbs_wc *wc, bool solicited)
{
	struct roce_cq *cq = to_roce_cq(base);
	struct roce_ring *ring = &cq->ring;

	guard(spinlock)(&cq->lock);
	if (unlikely(unpolled(ring) == ring->mask)) {
		roce_count(to_roce_device(base->obj.dev), ROCE_CQ_OVERRUNS);
		soft_cq_overran(base, &cq->overran);
		return false;
	}
	*(struct ib_uverbs_wc *)roce_ring_slot(ring, ring->index) = *wc;
	roce_ring_set_producer(ring, ++ring->index);

	if (cq->armed == ROCE_CQ_ANY ||
	    (cq->armed == ROCE_CQ_SOLICITED && (solicited || wc->status))) {
		cq->armed = ROCE_CQ_QUIET;
		keel_cq_notify(base);
	}
	return true;
}

bool roce_poll_cq(struct keel_cq *base, struct ib_uverbs_wc *wc)
{
	struct roce_cq *cq = to_roce_cq(base);
	u32 oldest;

	guard(spinlock_bh)(&cq->lock);
	if (!unpolled(&cq->ring))
		return false;
	oldest = roce_ring_consumer(&cq->ring);
	*wc = *(struct ib_uverbs_wc *)roce_ring_slot(&cq->ring, oldest);
	roce_ring_set_consumer(&cq->ring, oldest + 1);
	return true;
}

void roce_describe_cq(struct keel_object *obj, struct keel_description *out)
{
	struct roce_cq *cq = container_of(obj, struct roce_cq, base.obj);

	guard(spinlock_bh)(&cq->lock);
	keel_describe(out, "unpolled", NULL, unpolled(&cq->ring));
}
