// SPDX-License-Identifier: GPL-2.0
/*
 * Malformed, repeated and late CM messages, over the test's own link. This program plays a
 * host beside end a whose address no device has, so that only it sees what b answers.
 * The ends are those of topo_pair, and b's neighbour table must lead PHANTOM to a.
 */
#include <infiniband/opcode.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <netinet/in.h>

#include "lib/cm.h"
#include "lib/frame.h"

#define PHANTOM		"192.0.2.65"
#define PHANTOM_BITS	0x40
#define GSI_QKEY	0x80010000
#define MAD_LEN		256

enum kind { REQ = 0x10, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP };

/* Where a field lies in a MAD, and its size. */
#define AT(at, size)	((at) << 4 | (size))
#define BASE_VERSION	AT(0, 1)
#define CLASS		AT(1, 1)
#define CLASS_VERSION	AT(2, 1)
#define METHOD		AT(3, 1)
#define TID		AT(8, 8)
#define KIND		AT(16, 2)
#define BODY(at, size)	AT(24 + (at), size)
#define LOCAL_ID	BODY(0, 4)
#define REMOTE_ID	BODY(4, 4)
#define REQ_SERVICE	BODY(8, 8)
#define REQ_GUID	BODY(16, 8)
#define REQ_QPN		BODY(32, 3)
#define REQ_TIMEOUT	BODY(43, 1)	/* and the transport, in bits 1 and 2 */
#define REQ_OWN_TIMEOUT	BODY(47, 1)
#define REQ_PKEY	BODY(48, 2)
#define REQ_MTU		BODY(50, 1)
#define REQ_RETRIES	BODY(51, 1)
#define REQ_LIDS	BODY(52, 4)
#define REQ_LOCAL_GID	BODY(64, 8)	/* the lower half */
#define REQ_REMOTE_GID	BODY(80, 8)
#define REQ_HOP_LIMIT	BODY(93, 1)
#define REQ_ACK_TIMEOUT	BODY(95, 1)
#define REQ_CMA_VERSION	BODY(140, 1)
#define REQ_IP_VERSION	BODY(141, 1)
#define REQ_PORT	BODY(142, 2)
#define REQ_SOURCE	BODY(156, 4)
#define REQ_DESTINATION	BODY(172, 4)
#define REP_QPN		BODY(12, 3)
#define REP_GUID	BODY(28, 8)
#define REJ_REASON	BODY(10, 2)
#define MRA_TIMEOUT	BODY(9, 1)
#define DREQ_QPN	BODY(8, 3)

#define IPV4(host)	(0xc0000200 | (host))
#define GID(host)	(0xffffULL << 32 | IPV4(host))

struct mad {
	u8 bytes[MAD_LEN];
};

/* A connection as the phantom knows it. */
struct peer {
	struct rdma_cm_id *listener, *id;
	struct mad req;
	u32 own_id, their_id, their_qpn;
};

static int tap;

static void set(struct mad *mad, int field, u64 value)
{
	int at = field >> 4, size = field & 15;

	while (size--)
		mad->bytes[at++] = value >> 8 * size;
}

static u64 get(const struct mad *mad, int field)
{
	int at = field >> 4, size = field & 15;
	u64 value = 0;

	while (size--)
		value = value << 8 | mad->bytes[at++];
	return value;
}

static struct frame frame_of(struct mad mad)
{
	struct frame f = { IBV_OPCODE_UD_SEND_ONLY, .pkey = 0xffff, .qpn = 1,
			   .source_error = PHANTOM_BITS };

	put_field(&f, GSI_QKEY, 4);
	put_field(&f, 1, 4);
	memcpy(f.body + f.len, mad.bytes, MAD_LEN);
	f.len += MAD_LEN;
	return f;
}

static void send_mad(struct mad mad)
{
	struct frame f = frame_of(mad);

	send_frame(&f);
}

static bool poll_mad(struct mad *mad)
{
	struct {
		u8 ip[20], udp[8], bth[BTH_LEN], deth[8];
		struct mad mad;
		u8 icrc[4];
	} packet;
	ssize_t len;

	while ((len = recv(tap, &packet, sizeof(packet), MSG_DONTWAIT | MSG_TRUNC)) > 0) {
		if (len == sizeof(packet) && packet.ip[19] == (1 ^ PHANTOM_BITS)) {
			*mad = packet.mad;
			return true;
		}
	}
	return false;
}

/* The next message of a kind for the peer. Others pass, since b repeats itself when it likes. */
static struct mad await(struct peer *peer, enum kind kind)
{
	struct mad mad;

	wait_until(poll_mad(&mad) && get(&mad, KIND) == kind &&
		   (kind == REQ || get(&mad, REMOTE_ID) == peer->own_id));
	return mad;
}

static struct mad message(const struct peer *peer, enum kind kind)
{
	struct mad mad = {};

	set(&mad, BASE_VERSION, 1);
	set(&mad, CLASS, 7);
	set(&mad, CLASS_VERSION, 2);
	set(&mad, METHOD, 3);
	set(&mad, TID, get(&peer->req, TID));
	set(&mad, KIND, kind);
	set(&mad, LOCAL_ID, peer->own_id);
	set(&mad, REMOTE_ID, peer->their_id);
	if (kind == DREQ)
		set(&mad, DREQ_QPN, peer->their_qpn);
	if (kind == REJ)
		set(&mad, REJ_REASON, REJECT_CONSUMER);
	if (kind == MRA)
		set(&mad, MRA_TIMEOUT, 22 << 3);
	if (kind == REP) {
		set(&mad, REP_QPN, peer->own_id);
		set(&mad, REP_GUID, 0x0200000000000041);
	}
	return mad;
}

/* Its id is its QP number too, and differs from those that earlier cases left in time-wait. */
static struct peer new_peer(struct rdma_cm_id *listener)
{
	static u32 count;
	struct peer peer = { listener, .own_id = (getpid() & 0x3fff) << 10 | ++count };
	struct mad *req = &peer.req;

	if (!tap) {
		struct sockaddr_ll link = { AF_PACKET, htons(ETHERTYPE_IP), end_a.ifindex };

		enter_netns(&end_a);
		tap = socket(AF_PACKET, SOCK_DGRAM, 0);
		expect_ok(bind(tap, (void *)&link, sizeof(link)));
	}
	if (!listener)
		return peer;

	set(req, TID, peer.own_id);
	*req = message(&peer, REQ);
	set(req, REQ_SERVICE, RDMA_PS_TCP << 16 | port_of(listener));
	set(req, REQ_GUID, 0x0200000000000041);
	set(req, REQ_QPN, peer.own_id);
	set(req, REQ_TIMEOUT, 20 << 3);
	set(req, REQ_OWN_TIMEOUT, 20 << 3 | 7);
	set(req, REQ_PKEY, 0xffff);
	set(req, REQ_MTU, IBV_MTU_1024 << 4 | 7);
	set(req, REQ_RETRIES, 15 << 4);
	set(req, REQ_LIDS, 0xffffffff);
	set(req, REQ_LOCAL_GID, GID(1 ^ PHANTOM_BITS));
	set(req, REQ_REMOTE_GID, GID(2));
	set(req, REQ_HOP_LIMIT, 64);
	set(req, REQ_ACK_TIMEOUT, 14 << 3);
	set(req, REQ_IP_VERSION, 4 << 4);
	set(req, REQ_PORT, 40000 + count);
	set(req, REQ_SOURCE, IPV4(1 ^ PHANTOM_BITS));
	set(req, REQ_DESTINATION, IPV4(2));
	return peer;
}

static struct rdma_cm_id *listen_at_b(void)
{
	return new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8);
}

static void send_request(struct peer *peer)
{
	struct event event;

	send_mad(peer->req);
	event = expect_cm(peer->listener, CONNECT_REQUEST);
	expect_eq(event.cm.param.conn.qp_num, peer->own_id);
	peer->id = event.cm.id;
}

static void get_accepted(struct peer *peer)
{
	struct rdma_conn_param *param = own_qp(peer->id);
	struct mad rep;

	expect(!rdma_accept(peer->id, param));
	rep = await(peer, REP);
	expect_eq(get(&rep, TID), get(&peer->req, TID));
	expect_eq(get(&rep, REP_QPN), param->qp_num);
	peer->their_id = get(&rep, LOCAL_ID);
	peer->their_qpn = param->qp_num;
}

static struct peer connected_peer(struct rdma_cm_id *listener)
{
	struct peer peer = new_peer(listener);

	send_request(&peer);
	get_accepted(&peer);
	send_mad(message(&peer, RTU));
	expect_cm(peer.id, ESTABLISHED);
	return peer;
}

static void part(struct peer *peer)
{
	send_mad(message(peer, DREQ));
	await(peer, DREP);
	expect_cm(peer->id, DISCONNECTED);
}

/* The sum of b's counters whose names are in @names, with spaces between. */
static u64 total(const char *names)
{
	char *rest = strdupa(names);
	u64 sum = 0;

	while (rest)
		sum += counter(&end_b, strsep(&rest, " "));
	return sum;
}

static void check_counted(struct frame f, const char *names)
{
	u64 before = total(names);

	send_frame(&f);
	wait_until(total(names) > before);
	expect_eq(total(names), before + 1);
}

#define expect_counted(mad, names)	marked(check_counted(frame_of(mad), names))
#define MALFORMED			"cm_drop_malformed"
#define UNEXPECTED			"cm_drop_unexpected"
#define DUPLICATE			"cm_duplicates"
#define IGNORED				UNEXPECTED " " DUPLICATE
#define REFUSED				MALFORMED " " UNEXPECTED " cm_no_listener"

/* Shows that the other cases' messages lack nothing but what they mean to. */
static void undamaged(void)
{
	u64 drops = total(REFUSED), received = total("cm_rcvd_msgs");
	struct peer peer = connected_peer(listen_at_b());

	part(&peer);
	expect_eq(total(REFUSED), drops);
	expect_eq(total("cm_rcvd_msgs"), received + 3);
}

static void malformed_requests(void)
{
	static const struct {
		int field;
		u64 value;
		const char *counters;
	} rows[] = {
		{ BASE_VERSION, 2, MALFORMED },
		{ CLASS, 3, MALFORMED },
		{ CLASS_VERSION, 1, MALFORMED },
		{ METHOD, 0x81, MALFORMED },
		{ KIND, 0, MALFORMED },
		{ KIND, 0xffff, MALFORMED },
		{ REQ_MTU, 0, MALFORMED },
		{ REQ_MTU, 15 << 4, MALFORMED },
		{ REQ_TIMEOUT, 20 << 3 | 3 << 1, REFUSED },
		{ REQ_SERVICE, ~0ULL, REFUSED },
		{ REQ_CMA_VERSION, 0xff, REFUSED },
		{ REQ_IP_VERSION, 5 << 4, REFUSED },
	};
	struct rdma_cm_id *listener = listen_at_b();

	for_each_row(row, rows) {
		struct mad req = new_peer(listener).req;

		note("byte %d = %#llx", row->field >> 4, row->value);
		set(&req, row->field, row->value);
		expect_counted(req, row->counters);
	}
	for (int cut = 4; cut <= MAD_LEN; cut *= 4) {
		struct frame f = frame_of(new_peer(listener).req);

		note("%d bytes short", cut);
		f.cut = cut;
		check_counted(f, MALFORMED);
	}
	note("afterwards");
	connected_peer(listener);
}

static void repeated_to_server(void)
{
	struct peer peer = new_peer(listen_at_b());
	struct mad rep;

	send_request(&peer);
	expect_counted(peer.req, DUPLICATE);
	await(&peer, MRA);
	get_accepted(&peer);

	expect_counted(peer.req, DUPLICATE);
	rep = await(&peer, REP);
	expect_eq(get(&rep, LOCAL_ID), peer.their_id);
	send_mad(message(&peer, RTU));
	expect_cm(peer.id, ESTABLISHED);
	expect_counted(message(&peer, RTU), IGNORED);
	expect_counted(peer.req, IGNORED);
	part(&peer);

	note("the DREP was lost");
	expect_counted(message(&peer, DREQ), IGNORED);
	await(&peer, DREP);

	note("in time-wait");
	expect_counted(peer.req, IGNORED);
	expect_counted(message(&peer, RTU), IGNORED);
	expect_counted(message(&peer, DREP), IGNORED);
	expect(!rdma_disconnect(peer.id));
	expect_cm(peer.id, TIMEWAIT_EXIT);
	expect_quiet(peer.id);
}

static struct peer called_peer(void)
{
	struct peer peer = new_peer(NULL);
	struct rdma_conn_param *param;

	peer.id = new_id(&end_b, RDMA_PS_TCP);
	resolve(peer.id, NULL, address(PHANTOM, 7));
	param = own_qp(peer.id);
	expect(!rdma_connect(peer.id, param));
	do
		peer.req = await(&peer, REQ);
	while (get(&peer.req, REQ_QPN) != param->qp_num);
	expect_eq(get(&peer.req, REQ_SERVICE), RDMA_PS_TCP << 16 | 7);
	expect_eq(get(&peer.req, REQ_PORT), port_of(peer.id));
	expect_eq(get(&peer.req, REQ_REMOTE_GID), GID(1 ^ PHANTOM_BITS));
	peer.their_id = get(&peer.req, LOCAL_ID);
	peer.their_qpn = param->qp_num;
	return peer;
}

static void repeated_to_client(void)
{
	u64 retries = total("cm_retries");
	struct peer peer = called_peer();
	struct mad again = await(&peer, REQ);

	expect(!memcmp(&again, &peer.req, sizeof(again)));
	wait_until(total("cm_retries") > retries);
	send_mad(message(&peer, MRA));
	send_mad(message(&peer, REP));
	expect_cm(peer.id, CONNECT_RESPONSE);
	expect_counted(message(&peer, REP), DUPLICATE);
	expect(!rdma_establish(peer.id));
	await(&peer, RTU);

	note("the RTU was lost");
	expect_counted(message(&peer, REP), DUPLICATE);
	await(&peer, RTU);
	expect_counted(message(&peer, MRA), IGNORED);
	expect_quiet(peer.id);

	note("the DREQ was lost");
	expect(!rdma_disconnect(peer.id));
	await(&peer, DREQ);
	again = await(&peer, DREQ);
	set(&peer.req, TID, get(&again, TID));
	send_mad(message(&peer, DREP));
	expect_cm(peer.id, DISCONNECTED);
	expect_counted(message(&peer, DREP), IGNORED);
}

static void late_answers(void)
{
	struct peer peer = called_peer();
	struct event event;

	send_mad(message(&peer, REJ));
	expect_cm_status(peer.id, REJECTED, REJECT_CONSUMER);
	expect_counted(message(&peer, REJ), IGNORED);
	expect_counted(message(&peer, REP), IGNORED);
	expect(!poll_cm_event(peer.id, &event) || event.cm.event == EVENT(TIMEWAIT_EXIT));

	note("the id has been destroyed");
	peer = called_peer();
	expect_ok(rdma_destroy_id(peer.id));
	for (enum kind kind = MRA; kind <= DREP; kind++)
		expect_counted(message(&peer, kind), IGNORED);
}

/* Knowing a part of what identifies a connection is not enough to end it. */
static void strangers(void)
{
	struct peer peer = connected_peer(listen_at_b()), wrong;
	struct frame f = frame_of(message(&peer, DREQ));

	f.source_error ^= 2;
	check_counted(f, UNEXPECTED);
	for (int i = 0; i < 3; i++) {
		wrong = peer;
		wrong.own_id ^= i == 0 ? BIT(30) : 0;
		wrong.their_id ^= i == 1;
		wrong.their_qpn ^= i == 2;
		note("field %d is wrong", i);
		expect_counted(message(&wrong, DREQ), UNEXPECTED);
	}
	note("afterwards");
	expect_counted(message(&peer, DREP), IGNORED);
	expect_counted(message(&peer, REP), IGNORED);
	expect_quiet(peer.id);
	part(&peer);
}

/* Bodies of noise behind good headers, half of them with the ids of a connection. */
static void noise(void)
{
	struct peer target = connected_peer(listen_at_b());
	struct peer bystander = connected_peer(listen_at_b());

	for (int round = 0; round < 400; round++) {
		struct mad mad = message(&target, REQ + below(12));
		size_t kept = below(2) ? 24 : 32;
		u64 before = total("cm_rcvd_msgs " MALFORMED);

		fill_random(mad.bytes + kept, MAD_LEN - kept);
		send_mad(mad);
		if (round % 8 == 0)
			wait_until(total("cm_rcvd_msgs " MALFORMED) > before);
	}
	part(&bystander);
	connected_peer(listen_at_b());
}

int main(int argc, char **argv)
{
	static const char why[] = "the in-tree CM has other counters";
	struct test_case cases[] = {
		CASE(undamaged),
		CASE(malformed_requests),
		CASE(repeated_to_server),
		CASE(repeated_to_client),
		CASE(late_answers),
		CASE(strangers),
		CASE(noise),
	};

	for_each_row(c, cases)
		c->keel_only = why;
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
