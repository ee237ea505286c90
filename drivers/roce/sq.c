// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/nospec.h>

#include "sq.h"

/* Copies that a new QP has room for. Most never have more requests in flight. */
#define FIRST_WQES 4U

/* The least that they grow to, and the most, which bounds the requests in flight. */
#define MORE_WQES 128U
#define MAX_WQES 4096U

#define RC	BIT(ROCE_RC)
#define RC_UC	(RC | BIT(ROCE_UC))
#define ALL	(RC_UC | BIT(ROCE_UD))

static const struct roce_verb verbs[] = {
	[IB_UVERBS_WR_SEND] = {
		"send", ALL, ROCE_SEND, 0, IB_UVERBS_WC_SEND
	},
	[IB_UVERBS_WR_SEND_WITH_IMM] = {
		"send", ALL, ROCE_SEND, ROCE_IMMEDIATE, IB_UVERBS_WC_SEND
	},
	[IB_UVERBS_WR_SEND_WITH_INV] = {
		"send", RC, ROCE_SEND, ROCE_INVALIDATE, IB_UVERBS_WC_SEND
	},
	[IB_UVERBS_WR_RDMA_WRITE] = {
		"write", RC_UC, ROCE_WRITE, 0, IB_UVERBS_WC_RDMA_WRITE
	},
	[IB_UVERBS_WR_RDMA_WRITE_WITH_IMM] = {
		"write", RC_UC, ROCE_WRITE, ROCE_IMMEDIATE, IB_UVERBS_WC_RDMA_WRITE
	},
	[IB_UVERBS_WR_RDMA_READ] = {
		"read", RC, ROCE_READ, 0, IB_UVERBS_WC_RDMA_READ, true
	},
	[IB_UVERBS_WR_ATOMIC_CMP_AND_SWP] = {
		"compare-and-swap", RC, ROCE_COMPARE_SWAP, 0, IB_UVERBS_WC_COMP_SWAP, true
	},
	[IB_UVERBS_WR_ATOMIC_FETCH_AND_ADD] = {
		"fetch-and-add", RC, ROCE_FETCH_ADD, 0, IB_UVERBS_WC_FETCH_ADD, true
	},
	[IB_UVERBS_WR_ATOMIC_WRITE] = {
		"atomic write", RC, ROCE_ATOMIC_WRITE, 0, IB_UVERBS_WC_ATOMIC_WRITE
	},
	[IB_UVERBS_WR_BIND_MW] = {
		"bind", RC_UC, ROCE_NO_OP, 0, IB_UVERBS_WC_BIND_MW
	},
	[IB_UVERBS_WR_LOCAL_INV] = {
		"invalidation", RC_UC, ROCE_NO_OP, 0, IB_UVERBS_WC_LOCAL_INV
	},
};

static const struct roce_verb unknown_verb = { "request" };

/* Only a reliable request stays with us after it is sent. */
static u32 widest_mask(const struct roce_qp *qp)
{
	return qp->service == ROCE_RC ? min_t(u32, qp->sq.ring.mask, MAX_WQES - 1) : 0;
}

int roce_sq_init(struct roce_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	struct roce_sq *sq = &qp->sq;
	int err;

	roce_fit_inline(cap);
	spin_lock_init(&sq->lock);
	err = roce_ring_init(&sq->ring, qp->base.obj.ctx, cap->max_send_wr,
			     sizeof(struct rxe_send_wqe) + cap->max_inline_data);
	if (err)
		return err;
	cap->max_send_wr = sq->ring.mask;

	sq->wqe_mask = min(widest_mask(qp), FIRST_WQES - 1);
	sq->wqe_size = sizeof(struct roce_wqe) + cap->max_inline_data;
	sq->wqes = kvmalloc_array(sq->wqe_mask + 1, sq->wqe_size, GFP_KERNEL_ACCOUNT);
	return sq->wqes ? 0 : keel_refuse(-ENOMEM, "no memory for a send queue");
}

/* Whether more is posted than the copies hold. */
bool roce_sq_is_cramped(const struct roce_qp *qp)
{
	const struct roce_sq *sq = &qp->sq;

	return sq->wqe_mask != widest_mask(qp) && roce_ring_posted(&sq->ring) > sq->wqe_mask + 1;
}

/* It sleeps, and takes the lock itself. Without the memory, the QP is only slower. */
void roce_sq_widen(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	u32 wanted = roundup_pow_of_two(max(roce_ring_posted(&sq->ring), MORE_WQES));
	u32 mask = min(widest_mask(qp), wanted - 1);
	void *wqes = kvmalloc_array(mask + 1, sq->wqe_size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	if (!wqes)
		return;
	scoped_guard(spinlock_bh, &sq->lock) {
		/* Another doorbell may have got further meanwhile. */
		if (mask <= sq->wqe_mask)
			break;
		for (u32 i = sq->head; i != sq->tail; i++)
			memcpy(wqes + (i & mask) * sq->wqe_size, roce_sq_wqe(sq, i), sq->wqe_size);
		swap(sq->wqes, wqes);
		sq->wqe_mask = mask;
	}
	kvfree(wqes);
}

void roce_sq_free(struct roce_qp *qp)
{
	kfree(qp->sq.reads.ends);
	kvfree(qp->sq.wqes);
	roce_ring_free(&qp->sq.ring);
}

/* What is in flight, or was about to be, gives up its room in the windows. */
void roce_sq_write_off(struct roce_sq *sq)
{
	for (int i = 0; i < ROCE_DIRECTIONS; i++) {
		roce_share_write_off(&sq->shares[i], U32_MAX);
		roce_share_yield(&sq->shares[i]);
	}
}

/* With no request under way. */
void roce_sq_start(struct roce_qp *qp, u32 psn)
{
	struct roce_sq *sq = &qp->sq;

	roce_sq_write_off(sq);
	memset_startat(&sq->reads, 0, first);
	memset_startat(sq, 0, head);
	sq->unacked = psn;
	sq->psn = psn;
	sq->fresh = psn;
	sq->assigned = psn;
}

/* Drops every request without a completion. */
void roce_sq_reset(struct roce_qp *qp)
{
	roce_ring_consume(&qp->sq.ring, roce_ring_posted(&qp->sq.ring));
	roce_sq_start(qp, 0);
}

void roce_wqe_cursor(struct roce_qp *qp, struct roce_wqe *wqe, u32 offset,
		     struct soft_cursor *cursor)
{
	struct soft_asker asker =
		roce_qp_asker(qp, wqe->verb->writes_locally ? IB_UVERBS_ACCESS_LOCAL_WRITE : 0);

	if (wqe->flags & KEEL_SEND_INLINE)
		soft_cursor_init_flat(cursor, (void *)wqe->sge + offset, wqe->length - offset);
	else
		soft_cursor_init(cursor, &asker, wqe->sge, wqe->sge_count, offset);
}

static void copy_target(struct roce_qp *qp, struct roce_wqe *wqe, const struct rxe_send_wr *wr)
{
	enum roce_op op = wqe->verb->op;

	wqe->extra = wqe->verb->flags & ROCE_IMMEDIATE ? be32_to_cpu(wr->ex.imm_data) :
							 wr->ex.invalidate_rkey;
	if (qp->service == ROCE_UD) {
		wqe->datagram.qpn = wr->wr.ud.remote_qpn & KEEL_MULTICAST_QPN;
		wqe->datagram.qkey = wr->wr.ud.remote_qkey;
		wqe->datagram.ah = wr->wr.ud.ah_num;
	} else if (op == ROCE_NO_OP) {
		wqe->bind = (struct soft_bind){
			wr->wr.mw.addr, wr->wr.mw.length, wr->wr.mw.mr_lkey, wr->wr.mw.mw_rkey,
			wr->wr.mw.rkey, wr->wr.mw.access
		};
	} else if (op == ROCE_COMPARE_SWAP || op == ROCE_FETCH_ADD) {
		wqe->remote.address = wr->wr.atomic.remote_addr;
		wqe->remote.rkey = wr->wr.atomic.rkey;
		wqe->remote.compare = op == ROCE_COMPARE_SWAP ? wr->wr.atomic.compare_add : 0;
		wqe->remote.operand = op == ROCE_COMPARE_SWAP ? wr->wr.atomic.swap :
								wr->wr.atomic.compare_add;
	} else {
		wqe->remote.address = wr->wr.rdma.remote_addr;
		wqe->remote.rkey = wr->wr.rdma.rkey;
	}
}

static enum keel_wc_status copy_inline(struct roce_qp *qp, struct roce_wqe *wqe, u32 length,
				       const void *data)
{
	if (wqe->verb->writes_locally || length > qp->base.config.cap.max_inline_data) {
		roce_qp_explain(qp, -EINVAL, "a %s of %u bytes cannot be inline", wqe->verb->name,
				length);
		return KEEL_WC_LOCAL_OPERATION;
	}
	roce_ring_fetch(wqe->sge, data, length);
	wqe->flags |= KEEL_SEND_INLINE;
	wqe->length = length;
	return KEEL_WC_SUCCESS;
}

/* The ring states a total too, but some versions of librxe add it up wrongly. */
static enum keel_wc_status copy_list(struct roce_qp *qp, struct roce_wqe *wqe, u32 count,
				     const void *list)
{
	struct soft_cursor cursor __uninitialized;

	if (count > qp->base.config.cap.max_send_sge) {
		roce_qp_explain(qp, -EINVAL, "a %s has %u SGEs, and the limit is %u",
				wqe->verb->name, count, qp->base.config.cap.max_send_sge);
		return KEEL_WC_LOCAL_OPERATION;
	}
	roce_ring_fetch(wqe->sge, list, count * sizeof(*wqe->sge));
	wqe->sge_count = count;
	roce_wqe_cursor(qp, wqe, 0, &cursor);
	return soft_cursor_admit(&cursor, &qp->base, &wqe->length);
}

static enum keel_wc_status copy_request(struct roce_qp *qp, struct roce_wqe *wqe,
					const struct rxe_send_wqe *slot)
{
	u32 length = READ_ONCE(slot->dma.length), count = READ_ONCE(slot->dma.num_sge);
	struct rxe_send_wr wr __uninitialized;
	enum keel_wc_status status;

	roce_ring_fetch(&wr, &slot->wr, offsetofend(struct rxe_send_wr, wr.atomic));
	*wqe = (struct roce_wqe){ &unknown_verb, wr.wr_id, .flags = wr.send_flags };
	if (wr.opcode < ARRAY_SIZE(verbs))
		wqe->verb = &verbs[array_index_nospec(wr.opcode, ARRAY_SIZE(verbs))];
	if (!(wqe->verb->services & BIT(qp->service))) {
		wqe->verb = &unknown_verb;
		roce_qp_explain(qp, -EOPNOTSUPP, "its type has no opcode %u", wr.opcode);
		return KEEL_WC_LOCAL_OPERATION;
	}
	copy_target(qp, wqe, &wr);
	if (wqe->verb->op == ROCE_NO_OP)
		return KEEL_WC_SUCCESS;

	/* ibv_wr_set_inline_data() does not set the flag: it leaves a length and no list. */
	if ((wr.send_flags & KEEL_SEND_INLINE) || (length && !count))
		status = copy_inline(qp, wqe, length, slot->dma.inline_data);
	else
		status = copy_list(qp, wqe, count, slot->dma.sge);
	if (status || wqe->verb->op <= ROCE_READ)
		return status;

	if (wqe->length < sizeof(u64)) {
		roce_qp_explain(qp, -EINVAL, "an atomic needs 8 bytes, not %u", wqe->length);
		return KEEL_WC_LOCAL_LENGTH;
	}
	wqe->length = sizeof(u64);
	return KEEL_WC_SUCCESS;
}

/* The request at @index, which is at most tail. Copies it from the ring the first time. */
struct roce_wqe *roce_sq_peek(struct roce_qp *qp, u32 index)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_wqe *wqe = roce_sq_wqe(sq, index);
	u32 held = sq->tail - sq->head;

	if (index != sq->tail)
		return wqe;
	if (roce_qp_state(qp) != KEEL_QP_RTS || held > sq->wqe_mask ||
	    roce_ring_posted(&sq->ring) <= held)
		return NULL;

	wqe->status = copy_request(qp, wqe, roce_ring_slot(&sq->ring, sq->ring.index + held));
	wqe->first_psn = sq->assigned;
	if (!wqe->status && wqe->verb->op != ROCE_NO_OP)
		wqe->psns = qp->service == ROCE_UD ? 1 : roce_psns_for(wqe->length, qp->mtu);
	sq->assigned += wqe->psns;
	sq->tail++;
	return wqe;
}

/* Retires the oldest request. Its slot is free by the time its completion is seen. */
void roce_sq_complete(struct roce_qp *qp, enum keel_wc_status status)
{
	struct roce_sq *sq = &qp->sq;
	const struct roce_wqe *wqe = roce_sq_wqe(sq, sq->head);

	if (sq->next == sq->head++)
		sq->next++;
	roce_ring_consume(&sq->ring, 1);
	if (!status && wqe->verb->op == ROCE_SEND)
		roce_count(qp->dev, ROCE_SENDS);

	if (status || (wqe->flags & KEEL_SEND_SIGNALED) || qp->base.config.signal_all) {
		struct ib_uverbs_wc wc = {
			.wr_id		= wqe->wr_id,
			.status		= status,
			.opcode		= wqe->verb->wc_opcode,
			.byte_len	= status ? 0 : wqe->length,
		};

		roce_qp_complete(qp, qp->base.config.send_cq, &wc, false);
	}
}

void roce_sq_flush(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	while (sq->head != sq->tail)
		roce_sq_complete(qp, KEEL_WC_FLUSHED);
	roce_sq_start(qp, sq->fresh);

	for (u32 left = roce_qp_ration(qp, roce_ring_posted(&sq->ring)); left; left--) {
		const struct rxe_send_wqe *slot = roce_ring_slot(&sq->ring, sq->ring.index);
		struct ib_uverbs_wc wc = { READ_ONCE(slot->wr.wr_id), KEEL_WC_FLUSHED };

		roce_ring_consume(&sq->ring, 1);
		roce_qp_complete(qp, qp->base.config.send_cq, &wc, false);
	}
}

/* Ends the oldest request with an error. An unreliable QP goes on receiving. */
void roce_sq_fail(struct roce_qp *qp, enum keel_wc_status status)
{
	u32 state = roce_qp_state(qp);

	if (qp->service == ROCE_RC)
		roce_qp_fail(qp);
	else if (state != KEEL_QP_ERROR)
		cmpxchg(&qp->base.attr.state, state, KEEL_QP_SQE);
	roce_sq_complete(qp, status);
	roce_sq_flush(qp);
}

/* Does for a kernel client what librxe does for a process. */
int roce_sq_post_datagram(struct roce_qp *qp, const struct keel_datagram *datagram)
{
	struct roce_ring *ring = &qp->sq.ring;
	u32 producer = roce_ring_producer(ring);
	struct rxe_send_wqe *slot = roce_ring_slot(ring, producer);

	if (roce_ring_posted(ring) == ring->mask)
		return -ENOMEM;
	slot->wr = (struct rxe_send_wr){
		.wr_id		= datagram->wr_id,
		.opcode		= IB_UVERBS_WR_SEND,
		.send_flags	= KEEL_SEND_SIGNALED,
		.wr.ud		= { datagram->qpn, datagram->qkey, .ah_num = datagram->ah->obj.id },
	};
	slot->dma.num_sge = 1;
	memcpy(slot->dma.sge, &datagram->data, sizeof(datagram->data));
	roce_ring_set_producer(ring, producer + 1);
	return 0;
}
