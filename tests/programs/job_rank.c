// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: keelctl job run ... -- job_rank RANK OTHER-JOB
 *
 * One of four ranks. In each round it sends to every rank, writes to it and reads
 * that back, and checks every byte. Meanwhile it tries to reach the other job. It
 * runs until it is killed or its job is revoked, and says how far it has come.
 *
 * The table has the four ranks, and then the four of the other job. Ranks publish
 * their keys in /tmp/keys.JOB.RANK, and start when there is a /tmp/go. They pause
 * between rounds until there is a /tmp/hurry: at full speed eight of them would leave
 * the test's shell so little of the CPUs that each of its commands took seconds.
 */
#include <arpa/inet.h>
#include <fcntl.h>

#include "lib/rank.h"

#define RANKS		4
#define RECEIVES	3	/* fewer than are sent at once */
#define SLOT		(8 * KIB)
#define PAUSE_US	500000
#define ALL_RANKS	(BIT(RANKS) - 1)

/* Areas of the memory, with a slot for each rank. A peer can be one round ahead. */
enum area { OUTBOX, READ_BACK, RECEIVED, INBOX_EVEN, INBOX_ODD, SCRATCH };

/* The top half of a request's id. The bottom is the peer. */
enum purpose { SEND, WRITE, READ, CROSS_KEY, CROSS_MEMORY, CROSS_QP };

struct keys {
	u32 rkey, jkey;
};

static struct rank *self;
static u32 job_id, me, current;
static struct keys ours[RANKS], theirs[RANKS];
static int outstanding, crossings, crossings_failed;
static u8 sends_seen[2], writes_seen[2];

static u32 slot(enum area area, u32 index)
{
	return (area * RANKS + index) * SLOT;
}

/* Returns the length, which depends on the same things as the bytes. */
static u32 make_data(u8 *data, u32 round, u32 from, u32 to)
{
	u32 length;

	reseed(job_id << 24 | round << 8 | from << 4 | to);
	length = 1 + below(SLOT);
	fill_random(data, length);
	return length;
}

static void check_data(u32 at, u32 length, u32 round, u32 from, u32 to)
{
	u8 expected[SLOT];

	expect_eq(length, make_data(expected, round, from, to));
	expect_same(self->memory + at, expected, length);
}

/* Revoking takes the devices in turn, so a rank may first see that its peers have gone. */
static __noreturn void end_in_revocation(const struct ibv_wc *wc)
{
	struct ibv_qp_attr attr;

	note("request %#lx, with the status %d", wc->wr_id, wc->status);
	expect(wc->status == IBV_WC_WR_FLUSH_ERR || wc->status == IBV_WC_RETRY_EXC_ERR);
	expect_event(self->end, IBV_EVENT_QP_FATAL, &self->qp->base);
	expect_ok(keel_query_qp(self->qp, &attr));
	expect_eq(attr.qp_state, IBV_QPS_ERR);
	expect_errno(!keel_create_jkey(self->end->pd, self->job), EKEYREVOKED);
	puts("revoked");
	exit(0);
}

static void on_receive(const struct ibv_wc *wc)
{
	u32 from = keel_wc_src_id(wc) - 1000 - 100 * job_id, round = ntohl(wc->imm_data);
	u8 *seen = wc->opcode == IBV_WC_RECV ? &sends_seen[round % 2] : &writes_seen[round % 2];

	if (wc->status)
		end_in_revocation(wc);
	expect_eq(keel_wc_job_id(wc), job_id);
	expect(from < RANKS && round - current <= 1 && !(*seen & BIT(from)));
	*seen |= BIT(from);
	check_data(wc->opcode == IBV_WC_RECV ? slot(RECEIVED, wc->wr_id) :
					       slot(INBOX_EVEN + round % 2, from),
		   wc->byte_len, round, from, me);
	post_ru_receive(self, wc->wr_id, slot(RECEIVED, wc->wr_id), SLOT);
}

static void on_crossing(const struct ibv_wc *wc, enum purpose purpose)
{
	static const enum ibv_wc_status fates[] = {
		[CROSS_KEY]	= IBV_WC_LOC_ACCESS_ERR,
		[CROSS_MEMORY]	= IBV_WC_REM_ACCESS_ERR,
		[CROSS_QP]	= IBV_WC_RETRY_EXC_ERR,
	};

	expect_eq(wc->status, fates[purpose]);
	if (++crossings_failed == crossings)
		printf("all %d crossings failed\n", crossings);
}

static void on_send(const struct ibv_wc *wc)
{
	u32 purpose = wc->wr_id >> 32, peer = wc->wr_id;

	if (purpose >= CROSS_KEY) {
		on_crossing(wc, purpose);
		return;
	}
	if (wc->status)
		end_in_revocation(wc);
	if (purpose == WRITE) {
		ru_post(self, RDMA_READ, .id = (u64)READ << 32 | peer, .index = peer,
			.at = slot(READ_BACK, peer), .len = wc->byte_len, .rkey = ours[peer].rkey,
			.remote = slot(INBOX_EVEN + current % 2, me));
		return;
	}
	if (purpose == READ)
		check_data(slot(READ_BACK, peer), wc->byte_len, current, me, peer);
	outstanding--;
}

static bool round_is_over(void)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(self->recv_cq, 1, &wc))
		on_receive(&wc);
	while (ibv_poll_cq(self->send_cq, 1, &wc))
		on_send(&wc);
	return !outstanding && (sends_seen[current % 2] & writes_seen[current % 2]) == ALL_RANKS;
}

static void play_round(void)
{
	for (u32 peer = 0; peer < RANKS; peer++) {
		u32 at = slot(OUTBOX, peer), len = make_data(self->memory + at, current, me, peer);

		ru_post(self, SEND_WITH_IMM, .id = (u64)SEND << 32 | peer, .index = peer, .at = at,
			.len = len, .imm = current);
		ru_post(self, RDMA_WRITE_WITH_IMM, .id = (u64)WRITE << 32 | peer, .index = peer,
			.at = at, .len = len, .imm = current, .rkey = ours[peer].rkey,
			.remote = slot(INBOX_EVEN + current % 2, me));
		outstanding += 2;
	}
	wait_until(round_is_over());
	sends_seen[current % 2] = 0;
	writes_seen[current % 2] = 0;
	expect_poisoned(self->memory + slot(SCRATCH, 0), PAGE);
	printf("round %u\n", ++current);
}

#define cross(purpose, ...) (crossings++, ru_post(self, __VA_ARGS__, .id = (u64)(purpose) << 32))

/* With the other job's true keys and QP numbers. What got through would spoil its scratch area. */
static void try_to_cross(void)
{
	cross(CROSS_KEY, SEND, .index = RANKS + me, .jkey = theirs[me].jkey);
	for (u32 peer = 0; peer < RANKS; peer++) {
		cross(CROSS_MEMORY, RDMA_WRITE, .index = peer, .len = 64,
		      .rkey = theirs[peer].rkey, .remote = slot(SCRATCH, 0));
		cross(CROSS_MEMORY, RDMA_READ, .index = peer, .at = slot(SCRATCH, 0), .len = 64,
		      .rkey = theirs[peer].rkey);
		cross(CROSS_QP, SEND, .index = RANKS + peer, .len = 64);
		cross(CROSS_QP, RDMA_WRITE, .index = RANKS + peer, .len = 64,
		      .rkey = theirs[peer].rkey, .remote = slot(SCRATCH, 0));
	}
}

static int open_keys(u32 job, u32 rank, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/keys.%u.%u", job, rank);
	return open(path, flags, 0644);
}

static void swap_keys(u32 other_job)
{
	const struct keys mine = { self->mr->rkey, self->key->jkey };

	expect_eq(write(open_keys(job_id, me, O_WRONLY | O_CREAT), &mine, sizeof(mine)),
		  sizeof(mine));
	puts("ready");
	while (access("/tmp/go", F_OK))
		usleep(50000);
	for (u32 rank = 0; rank < RANKS; rank++) {
		expect_eq(read(open_keys(job_id, rank, O_RDONLY), &ours[rank], sizeof(mine)),
			  sizeof(mine));
		expect_eq(read(open_keys(other_job, rank, O_RDONLY), &theirs[rank], sizeof(mine)),
			  sizeof(mine));
	}
}

int main(int argc, char **argv)
{
	struct end end = { .name = must(getenv("KEEL_JOB_DEVICE")) };
	struct keel_ah_attr_ex address;
	struct keel_job *job;

	setlinebuf(stdout);
	expect(argc == 3 && geteuid());
	me = atoi(argv[1]);
	job_id = atoi(must(getenv("KEEL_JOB_ID")));
	end.ctx = must(open_context(&end));
	end.pd = must(ibv_alloc_pd(end.ctx));
	expect_ok(keel_import_job(end.ctx, atoi(must(getenv("KEEL_JOB_FD"))), &job));
	expect_ok(keel_query_addr(job, me, &address));
	expect_eq(keel_insert_addr(job, &address, me), EPERM);

	self = new_rank(&end, job, address.remote_qpn);
	for (int i = 0; i < RECEIVES; i++)
		post_ru_receive(self, i, slot(RECEIVED, i), SLOT);
	swap_keys(atoi(argv[2]));
	play_round();
	try_to_cross();
	for (;;) {
		play_round();
		if (access("/tmp/hurry", F_OK))
			usleep(PAUSE_US);
	}
}
