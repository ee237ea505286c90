// SPDX-License-Identifier: GPL-2.0

#include "cq.h"
#include "device.h"

static struct iwarp_cq *to_iwarp_cq(struct keel_cq *cq)
{
	return container_of(cq, struct iwarp_cq, base);
}

/* The library arms a CQ by a store to the word after its last entry. */
static u32 *armed(const struct iwarp_cq *cq)
{
	struct siw_cqe *entries = cq->ring.shared->memory;

	return &((struct siw_cq_ctrl *)(entries + cq->ring.size))->flags;
}

int iwarp_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct siw_uresp_create_cq *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_cq *cq = to_iwarp_cq(base);
	int err = PTR_ERR_OR_ZERO(reply) ?:
		  iwarp_ring_init(&cq->ring, base->obj.ctx, base->entries, sizeof(struct siw_cqe),
				  sizeof(struct siw_cq_ctrl));

	if (err)
		return err;
	spin_lock_init(&cq->lock);
	base->entries = cq->ring.size;
	*reply = (struct siw_uresp_create_cq){ base->obj.id, base->entries, cq->ring.shared->offset };
	return 0;
}

void iwarp_destroy_cq(struct keel_cq *base)
{
	keel_shared_free(to_iwarp_cq(base)->ring.shared);
}

void iwarp_arm_cq(struct keel_cq *base, bool solicited_only)
{
	WRITE_ONCE(*armed(to_iwarp_cq(base)),
		   solicited_only ? SIW_NOTIFY_SOLICITED : SIW_NOTIFY_NEXT_COMPLETION);
}

/* With bottom halves off. False if the CQ is full. */
bool iwarp_cq_push(struct keel_cq *base, const struct siw_cqe *cqe, bool solicited)
{
	struct iwarp_cq *cq = to_iwarp_cq(base);
	u32 wanted = SIW_NOTIFY_NEXT_COMPLETION;
	struct siw_cqe *slot;

	guard(spinlock)(&cq->lock);
	slot = iwarp_ring_slot(&cq->ring, 0);
	/* Pairs with the library's store, after which it reads the entry no more. */
	if (unlikely(smp_load_acquire(&slot->flags) & SIW_WQE_VALID)) {
		iwarp_count(&base->obj, IWARP_CQ_OVERRUNS);
		soft_cq_overran(base, &cq->overran);
		return false;
	}
	*slot = *cqe;
	/* After the entry. */
	smp_store_release(&slot->flags, SIW_WQE_VALID);
	cq->ring.index++;

	if (solicited || cqe->status)
		wanted |= SIW_NOTIFY_SOLICITED;
	/* The program arms and then polls, so it finds the entry or we find it armed. */
	smp_mb();
	if (READ_ONCE(*armed(cq)) & wanted) {
		WRITE_ONCE(*armed(cq), SIW_NOTIFY_NOT);
		keel_cq_notify(base);
	}
	return true;
}
