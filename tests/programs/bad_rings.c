// SPDX-License-Identifier: GPL-2.0
/* A process can write anything to the rings that it shares with the kernel. */
#include "lib/pair.h"
#include "lib/raw.h"
#include "lib/rings.h"

#define SEND_MARK	0x5e4d5e4d5e4d
#define RECV_MARK	0x4ec44ec44ec4

static size_t slot_size(const struct rxe_queue_buf *ring)
{
	return BIT(ring->log2_elem_size);
}

/* The work queue whose first request has @id. A CQ's slots are smaller. */
static struct rxe_queue_buf *ring_with(u64 id)
{
	struct rings rings = find_rings();

	for (size_t i = 0; i < rings.count; i++) {
		struct rxe_queue_buf *ring = rings.at[i].iov_base;

		if (*(u64 *)ring->data == id && slot_size(ring) > sizeof(struct ib_uverbs_wc))
			return ring;
	}
	fail("no ring starts with request %#llx", id);
}

struct edit {
	struct field field;
	u32 value;
	enum ibv_wc_status status;
};

#define SEND_FIELD(member)	FIELD(struct rxe_send_wqe, member)
#define RECV_FIELD(member)	FIELD(struct rxe_recv_wqe, member)

/* Queue a copy of the ring's first request, with one word changed. */
static void repost(struct rxe_queue_buf *r, const struct edit *edit)
{
	note("%s = %#x", edit->field.name, edit->value);
	memcpy(r->data + slot_size(r), r->data, slot_size(r));
	set_field(r->data + slot_size(r), &edit->field, edit->value);
	__atomic_store_n(&r->producer_index, 2, __ATOMIC_RELEASE);
}

static struct pair *pair_after_one_send(enum ibv_qp_type type, int flags)
{
	struct pair *p = new_pair(.type = type, .depth = 7);

	memset(p->a.mem, 0, 64);
	post_recv(&p->b, .id = RECV_MARK, .len = 64);
	post(&p->a, IBV_WR_SEND, .id = SEND_MARK, .len = 16, .flags = flags);
	sent(&p->a, SEND_MARK);
	received(&p->b, RECV_MARK);
	poison(&p->b);
	return p;
}

static void edit_send(const struct edit *edit, enum ibv_qp_type type, int flags)
{
	struct pair *p = pair_after_one_send(type, flags);

	post_recv(&p->b, .len = 8 * KIB);
	repost(ring_with(SEND_MARK), edit);
	expect_ok(ring_doorbell(p->a.qp));
	expect_send(&p->a, SEND_MARK, edit->status);
	if (!edit->status)
		expect_eq(received(&p->b, 0).byte_len, 16);
	expect_only_touched(&p->b, 0, edit->status ? 0 : 16);
	destroy_pair(p);
}

static void forged_sends(void)
{
	static const struct edit plain[] = {
		{ SEND_FIELD(wr.opcode), IBV_WR_TSO, IBV_WC_LOC_QP_OP_ERR },
		{ SEND_FIELD(wr.opcode), 0xffffffff, IBV_WC_LOC_QP_OP_ERR },
		{ SEND_FIELD(dma.num_sge), 33, IBV_WC_LOC_QP_OP_ERR },
		{ SEND_FIELD(dma.num_sge), 0x10000001, IBV_WC_LOC_QP_OP_ERR },
		{ SEND_FIELD(dma.sge[0].length), 0xffffffff, IBV_WC_LOC_LEN_ERR },
		/* The kernel has no reason to believe these, and keeps its own. */
		{ SEND_FIELD(dma.length), 8000, IBV_WC_SUCCESS },
		{ SEND_FIELD(dma.resid), 8000, IBV_WC_SUCCESS },
		{ SEND_FIELD(dma.cur_sge), 0x1000000, IBV_WC_SUCCESS },
		{ SEND_FIELD(dma.sge_offset), 0x1000000, IBV_WC_SUCCESS },
		{ SEND_FIELD(state), 3, IBV_WC_SUCCESS },
	};
	static const struct edit too_long = { SEND_FIELD(dma.length), 8000, IBV_WC_LOC_QP_OP_ERR };
	static const struct edit no_ah = { SEND_FIELD(wr.wr.ud.ah_num), 0, IBV_WC_LOC_QP_OP_ERR };

	for_each_row(edit, plain)
		edit_send(edit, IBV_QPT_RC, 0);
	edit_send(&too_long, IBV_QPT_RC, IBV_SEND_INLINE);
	edit_send(&no_ah, IBV_QPT_UD, 0);
	expect_works(new_pair());
}

static void forged_receives(void)
{
	static const struct edit rows[] = {
		{ RECV_FIELD(dma.num_sge), 0x10000001, IBV_WC_LOC_QP_OP_ERR },
		{ RECV_FIELD(dma.length), 8000, IBV_WC_LOC_LEN_ERR },
		{ RECV_FIELD(dma.resid), 8000, IBV_WC_LOC_LEN_ERR },
	};

	for_each_row(edit, rows) {
		struct pair *p = pair_after_one_send(IBV_QPT_RC, 0);

		repost(ring_with(RECV_MARK), edit);
		memset(p->a.mem, 0, 100);
		post(&p->a, IBV_WR_SEND, .len = 100);
		expect_recv(&p->b, RECV_MARK, edit->status);
		expect(next_wc(p->a.send_cq).status != IBV_WC_SUCCESS);
		expect_only_touched(&p->b, 0, 64);
		destroy_pair(p);
	}
	expect_works(new_pair());
}

/* The description in a ring's header is for the library; the kernel has its own. */
static void forged_header(void)
{
	struct pair *p = pair_after_one_send(IBV_QPT_RC, 0);
	struct rxe_queue_buf *r = ring_with(SEND_MARK);

	post_recv(&p->b, .len = 64);
	memcpy(r->data + slot_size(r), r->data, slot_size(r));
	r->consumer_index = 0x7ffffff5;
	r->log2_elem_size = 30;
	r->producer_index = 2 + 1000 * (r->index_mask + 1);
	r->index_mask = 0xffffffff;
	expect_ok(ring_doorbell(p->a.qp));
	sent(&p->a, SEND_MARK);
	expect_eq(received(&p->b, 0).byte_len, 16);
	expect_empty(p->a.send_cq);
}

static const struct test_case cases[] = {
	CASE(forged_sends, "rxe trusts its rings"),
	CASE(forged_receives, "rxe trusts its rings"),
	CASE(forged_header, "rxe trusts its rings"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
