// SPDX-License-Identifier: GPL-2.0
/* Malformed, repeated and late CM messages, over the test's own link. */
#include "lib/mad.h"

/* The next message of a kind for the peer. Others pass, since b repeats itself when it likes. */
static struct mad await(struct peer *peer, enum kind kind)
{
	struct mad mad;

	wait_until(poll_mad(&mad) && mad_get(&mad, KIND) == kind &&
		   (kind == REQ || mad_get(&mad, REMOTE_ID) == peer->own_id));
	return mad;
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
	expect_eq(mad_get(&rep, TID), mad_get(&peer->req, TID));
	expect_eq(mad_get(&rep, REP_QPN), param->qp_num);
	peer->their_id = mad_get(&rep, LOCAL_ID);
	peer->their_qpn = param->qp_num;
}

static struct peer connected_peer(struct rdma_cm_id *listener)
{
	struct peer peer = new_peer(listener);

	send_request(&peer);
	get_accepted(&peer);
	send_mad(new_mad(&peer, RTU));
	expect_cm(peer.id, ESTABLISHED);
	return peer;
}

static void part(struct peer *peer)
{
	send_mad(new_mad(peer, DREQ));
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
		mad_set(&req, row->field, row->value);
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
	expect_eq(mad_get(&rep, LOCAL_ID), peer.their_id);
	send_mad(new_mad(&peer, RTU));
	expect_cm(peer.id, ESTABLISHED);
	expect_counted(new_mad(&peer, RTU), IGNORED);
	expect_counted(peer.req, IGNORED);
	part(&peer);

	note("the DREP was lost");
	expect_counted(new_mad(&peer, DREQ), IGNORED);
	await(&peer, DREP);

	note("in time-wait");
	expect_counted(peer.req, IGNORED);
	expect_counted(new_mad(&peer, RTU), IGNORED);
	expect_counted(new_mad(&peer, DREP), IGNORED);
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
	while (mad_get(&peer.req, REQ_QPN) != param->qp_num);
	expect_eq(mad_get(&peer.req, REQ_SERVICE), RDMA_PS_TCP << 16 | 7);
	expect_eq(mad_get(&peer.req, REQ_PORT), port_of(peer.id));
	expect_eq(mad_get(&peer.req, REQ_REMOTE_GID), GID(1 ^ PHANTOM_BITS));
	peer.their_id = mad_get(&peer.req, LOCAL_ID);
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
	send_mad(new_mad(&peer, MRA));
	send_mad(new_mad(&peer, REP));
	expect_cm(peer.id, CONNECT_RESPONSE);
	expect_counted(new_mad(&peer, REP), DUPLICATE);
	expect(!rdma_establish(peer.id));
	await(&peer, RTU);

	note("the RTU was lost");
	expect_counted(new_mad(&peer, REP), DUPLICATE);
	await(&peer, RTU);
	expect_counted(new_mad(&peer, MRA), IGNORED);
	expect_quiet(peer.id);

	note("the DREQ was lost");
	expect(!rdma_disconnect(peer.id));
	await(&peer, DREQ);
	again = await(&peer, DREQ);
	mad_set(&peer.req, TID, mad_get(&again, TID));
	send_mad(new_mad(&peer, DREP));
	expect_cm(peer.id, DISCONNECTED);
	expect_counted(new_mad(&peer, DREP), IGNORED);
}

static void late_answers(void)
{
	struct peer peer = called_peer();
	struct event event;

	send_mad(new_mad(&peer, REJ));
	expect_cm_status(peer.id, REJECTED, REJECT_CONSUMER);
	expect_counted(new_mad(&peer, REJ), IGNORED);
	expect_counted(new_mad(&peer, REP), IGNORED);
	expect(!poll_cm_event(peer.id, &event) || event.cm.event == EVENT(TIMEWAIT_EXIT));

	note("the id has been destroyed");
	peer = called_peer();
	expect_ok(rdma_destroy_id(peer.id));
	for (enum kind kind = MRA; kind <= DREP; kind++)
		expect_counted(new_mad(&peer, kind), IGNORED);
}

/* Knowing a part of what identifies a connection is not enough to end it. */
static void strangers(void)
{
	struct peer peer = connected_peer(listen_at_b()), wrong;
	struct frame f = frame_of(new_mad(&peer, DREQ));

	f.source_error ^= 2;
	check_counted(f, UNEXPECTED);
	for (int i = 0; i < 3; i++) {
		wrong = peer;
		wrong.own_id ^= i == 0 ? BIT(30) : 0;
		wrong.their_id ^= i == 1;
		wrong.their_qpn ^= i == 2;
		note("field %d is wrong", i);
		expect_counted(new_mad(&wrong, DREQ), UNEXPECTED);
	}
	note("afterwards");
	expect_counted(new_mad(&peer, DREP), IGNORED);
	expect_counted(new_mad(&peer, REP), IGNORED);
	expect_quiet(peer.id);
	part(&peer);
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
	};

	for_each_row(c, cases)
		c->keel_only = why;
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
