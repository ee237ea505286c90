// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/nospec.h>

#include "sq.h"

/*
 * A request is copied out of the work queue when its turn comes, and an RC QP keeps the copy until
 * it is acknowledged. Most QPs of processes never have many in flight, so theirs start with room
 * for a few, and the doorbell makes more when it finds more posted.
 */
#define FIRST_WQES 4U

/* The least that the room grows to, and the most, which limits the requests in flight. */
#define MORE_WQES 128U
#define MAX_WQES 4096U

#define UD_OPCODES	(BIT(KEEL_WR_SEND) | BIT(KEEL_WR_SEND_WITH_IMM))
#define UC_OPCODES	(UD_OPCODES | BIT(KEEL_WR_RDMA_WRITE) | BIT(KEEL_WR_RDMA_WRITE_WITH_IMM) | \
			 BIT(KEEL_WR_LOCAL_INV) | BIT(KEEL_WR_BIND_MW) | BIT(KEEL_WR_REG_MR))
#define RC_OPCODES	(UC_OPCODES | BIT(KEEL_WR_SEND_WITH_INV) | BIT(KEEL_WR_RDMA_READ) | \
			 BIT(KEEL_WR_ATOMIC_CMP_AND_SWP) | BIT(KEEL_WR_ATOMIC_FETCH_AND_ADD) | \
			 BIT(KEEL_WR_ATOMIC_WRITE) | BIT(KEEL_WR_FLUSH))

#define PROCESS_ONLY	(BIT(KEEL_WR_BIND_MW) | BIT(KEEL_WR_FLUSH))
#define KERNEL_ONLY	BIT(KEEL_WR_REG_MR)

static const u32 opcodes_of[] = {
	[ROCE_RC] = RC_OPCODES, [ROCE_UC] = UC_OPCODES, [ROCE_UD] = UD_OPCODES,
};

/* What each opcode is on the wire. The local ones are left out. */
static const struct {
	u8 op;
	u8 last_flags;
} wire_forms[KEEL_WR_OPCODES] = {
	[KEEL_WR_SEND]			= { ROCE_SEND },
	[KEEL_WR_SEND_WITH_IMM]		= { ROCE_SEND, ROCE_IMMEDIATE },
	[KEEL_WR_SEND_WITH_INV]		= { ROCE_SEND, ROCE_INVALIDATE },
	[KEEL_WR_RDMA_WRITE]		= { ROCE_WRITE },
	[KEEL_WR_RDMA_WRITE_WITH_IMM]	= { ROCE_WRITE, ROCE_IMMEDIATE },
	[KEEL_WR_RDMA_READ]		= { ROCE_READ },
	[KEEL_WR_ATOMIC_CMP_AND_SWP]	= { ROCE_COMPARE_SWAP },
	[KEEL_WR_ATOMIC_FETCH_AND_ADD]	= { ROCE_FETCH_ADD },
	[KEEL_WR_ATOMIC_WRITE]		= { ROCE_ATOMIC_WRITE },
	[KEEL_WR_FLUSH]			= { ROCE_FLUSH },
};

/* Only a reliable request stays with us after it is sent. */
static u32 largest_mask(const struct roce_qp *qp)
{
	const struct roce_wq *wq = &qp->sq.wq;

	if (qp->service != ROCE_RC)
		return 0;
	return min(wq->kernel ? wq->kernel->mask : wq->ring.mask, MAX_WQES - 1);
}

static int init_work_queue(struct roce_qp *qp)
{
	struct ib_uverbs_qp_cap *cap = &qp->base.config.cap;
	struct roce_wq *wq = &qp->sq.wq;
	int err;

	if (keel_object_is_kernel(&qp->base.obj))
		return roce_wq_adopt(wq, soft_send_queue_create(cap));
	roce_fit_inline(cap);
	err = roce_ring_init(&wq->ring, qp->base.obj.ctx, cap->max_send_wr,
			     sizeof(struct rxe_send_wqe) + cap->max_inline_data);
	cap->max_send_wr = wq->ring.mask;
	return err;
}

int roce_sq_init(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	int err;

	spin_lock_init(&sq->lock);
	err = init_work_queue(qp);
	if (err)
		return err;

	/* A kernel client posts where nothing can be allocated, so it gets all the room at once. */
	sq->wqe_mask = min(largest_mask(qp), sq->wq.kernel ? U32_MAX : FIRST_WQES - 1);
	sq->wqe_size = sizeof(struct roce_wqe) + soft_wqe_room(&qp->base.config.cap);
	sq->wqes = kvmalloc_array(sq->wqe_mask + 1, sq->wqe_size, GFP_KERNEL_ACCOUNT);
	return sq->wqes ? 0 : keel_refuse(-ENOMEM, "no memory for a send queue");
}

/* Whether more is posted than the copies hold. */
bool roce_sq_must_grow(const struct roce_qp *qp)
{
	const struct roce_sq *sq = &qp->sq;

	return sq->wqe_mask != largest_mask(qp) && roce_wq_posted(&sq->wq) > sq->wqe_mask + 1;
}

/* It sleeps, and takes the lock itself. Without the memory, the QP is only slower. */
void roce_sq_grow(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;
	u32 wanted = roundup_pow_of_two(max(roce_wq_posted(&sq->wq), MORE_WQES));
	u32 mask = min(largest_mask(qp), wanted - 1);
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
	roce_wq_free(&qp->sq.wq);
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
	keel_waiter_clear(&sq->waiter);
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
	roce_wq_discard(&qp->sq.wq);
	roce_sq_start(qp, 0);
}

static void decode_target(const struct roce_qp *qp, struct soft_wqe *wqe,
			  const struct rxe_send_wr *wr)
{
	const struct soft_verb *verb = soft_verb_of(wqe);

	wqe->immediate = verb->has_immediate ? be32_to_cpu(wr->ex.imm_data) :
					       wr->ex.invalidate_rkey;
	if (qp->service == ROCE_UD) {
		wqe->datagram.qpn = wr->wr.ud.remote_qpn & KEEL_MULTICAST_QPN;
		wqe->datagram.qkey = wr->wr.ud.remote_qkey;
		wqe->datagram.ah = wr->wr.ud.ah_num;
	} else if (wqe->opcode == KEEL_WR_BIND_MW) {
		wqe->rkey = wr->wr.mw.mw_rkey;
		wqe->new_rkey = wr->wr.mw.rkey;
		wqe->bind = (struct soft_bind){
			.address	= wr->wr.mw.addr,
			.length		= wr->wr.mw.length,
			.mr_key		= wr->wr.mw.mr_lkey,
			.access		= wr->wr.mw.access,
		};
	} else if (verb->is_atomic && verb->writes_locally) {
		wqe->remote.address = wr->wr.atomic.remote_addr;
		wqe->rkey = wr->wr.atomic.rkey;
		soft_wqe_set_operands(wqe, wr->wr.atomic.compare_add, wr->wr.atomic.swap);
	} else {
		wqe->remote.address = wr->wr.rdma.remote_addr;
		wqe->rkey = wr->wr.rdma.rkey;
	}
}

/* It has no data. librxe puts the length of its range where that of the data would be. */
static enum keel_wc_status decode_flush(const struct roce_qp *qp, struct soft_wqe *wqe,
					const struct rxe_send_wr *wr, u32 length)
{
	wqe->rkey = wr->wr.flush.rkey;
	wqe->flags &= ~KEEL_SEND_INLINE;
	wqe->flush.address = wr->wr.flush.remote_addr;
	wqe->flush.length = length;
	wqe->flush.placement = wr->wr.flush.type;
	wqe->flush.selectivity = wr->wr.flush.level;
	if (soft_flush_access(wqe->flush.placement, wqe->flush.selectivity))
		return KEEL_WC_SUCCESS;
	roce_qp_explain(qp, -EINVAL, "there is no flush of type %#x and level %u",
			wqe->flush.placement, wqe->flush.selectivity);
	return KEEL_WC_LOC_QP_OP_ERR;
}

/* A slot states the total length of its list too, but some versions of librxe add it up wrongly. */
static enum keel_wc_status decode_slot(const struct roce_qp *qp, struct soft_wqe *wqe,
				       const struct rxe_send_wqe *slot)
{
	u32 length = READ_ONCE(slot->dma.length), count = READ_ONCE(slot->dma.num_sge);
	struct rxe_send_wr wr __uninitialized;

	roce_ring_fetch(&wr, &slot->wr, offsetofend(struct rxe_send_wr, wr.atomic));
	*wqe = (struct soft_wqe){
		.wr_id = wr.wr_id, .opcode = KEEL_WR_SEND, .flags = wr.send_flags,
	};
	if (!soft_has_opcode(opcodes_of[qp->service] & ~KERNEL_ONLY, wr.opcode)) {
		roce_qp_explain(qp, -EOPNOTSUPP, "its type has no opcode %u", wr.opcode);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	wqe->opcode = array_index_nospec(wr.opcode, KEEL_WR_OPCODES);
	if (wqe->opcode == KEEL_WR_FLUSH)
		return decode_flush(qp, wqe, &wr, length);
	decode_target(qp, wqe, &wr);
	if (soft_verb_of(wqe)->is_local)
		return KEEL_WC_SUCCESS;

	/* ibv_wr_set_inline_data() does not set the flag: it leaves a length and no list. */
	if ((wr.send_flags & KEEL_SEND_INLINE) || (length && !count))
		return soft_wqe_fetch_inline(&qp->base, wqe, slot->dma.inline_data, length);
	return soft_wqe_fetch_list(&qp->base, wqe, slot->dma.sge, count);
}

/* Copies the request that is @ahead after the work queue's oldest, and checks it. */
static enum keel_wc_status fetch(struct roce_qp *qp, struct soft_wqe *wqe, u32 ahead)
{
	struct roce_wq *wq = &qp->sq.wq;
	enum keel_wc_status status = KEEL_WC_SUCCESS;

	if (wq->kernel)
		soft_wqe_copy(wqe, soft_queue_peek(wq->kernel, ahead));
	else
		status = decode_slot(qp, wqe, roce_ring_slot(&wq->ring, wq->ring.index + ahead));
	return status ?: soft_wqe_admit(&qp->base, wqe);
}

/*
 * The request at @index, which is at most tail. The first time, this takes it from the work queue
 * and checks its keys. So nobody may look past a registration that has not been executed.
 */
struct roce_wqe *roce_sq_peek(struct roce_qp *qp, u32 index)
{
	struct roce_sq *sq = &qp->sq;
	struct roce_wqe *wqe = roce_sq_wqe(sq, index);
	u32 held = sq->tail - sq->head;

	lockdep_assert_held(&sq->lock);
	if (index != sq->tail)
		return wqe;
	if (roce_qp_state(qp) != KEEL_QP_RTS || held > sq->wqe_mask ||
	    roce_wq_posted(&sq->wq) <= held)
		return NULL;

	wqe->wr.status = fetch(qp, &wqe->wr, held);
	wqe->op = wire_forms[wqe->wr.opcode].op;
	wqe->last_flags = wire_forms[wqe->wr.opcode].last_flags;
	wqe->executed = false;
	wqe->looped_back = false;
	wqe->first_psn = sq->assigned;
	wqe->psns = 0;
	if (!wqe->wr.status && wqe->op != ROCE_NO_OP)
		wqe->psns = qp->service == ROCE_UD ? 1 : roce_psns_for(wqe->wr.length, qp->mtu);
	sq->assigned += wqe->psns;
	sq->tail++;
	return wqe;
}

/* A request's place in the work queue is free by the time its completion is seen. */
static void retire_oldest(struct roce_qp *qp, enum keel_wc_status status)
{
	struct roce_sq *sq = &qp->sq;
	const struct roce_wqe *wqe = roce_sq_wqe(sq, sq->head);
	struct keel_wc wc __uninitialized;

	if (sq->next == sq->head++)
		sq->next++;
	roce_wq_consume(&sq->wq, 1);
	if (!status && wqe->op == ROCE_SEND)
		roce_qp_count(qp, ROCE_SENDS);
	if (soft_wqe_completion(&qp->base, &wqe->wr, status, &wc))
		roce_qp_complete(qp, qp->base.config.send_cq, &wc, false);
}

/* Ends the oldest request. If it has succeeded, so have the registrations that waited for it. */
void roce_sq_complete(struct roce_qp *qp, enum keel_wc_status status)
{
	struct roce_sq *sq = &qp->sq;

	lockdep_assert_held(&sq->lock);
	do {
		retire_oldest(qp, status);
	} while (!status && sq->head != sq->tail && roce_sq_wqe(sq, sq->head)->executed);
}

static u64 oldest_wr_id(struct roce_wq *wq)
{
	const struct rxe_send_wqe *slot;

	if (wq->kernel)
		return ((const struct soft_wqe *)soft_queue_peek(wq->kernel, 0))->wr_id;
	slot = roce_ring_slot(&wq->ring, wq->ring.index);
	return READ_ONCE(slot->wr.wr_id);
}

void roce_sq_flush(struct roce_qp *qp)
{
	struct roce_sq *sq = &qp->sq;

	while (sq->head != sq->tail)
		roce_sq_complete(qp, KEEL_WC_WR_FLUSH_ERR);
	roce_sq_start(qp, sq->fresh);

	for (u32 left = roce_qp_flush_quota(qp, roce_wq_posted(&sq->wq)); left; left--) {
		const struct keel_wc wc = {
			.wr_id	= oldest_wr_id(&sq->wq),
			.qp	= &qp->base,
			.status	= KEEL_WC_WR_FLUSH_ERR,
		};

		roce_wq_consume(&sq->wq, 1);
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

int roce_sq_post(struct roce_qp *qp, const struct keel_send_wr *wr,
		 const struct keel_send_wr **bad_wr)
{
	return soft_post_send(qp->sq.wq.kernel, &qp->base,
			      opcodes_of[qp->service] & ~PROCESS_ONLY, wr, bad_wr);
}
