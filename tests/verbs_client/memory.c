// SPDX-License-Identifier: GPL-2.0
/* Keys: what they open, and that they open nothing else. */

#include "test.h"

#define SLOT_SIZE (BUFFER_SIZE / REGIONS)

/* Scatterlists within the buffer, and what a region of REGION_PAGES makes of them. */
static const struct layout {
	u32 page_size;
	u32 skip;
	struct {
		u32 offset;
		u32 length;
	} pieces[3];
	int mapped;			/* pieces, in full */
	u32 rest;			/* bytes of the next one */
	u32 length;
} layouts[] = {
	/* Pages out of order, with both ends cut off. */
	{ SZ_4K, 0, { { 0x5f00, 0x100 }, { 0x1000, 0x2000 }, { 0x8000, 7 } }, 3, 0, 0x2107 },
	/* Pieces that adjoin within a page. */
	{ SZ_4K, 0, { { 0x10, 0x20 }, { 0x30, 0x1000 }, { 0x1030, 1 } }, 3, 0, 0x1021 },
	/* Gaps: after a piece, before one, and at the same place in another page. */
	{ SZ_4K, 0, { { 0, 0x800 }, { 0x1000, 0x1000 } }, 1, 0, 0x800 },
	{ SZ_4K, 0, { { 0, 0x1000 }, { 0x2008, 0x10 } }, 1, 0, 0x1000 },
	{ SZ_4K, 0, { { 0, 0x800 }, { 0x2800, 0x10 } }, 1, 0, 0x800 },
	/* More than fits, and the call that goes on from there. */
	{ SZ_4K, 0, { { 0x9100, 0xf00 }, { 0x1000, 0x5000 } }, 1, 0x3000, 0x3f00 },
	{ SZ_4K, 0x3000, { { 0x1000, 0x5000 } }, 1, 0, 0x2000 },
	{ SZ_4K, 0x123, { { 0x1000, 0x5000 } }, 0, 0x4000, 0x3edd },
	/* Larger pages, for which the end of a small one is a gap. */
	{ SZ_8K, 0, { { 0x9000, 0x3000 }, { 0x2000, 0x3000 }, { 0xc000, 8 } }, 2, 0, 0x6000 },
};

static void map_layout(struct end *end, const struct layout *layout)
{
	struct scatterlist sg[ARRAY_SIZE(layout->pieces)];
	unsigned int skip = layout->skip;
	int count = 0;

	sg_init_table(sg, ARRAY_SIZE(sg));
	for (; count < ARRAY_SIZE(sg) && layout->pieces[count].length; count++)
		sg_set_buf(&sg[count], end->buffer + layout->pieces[count].offset,
			   layout->pieces[count].length);
	expect_eq(keel_dma_map_sg(end->dev, sg, count, DMA_TO_DEVICE), count);
	expect_eq(keel_mr_map_sg(end->mr[0], sg, count, NULL, SZ_2K), -EINVAL);
	expect_eq(keel_mr_map_sg(end->mr[0], sg, count, &skip, layout->page_size), layout->mapped);
	expect_eq(skip, layout->rest);
	expect_eq(end->mr[0]->length, layout->length);
	expect_eq(end->mr[0]->iova, sg_dma_address(sg) + layout->skip);
}

static void expect_layout(struct end *a, struct end *b, const struct layout *layout)
{
	for (u32 i = 0, done = 0, skip = layout->skip; done < layout->length; i++, skip = 0) {
		u32 length = min(layout->pieces[i].length - skip, layout->length - done);

		expect(holds(a, done, b, layout->pieces[i].offset + skip, length));
		done += length;
	}
}

/*
 * Each layout is mapped while the one before is still valid, and is read only after that. Its
 * owner gives it an iova of its own, and posts the invalidation and registration in one chain.
 * A card takes the first byte's place in its page from the iova, so those bits stay.
 */
static void scatterlists(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = b->mr[0];
	struct keel_send_wr reg = {
		.cqe = tags, .opcode = KEEL_WR_REG_MR, .flags = KEEL_SEND_SIGNALED,
		.reg = { mr, 0, READABLE },
	};
	struct keel_send_wr invalidate = { .next = &reg, .opcode = KEEL_WR_LOCAL_INV };

	map_layout(b, layouts);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		u64 iova = (u64)i << 40 | (mr->iova & (layouts[i].page_size - 1));

		mr->iova = iova;
		invalidate.invalidate_rkey = mr->rkey;
		reg.reg.key = keel_mr_next_key(mr);
		post(b->qp, &invalidate);
		expect_done(&b->sends, 0);
		map_layout(b, &layouts[(i + 1) % ARRAY_SIZE(layouts)]);

		post_rdma(a, 0, KEEL_WR_RDMA_READ, sge_at(a, 0, layouts[i].length), iova, mr->rkey);
		expect_eq(expect_done(&a->sends, 0)->opcode, KEEL_WC_RDMA_READ);
		expect_layout(a, b, &layouts[i]);
	}
}

enum denial {
	DMA_KEY, UNREGISTERED, OLD_KEY, PAST_THE_END, NO_RIGHT, INVALIDATED, GIVEN_BACK, DESTROYED,
	BY_READ = 0x10,			/* with any of those, in place of a write */
};

/* @a invalidates a key of @b's. */
static void give_back(struct end *a, struct end *b, u32 key)
{
	const struct keel_wc *wc;

	post_receive(b, 0, 0, 0);
	post_key(a, 0, KEEL_WR_SEND_WITH_INV, key);
	expect_done(&a->sends, 0);
	wc = expect_done(&b->receives, 0);
	expect(wc->flags == KEEL_WC_WITH_INV && wc->invalidated_rkey == key);
}

/* The peer asks for what it must not have. No byte moves, and the connection fails. */
static void denied(struct end *a, struct end *b, int variant)
{
	enum denial denial = variant & ~BY_READ;
	u32 needed = variant & BY_READ ? READABLE : WRITABLE;
	struct keel_mr *mr = open_range(b, 8, 100, denial == NO_RIGHT ?
					(READABLE | WRITABLE) & ~needed : needed);
	u64 address = mr->iova + (denial == PAST_THE_END);
	u32 key = mr->rkey;

	if (denial == DMA_KEY) {
		key = b->pd->local_dma_lkey;
	} else if (denial == UNREGISTERED) {
		map_range(b, b->mr[1], 8, 100);
		key = b->mr[1]->rkey;
	} else if (denial == INVALIDATED || denial == OLD_KEY) {
		post_key(b, 0, KEEL_WR_LOCAL_INV, key);
		expect_eq(expect_done(&b->sends, 0)->opcode, KEEL_WC_LOCAL_INV);
		if (denial == OLD_KEY)
			open_range(b, 8, 100, needed);
	} else if (denial == GIVEN_BACK) {
		give_back(a, b, key);
	} else if (denial == DESTROYED) {
		expect_eq(keel_mr_destroy(mr), 0);
		b->mr[0] = NULL;
	}

	post_rdma(a, 1, variant & BY_READ ? KEEL_WR_RDMA_READ : KEEL_WR_RDMA_WRITE,
		  sge_at(a, 0, 100), address, key);
	/* iWARP completes a write when it has copied it. */
	expect_wc(&a->sends, 1, iwarp && !(variant & BY_READ) ? 0 : KEEL_WC_REM_ACCESS_ERR);
	wait_for_event(b, KEEL_EVENT_QP_ACCESS_ERROR);
	expect(is_untouched(a, 0, 200) && is_untouched(b, 0, 200));
}

/*
 * A peer cannot invalidate the local DMA key, nor a region that it has no rights to. Only software
 * RoCE blames the receive for it. The others fail the QP, which flushes the receive.
 */
static void kept_from_peer(struct end *a, struct end *b, int is_dma_key)
{
	struct keel_mr *mr = open_range(b, 0, 100, IB_UVERBS_ACCESS_LOCAL_WRITE);

	post_receive(b, 0, 0, 0);
	post_key(a, 0, KEEL_WR_SEND_WITH_INV, is_dma_key ? b->pd->local_dma_lkey : mr->rkey);
	expect_wc(&b->receives, 0,
		  iwarp || b->dev->parent ? KEEL_WC_WR_FLUSH_ERR : KEEL_WC_LOC_ACCESS_ERR);
}

/* An unsignalled request completes if it fails, and those behind it are flushed. */
static void registered_twice(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = open_range(a, 0, 100, READABLE);

	post(a->qp, &(struct keel_send_wr){
		.cqe = &tags[1], .opcode = KEEL_WR_REG_MR,
		.reg = { mr, keel_mr_next_key(mr), READABLE },
	});
	post_send(a, 2, 0, 0);
	expect_wc(&a->sends, 1, KEEL_WC_MW_BIND_ERR);
	expect_wc(&a->sends, 2, KEEL_WC_WR_FLUSH_ERR);
}

/* Nothing is waited for in between: each request must see what those before it have done. */
static void in_queue_order(struct end *a, struct end *b, int read_invalidates)
{
	struct keel_mr *source = open_range(b, 0, 9000, READABLE), *mr = a->mr[0];
	struct keel_sge sge;
	int tag = 0;

	map_range(a, mr, 100, 9000);
	for (int i = 0; i < 2; i++) {
		post_registration(a, tag++, mr, WRITABLE);
		sge = (struct keel_sge){ mr->iova + i * 4500, 4500, mr->lkey };
		post_rdma(a, tag++,
			  read_invalidates ? KEEL_WR_RDMA_READ_WITH_INV : KEEL_WR_RDMA_READ, sge,
			  source->iova + i * 4500, source->rkey);
		if (!read_invalidates)
			post_key(a, tag++, KEEL_WR_LOCAL_INV, mr->lkey);
	}
	post(a->qp, &(struct keel_send_wr){
		.cqe = &tags[tag], .sg_list = &sge, .num_sge = 1, .opcode = KEEL_WR_SEND,
		.flags = KEEL_SEND_FENCE,
	});
	for (int i = 0; i < tag; i++)
		expect_done(&a->sends, i);
	expect_wc(&a->sends, tag, KEEL_WC_LOC_PROT_ERR);
	expect(holds(a, 100, b, 0, 9000));
}

/* The region is invalidated under a stream of writes, and its pages are reused at once. */
static void invalidated_under_writes(struct end *a, struct end *b, int variant)
{
	struct keel_mr *mr = open_range(b, 0, SLOT_SIZE, WRITABLE);
	struct keel_sge sge = sge_at(a, 0, SLOT_SIZE);

	for (int i = 0; i < DEPTH; i++)
		post_rdma(a, i, KEEL_WR_RDMA_WRITE, sge, mr->iova, mr->rkey);
	expect_done(&a->sends, 0);
	post_key(b, 0, KEEL_WR_LOCAL_INV, mr->rkey);
	expect_done(&b->sends, 0);
	memcpy(b->buffer, b->original, SLOT_SIZE);
	post_rdma(a, 0, KEEL_WR_RDMA_WRITE, sge, mr->iova, mr->rkey);
	wait_for_event(b, KEEL_EVENT_QP_ACCESS_ERROR);
	expect(is_untouched(b, 0, SLOT_SIZE));
}

/* Where the data of one I/O is, at both ends, and where in their random bytes it comes from. */
struct io {
	u32 offset;
	u32 length;
	u32 source;
};

static void send_commands(struct end *a, struct end *b, struct io *ios, u32 round)
{
	for (int i = 0; i < REGIONS; i++) {
		struct io *io = &ios[i];

		io->offset = i * SLOT_SIZE + round * 61 % SZ_4K;
		io->length = 1 + (round * 2731 + i * 3001) % (SLOT_SIZE - SZ_4K);
		io->source = (round * REGIONS + i) * 97 % SZ_32K;
		memcpy(a->buffer + io->offset, a->original + io->source, io->length);
		post_receive(a, i, 0, 0);
		post_receive(b, i, 0, 0);
		map_range(a, a->mr[i], io->offset, io->length);
		post_registration(a, i, a->mr[i], READABLE | WRITABLE);
		post_send(a, REGIONS + i, 0, 0);
	}
}

static void serve_commands(struct end *a, struct end *b, const struct io *ios)
{
	for (int i = 0; i < REGIONS; i++) {
		expect_done(&b->receives, i);
		post_rdma(b, i, KEEL_WR_RDMA_READ, sge_at(b, ios[i].offset, ios[i].length),
			  a->mr[i]->iova, a->mr[i]->rkey);
	}
	for (int i = 0; i < REGIONS; i++) {
		const struct io *io = &ios[i];

		expect_done(&b->sends, i);
		expect(holds(b, io->offset, a, io->source, io->length));
		memcpy(b->buffer + io->offset, b->original + io->source, io->length);
		post_rdma(b, i, KEEL_WR_RDMA_WRITE, sge_at(b, io->offset, io->length),
			  a->mr[i]->iova, a->mr[i]->rkey);
		post_key(b, REGIONS + i, i % 2 ? KEEL_WR_SEND : KEEL_WR_SEND_WITH_INV,
			 a->mr[i]->rkey);
	}
}

/*
 * As a storage client does: several commands are in flight, each behind its registration. The
 * peer reads the data and writes other data back, and either side invalidates. A registration
 * that a retransmission carried out again would find its region valid, and fail.
 */
static void storage(struct end *a, struct end *b, int rounds)
{
	struct io ios[REGIONS];

	for (int round = 0; round < rounds && !has_failed(); round++) {
		send_commands(a, b, ios, round);
		serve_commands(a, b, ios);
		for (int i = 0; i < REGIONS; i++) {
			expect_eq(expect_done(&a->receives, i)->flags,
				  i % 2 ? 0 : KEEL_WC_WITH_INV);
			expect(holds(a, ios[i].offset, b, ios[i].source, ios[i].length));
			if (i % 2)
				post_key(a, i, KEEL_WR_LOCAL_INV, a->mr[i]->rkey);
		}
		for (int i = 0; i < 2 * REGIONS; i++) {
			expect_done(&a->sends, i / 2 + i % 2 * REGIONS);
			expect_done(&b->sends, i / 2 + i % 2 * REGIONS);
		}
		for (int i = 1; i < REGIONS; i += 2)
			expect_done(&a->sends, i);
	}
}

const struct test_case memory_cases[] = {
	{ "scatterlists",		scatterlists },
	{ "write_by_dma_key",		denied, 0, DMA_KEY },
	{ "read_by_dma_key",		denied, 0, DMA_KEY | BY_READ },
	{ "write_unregistered",		denied, 0, UNREGISTERED },
	{ "write_by_old_key",		denied, 0, OLD_KEY },
	{ "write_past_the_end",		denied, 0, PAST_THE_END },
	{ "write_without_right",	denied, 0, NO_RIGHT },
	{ "read_without_right",		denied, 0, NO_RIGHT | BY_READ },
	{ "read_invalidated",		denied, 0, INVALIDATED | BY_READ },
	{ "write_given_back",		denied, 0, GIVEN_BACK },
	{ "read_destroyed",		denied, 0, DESTROYED | BY_READ },
	{ "peer_invalidates_dma_key",	kept_from_peer, 0, true },
	{ "peer_invalidates_local_key",	kept_from_peer },
	{ "registered_twice",		registered_twice },
	{ "in_queue_order",		in_queue_order },
	{ "read_with_invalidate",	in_queue_order, IWARP_ONLY, true },
	{ "invalidated_under_writes",	invalidated_under_writes, IRQS_OFF },
	{ "storage",			storage, 0, 16 },
	{ "storage_irqs_off",		storage, DIRECT | SHARED | IRQS_OFF, 8 },
	{}
};
