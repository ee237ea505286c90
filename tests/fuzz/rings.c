// SPDX-License-Identifier: GPL-2.0
/*
 * Rings that are rewritten while in use. The library writes a request but its doorbell
 * goes nowhere; the entry is found by its id and spoilt, and only then does Keel hear of it.
 */
#include <fcntl.h>
#include <keel/job.h>
#include <pthread.h>
#include <rdma/siw-abi.h>

#include "bystander.h"
#include "lib/cm.h"
#include "lib/rank.h"
#include "lib/raw.h"
#include "lib/rings.h"
#include "util.h"

#define ID_MARK		0x5e4d5e4d00000000
#define SGES		(2 * sizeof(struct rxe_sge))
#define TAIL		(SGES + 16)	/* of an entry: its list, and the count */
#define MAX_ENTRY	512
#define MAX_QPS_MADE	2

/* Two connected QPs of some kind, at the ends 0 and 1. */
struct flavour {
	void (*create)(void);
	void (*destroy)(void);
	void (*post_request)(int end, u64 id);
	void (*post_receive)(int end, u64 id);
	bool (*revive)(void);		/* false if it takes new QPs */
	void (*stop)(int end, enum ibv_qp_state state);
	size_t request_size, receive_size;
};

static const struct flavour *flavour;
static struct ibv_qp *qps[2];
static struct rings rings, other_rings;
static bool is_scribbled;		/* the library trusts the rings, so it must keep off */
static u32 next_id, qps_made;
static int nowhere;

/* An entry that another thread keeps turning from good to bad and back. */
static struct race {
	u8 *entry;
	size_t size;
	u8 versions[2][MAX_ENTRY];
	bool started, over;
} race;

static void drain(void)
{
	for (int end = 0; end < 2 && !is_scribbled; end++) {
		drain_cq(qps[end]->send_cq);
		drain_cq(qps[end]->recv_cq);
	}
}

static void end(void)
{
	if (!*qps)
		return;
	drain();
	flavour->destroy();
	*qps = NULL;
	race.entry = NULL;
	is_scribbled = false;
}

static bool is_other(const struct iovec *ring)
{
	for (size_t i = 0; i < other_rings.count; i++)
		if (other_rings.at[i].iov_base == ring->iov_base)
			return true;
	return false;
}

static void find_own_rings(void)
{
	struct rings all = find_rings();

	rings.count = 0;
	for (size_t i = 0; i < all.count; i++)
		if (!is_other(&all.at[i]))
			rings.at[rings.count++] = all.at[i];
}

static void begin(void)
{
	qps_made = 0;
}

static void new_qps(void)
{
	if (qps_made++ >= MAX_QPS_MADE)
		return;
	end();
	flavour->create();
	find_own_rings();
}

/* Mostly it revives QPs that have failed. New ones are slow to make, so an input gets few. */
static bool need_qps(void)
{
	if (*qps && !is_scribbled && (rarely() || flavour->revive()))
		return true;
	plainly(new_qps);
	return !is_scribbled;
}

static void spoil_entry(u64 id, size_t size)
{
	u8 *entry = NULL;

	for (size_t i = 0; i < rings.count && !entry; i++)
		entry = memmem(rings.at[i].iov_base, rings.at[i].iov_len, &id, sizeof(id));

	/* The library has refused it, or Keel has been quick and this is its completion. */
	if (!entry || (uintptr_t)entry % PAGE + size > PAGE)
		return;
	memcpy(race.versions[0], entry, size);
	spoil(entry + sizeof(id), size - sizeof(id));
	spoil(entry + size - TAIL, TAIL);
	memcpy(race.versions[1], entry, size);
	if (sometimes()) {
		race.entry = entry;
		race.size = size;
	}
}

static void *rewrite(void *unused)
{
	__atomic_store_n(&race.started, true, __ATOMIC_RELEASE);
	for (u32 i = 0; !__atomic_load_n(&race.over, __ATOMIC_ACQUIRE); i++)
		memcpy(race.entry, race.versions[i % 2], race.size);
	return NULL;
}

static void ring(int end)
{
	pthread_t thread;

	if (!race.entry) {
		judge(ring_doorbell(qps[end]));
		return;
	}
	race.started = false;
	race.over = false;
	expect_ok(pthread_create(&thread, NULL, rewrite, NULL));
	wait_until(__atomic_load_n(&race.started, __ATOMIC_ACQUIRE));
	judge(ring_doorbell(qps[end]));
	__atomic_store_n(&race.over, true, __ATOMIC_RELEASE);
	expect_ok(pthread_join(thread, NULL));
	race.entry = NULL;
}

static void send_request(void)
{
	int end = one_of(0, 0, 1), fd;
	u64 id = ID_MARK | ++next_id;

	if (!need_qps())
		return;
	fd = qps[end]->context->cmd_fd;
	qps[end]->context->cmd_fd = nowhere;
	flavour->post_request(end, id);
	qps[end]->context->cmd_fd = fd;
	spoil_entry(id, flavour->request_size);
	if (!rarely())
		ring(end);
}

static void add_receive(void)
{
	int end = one_of(1, 1, 0);
	u64 id = ID_MARK | ++next_id;

	if (!need_qps())
		return;
	flavour->post_receive(end, id);
	spoil_entry(id, flavour->receive_size);
}

/* The indexes, the start or all of any ring, a CQ's too. */
static void scribble(void)
{
	const struct iovec *victim;
	struct rxe_queue_buf *buf;

	if (!*qps)
		plainly(new_qps);
	drain();
	is_scribbled = true;
	victim = &rings.at[pick(rings.count)];
	buf = victim->iov_base;
	if (pick(2))
		buf->producer_index = number(buf->producer_index + pick(8));
	if (pick(2))
		buf->consumer_index = number(buf->consumer_index + pick(8));
	spoil(buf, one_of(8, 128, KIB));
	if (rarely())
		memset(buf, one_of(0xff, 1, 0, 3), victim->iov_len);
	ring(pick(2));
}

/* Both read a whole ring, and replace its mapping. */
static void resize(void)
{
	struct ibv_qp *qp;

	if (!*qps)
		plainly(new_qps);
	qp = qps[pick(2)];
	race.entry = NULL;
	if (qp->srq && pick(2))
		ibv_modify_srq(qp->srq, &(struct ibv_srq_attr){ one_of(20, 1), 0, pick(4) },
			       IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT);
	else
		ibv_resize_cq(pick(2) ? qp->send_cq : qp->recv_cq, one_of(100, 1));
	find_own_rings();
}

static void stop(void)
{
	if (*qps)
		flavour->stop(pick(2), one_of(IBV_QPS_ERR, IBV_QPS_RESET, IBV_QPS_SQD));
}

static void set_up(void)
{
	other_rings = find_rings();
	nowhere = open("/dev/null", O_WRONLY);
}

#define RING_ACTIONS \
	ACTIONS(ACTION(send_request), ACTION(send_request), ACTION(send_request), \
		ACTION(add_receive), ACTION(add_receive), ACTION(scribble), ACTION(resize), \
		ACTION(stop), ACTION(new_qps))
#define TRAFFIC "add_receive send_request send_request:000001 send_request:000002 "

/* RC, UC and UD, of either provider. */

static struct pair *pair;

static struct side *side_at(int end)
{
	return end ? &pair->b : &pair->a;
}

static void create_sides(void)
{
	enum ibv_qp_type type = one_of(IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RC);
	struct ibv_srq *srq = sometimes() ? create_srq(&end_b, 7) : NULL;

	pair = new_pair(.type = over_iwarp() ? IBV_QPT_RC : type, .depth = 7, .srq = srq,
			.cqe = sometimes(), .rnr_retries = 1, .reads = one_of(4, 1));
	qps[0] = pair->a.qp;
	qps[1] = pair->b.qp;
}

static void destroy_sides(void)
{
	struct rdma_cm_id *ids[] = { pair->a.id, pair->b.id };
	struct ibv_srq *srq = pair->b.setup.srq;

	destroy_pair(pair);
	expect_ok(srq ? ibv_destroy_srq(srq) : 0);
	for (int end = 0; end < 2 && ids[end]; end++) {
		struct rdma_event_channel *channel = ids[end]->channel;

		expect_ok(rdma_destroy_id(ids[end]));
		rdma_destroy_event_channel(channel);
	}
}

static void post_side_request(int end, u64 id)
{
	post_some_request(side_at(end), id);
}

static void post_side_receive(int end, u64 id)
{
	post_some_receive(side_at(end), id);
}

static bool revive_sides(void)
{
	if (state_of(&pair->a) == IBV_QPS_RTS && state_of(&pair->b) == IBV_QPS_RTS)
		return true;
	if (over_iwarp())
		return false;
	drain();
	for (int end = 0; end < 2; end++)
		expect_ok(set_state(side_at(end), IBV_QPS_RESET));
	for (int end = 0; end < 2; end++)
		bring_up(side_at(end), IBV_QPS_RTS);
	return true;
}

static void stop_side(int end, enum ibv_qp_state state)
{
	set_state(side_at(end), state);
}

static void set_up_sides(void)
{
	static struct flavour sides = {
		create_sides, destroy_sides, post_side_request, post_side_receive, revive_sides,
		stop_side, sizeof(struct rxe_send_wqe) + SGES, sizeof(struct rxe_recv_wqe) + SGES,
	};

	if (over_iwarp()) {
		sides.request_size = offsetof(struct siw_sqe, sge) + SGES;
		sides.receive_size = offsetof(struct siw_rqe, sge) + SGES;
	}
	flavour = &sides;
	set_up();
}

const struct target rings_target = {
	"rings", 20, RING_ACTIONS,
	SEEDS(TRAFFIC "send_request:000003 scribble resize", "new_qps:00c0 " TRAFFIC "stop",
	      "new_qps:01 " TRAFFIC, "new_qps:02 add_receive send_request"),
	set_up_sides, begin, end,
};

/* RU. */

static struct rank *ranks[2];

static void create_rank_qps(void)
{
	for (int end = 0; end < 2; end++) {
		struct rank *rank = ranks[end];

		rank->send_cq = must(ibv_create_cq(rank->end->ctx, one_of(15, 1), NULL, NULL, 0));
		rank->recv_cq = must(ibv_create_cq(rank->end->ctx, one_of(15, 1), NULL, NULL, 0));
		create_rank_qp(rank, 1 + end);
		qps[end] = &rank->qp->base;
	}
}

static void destroy_rank_qps(void)
{
	for_each_row(rank, ranks) {
		expect_ok(keel_destroy_qp((*rank)->qp));
		expect_ok(ibv_destroy_cq((*rank)->send_cq));
		expect_ok(ibv_destroy_cq((*rank)->recv_cq));
	}
}

static struct ibv_sge some_range_of(const struct rank *rank, u32 length)
{
	return some_range((struct ibv_sge){ 0, RANK_MEMORY, rank->mr->lkey }, length);
}

static void post_rank_request(int end, u64 id)
{
	enum ibv_wr_opcode op = one_of(IBV_WR_SEND, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE,
				       IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM);
	struct ibv_sge local = some_range_of(ranks[end], one_of(16, 3000, 0));
	struct ibv_sge remote = some_range_of(ranks[!end], local.length);

	post_ru(ranks[end], (struct ru_request){
		op, id, number(0), local.addr, local.length, local.lkey, number(0), remote.lkey,
		remote.addr,
	});
}

static void post_rank_receive(int end, u64 id)
{
	struct ibv_sge range = some_range_of(ranks[end], one_of(4 * KIB, 4 * KIB, 8));

	post_ru_receive(ranks[end], id, range.addr, range.length);
}

static bool ranks_run(void)
{
	struct ibv_qp_attr attr;

	for_each_row(rank, ranks) {
		expect_ok(keel_query_qp((*rank)->qp, &attr));
		if (attr.qp_state != IBV_QPS_RTS)
			return false;
	}
	return true;
}

static void stop_rank(int end, enum ibv_qp_state state)
{
	keel_modify_qp(ranks[end]->qp, &(struct ibv_qp_attr){ state }, IBV_QP_STATE);
}

static void set_up_ranks(void)
{
	static const struct flavour ru = {
		create_rank_qps, destroy_rank_qps, post_rank_request, post_rank_receive, ranks_run,
		stop_rank, sizeof(struct keel_ru_send_wqe) + SGES,
		sizeof(struct keel_ru_recv_wqe) + SGES,
	};

	new_ranks(1, "0123456789abcdef", &ranks[0], &ranks[1]);
	destroy_rank_qps();
	flavour = &ru;
	set_up();
}

const struct target job_rings_target = {
	"job_rings", 20, RING_ACTIONS, SEEDS(TRAFFIC "scribble resize", TRAFFIC "stop"),
	set_up_ranks, begin, end,
};
