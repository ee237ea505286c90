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

	if (!err)
		*reply = roce_ring_mapping(ring);
	return err;
}

int roce_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct roce_cq *cq = to_roce_cq(base);
	int err;

	if (keel_object_is_kernel(&base->obj))
		return soft_cq_create(base);
	err = make_ring(&cq->ring, base, base->entries, udata);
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
	if (keel_object_is_kernel(&base->obj))
		soft_cq_destroy(base);
	else
		roce_ring_free(&to_roce_cq(base)->ring);
}

void roce_arm_cq(struct keel_cq *base, bool solicited_only)
{
	struct roce_cq *cq = to_roce_cq(base);

	if (keel_object_is_kernel(&base->obj)) {
		soft_cq_arm(base, solicited_only);
		return;
	}
	guard(spinlock_bh)(&cq->lock);
	soft_arm(&cq->arming, solicited_only);
}

static void encode(struct ib_uverbs_wc *slot, const struct keel_wc *wc)
{
	const struct keel_qp *qp = wc->qp;

	*slot = (struct ib_uverbs_wc){
		.wr_id		= wc->wr_id,
		.status		= wc->status,
		.opcode		= wc->opcode,
		.vendor_err	= wc->vendor_err,
		.byte_len	= wc->byte_len,
		.ex.imm_data	= wc->imm_data,
		.qp_num		= qp->config.type == KEEL_QP_RU ? qp->config.ru.qpn : qp->obj.id,
		.src_qp		= wc->src_qp,
		.wc_flags	= wc->flags,
		/* ConnectX says here which IP header a datagram has, and UCX counts on it. */
		.sl		= wc->network,
		.port_num	= KEEL_PORT_NUMBER,
	};
}

static bool push_to_ring(struct roce_cq *cq, const struct keel_wc *wc, bool solicited)
{
	struct roce_ring *ring = &cq->ring;

	guard(spinlock)(&cq->lock);
	if (unlikely(unpolled(ring) == ring->mask)) {
		soft_cq_overran(&cq->base, &cq->overran);
		return false;
	}
	encode(roce_ring_slot(ring, ring->index), wc);
	roce_ring_set_producer(ring, ++ring->index);
	if (soft_disarm(&cq->arming, wc, solicited))
		keel_cq_notify(&cq->base);
	return true;
}

/* With bottom halves off. False if the CQ is full. */
bool roce_cq_push(struct keel_cq *cq, const struct keel_wc *wc, bool solicited)
{
	bool pushed;

	if (keel_object_is_kernel(&cq->obj))
		pushed = soft_cq_push(cq, wc, solicited);
	else
		pushed = push_to_ring(to_roce_cq(cq), wc, solicited);
	if (unlikely(!pushed))
		soft_qp_count(wc->qp, ROCE_CQ_OVERRUNS, 1);
	return pushed;
}

void roce_describe_cq(struct keel_object *obj, struct keel_description *out)
{
	struct roce_cq *cq = container_of(obj, struct roce_cq, base.obj);

	if (keel_object_is_kernel(obj)) {
		keel_describe(out, "unpolled", NULL, soft_cq_count(&cq->base));
		return;
	}
	guard(spinlock_bh)(&cq->lock);
	keel_describe(out, "unpolled", NULL, unpolled(&cq->ring));
}
