// SPDX-License-Identifier: GPL-2.0
/* Posting and completing. */

#include "test.h"

#include <linux/vmalloc.h>

#define QKEY		0x1234
#define IMMEDIATE	cpu_to_be32(0x01020304)

static struct keel_send_wr sends[DEPTH + 1];
static struct keel_recv_wr receives[DEPTH + 1];
static struct keel_sge list[MOST_SGES + 1];

/* Request i has the tag i, and i * 250 bytes at i * 4000. */
static void chain_sends(struct end *end, int count, u32 flags)
{
	for (int i = 0; i < count; i++) {
		list[i] = sge_at(end, i * 4000, i * 250);
		sends[i] = (struct keel_send_wr){
			.next = i + 1 < count ? &sends[i + 1] : NULL, .cqe = &tags[i],
			.sg_list = &list[i], .num_sge = 1, .opcode = KEEL_WR_SEND, .flags = flags,
		};
	}
}

static void chain_receives(struct end *end, int count)
{
	for (int i = 0; i < count; i++) {
		list[i] = sge_at(end, i * 4000, i * 250);
		receives[i] = (struct keel_recv_wr){
			.next = i + 1 < count ? &receives[i + 1] : NULL, .cqe = &tags[i],
			.sg_list = &list[i], .num_sge = 1,
		};
	}
}

static void expect_chain(struct end *a, struct end *b, int count)
{
	for (int i = 0; i < count; i++) {
		const struct keel_wc *wc = expect_done(&b->receives, i);

		expect(wc->qp == b->qp && wc->opcode == KEEL_WC_RECV && !wc->flags);
		expect_eq(wc->byte_len, i * 250);
		expect(holds(b, i * 4000, a, i * 4000, i * 250));
		expect(is_untouched(b, i * 4250, 4000 - i * 250));
	}
}

/* The requests are wiped as soon as they are posted. Only every fourth is signalled. */
static void chains(struct end *a, struct end *b, int variant)
{
	const struct keel_recv_wr *bad = NULL;

	chain_receives(b, DEPTH + 1);
	expect_eq(b->srq ? keel_post_srq_recv(b->srq, receives, &bad) :
			   keel_post_recv(b->qp, receives, &bad), -ENOMEM);
	expect(bad == &receives[DEPTH]);
	chain_sends(a, DEPTH, 0);
	for (int i = 3; i < DEPTH; i += 4)
		sends[i].flags = KEEL_SEND_SIGNALED;
	post(a->qp, sends);
	memset(sends, 0xff, sizeof(sends));
	memset(list, 0xff, sizeof(list));

	expect_chain(a, b, DEPTH);
	for (int i = 3; i < DEPTH; i += 4)
		expect_eq(expect_done(&a->sends, i)->opcode, KEEL_WC_SEND);
}

/* Each is in the middle of a chain, of which only the first request may go out. */
static void bad_requests(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = a->mr[0];
	const struct keel_send_wr wrong[] = {
		{ .opcode = KEEL_WR_OPCODES },
		{ .opcode = KEEL_WR_BIND_MW },
		{ .opcode = iwarp ? KEEL_WR_SEND_WITH_IMM : KEEL_WR_RDMA_READ_WITH_INV },
		{ .opcode = KEEL_WR_SEND, .flags = BIT(4) },
		{ .opcode = KEEL_WR_SEND, .num_sge = a->qp->config.cap.max_send_sge + 1 },
		{ .opcode = KEEL_WR_SEND, .flags = KEEL_SEND_INLINE, .num_sge = 2 },
		{ .opcode = KEEL_WR_RDMA_READ, .flags = KEEL_SEND_INLINE },
		{ .opcode = KEEL_WR_REG_MR },
		{ .opcode = KEEL_WR_REG_MR, .reg = { b->mr[0], b->mr[0]->rkey } },
		{ .opcode = KEEL_WR_REG_MR, .reg = { mr, mr->rkey + 0x100 } },
		{ .opcode = KEEL_WR_REG_MR, .reg = { mr, mr->rkey, IB_UVERBS_ACCESS_MW_BIND } },
	};
	const struct keel_recv_wr *bad_receive = NULL;
	const struct keel_send_wr *bad;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		chain_receives(b, 3);
		receives[1].num_sge = b->qp->config.cap.max_recv_sge + 1;
		expect_eq(keel_post_recv(b->qp, receives, &bad_receive), -EINVAL);
		expect(bad_receive == &receives[1]);

		chain_sends(a, 3, KEEL_SEND_SIGNALED);
		sends[1] = wrong[i];
		sends[1].sg_list = list;
		sends[1].next = &sends[2];
		bad = NULL;
		expect_eq(keel_post_send(a->qp, sends, &bad), -EINVAL);
		expect(bad == &sends[1]);
		expect_done(&a->sends, 0);
		expect_chain(a, b, 1);
	}
}

/* The queue has room again as soon as a completion is seen. */
static void full_send_queue(struct end *a, struct end *b, int variant)
{
	int first = fill_send_queue(a);
	const struct keel_send_wr *bad = NULL;

	chain_sends(a, 2, KEEL_SEND_SIGNALED);
	expect_eq(keel_post_send(a->qp, sends, &bad), -ENOMEM);
	expect(bad == sends);
	post_receive(b, 0, 0, 1);
	for (int i = 0; i < DEPTH; i++) {
		expect_done(&a->sends, first + i);
		post_rdma(a, i, KEEL_WR_RDMA_WRITE, sge_at(a, 0, 0), 0, 0);
	}
	for (int i = 0; i < DEPTH; i++)
		expect_done(&a->sends, i);
}

/* Cuts @total bytes into as many pieces as a request can have, each @stride after the last. */
static int scatter(struct end *end, u32 total, u32 stride)
{
	int count = end->qp->config.cap.max_send_sge;

	for (int i = 0; i < count; i++) {
		list[i] = sge_at(end, i * stride, i + 1 < count ? i * 7 % 20 * 20 : total);
		total -= list[i].length;
	}
	return count;
}

/* Whether the pieces of the list, which is of @end, together hold @bytes. */
static bool list_holds(struct end *end, int count, const u8 *bytes)
{
	for (int i = 0; i < count; bytes += list[i++].length) {
		if (memcmp(end->buffer + (list[i].addr - end->dma), bytes, list[i].length))
			return false;
	}
	return true;
}

static void many_sges(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = open_range(b, SZ_32K, 9000, READABLE | WRITABLE);
	struct keel_send_wr wr = {
		.cqe = tags, .sg_list = list, .num_sge = scatter(a, 9000, 501),
		.opcode = KEEL_WR_RDMA_WRITE, .flags = KEEL_SEND_SIGNALED,
		.rdma = { mr->iova, mr->rkey },
	};
	const struct keel_recv_wr receive = { .cqe = tags, .sg_list = list, .num_sge = wr.num_sge };

	scatter(b, 9000, 777);
	expect_eq(keel_post_recv(b->qp, &receive, NULL), 0);
	scatter(a, 9000, 501);
	post(a->qp, &wr);
	wr.opcode = KEEL_WR_SEND;
	post(a->qp, &wr);
	expect_eq(expect_done(&a->sends, 0)->opcode, KEEL_WC_RDMA_WRITE);
	expect_done(&a->sends, 0);
	expect_eq(expect_done(&b->receives, 0)->byte_len, 9000);
	expect(list_holds(a, wr.num_sge, b->buffer + SZ_32K));
	scatter(b, 9000, 777);
	expect(list_holds(b, wr.num_sge, b->buffer + SZ_32K));

	scatter(a, 9000, 1003);
	wr.opcode = KEEL_WR_RDMA_READ;
	post(a->qp, &wr);
	expect_eq(expect_done(&a->sends, 0)->byte_len, 9000);
	expect(list_holds(a, wr.num_sge, b->buffer + SZ_32K));
}

/*
 * Inline data may change once it is posted, and other memory once the request has completed.
 * On iWARP the peer then has none of it yet, since it has no receive.
 */
static void kinds_of_memory(struct end *a, struct end *b, int variant)
{
	u8 *slab = kmemdup(a->original + INLINE_SIZE, 200, GFP_KERNEL), *area = vmalloc(SZ_16K);
	struct keel_mr *mr = area ? unless_error(keel_mr_create_buffer(a->pd, area, SZ_16K)) : NULL;
	u8 stack[INLINE_SIZE];

	if (expect(slab && mr)) {
		memcpy(stack, a->original, sizeof(stack));
		memcpy(area + 100, a->original + INLINE_SIZE + 200, 9000);
		chain_sends(a, 4, KEEL_SEND_SIGNALED);
		sends[0].flags |= KEEL_SEND_INLINE;
		list[0] = (struct keel_sge){ (uintptr_t)stack, sizeof(stack) };
		list[1].length = 200;
		expect(!keel_dma_map_single(a->dev, slab, 200, DMA_TO_DEVICE, &list[1].addr));
		list[2] = (struct keel_sge){ (uintptr_t)area + 100, 9000, mr->lkey };
		list[3] = sge_at(a, INLINE_SIZE + 9200, 50000);
		post(a->qp, sends);
		memzero_explicit(stack, sizeof(stack));

		for (int i = 0, offset = 0; i < 4; offset += list[i++].length) {
			if (iwarp && i == 1) {
				expect_done(&a->sends, 1);
				memset(slab, 0, 200);
			}
			post_receive(b, i, offset, list[i].length);
			expect_done(&b->receives, i);
			if (!iwarp || i != 1)
				expect_done(&a->sends, i);
		}
		expect(holds(b, 0, a, 0, INLINE_SIZE + 59200));
		keel_qp_drain(a->qp);
		keel_dma_unmap_single(a->dev, list[1].addr, 200, DMA_TO_DEVICE);
	}
	if (mr)
		expect_eq(keel_mr_destroy(mr), 0);
	vfree(area);
	kfree(slab);
}

static void immediates_and_atomics(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = open_range(b, 0, 16, WRITABLE | IB_UVERBS_ACCESS_REMOTE_ATOMIC);
	u64 *found = (u64 *)a->buffer, *word = (u64 *)b->buffer;
	const struct keel_wc *wc;

	*word = 5;
	chain_sends(a, 3, KEEL_SEND_SIGNALED);
	for (int i = 0; i < 3; i++) {
		list[i] = sge_at(a, 8 * i, 8);
		sends[i].atomic = (typeof(sends->atomic)){ mr->iova, mr->rkey, 5 + 5 * i, 77 };
	}
	sends[0].opcode = KEEL_WR_ATOMIC_FETCH_AND_ADD;
	sends[1].opcode = KEEL_WR_ATOMIC_CMP_AND_SWP;
	sends[2].opcode = KEEL_WR_RDMA_WRITE_WITH_IMM;
	sends[2].rdma.remote_addr += 8;
	sends[2].imm_data = IMMEDIATE;
	post_receive(b, 0, 0, 0);
	post(a->qp, sends);
	for (int i = 0; i < 3; i++)
		expect_done(&a->sends, i);
	wc = expect_done(&b->receives, 0);
	expect(wc->opcode == KEEL_WC_RECV_WRITE_IMM && wc->flags == KEEL_WC_WITH_IMM);
	expect(wc->imm_data == IMMEDIATE && holds(b, 8, a, 16, 8));
	expect(found[0] == 5 && found[1] == 10 && *word == 77);
}

/* Takes the spare QP to RTS, by the path of the RC one. */
static void ready_spare(struct end *end, const struct end *peer)
{
	bool ud = keel_qp_is_datagram(end->spare);
	const u32 masks[] = {
		[KEEL_QP_INIT]	= KEEL_QP_PKEY_INDEX | KEEL_QP_PORT |
				  (ud ? KEEL_QP_QKEY : KEEL_QP_ACCESS),
		[KEEL_QP_RTR]	= ud ? 0 :
				  KEEL_QP_PATH | KEEL_QP_MTU | KEEL_QP_DEST_QPN | KEEL_QP_RQ_PSN,
		[KEEL_QP_RTS]	= KEEL_QP_SQ_PSN,
	};
	struct keel_qp_attr attr;

	keel_qp_query(end->qp, &attr);
	attr.qkey = QKEY;
	attr.dest_qpn = peer->spare->obj.id;
	attr.rq_psn = 0;
	attr.sq_psn = 0;
	for (attr.state = KEEL_QP_INIT; attr.state <= KEEL_QP_RTS; attr.state++)
		expect_eq(keel_qp_modify(end->spare, &attr, KEEL_QP_STATE | masks[attr.state]), 0);
}

/* With an SRQ, the RC QP then takes the next request from the same one. */
static void unreliable(struct end *a, struct end *b, int type)
{
	u32 header = type == KEEL_QP_UD ? KEEL_GRH_SIZE : 0;
	struct keel_ah *ah = unless_error(keel_ah_create(a->pd, &a->qp->attr.path.dest));
	const struct keel_wc *wc;

	a->spare = create_qp(a, type);
	b->spare = create_qp(b, type);
	if (!has_failed()) {
		ready_spare(a, b);
		ready_spare(b, a);
		post_receive_to(b->spare, 0, sge_at(b, 0, 1000));
		post_receive(b, 1, 1000, 1000);
		chain_sends(a, 1, KEEL_SEND_SIGNALED);
		list[0].length = 900;
		sends->opcode = KEEL_WR_SEND_WITH_IMM;
		sends->imm_data = IMMEDIATE;
		if (header)
			expect_eq(keel_post_send(a->spare, sends, NULL), -EINVAL);
		sends->ud = (typeof(sends->ud)){ ah, b->spare->obj.id, QKEY };
		post(a->spare, sends);
		expect_done(&a->sends, 0);
		wc = expect_done(&b->receives, 0);
		expect(wc->qp == b->spare && wc->src_qp == a->spare->obj.id);
		expect(wc->imm_data == IMMEDIATE && !(wc->flags & KEEL_WC_GRH) == !header);
		expect(wc->byte_len == header + 900 && holds(b, header, a, 0, 900));
		post_send(a, 1, 0, 1000);
		expect(expect_done(&b->receives, 1)->qp == b->qp && holds(b, 1000, a, 0, 1000));
	}
	if (ah)
		expect_eq(keel_ah_destroy(ah), 0);
}

static void srq_limit(struct end *a, struct end *b, int variant)
{
	const struct keel_srq_attr attr = { .max_wr = 2 * DEPTH, .limit = 2 };

	chain_receives(b, 3);
	expect_eq(keel_post_recv(b->qp, receives, NULL), -EINVAL);
	expect_eq(keel_post_srq_recv(b->srq, receives, NULL), 0);
	expect_eq(keel_srq_modify(b->srq, &attr, KEEL_SRQ_MAX_WR), -EOPNOTSUPP);
	expect_eq(keel_srq_modify(b->srq, &attr, KEEL_SRQ_LIMIT), 0);
	for (int i = 0; i < 3; i++) {
		post_send(a, i, 0, 0);
		expect_done(&b->receives, i);
		/* A card's event can come after the completion. */
		if (i == 1)
			wait_for_event(b, KEEL_EVENT_SRQ_LIMIT);
		expect_eq(test_and_clear_bit(KEEL_EVENT_SRQ_LIMIT, &b->events), i == 1);
	}
}

/* The two unsolicited messages have arrived when the third notifies. */
static void arming(struct end *a, struct end *b, int variant)
{
	struct log *log = &b->receives;
	struct keel_wc wc[2];

	chain_receives(b, 4);
	expect_eq(keel_post_recv(b->qp, receives, NULL), 0);
	keel_cq_arm(log->cq, true);
	chain_sends(a, 2, 0);
	post(a->qp, sends);
	post_rdma(a, 0, KEEL_WR_RDMA_READ, sge_at(a, 0, 0), 0, 0);
	expect_done(&a->sends, 0);
	expect_eq(atomic_read(&log->notified), 0);

	chain_sends(a, 2, KEEL_SEND_SOLICITED);
	post(a->qp, sends);
	post_rdma(a, 0, KEEL_WR_RDMA_READ, sge_at(a, 0, 0), 0, 0);
	expect_done(&a->sends, 0);
	wait_until(atomic_read(&log->notified));
	expect_eq(atomic_read(&log->notified), 1);

	expect_eq(keel_cq_process(log->cq, 1), 1);
	expect_eq(keel_cq_poll(log->cq, 2, wc), 2);
	expect(wc[0].cqe == &tags[1] && wc[1].cqe == &tags[2]);
	expect_eq(unseen(log), 1);
	expect_eq(keel_cq_process(log->cq, -1), 1);
	expect_eq(keel_cq_poll(log->cq, 2, wc), 0);
}

/* A card may have rounded the CQ's size up. */
static void overrun(struct end *a, struct end *b, int variant)
{
	u32 entries = b->receives.cq->entries;

	if (!expect(entries < DEPTH))
		return;
	chain_receives(b, DEPTH);
	expect_eq(keel_post_recv(b->qp, receives, NULL), 0);
	chain_sends(a, entries + 1, 0);
	post(a->qp, sends);
	wait_for_event(b, KEEL_EVENT_CQ_ERROR);
	wait_for_event(b, KEEL_EVENT_QP_FATAL);
	expect_chain(a, b, entries);
	keel_qp_drain(b->qp);
}

const struct test_case queue_cases[] = {
	{ "chains_softirq",	chains },
	{ "chains_workqueue",	chains, WORKQUEUE },
	{ "chains_direct",	chains, DIRECT },
	{ "chains_srq",		chains, SHARED },
	{ "bad_requests",	bad_requests },
	{ "full_send_queue",	full_send_queue },
	{ "many_sges",		many_sges },
	{ "kinds_of_memory",	kinds_of_memory },
	{ "immediates_atomics",	immediates_and_atomics, ROCE_ONLY },
	{ "uc",			unreliable, ROCE_ONLY, KEEL_QP_UC },
	{ "ud",			unreliable, ROCE_ONLY, KEEL_QP_UD },
	{ "ud_srq_irqs_off",	unreliable, ROCE_ONLY | SHARED | IRQS_OFF, KEEL_QP_UD },
	{ "srq_limit",		srq_limit, SHARED },
	{ "arming",		arming, DIRECT },
	{ "overrun",		overrun, DIRECT | SMALL_CQ },
	{}
};
