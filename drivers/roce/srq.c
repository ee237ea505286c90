// SPDX-License-Identifier: GPL-2.0

#include "srq.h"

static struct roce_srq *to_roce_srq(struct keel_srq *srq)
{
	return container_of(srq, struct roce_srq, base);
}

int roce_create_srq(struct keel_srq *base, struct keel_udata *udata)
{
	struct rxe_create_srq_resp *reply = keel_udata_reply(udata, sizeof(*reply));
	struct roce_srq *srq = to_roce_srq(base);
	int err;

	base->attr.max_sge = max(base->attr.max_sge, 1);
	err = PTR_ERR_OR_ZERO(reply) ?:
	      roce_wq_init_receives(&srq->wq, &base->obj, &base->attr.max_wr, base->attr.max_sge);
	if (err)
		return err;
	spin_lock_init(&srq->lock);
	if (reply) {
		reply->mi = roce_ring_mapping(&srq->wq.ring);
		reply->srq_num = base->obj.id;
	}
	return 0;
}

/* The command has no reply of its own, so librxe sends an address for one. */
static int redirect_reply(struct keel_udata *udata, const struct roce_ring *ring)
{
	const struct rxe_modify_srq_cmd *request = (void *)udata->in;

	if (udata->in_length < sizeof(*request))
		return keel_refuse(-EINVAL, "resizing an SRQ needs an address for its new mapping");
	udata->out_address = u64_to_user_ptr(request->mmap_info_addr);
	udata->out_length = sizeof(struct mminfo);
	*(struct mminfo *)udata->out = roce_ring_mapping(ring);
	return 0;
}

/* Nobody posts meanwhile, so the copy needs no lock: what is taken during it is then skipped. */
static int replace_ring(struct roce_srq *srq, struct roce_ring *other, u32 entries)
{
	u32 first, count;

	scoped_guard(spinlock_bh, &srq->lock) {
		first = srq->wq.ring.index;
		count = roce_ring_posted(&srq->wq.ring);
	}
	if (count > entries)
		return keel_refuse(-EINVAL, "SRQ %u holds %u requests, and %u entries are asked",
				   srq->base.obj.id, count, entries);
	roce_ring_copy(other, &srq->wq.ring, first, 0, count);
	roce_ring_set_producer(other, count);

	guard(spinlock_bh)(&srq->lock);
	roce_ring_consume(other, min(srq->wq.ring.index - first, count));
	swap(srq->wq.ring, *other);
	srq->base.attr.max_wr = srq->wq.ring.mask;
	return 0;
}

/* Only a process can ask for this. */
static int resize(struct roce_srq *srq, u32 entries, struct keel_udata *udata)
{
	struct roce_wq other = {};
	u32 room = entries;
	int err = roce_wq_init_receives(&other, &srq->base.obj, &room, srq->base.attr.max_sge);

	if (err)
		return err;
	err = redirect_reply(udata, &other.ring) ?: replace_ring(srq, &other.ring, entries);
	roce_wq_free(&other);
	return err;
}

int roce_modify_srq(struct keel_srq *base, const struct keel_srq_attr *attr, u32 mask,
		    struct keel_udata *udata)
{
	struct roce_srq *srq = to_roce_srq(base);
	int err = mask & KEEL_SRQ_MAX_WR ? resize(srq, attr->max_wr, udata) : 0;

	if (!err && (mask & KEEL_SRQ_LIMIT)) {
		guard(spinlock_bh)(&srq->lock);
		WRITE_ONCE(base->attr.limit, attr->limit);
	}
	return err;
}

int roce_post_srq_recv(struct keel_srq *srq, const struct keel_recv_wr *wr,
		       const struct keel_recv_wr **bad_wr)
{
	return soft_post_recv(to_roce_srq(srq)->wq.kernel, wr, bad_wr);
}

/* After a request is taken. */
void roce_srq_check_limit(struct roce_srq *srq)
{
	lockdep_assert_held(&srq->lock);
	if (srq->base.attr.limit && roce_wq_posted(&srq->wq) < srq->base.attr.limit) {
		WRITE_ONCE(srq->base.attr.limit, 0);
		keel_object_event(&srq->base.obj, KEEL_EVENT_SRQ_LIMIT);
	}
}

void roce_describe_srq(struct keel_object *obj, struct keel_description *out)
{
	struct roce_srq *srq = container_of(obj, struct roce_srq, base.obj);

	guard(spinlock_bh)(&srq->lock);
	keel_describe(out, "posted", NULL, roce_wq_posted(&srq->wq));
}

void roce_destroy_srq(struct keel_srq *base)
{
	roce_wq_free(&to_roce_srq(base)->wq);
}
