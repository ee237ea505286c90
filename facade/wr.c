// SPDX-License-Identifier: GPL-2.0
/*
 * Posting. A chain is translated on the stack and posted some requests at a time, so that
 * nothing is allocated. The lists of SGEs have one layout on both sides, and are not copied.
 */

#include <keel/wr.h>

#include "mr.h"
#include "numbers.h"
#include "qp.h"
#include "srq.h"
#include "wr.h"

/* Enough for the usual chains, such as a registration and a send, to ring one doorbell. */
#define POST_BATCH 6

static_assert(sizeof(struct ib_sge) == sizeof(struct keel_sge) &&
	      offsetof(struct ib_sge, lkey) == offsetof(struct keel_sge, lkey));
assert_same_number(KEEL_SEND_FENCE, IB_SEND_FENCE);
assert_same_number(KEEL_SEND_INLINE, IB_SEND_INLINE);

static void translate_rdma(struct keel_send_wr *to, const struct ib_send_wr *wr)
{
	to->rdma.remote_addr = rdma_wr(wr)->remote_addr;
	to->rdma.rkey = rdma_wr(wr)->rkey;
}

static void translate_atomic(struct keel_send_wr *to, const struct ib_send_wr *wr)
{
	to->atomic.remote_addr = atomic_wr(wr)->remote_addr;
	to->atomic.rkey = atomic_wr(wr)->rkey;
	to->atomic.compare_add = atomic_wr(wr)->compare_add;
	to->atomic.swap = atomic_wr(wr)->swap;
}

/* rpcrdma changes a region's iova after mapping it, so that is read only now. */
static void translate_registration(struct keel_send_wr *to, const struct ib_send_wr *wr)
{
	const struct ib_mr *mr = reg_wr(wr)->mr;

	to->reg.mr = keel_mr_of(mr);
	to->reg.mr->iova = mr->iova;
	to->reg.mr->length = mr->length;
	to->reg.key = reg_wr(wr)->key;
	to->reg.access = reg_wr(wr)->access & ~IB_ACCESS_OPTIONAL;
}

#define OPCODE(name, operands) \
	[IB_WR_##name] = { true, KEEL_WR_##name, operands }

static const struct opcode {
	bool exists;
	enum keel_wr_opcode keel;
	void (*translate_operands)(struct keel_send_wr *to, const struct ib_send_wr *wr);
} opcodes[] = {
	OPCODE(SEND,			NULL),
	OPCODE(SEND_WITH_IMM,		NULL),
	OPCODE(SEND_WITH_INV,		NULL),
	OPCODE(RDMA_WRITE,		translate_rdma),
	OPCODE(RDMA_WRITE_WITH_IMM,	translate_rdma),
	OPCODE(RDMA_READ,		translate_rdma),
	OPCODE(RDMA_READ_WITH_INV,	translate_rdma),
	OPCODE(ATOMIC_CMP_AND_SWP,	translate_atomic),
	OPCODE(ATOMIC_FETCH_AND_ADD,	translate_atomic),
	OPCODE(LOCAL_INV,		NULL),
	OPCODE(REG_MR,			translate_registration),
};

static bool translate_send(struct keel_send_wr *to, const struct ib_send_wr *wr)
{
	const struct opcode *opcode;

	if (wr->opcode >= ARRAY_SIZE(opcodes) || !opcodes[wr->opcode].exists)
		return false;
	opcode = &opcodes[wr->opcode];
	*to = (struct keel_send_wr){
		.next		= to + 1,
		.wr_id		= wr->wr_id,
		.sg_list	= (const struct keel_sge *)wr->sg_list,
		.num_sge	= wr->num_sge,
		.opcode		= opcode->keel,
		.flags		= wr->send_flags,
		.invalidate_rkey = wr->ex.invalidate_rkey,	/* or the immediate */
	};
	if (opcode->translate_operands)
		opcode->translate_operands(to, wr);
	return true;
}

/*
 * Posts the next batch, and moves *@wr on to the first request that has not been posted. A request
 * may complete and be freed before the post returns, so the chain is not followed after it.
 */
static int post_sends(struct keel_qp *qp, const struct ib_send_wr **wr)
{
	const struct ib_send_wr *source[POST_BATCH] __uninitialized;
	struct keel_send_wr batch[POST_BATCH] __uninitialized;
	const struct keel_send_wr *refused;
	int count = 0, err;

	for (; *wr && count < POST_BATCH && translate_send(&batch[count], *wr); *wr = (*wr)->next)
		source[count++] = *wr;
	if (!count)
		return keel_refuse(-EINVAL, "QP %u has no opcode %u", qp->obj.id, (*wr)->opcode);
	batch[count - 1].next = NULL;
	err = keel_post_send(qp, batch, &refused);
	if (err)
		*wr = source[refused - batch];
	return err;
}

int facade_post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	int err = 0;

	while (wr && !err)
		err = post_sends(to_facade_qp(qp)->keel, &wr);
	if (err)
		*bad = wr;
	return err;
}

static struct keel_recv_wr translate_recv(const struct ib_recv_wr *wr)
{
	return (struct keel_recv_wr){
		.wr_id		= wr->wr_id,
		.sg_list	= (const struct keel_sge *)wr->sg_list,
		.num_sge	= wr->num_sge,
	};
}

/* Exactly one of @qp and @srq is given. A receive rings no doorbell, so a batch gains little. */
static int post_receives(struct keel_qp *qp, struct keel_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	for (const struct ib_recv_wr *next; wr; wr = next) {
		const struct keel_recv_wr one = translate_recv(wr);
		int err;

		next = wr->next;
		err = qp ? keel_post_recv(qp, &one, NULL) : keel_post_srq_recv(srq, &one, NULL);
		if (err) {
			*bad = wr;
			return err;
		}
	}
	return 0;
}

int facade_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	return post_receives(to_facade_qp(qp)->keel, NULL, wr, bad);
}

int facade_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad)
{
	return post_receives(NULL, to_facade_srq(srq)->keel, wr, bad);
}
