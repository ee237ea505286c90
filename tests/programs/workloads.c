// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: workloads NAME KIND END END [NAME KIND END END]...
 *
 * Traffic of several kinds at once, with every byte checked, for tests/lib/race.sh to disturb.
 * Each workload makes its QPs anew from time to time. lib/session.c has the commands.
 */
#include <fcntl.h>
#include <glob.h>

#include "lib/cm.h"
#include "lib/nldev.h"
#include "lib/rank.h"
#include "lib/session.h"

#define SLOT		(40 * KIB)
#define MEMORY		AREA(AREAS)
#define AREA(n)		(8 + (n) * SLOT)	/* after the word for atomics */
#define DATAGRAMS	8
#define GROUP		"239.1.2.3"

/* What a side sends from, what the peer writes and sends to, and where it reads its write to. */
enum { SOURCE, WRITTEN, RECEIVED, FETCHED, AREAS };

/* What a process learns of its partner. */
struct greeting {
	u64 memory;
	u32 rkey, qpn;
	u16 port;
};

/* The QP of the moment, whatever its transport. */
static struct {
	u8 *memory;
	struct ibv_cq *send_cq, *recv_cq;
	void (*submit)(enum ibv_wr_opcode op, u32 at, u32 to, u32 len);
	void (*receive)(u32 at, u32 len);
	bool atomics;
} own;

static struct greeting theirs;
static struct side side;
static struct rank *rank;

static void verify(const u8 *actual, const u8 *expected, size_t len)
{
	size_t at = 0;

	if (!memcmp(actual, expected, len))
		return;
	while (actual[at] == expected[at])
		at++;
	fault("byte %zu of %zu is %#x, expected %#x", at, len, actual[at], expected[at]);
}

/* Around the region. destroy_side() looks too, but its failure would pass for an interruption. */
static void verify_guards(void)
{
	static u8 poison[GUARD];

	if (own.memory != side.mem)
		return;
	memset(poison, POISON, GUARD);
	verify(side.mem - GUARD, poison, GUARD);
	verify(side.mem + MEMORY, poison, GUARD);
}

/* A request must complete whatever becomes of the partner, but a receive need not. */
static struct ibv_wc completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) != 1)
		idle(cq == own.recv_cq ? "a receive" : "a request", -1, cq == own.recv_cq);
	if (wc.status)
		fail("the status is '%s'", ibv_wc_status_str(wc.status));
	return wc;
}

/* Both sides at once: write, send and read back. Then all of the memory must be as foreseen. */
static void move_round(u64 round)
{
	static u8 data[2][SLOT], model[MEMORY];
	u32 lens[2], skew = below(64), len, their_len;

	for (int i = 0; i < 2; i++) {
		lens[i] = 1 + below(below(3) ? SLOT - 64 : 2 * MTU);
		fill_random(data[i], lens[i]);
	}
	len = lens[own_side];
	their_len = lens[!own_side];
	memset(model, POISON, MEMORY);
	memcpy(model, &round, 8);
	memcpy(model + AREA(SOURCE) + skew, data[own_side], len);
	memcpy(own.memory, model, MEMORY);
	own.receive(AREA(RECEIVED) + skew, SLOT - 64);
	meet();

	own.submit(IBV_WR_RDMA_WRITE, AREA(SOURCE) + skew, AREA(WRITTEN) + skew, len);
	own.submit(IBV_WR_SEND, AREA(SOURCE) + skew, 0, len);
	completion(own.send_cq);
	completion(own.send_cq);
	own.submit(IBV_WR_RDMA_READ, AREA(FETCHED) + skew, AREA(WRITTEN) + skew, len);
	if (own.atomics) {
		own.submit(IBV_WR_ATOMIC_FETCH_AND_ADD, AREA(AREAS) - 8, 0, 8);
		memcpy(model + AREA(AREAS) - 8, &round, 8);
		round++;
		memcpy(model, &round, 8);
		completion(own.send_cq);
	}
	completion(own.send_cq);
	if (completion(own.recv_cq).byte_len != their_len)
		fault("a message of %u bytes arrived with another length", their_len);
	meet();

	memcpy(model + AREA(WRITTEN) + skew, data[!own_side], their_len);
	memcpy(model + AREA(RECEIVED) + skew, data[!own_side], their_len);
	memcpy(model + AREA(FETCHED) + skew, data[own_side], len);
	verify(own.memory, model, MEMORY);
	verify_guards();
	count_verified(len + 2 * their_len);
}

static void move_rounds(u32 most)
{
	for (u32 left = 1 + below(most); left; left--)
		move_round(random64());
}

static void submit_verbs(enum ibv_wr_opcode op, u32 at, u32 to, u32 len)
{
	post(&side, op, .at = at, .to = to, .len = len, .operand = 1);
}

static void receive_verbs(u32 at, u32 len)
{
	post_recv(&side, .id = at, .at = at, .len = len);
}

/* The partner's side is in another process, so a stand-in has what the library asks of it. */
static void open_side(enum ibv_qp_type type, u16 port)
{
	static struct ibv_qp their_qp;
	static struct ibv_mr their_mr;
	static struct side peer = { .end = &end_a, .qp = &their_qp, .mr = &their_mr };
	struct greeting ours;

	create_side(&side, &end_b, &peer, (struct setup){
		.type = type, .size = MEMORY, .timeout = 15, .psn = below(BIT(24)),
	});
	ours = (struct greeting){ (uintptr_t)side.mem, side.mr->rkey, side.qp->qp_num, port };
	exchange(&ours, &theirs, sizeof(ours));
	peer.mem = (u8 *)(uintptr_t)theirs.memory;
	their_mr.rkey = theirs.rkey;
	their_qp.qp_num = theirs.qpn;
	own = (typeof(own)){
		side.mem, side.send_cq, side.recv_cq, submit_verbs, receive_verbs, !over_iwarp(),
	};
}

static void play_rc(void)
{
	for (;;) {
		open_side(IBV_QPT_RC, 0);
		bring_up(&side, IBV_QPS_RTS);
		move_rounds(200);
		destroy_side(&side);
	}
}

/* Returns the id of the event, which must be of this type. */
static struct rdma_cm_id *await(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
				bool need_partner)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	while (rdma_get_cm_event(channel, &event)) {
		expect_eq(errno, EAGAIN);
		idle(rdma_event_str(type), channel->fd, need_partner);
	}
	if (event->event != type)
		fail("%s with status %d", rdma_event_str(event->event), event->status);
	id = event->id;
	expect_ok(rdma_ack_cm_event(event));
	return id;
}

static void bring_up_as_told(struct rdma_cm_id *id)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS && !over_iwarp(); state++) {
		struct ibv_qp_attr attr = { .qp_state = state };
		int mask;

		expect(!rdma_init_qp_attr(id, &attr, &mask));
		expect_ok(ibv_modify_qp(side.qp, &attr, mask));
	}
}

static struct rdma_conn_param *parameters(void)
{
	static struct rdma_conn_param param = {
		.responder_resources = 4, .initiator_depth = 4, .retry_count = 7,
		.rnr_retry_count = 7,
	};

	param.qp_num = side.qp->qp_num;
	return &param;
}

static struct rdma_cm_id *call(struct rdma_event_channel *channel)
{
	struct sockaddr *to;
	struct rdma_cm_id *id;

	open_side(IBV_QPT_RC, 0);
	to = address_of(&end_a, theirs.port);
	expect(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	expect(!set_byte(id, RDMA_OPTION_ID_ACK_TIMEOUT, 15));
	expect(!rdma_resolve_addr(id, NULL, to, RESOLVE_MS));
	free(to);
	await(channel, EVENT(ADDR_RESOLVED), false);
	expect(!rdma_resolve_route(id, RESOLVE_MS));
	await(channel, EVENT(ROUTE_RESOLVED), false);
	expect(!rdma_connect(id, parameters()));
	await(channel, over_iwarp() ? EVENT(ESTABLISHED) : EVENT(CONNECT_RESPONSE), false);
	bring_up_as_told(id);
	expect(over_iwarp() || !rdma_establish(id));
	return id;
}

static struct rdma_cm_id *answer(struct rdma_event_channel *channel)
{
	struct sockaddr *here = address_of(&end_b, 0);
	struct rdma_cm_id *listener, *id;

	expect(!rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	expect(!rdma_bind_addr(listener, here));
	free(here);
	expect(!rdma_listen(listener, 1));
	open_side(IBV_QPT_RC, port_of(listener));
	id = await(channel, EVENT(CONNECT_REQUEST), true);
	expect(!rdma_destroy_id(listener));
	bring_up_as_told(id);
	expect(!rdma_accept(id, parameters()));
	await(channel, EVENT(ESTABLISHED), false);
	return id;
}

static void connect_again_and_again(u32 most_rounds)
{
	struct rdma_event_channel *channel = new_channel(&end_b);

	for (;;) {
		struct rdma_cm_id *id = own_side ? answer(channel) : call(channel);

		move_rounds(most_rounds);
		if (below(4)) {
			expect(!rdma_disconnect(id));
			await(channel, EVENT(DISCONNECTED), false);
		}
		expect(!rdma_destroy_id(id));
		destroy_side(&side);
	}
}

static void play_stream(void)
{
	connect_again_and_again(200);
}

static void play_calls(void)
{
	connect_again_and_again(1);
}

/* Datagrams get lost, and come late or from strangers, so the first word of each says the rest. */
static u32 compose(u8 *datagram, u32 key)
{
	u32 len = sizeof(key) + key % (MTU - sizeof(key) + 1);

	memcpy(datagram, &key, sizeof(key));
	reseed(key);
	fill_random(datagram + sizeof(key), len - sizeof(key));
	return len;
}

static void take_datagrams(void)
{
	static bool heard_group;
	struct ibv_wc wc;
	u8 expected[MTU];

	while (ibv_poll_cq(side.recv_cq, 1, &wc) == 1) {
		u8 *datagram = side.mem + wc.wr_id + GRH;
		u32 len = compose(expected, *(u32 *)datagram);

		expect_ok(wc.status);
		if (wc.byte_len != GRH + len)
			fault("a datagram of %u bytes arrived with %u", len, wc.byte_len - GRH);
		verify(datagram, expected, len);
		memset(datagram, POISON, len);

		/* One that went to the group and came back has not crossed the link. */
		if (wc.src_qp == theirs.qpn) {
			heard_group |= IN_MULTICAST(ntohl(*(u32 *)(datagram - sizeof(u32))));
			count_verified(heard_group ? len : 0);
		}
		receive_verbs(wc.wr_id, GRH + MTU);
	}
}

static void play_ud(void)
{
	union ibv_gid group = parse_gid(GROUP);
	struct ibv_ah_attr to_group = path_to(&end_b, group);
	struct ibv_ah *ah = must(ibv_create_ah(end_b.pd, &to_group));

	for (u32 key = session_number << 20 | own_side << 19;;) {
		open_side(IBV_QPT_UD, 0);
		bring_up(&side, IBV_QPS_RTS);
		expect_ok(ibv_attach_mcast(side.qp, &group, 0));
		for (int i = 0; i < 2 * DATAGRAMS; i++)
			receive_verbs(AREA(RECEIVED) + i * 2 * MTU, GRH + MTU);
		for (int round = 0; round < 50; round++) {
			meet();
			for (int i = 0; i < DATAGRAMS; i++) {
				post(&side, IBV_WR_SEND, .len = compose(side.mem, key++ * 997),
				     .ah = i % 4 ? NULL : ah, .qpn = i % 4 ? 0 : 0xffffff);
				completion(side.send_cq);
			}
			idle("datagrams", -1, true);
			take_datagrams();
		}
		verify_guards();
		expect_ok(ibv_detach_mcast(side.qp, &group, 0));
		destroy_side(&side);
	}
}

static void submit_ru(enum ibv_wr_opcode op, u32 at, u32 to, u32 len)
{
	post_ru(rank, (struct ru_request){
		.op = op, .at = at, .len = len, .rkey = theirs.rkey, .remote = to,
	});
}

static void receive_ru(u32 at, u32 len)
{
	post_ru_receive(rank, 0, at, len);
}

static void play_ru(void)
{
	const char *secret = below(2) ? "sixteen letters!" : NULL;
	struct greeting ours = { .qpn = own_side };

	rank = new_rank(&end_b, new_job(&end_b, session_number, secret), ours.qpn);
	own = (typeof(own)){ rank->memory, rank->send_cq, rank->recv_cq, submit_ru, receive_ru };
	ours.rkey = rank->mr->rkey;
	for (;;) {
		exchange(&ours, &theirs, sizeof(ours));
		aim(rank, 0, &end_a, theirs.qpn);
		move_rounds(200);
		expect_ok(keel_destroy_qp(rank->qp));
		ours.qpn += 2;
		create_rank_qp(rank, ours.qpn);
	}
}

static void count_own_qp(const struct nlattr *entry, void *count)
{
	if (nl_u32(entry, ATTR(RES_LQPN)) != side.qp->qp_num)
		return;
	++*(int *)count;
	if (nl_u32(entry, ATTR(RES_PID)) != getpid())
		fault("the dump gives our QP to process %u", nl_u32(entry, ATTR(RES_PID)));
	count_verified(mnl_attr_get_len(entry));
}

/* Dumps and sysfs, while the other workloads change what they show. */
static void play_reader(void)
{
	static const int dumps[] = {
		NL(RES_CQ_GET), NL(RES_MR_GET), NL(RES_PD_GET), NL(RES_CTX_GET), NL(RES_CM_ID_GET),
		NL(PORT_GET), NL(GET), NL(RES_GET), NL(STAT_GET),
	};
	char text[PAGE];
	glob_t files;

	snprintf(text, sizeof(text), "/sys/class/infiniband/%s/{,ports/1/{,hw_counters/}}*",
		 end_b.name);
	expect_ok(glob(text, GLOB_BRACE, NULL, &files));
	snprintf(text, sizeof(text), "/sys/class/infiniband/%s/ports/1/{gids,gid_attrs/*}/[0-3]",
		 end_b.name);
	expect_ok(glob(text, GLOB_BRACE | GLOB_APPEND, NULL, &files));
	open_side(IBV_QPT_RC, 0);
	for (;; meet()) {
		int fd = open(files.gl_pathv[below(files.gl_pathc)], O_RDONLY), count = 0;
		int command = dumps[below(ARRAY_SIZE(dumps))];
		struct nlmsghdr *dump = nl_request(command, NLM_F_DUMP, &end_b);

		/* A file that is held open meets the removal of its device more often. */
		expect(fd >= 0);
		mnl_attr_put_u32(dump, ATTR(STAT_RES), below(2) ? ATTR(RES_QP) : ATTR(RES_MR));
		expect_ok(nl_talk(dump, NULL, NULL));
		nl_dump(&end_b, NL(RES_QP_GET), count_own_qp, &count);
		/* An empty slot of the GID table has no type. */
		expect(read(fd, text, sizeof(text)) >= 0 || errno == EINVAL || errno == EISDIR);
		close(fd);

		/* This fails if the device has gone, which ends a dump early. */
		query_qp(&side);
		if (count != 1)
			fault("our QP is in the dump %d times", count);
	}
}

static const struct {
	const char *name;
	void (*play)(void);
} kinds[] = {
	{ "rc", play_rc }, { "ud", play_ud }, { "ru", play_ru }, { "reader", play_reader },
	{ "stream", play_stream },	/* connected by rdma_cm, for long */
	{ "calls", play_calls },	/* and for one round */
};

int main(int argc, char **argv)
{
	struct workload *workloads = must(calloc(argc, sizeof(*workloads))), *w = workloads;

	if (argc % 4 != 1)
		fail("usage: workloads NAME KIND END END [NAME KIND END END]...");
	for (char **words = argv + 1; *words; words += 4, w++) {
		w->name = words[0];
		for_each_row(kind, kinds)
			if (!strcmp(kind->name, words[1]))
				w->play = kind->play;
		if (!w->play)
			fail("there is no kind %s", words[1]);
		parse_end(&w->ends[0], words[2]);
		parse_end(&w->ends[1], words[3]);
	}
	run_workloads(workloads, w - workloads);
	return 0;
}
