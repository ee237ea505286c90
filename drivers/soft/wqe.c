// SPDX-License-Identifier: GPL-2.0

#include "wqe.h"

#define SEND_FLAGS (KEEL_SEND_FENCE | KEEL_SEND_SIGNALED | KEEL_SEND_SOLICITED | KEEL_SEND_INLINE)

static_assert(sizeof(struct keel_sge) == sizeof(struct ib_uverbs_sge));

const struct soft_verb soft_verbs[KEEL_WR_OPCODES] = {
	[KEEL_WR_SEND]			= { "send", KEEL_WC_SEND },
	[KEEL_WR_SEND_WITH_IMM]		= { "send", KEEL_WC_SEND, .has_immediate = true },
	[KEEL_WR_SEND_WITH_INV]		= { "send", KEEL_WC_SEND },
	[KEEL_WR_RDMA_WRITE]		= { "write", KEEL_WC_RDMA_WRITE },
	[KEEL_WR_RDMA_WRITE_WITH_IMM]	= { "write", KEEL_WC_RDMA_WRITE, .has_immediate = true },
	[KEEL_WR_RDMA_READ]		= { "read", KEEL_WC_RDMA_READ, .writes_locally = true },
	[KEEL_WR_RDMA_READ_WITH_INV]	= { "read", KEEL_WC_RDMA_READ, .writes_locally = true },
	[KEEL_WR_ATOMIC_CMP_AND_SWP]	= { "compare-and-swap", KEEL_WC_COMP_SWAP,
					    .writes_locally = true, .is_atomic = true },
	[KEEL_WR_ATOMIC_FETCH_AND_ADD]	= { "fetch-and-add", KEEL_WC_FETCH_ADD,
					    .writes_locally = true, .is_atomic = true },
	[KEEL_WR_ATOMIC_WRITE]		= { "atomic write", KEEL_WC_ATOMIC_WRITE,
					    .is_atomic = true },
	[KEEL_WR_FLUSH]			= { "flush", KEEL_WC_FLUSH },
	[KEEL_WR_BIND_MW]		= { "bind", KEEL_WC_BIND_MW, .is_local = true },
	[KEEL_WR_LOCAL_INV]		= { "invalidation", KEEL_WC_LOCAL_INV, .is_local = true },
	[KEEL_WR_REG_MR]		= { "registration", KEEL_WC_REG_MR, .is_local = true },
};
EXPORT_SYMBOL_GPL(soft_verbs);

static bool check_inline(const struct keel_qp *qp, const struct soft_wqe *wqe, u64 length)
{
	if (!soft_verb_of(wqe)->writes_locally && length <= qp->config.cap.max_inline_data)
		return true;
	soft_qp_explain(qp, -EINVAL, "a %s of %llu bytes cannot be inline",
			soft_verb_of(wqe)->name, length);
	return false;
}

enum keel_wc_status soft_wqe_fetch_inline(const struct keel_qp *qp, struct soft_wqe *wqe,
					  const void *data, u32 length)
{
	if (!check_inline(qp, wqe, length))
		return KEEL_WC_LOC_QP_OP_ERR;
	memcpy(wqe->sge, data, length);
	wqe->flags |= KEEL_SEND_INLINE;
	wqe->length = length;
	return KEEL_WC_SUCCESS;
}
EXPORT_SYMBOL_GPL(soft_wqe_fetch_inline);

enum keel_wc_status soft_wqe_fetch_list(const struct keel_qp *qp, struct soft_wqe *wqe,
					const void *list, u32 count)
{
	if (count > qp->config.cap.max_send_sge) {
		soft_qp_explain(qp, -EINVAL, "a %s has %u SGEs, and the limit is %u",
				soft_verb_of(wqe)->name, count, qp->config.cap.max_send_sge);
		return KEEL_WC_LOC_QP_OP_ERR;
	}
	memcpy(wqe->sge, list, count * sizeof(*wqe->sge));
	/* The compiler must not read the ring again in place of the copy. */
	barrier();
	wqe->num_sge = count;
	return KEEL_WC_SUCCESS;
}
EXPORT_SYMBOL_GPL(soft_wqe_fetch_list);

static int gather_inline(const struct keel_qp *qp, struct soft_wqe *wqe,
			 const struct keel_send_wr *wr)
{
	if (!check_inline(qp, wqe, soft_list_bytes(wr->sg_list, wr->num_sge)))
		return -EINVAL;
	for (u32 i = 0; i < wr->num_sge; i++) {
		const struct keel_sge *sge = &wr->sg_list[i];

		memcpy((void *)wqe->sge + wqe->length, (void *)(uintptr_t)sge->addr, sge->length);
		wqe->length += sge->length;
	}
	return 0;
}

/* The owner may change the region's iova and length up to the post, and not after it. */
static int decode_registration(const struct keel_qp *qp, struct soft_wqe *wqe,
			       const struct keel_send_wr *wr)
{
	const struct keel_mr *mr = wr->reg.mr;
	int err = keel_mr_check_registration(qp, wr, 0);

	if (err)
		return err;
	wqe->rkey = wr->reg.key;
	wqe->registration = (struct soft_registration){
		.iova = mr->iova, .length = mr->length, .access = wr->reg.access,
	};
	return 0;
}

static int decode_target(const struct keel_qp *qp, struct soft_wqe *wqe,
			 const struct keel_send_wr *wr)
{
	const struct soft_verb *verb = soft_verb_of(wqe);

	if (wr->opcode == KEEL_WR_REG_MR)
		return decode_registration(qp, wqe, wr);

	wqe->immediate = verb->has_immediate ? be32_to_cpu(wr->imm_data) : wr->invalidate_rkey;
	if (keel_qp_is_datagram(qp)) {
		if (!wr->ud.ah || wr->ud.ah->obj.pd != qp->obj.pd)
			return keel_refuse(-EINVAL, "QP %u needs an address handle of its own PD",
					   qp->obj.id);
		wqe->datagram.qpn = wr->ud.remote_qpn & KEEL_MULTICAST_QPN;
		wqe->datagram.qkey = wr->ud.remote_qkey;
		wqe->datagram.ah = wr->ud.ah->obj.id;
	} else if (verb->is_atomic && verb->writes_locally) {
		wqe->remote.address = wr->atomic.remote_addr;
		wqe->rkey = wr->atomic.rkey;
		soft_wqe_set_operands(wqe, wr->atomic.compare_add, wr->atomic.swap);
	} else {
		wqe->remote.address = wr->rdma.remote_addr;
		wqe->rkey = wr->rdma.rkey;
	}
	return 0;
}

/* @opcodes has a bit for each that the QP has. No key is checked yet. */
int soft_wqe_decode(const struct keel_qp *qp, u32 opcodes, struct soft_wqe *wqe,
		    const struct keel_send_wr *wr)
{
	int err;

	if (!soft_has_opcode(opcodes, wr->opcode) || (wr->flags & ~SEND_FLAGS))
		return keel_refuse(-EINVAL, "QP %u has no opcode %u with the flags %#x", qp->obj.id,
				   wr->opcode, wr->flags);
	*wqe = (struct soft_wqe){ .wr_id = wr->wr_id, .opcode = wr->opcode, .flags = wr->flags };
	err = decode_target(qp, wqe, wr);
	if (err || soft_verb_of(wqe)->is_local)
		return err;
	if (wr->flags & KEEL_SEND_INLINE)
		return gather_inline(qp, wqe, wr);
	return soft_wqe_fetch_list(qp, wqe, wr->sg_list, wr->num_sge) ? -EINVAL : 0;
}

/*
 * Measures a request and tries its keys before it starts, so that the peer sees no part of one
 * that cannot finish. A registration that is before it in the queue must have been executed.
 */
enum keel_wc_status soft_wqe_admit(const struct keel_qp *qp, struct soft_wqe *wqe)
{
	struct soft_cursor cursor __uninitialized;
	enum keel_wc_status status = KEEL_WC_SUCCESS;

	wqe->flags &= ~SOFT_WQE_ON_DEMAND;
	if (!(wqe->flags & KEEL_SEND_INLINE)) {
		soft_wqe_cursor(qp, wqe, 0, &cursor);
		status = soft_cursor_admit(&cursor, qp, &wqe->length);
		if (cursor.on_demand)
			wqe->flags |= SOFT_WQE_ON_DEMAND;
	}
	if (status || !soft_verb_of(wqe)->is_atomic || wqe->length == sizeof(u64))
		return status;
	soft_qp_explain(qp, -EMSGSIZE, "an atomic has 8 bytes, not %u", wqe->length);
	return KEEL_WC_LOC_LEN_ERR;
}
EXPORT_SYMBOL_GPL(soft_wqe_admit);

/*
 * Carries out a request whose verb is local. The caller has no cursor open, and must do this
 * exactly once. For anything but a registration, all requests before it must have completed:
 * one of them might still need the key, to send its data again.
 */
enum keel_wc_status soft_wqe_execute(const struct keel_qp *qp, const struct soft_wqe *wqe)
{
	const struct soft_asker asker = soft_qp_asker(qp, 0);
	enum soft_problem problem;

	if (wqe->opcode == KEEL_WR_LOCAL_INV)
		return soft_invalidate_local(qp, wqe->invalidate_rkey) ? KEEL_WC_SUCCESS :
									 KEEL_WC_LOC_QP_OP_ERR;
	guard(rcu)();
	if (wqe->opcode == KEEL_WR_REG_MR)
		problem = soft_fast_register(&asker, wqe->rkey, &wqe->registration);
	else
		problem = soft_mw_bind(&asker, wqe->rkey, wqe->new_rkey, &wqe->bind);
	if (!problem)
		return KEEL_WC_SUCCESS;
	soft_qp_explain(qp, -EACCES, "the %s of key %#x failed: %s", soft_verb_of(wqe)->name,
			wqe->rkey, soft_problem_text(problem));
	return KEEL_WC_MW_BIND_ERR;
}
EXPORT_SYMBOL_GPL(soft_wqe_execute);
