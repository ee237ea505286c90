// SPDX-License-Identifier: GPL-2.0
/* A process can write anything to the rings that it shares with the kernel. */
#include <pthread.h>

#include "lib/pair.h"
#include "lib/raw.h"

#define SEND_MARK	0x5e4d5e4d5e4d
#define RECV_MARK	0x4ec44ec44ec4

struct ring {
	struct rxe_queue_buf *buf;
	size_t size, slot;
};

static struct ring rings[16];
static int ring_count;

/* The library keeps the addresses to itself, but they are all the mappings of the device file. */
static void find_rings(void)
{
	char *maps = strdup(read_file("/proc/self/maps")), *line, *rest = maps;

	for (ring_count = 0; (line = strsep(&rest, "\n"));) {
		struct ring *r = &rings[ring_count];

		if (!strstr(line, "/dev/infiniband/uverbs"))
			continue;
		expect(++ring_count < ARRAY_SIZE(rings));
		r->buf = (void *)strtoul(line, &line, 16);
		r->size = strtoul(line + 1, NULL, 16) - (uintptr_t)r->buf;
		r->slot = BIT(r->buf->log2_elem_size);
	}
	free(maps);
}

/* The work queue whose first request has @id. A CQ's slots are smaller. */
static struct ring *ring_with(u64 id)
{
	find_rings();
	for (struct ring *r = rings; r < rings + ring_count; r++)
		if (*(u64 *)r->buf->data == id && r->slot > sizeof(struct ib_uverbs_wc))
			return r;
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
static void repost(struct ring *r, const struct edit *edit)
{
	note("%s = %#x", edit->field.name, edit->value);
	memcpy(r->buf->data + r->slot, r->buf->data, r->slot);
	set_field(r->buf->data + r->slot, &edit->field, edit->value);
	__atomic_store_n(&r->buf->producer_index, 2, __ATOMIC_RELEASE);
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
	struct ring *r = ring_with(SEND_MARK);

	post_recv(&p->b, .len = 64);
	memcpy(r->buf->data + r->slot, r->buf->data, r->slot);
	r->buf->consumer_index = 0x7ffffff5;
	r->buf->log2_elem_size = 30;
	r->buf->producer_index = 2 + 1000 * (r->buf->index_mask + 1);
	r->buf->index_mask = 0xffffffff;
	expect_ok(ring_doorbell(p->a.qp));
	sent(&p->a, SEND_MARK);
	expect_eq(received(&p->b, 0).byte_len, 16);
	expect_empty(p->a.send_cq);
}

static void scribble_once(void)
{
	struct ring *r = &rings[below(ring_count)];
	size_t at = offsetof(struct rxe_queue_buf, data) + below(8) * r->slot + below(r->slot);

	if (!below(3))
		r->buf->producer_index = below(4) ? below(8) : random64();
	else if (!below(3))
		r->buf->consumer_index = below(4) ? below(8) : random64();
	else if (below(100))
		((u8 *)r->buf)[at % r->size] = below(2) ? below(16) : random64();
	else
		fill_random(r->buf, r->size);
}

static void *scribble(void *round)
{
	reseed((uintptr_t)round);
	for (int i = 0; i < 300; i++) {
		scribble_once();
		sched_yield();
	}
	return NULL;
}

/* Fill every slot with a request that has worked, so that a few changed bytes get far. */
static void prime(struct pair *p)
{
	static const enum ibv_wr_opcode ops[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	static const int usable[] = { [IBV_QPT_RC] = 5, [IBV_QPT_UC] = 3, [IBV_QPT_UD] = 2 };

	for (int i = 0; i < 7; i++) {
		enum ibv_wr_opcode op = ops[below(usable[p->a.qp->qp_type])];

		post_recv(&p->b, .len = 4 * KIB);
		post(&p->a, op, .len = op == ops[4] ? 8 : below(p->a.ah ? MTU : 3 * MTU));
		sent(&p->a, 0);
	}
}

static void scribbled_in_use(void)
{
	for (uintptr_t round = 1; round <= 18; round++) {
		struct ibv_srq *srq = round % 2 ? create_srq(&end_b, 7) : NULL;
		struct pair *p = new_pair(.type = IBV_QPT_RC + round % 3, .depth = 7, .srq = srq);
		pthread_t thread;

		/* From here on the library must not touch the rings: it trusts them. */
		note("round %lu", round);
		prime(p);
		find_rings();
		expect_ok(pthread_create(&thread, NULL, scribble, (void *)round));
		for (int i = 0; i < 40; i++) {
			scribble_once();
			expect_ok(ring_doorbell(below(4) ? p->a.qp : p->b.qp));
		}
		expect_ok(set_state(&p->a, IBV_QPS_ERR));
		expect_ok(pthread_join(thread, NULL));

		/* Resizing reads a whole ring, and replaces the mapping. */
		expect_ok(ibv_resize_cq(p->a.send_cq, 100));
		if (srq)
			expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 100 },
						 IBV_SRQ_MAX_WR));
		destroy_pair(p);
		expect_ok(srq ? ibv_destroy_srq(srq) : 0);
	}
	expect_works(new_pair());
}

static const struct test_case cases[] = {
	CASE(forged_sends, "rxe trusts its rings"),
	CASE(forged_receives, "rxe trusts its rings"),
	CASE(forged_header, "rxe trusts its rings"),
	CASE(scribbled_in_use, "rxe trusts its rings"),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
