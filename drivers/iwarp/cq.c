// SPDX-License-Identifier: GPL-2.0

#include "cq.h"
#include "device.h"

static struct iwarp_user_cq *to_user_cq(struct keel_cq *cq)
{
	return container_of(cq, struct iwarp_user_cq, base);
}

/* The library arms a CQ by a store to the word after its last entry. */
static u32 *armed(const struct iwarp_user_cq *cq)
{
	struct siw_cqe *entries = cq->ring.shared->memory;

	return &((struct siw_cq_ctrl *)(entries + cq->ring.size))->flags;
}

static int create_user_cq(struct keel_cq *base, struct keel_udata *udata)
{
	struct siw_uresp_create_cq *reply = keel_udata_reply(udata, sizeof(*reply));
	struct iwarp_user_cq *cq = to_user_cq(base);
	int err = PTR_ERR_OR_ZERO(reply) ?:
		  iwarp_ring_init(&cq->ring, base->obj.ctx, base->entries, sizeof(struct siw_cqe),
				  sizeof(struct siw_cq_ctrl));

	if (err)
		return err;
	spin_lock_init(&cq->lock);
	base->entries = cq->ring.size;
	*reply = (struct siw_uresp_create_cq){ base->obj.id, base->entries,
					       cq->ring.shared->offset };
	return 0;
}

int iwarp_create_cq(struct keel_cq *base, struct keel_udata *udata)
{
	if (keel_object_is_kernel(&base->obj))
		return soft_cq_create(base);
	return create_user_cq(base, udata);
}

void iwarp_destroy_cq(struct keel_cq *base)
{
	if (keel_object_is_kernel(&base->obj))
		soft_cq_destroy(base);
	else
		keel_shared_free(to_user_cq(base)->ring.shared);
}

void iwarp_arm_cq(struct keel_cq *base, bool solicited_only)
{
	if (keel_object_is_kernel(&base->obj))
		soft_cq_arm(base, solicited_only);
	else
		WRITE_ONCE(*armed(to_user_cq(base)),
			   solicited_only ? SIW_NOTIFY_SOLICITED : SIW_NOTIFY_NEXT_COMPLETION);
}

static void encode_cqe(struct siw_cqe *cqe, const struct keel_wc *wc)
{
	static const u8 send_opcodes[] = {
		[KEEL_WC_SEND]			= SIW_OP_SEND,
		[KEEL_WC_RDMA_WRITE]		= SIW_OP_WRITE,
		[KEEL_WC_RDMA_READ]		= SIW_OP_READ,
	};
	static const u8 statuses[] = {
		[KEEL_WC_SUCCESS]		= SIW_WC_SUCCESS,
		[KEEL_WC_LOC_LEN_ERR]		= SIW_WC_LOC_LEN_ERR,
		[KEEL_WC_LOC_QP_OP_ERR]		= SIW_WC_LOC_QP_OP_ERR,
		[KEEL_WC_LOC_PROT_ERR]		= SIW_WC_LOC_PROT_ERR,
		[KEEL_WC_WR_FLUSH_ERR]		= SIW_WC_WR_FLUSH_ERR,
		[KEEL_WC_BAD_RESP_ERR]		= SIW_WC_BAD_RESP_ERR,
		[KEEL_WC_REM_INV_REQ_ERR]	= SIW_WC_REM_INV_REQ_ERR,
		[KEEL_WC_REM_ACCESS_ERR]	= SIW_WC_REM_ACCESS_ERR,
	};

	*cqe = (struct siw_cqe){
		.id	= wc->wr_id,
		.opcode	= wc->opcode == KEEL_WC_RECV ? SIW_OP_RECEIVE : send_opcodes[wc->opcode],
		.status	= statuses[wc->status],
		.bytes	= wc->byte_len,
		.qp_id	= wc->qp->obj.id,
	};
}

static bool push_to_ring(struct keel_cq *base, const struct keel_wc *wc, bool solicited)
{
	struct iwarp_user_cq *cq = to_user_cq(base);
	u32 wanted = SIW_NOTIFY_NEXT_COMPLETION;
	struct siw_cqe *slot;

	guard(spinlock)(&cq->lock);
	slot = iwarp_ring_slot(&cq->ring, 0);
	/* Pairs with the library's store, after which it reads the entry no more. */
	if (unlikely(smp_load_acquire(&slot->flags) & SIW_WQE_VALID)) {
		iwarp_count(wc->qp, IWARP_CQ_OVERRUNS);
		soft_cq_overran(base, &cq->overran);
		return false;
	}
	encode_cqe(slot, wc);
	/* After the entry. */
	smp_store_release(&slot->flags, SIW_WQE_VALID);
	cq->ring.index++;

	if (solicited || wc->status)
		wanted |= SIW_NOTIFY_SOLICITED;
	/* The program arms and then polls, so it finds the entry or we find it armed. */
	smp_mb();
	if (READ_ONCE(*armed(cq)) & wanted) {
		WRITE_ONCE(*armed(cq), SIW_NOTIFY_NOT);
		keel_cq_notify(base);
	}
	return true;
}

/* With bottom halves off. False if the CQ is full. */
bool iwarp_cq_push(struct keel_cq *base, const struct keel_wc *wc, bool solicited)
{
	if (!keel_object_is_kernel(&base->obj))
		return push_to_ring(base, wc, solicited);
	if (likely(soft_cq_push(base, wc, solicited)))
		return true;
	iwarp_count(wc->qp, IWARP_CQ_OVERRUNS);
	return false;
}
