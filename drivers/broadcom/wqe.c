// SPDX-License-Identifier: GPL-2.0
/* A kernel client's send requests in the card's form. The card checks keys in their turn. */

#include "ah.h"
#include "mr.h"
#include "wqe.h"

#define SEND_FLAGS	(KEEL_SEND_FENCE | KEEL_SEND_SIGNALED | KEEL_SEND_SOLICITED | \
			 KEEL_SEND_INLINE)

/* Each of these fills in the header, apart from its type, flags and size. */

static void bc_write_send(struct bc_wqe *wqe, const struct keel_qp *qp,
			  const struct keel_send_wr *wr, u32 length)
{
	wqe->send.length = cpu_to_le32(length);
	if (wr->opcode == KEEL_WR_SEND_WITH_INV)
		wqe->send.immediate = cpu_to_le32(wr->invalidate_rkey);
	if (!keel_qp_is_datagram(qp))
		return;
	wqe->send.qkey = cpu_to_le32(wr->ud.remote_qkey);
	wqe->send.qpn = cpu_to_le32(wr->ud.remote_qpn & KEEL_MULTICAST_QPN);
	wqe->send.ah = cpu_to_le32(to_bc_ah(wr->ud.ah)->resource->number);
}

static void bc_write_rdma(struct bc_wqe *wqe, const struct keel_qp *qp,
			  const struct keel_send_wr *wr, u32 length)
{
	wqe->rdma.length = cpu_to_le32(length);
	wqe->rdma.address = cpu_to_le64(wr->rdma.remote_addr);
	wqe->rdma.key = cpu_to_le32(wr->rdma.rkey);
}

static void bc_write_atomic(struct bc_wqe *wqe, const struct keel_qp *qp,
			    const struct keel_send_wr *wr, u32 length)
{
	wqe->atomic.key = cpu_to_le32(wr->atomic.rkey);
	wqe->atomic.address = cpu_to_le64(wr->atomic.remote_addr);
	if (wr->opcode == KEEL_WR_ATOMIC_FETCH_AND_ADD) {
		/* As libbnxt_re has it since it was corrected. bnxt_re uses the other field. */
		wqe->atomic.swap_or_add = cpu_to_le64(wr->atomic.compare_add);
		return;
	}
	wqe->atomic.swap_or_add = cpu_to_le64(wr->atomic.swap);
	wqe->atomic.compare = cpu_to_le64(wr->atomic.compare_add);
}

/* The fence keeps the promise that the requests before an invalidation can still use the key. */
static void bc_write_invalidation(struct bc_wqe *wqe, const struct keel_qp *qp,
				  const struct keel_send_wr *wr, u32 length)
{
	wqe->send.flags |= BC_REQUEST_FENCED;
	wqe->invalidation.key = cpu_to_le32(wr->invalidate_rkey);
}

/* bnxt_re always lets the card write locally, so no card is known to take a region without. */
static void bc_write_registration(struct bc_wqe *wqe, const struct keel_qp *qp,
				  const struct keel_send_wr *wr, u32 length)
{
	struct bc_registration *registration = &wqe->registration;
	struct keel_mr *mr = wr->reg.mr;

	registration->access = bc_mr_rights(wr->reg.access) | BC_MR_LOCAL_WRITE;
	registration->page_order = max(mr->pages->page_shift, BC_PAGE_SHIFT) - BC_PAGE_SHIFT;
	registration->key = cpu_to_le32(wr->reg.key);
	registration->length_low = cpu_to_le32(lower_32_bits(mr->length));
	registration->length_high = upper_32_bits(mr->length);
	registration->shape = BC_FAST_ONE_LEVEL;
	registration->table = cpu_to_le64(bc_mr_write_table(to_bc_mr(mr)));
	registration->iova = cpu_to_le64(mr->iova);
}

enum trait {
	DATAGRAM	= BIT(0),	/* a UD QP has it too */
	IMMEDIATE	= BIT(1),
	FETCHES		= BIT(2),	/* the card writes to its list, which cannot be inline */
	ATOMIC		= BIT(3),
	LOCAL		= BIT(4),	/* it has no list and no packets */
};

static const struct verb {
	void (*write)(struct bc_wqe *wqe, const struct keel_qp *qp, const struct keel_send_wr *wr,
		      u32 length);
	u8 type;
	u8 completion;
	u8 traits;
} verbs[KEEL_WR_OPCODES] = {
	[KEEL_WR_SEND] = {
		bc_write_send, BC_REQUEST_SEND, KEEL_WC_SEND, DATAGRAM },
	[KEEL_WR_SEND_WITH_IMM] = {
		bc_write_send, BC_REQUEST_SEND_WITH_IMM, KEEL_WC_SEND, DATAGRAM | IMMEDIATE },
	[KEEL_WR_SEND_WITH_INV] = {
		bc_write_send, BC_REQUEST_SEND_WITH_INV, KEEL_WC_SEND },
	[KEEL_WR_RDMA_WRITE] = {
		bc_write_rdma, BC_REQUEST_WRITE, KEEL_WC_RDMA_WRITE },
	[KEEL_WR_RDMA_WRITE_WITH_IMM] = {
		bc_write_rdma, BC_REQUEST_WRITE_WITH_IMM, KEEL_WC_RDMA_WRITE, IMMEDIATE },
	[KEEL_WR_RDMA_READ] = {
		bc_write_rdma, BC_REQUEST_READ, KEEL_WC_RDMA_READ, FETCHES },
	[KEEL_WR_ATOMIC_CMP_AND_SWP] = {
		bc_write_atomic, BC_REQUEST_COMPARE_SWAP, KEEL_WC_COMP_SWAP, FETCHES | ATOMIC },
	[KEEL_WR_ATOMIC_FETCH_AND_ADD] = {
		bc_write_atomic, BC_REQUEST_FETCH_ADD, KEEL_WC_FETCH_ADD, FETCHES | ATOMIC },
	[KEEL_WR_LOCAL_INV] = {
		bc_write_invalidation, BC_REQUEST_INVALIDATE, KEEL_WC_LOCAL_INV, LOCAL },
	[KEEL_WR_REG_MR] = {
		bc_write_registration, BC_REQUEST_REGISTER, KEEL_WC_REG_MR, LOCAL },
};

enum keel_wc_opcode bc_wqe_completion(const struct keel_send_wr *wr)
{
	return verbs[wr->opcode].completion;
}

bool bc_wqe_is_local(const struct keel_send_wr *wr)
{
	return verbs[wr->opcode].traits & LOCAL;
}

static bool has_opcode(const struct keel_qp *qp, u32 opcode)
{
	return opcode < ARRAY_SIZE(verbs) && verbs[opcode].write &&
	       (!keel_qp_is_datagram(qp) || (verbs[opcode].traits & DATAGRAM)) &&
	       (qp->obj.dev->attr.atomics || !(verbs[opcode].traits & ATOMIC));
}

static int check_registration(const struct keel_qp *qp, const struct keel_send_wr *wr)
{
	const struct keel_mr *mr = wr->reg.mr;
	int err = keel_mr_check_registration(qp, wr, 0);
	u64 offset;

	if (err)
		return err;
	/* The card would read on past the list. It takes the first byte's offset from the iova. */
	offset = mr->iova & (BIT_ULL(mr->pages->page_shift) - 1);
	if (mr->length > BC_MAX_MR_SIZE ||
	    offset + mr->length > (u64)mr->pages->count << mr->pages->page_shift)
		return keel_refuse(-EINVAL, "%llu bytes are too many for a region of %u pages",
				   mr->length, mr->pages->count);
	return 0;
}

static int check_data(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 *length)
{
	const struct ib_uverbs_qp_cap *cap = &qp->config.cap;
	bool is_inline = wr->flags & KEEL_SEND_INLINE;
	u8 traits = verbs[wr->opcode].traits;
	u64 total = 0;

	if (!is_inline && wr->num_sge > cap->max_send_sge)
		return keel_refuse(-EINVAL, "a request has %u SGEs, and the limit is %u",
				   wr->num_sge, cap->max_send_sge);
	for (u32 i = 0; i < wr->num_sge; i++)
		total += wr->sg_list[i].length;
	if (is_inline && ((traits & FETCHES) || total > cap->max_inline_data))
		return keel_refuse(-EINVAL, "opcode %u cannot have %llu bytes inline", wr->opcode,
				   total);
	if ((traits & ATOMIC) && (wr->num_sge != 1 || total != sizeof(u64)))
		return keel_refuse(-EINVAL, "an atomic needs one SGE of 8 bytes");
	if (total > qp->obj.dev->attr.max_message_size)
		return keel_refuse(-EINVAL, "a message cannot have %llu bytes", total);
	*length = total;
	return 0;
}

int bc_wqe_check_send(const struct keel_qp *qp, const struct keel_send_wr *wr, u32 *length)
{
	*length = 0;
	if (!has_opcode(qp, wr->opcode) || (wr->flags & ~SEND_FLAGS))
		return keel_refuse(-EINVAL, "QP %u has no opcode %u with the flags %#x", qp->obj.id,
				   wr->opcode, wr->flags);
	if (keel_qp_is_datagram(qp) && (!wr->ud.ah || wr->ud.ah->obj.pd != qp->obj.pd))
		return keel_refuse(-EINVAL, "QP %u needs an address handle of its own PD",
				   qp->obj.id);
	if (wr->opcode == KEEL_WR_REG_MR)
		return check_registration(qp, wr);
	return bc_wqe_is_local(wr) ? 0 : check_data(qp, wr, length);
}

/* Returns the slots that it takes. */
static u8 write_inline(struct bc_wqe *wqe, const struct keel_send_wr *wr)
{
	size_t length = 0;

	for (u32 i = 0; i < wr->num_sge; i++) {
		const struct keel_sge *sge = &wr->sg_list[i];

		memcpy(wqe->data + length, (void *)(uintptr_t)sge->addr, sge->length);
		length += sge->length;
	}
	wqe->send.flags |= BC_REQUEST_INLINE;
	return DIV_ROUND_UP(length, BC_SLOT_SIZE);
}

void bc_wqe_write_send(struct bc_wqe *wqe, const struct keel_qp *qp, const struct keel_send_wr *wr,
		       u32 length)
{
	const struct verb *verb = &verbs[wr->opcode];
	u8 slots;

	wqe->send = (struct bc_send){
		.type	= verb->type,
		.flags	= (wr->flags & KEEL_SEND_SIGNALED ? BC_REQUEST_SIGNALED : 0) |
			  (wr->flags & KEEL_SEND_FENCE ? BC_REQUEST_FENCED : 0),
	};
	verb->write(wqe, qp, wr, length);
	if (verb->traits & LOCAL)
		return;

	if (verb->traits & IMMEDIATE)
		wqe->send.immediate = cpu_to_le32(be32_to_cpu(wr->imm_data));
	if (wr->flags & KEEL_SEND_SOLICITED)
		wqe->send.flags |= BC_REQUEST_SOLICITED;
	slots = wr->flags & KEEL_SEND_INLINE ? write_inline(wqe, wr) :
					       bc_wqe_write_list(wqe, wr->sg_list, wr->num_sge);
	/* An atomic has one size, and no field for it. */
	if (!(verb->traits & ATOMIC))
		wqe->send.slots = BC_HEADER_SLOTS + slots;
}
