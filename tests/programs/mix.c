// SPDX-License-Identifier: GPL-2.0
/*
 * A seeded mix of RC requests, in both directions at once, with every byte checked.
 * $SEED picks the mix and $BURSTS its length.
 *
 * Each side's memory holds a word for the peer's atomics, a slot for each of its
 * own requests of a burst, and a slot for each of the peer's.
 */
#include <endian.h>

#include "lib/pair.h"

#define BURST	12
#define SLOT	(12 * KIB)
#define NEAR(i)	(8 + (i) * SLOT)
#define FAR(i)	NEAR(BURST + (i))

struct flow {
	struct side *s;
	struct request requests[BURST];
	u8 data[BURST][SLOT];	/* what each is to deliver */
	u64 word;		/* what the peer's word will be once all have run */
	bool fences;
};

static bool is_atomic(const struct request *r)
{
	return r->op == IBV_WR_ATOMIC_FETCH_AND_ADD || r->op == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static bool fetches(const struct request *r)
{
	return is_atomic(r) || r->op == IBV_WR_RDMA_READ;
}

static bool takes_receive(const struct request *r)
{
	return !fetches(r) && r->op != IBV_WR_RDMA_WRITE;
}

static void plan(struct flow *f, int i)
{
	static const enum ibv_wr_opcode ops[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	struct request *r = &f->requests[i];

	*r = (struct request){ .op = ops[below(ARRAY_SIZE(ops))], .id = i };
	r->len = below(3) ? below(SLOT - 8) : below(3) * MTU + below(3);
	r->at = NEAR(i) + below(8);
	r->to = FAR(i) + below(8);
	r->imm = random64();
	r->unsignalled = i < BURST - 1 && !below(3);
	r->flags = below(8) || !f->fences ? 0 : IBV_SEND_FENCE;

	/* An atomic that ran twice, or out of turn, would spoil all later results. */
	if (is_atomic(r)) {
		r->len = 8;
		r->to = 0;
		r->operand = below(2) ? f->word : random64();
		r->swap = random64();
		memcpy(f->data[i], &f->word, 8);
		if (r->op == IBV_WR_ATOMIC_FETCH_AND_ADD)
			f->word += r->operand;
		else if (f->word == r->operand)
			f->word = r->swap;
		return;
	}
	fill_random(f->data[i], r->len);
	memcpy(fetches(r) ? f->s->peer->mem + r->to : f->s->mem + r->at, f->data[i], r->len);
	if (!fetches(r) && r->len <= 64)
		r->flags |= IBV_SEND_INLINE;
}

static void post_receives(struct flow *f)
{
	for_each_row(r, f->requests)
		if (takes_receive(r))
			post_recv(f->s->peer, .id = r->id, .at = r->to, .len = r->len);
}

static void post_in_pieces(struct side *s, struct request r)
{
	u32 first = is_atomic(&r) ? r.len : below(r.len + 1);
	struct ibv_sge sge[] = {
		{ (uintptr_t)s->mem + r.at, first, s->mr->lkey },
		{ (uintptr_t)s->mem + r.at + first, r.len - first, s->mr->lkey },
	};

	r.sge = sge;
	r.sges = first < r.len ? 2 : 1;
	expect_ok(post_request(s, r));
}

static void collect(struct flow *f)
{
	for_each_row(r, f->requests) {
		struct ibv_wc wc;

		if (!r->unsignalled)
			sent(f->s, r->id);
		if (!takes_receive(r))
			continue;
		wc = received(f->s->peer, r->id);
		expect_eq(wc.byte_len, r->len);
		expect(r->op == IBV_WR_SEND || be32toh(wc.imm_data) == r->imm);
	}
}

/* Check what arrived, and poison all that the burst was entitled to change. */
static void verify(struct flow *f)
{
	for_each_row(r, f->requests) {
		u8 *near = f->s->mem + r->at, *far = f->s->peer->mem + r->to;

		expect_same(near, f->data[r->id], r->len);
		memset(near, POISON, r->len);
		if (is_atomic(r))
			continue;
		expect_same(far, f->data[r->id], r->len);
		memset(far, POISON, r->len);
	}
	expect_same(f->s->peer->mem, &f->word, 8);
}

static void random_requests(void)
{
	struct pair *p = new_pair(.size = FAR(BURST), .timeout = 16, .psn = 0xffff00);
	int bursts = atoi(getenv("BURSTS") ?: "20");
	static struct flow flows[2];

	flows[0].s = &p->a;
	flows[1].s = &p->b;
	for_each_row(f, flows) {
		memcpy(&f->word, f->s->peer->mem, 8);
		f->fences = on_keel();	/* rxe can stall behind one */
	}

	for (int burst = 0; burst < bursts; burst++) {
		bool late_receives = !below(4);

		note("burst %d", burst);
		for_each_row(f, flows) {
			for (int i = 0; i < BURST; i++)
				plan(f, i);
			if (!late_receives)
				post_receives(f);
		}
		for (int i = 0; i < BURST; i++)
			for_each_row(f, flows)
				post_in_pieces(f->s, f->requests[i]);
		for_each_row(f, flows)
			if (late_receives)
				post_receives(f);
		for_each_row(f, flows)
			collect(f);
		for_each_row(f, flows)
			verify(f);
		for_each_row(f, flows)
			expect_only_touched(f->s, 0, 8);
	}
	expect_works(p);
}

static const struct test_case cases[] = {
	CASE(random_requests),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
