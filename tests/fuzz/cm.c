// SPDX-License-Identifier: GPL-2.0
/* CM messages from the phantom, while a program at end b listens, connects and hangs up. */
#include "lib/mad.h"
#include "util.h"

#define MAX_PEERS	24
#define OWN_QPN		0x4444

static struct rdma_event_channel *channel;
static struct rdma_cm_id *listeners[2];		/* for connections, and for lookups */
static struct peer peers[MAX_PEERS];
static size_t peer_count;

static struct peer *latest(void)
{
	return &peers[peer_count ? peer_count - 1 : 0];
}

/* What b sends tells the peer what b calls the connection. */
static void hear_messages(void)
{
	struct mad mad;

	while (poll_mad(&mad)) {
		enum kind kind = mad_get(&mad, KIND);

		for (struct peer *peer = peers; peer < peers + peer_count; peer++)
			if (kind != SIDR_REP && mad_get(&mad, REMOTE_ID) == peer->own_id)
				peer->their_id = peer->their_id ?: mad_get(&mad, LOCAL_ID);
		if ((kind == REQ || kind == SIDR_REQ) && !latest()->listener)
			latest()->their_id = mad_get(&mad, LOCAL_ID);
	}
}

static void hear(void)
{
	struct event event;

	settle();
	hear_messages();
	while (poll_cm_event(*listeners, &event)) {
		if (event.cm.event > EVENT(ROUTE_ERROR))
			got_through();
		if (event.cm.event != EVENT(CONNECT_REQUEST))
			continue;
		if (latest()->id || !peer_count)
			expect_ok(rdma_destroy_id(event.cm.id));
		else
			latest()->id = event.cm.id;
	}
}

static void say(struct mad mad)
{
	size_t length = one_of(MAD_LEN, 48, 80, 200);
	struct frame f;

	spoil_wire(mad.bytes, length);
	f = frame_of(mad);
	if (rarely()) {
		f.cut = 4 * pick(4);
		f.source_error ^= pick(2) << 1;
		spoil_wire(f.body, 8);
	}
	send_frame(&f);
	if (!rarely())
		hear();
}

static struct peer *add_peer(struct rdma_cm_id *listener)
{
	expect(peer_count < MAX_PEERS);
	peers[peer_count] = new_peer(listener);
	peers[peer_count].their_qpn = OWN_QPN;
	return &peers[peer_count++];
}

static void call_in(void)
{
	struct peer *peer = add_peer(listeners[0]);

	mad_set(&peer->req, REQ_MTU, one_of(IBV_MTU_1024, IBV_MTU_256, IBV_MTU_4096) << 4);
	mad_set(&peer->req, REQ_TIMEOUT, number(20 << 3));
	say(peer->req);
}

/* It has the same IP header as a request, at another place. */
static void look_up(void)
{
	struct peer *peer = add_peer(listeners[1]);
	struct mad mad = new_mad(peer, SIDR_REQ);

	mad_set(&mad, REQ_SERVICE, number(RDMA_PS_UDP << 16 | port_of(peer->listener)));
	memcpy(mad.bytes + 24 + 16, peer->req.bytes + 24 + 140, 36);
	peer->req = mad;
	say(mad);
}

static struct rdma_conn_param *some_param(void)
{
	static const u8 data[256];
	static struct rdma_conn_param param;

	param = (struct rdma_conn_param){ data, one_of(0, 8, 56), 1, 1, .qp_num = OWN_QPN };
	return &param;
}

static void call_out(void)
{
	enum rdma_port_space space = one_of(RDMA_PS_TCP, RDMA_PS_UDP);
	struct sockaddr *phantom = address(PHANTOM, 7);
	struct peer *peer = add_peer(NULL);

	expect_ok(rdma_create_id(channel, &peer->id, &end_b, space));
	expect_ok(rdma_resolve_addr(peer->id, NULL, phantom, RESOLVE_MS));
	free(phantom);
	wait_until((hear(), peer->id->verbs));
	expect_ok(rdma_resolve_route(peer->id, RESOLVE_MS));
	hear();
	rdma_connect(peer->id, some_param());
	hear();
}

/* Mostly the latest. */
static struct peer *some_peer(void)
{
	size_t back = one_of(0, 1, 0, 0, 2);

	if (!peer_count)
		plainly(call_in);
	return &peers[peer_count - 1 - back % peer_count];
}

static void message(void)
{
	enum kind kind = one_of(RTU, REP, DREQ, DREP, MRA, REJ, SIDR_REP, REQ);
	struct peer *peer = some_peer();
	struct mad mad = kind == REQ ? peer->req : new_mad(peer, kind);

	if (kind == MRA)
		mad_set(&mad, MRA_TIMEOUT, (22 + pick(32)) << 3);
	if (kind == REJ) {
		mad_set(&mad, REJ_REASON, one_of(REJECT_CONSUMER, 26, 26, REJECT_TIMEOUT, 999));
		mad_set(&mad, BODY(9, 1), 1 << 1);		/* one byte of detail: */
		mad_set(&mad, BODY(12, 1), pick(6) << 4);	/* an MTU, for reason 26 */
	}
	if (kind == SIDR_REP) {
		mad_set(&mad, LOCAL_ID, peer->their_id);
		mad_set(&mad, REMOTE_ID, pick(3) << 24);	/* the status */
	}
	say(mad);
}

static void accept_id(void)
{
	struct peer *peer = some_peer();

	if (peer->id && peer->listener)
		rdma_accept(peer->id, some_param());
	else if (peer->id)
		rdma_establish(peer->id);
	hear();
}

static void hang_up_id(void)
{
	struct peer *peer = some_peer();

	if (peer->id && pick(2))
		rdma_reject(peer->id, "no", 2);
	else if (peer->id)
		rdma_disconnect(peer->id);
	hear();
}

static void destroy_id(void)
{
	struct peer *peer = some_peer();

	expect_ok(peer->id ? rdma_destroy_id(peer->id) : 0);
	peer->id = NULL;
}

static void set_up(void)
{
	listeners[0] = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 2);
	listeners[1] = new_listener(RDMA_PS_UDP, address_of(&end_b, 0), 2);
	channel = listeners[0]->channel;
	expect_ok(rdma_migrate_id(listeners[1], channel));
}

/* The rejection keeps b from repeating itself through the inputs that follow. */
static void end(void)
{
	hear();
	for (; peer_count; peer_count--) {
		send_mad(new_mad(latest(), REJ));
		destroy_id();
	}
}

const struct target cm_target = {
	"cm", 40,
	ACTIONS(ACTION(message), ACTION(message), ACTION(message), ACTION(call_in), ACTION(look_up),
		ACTION(call_out), ACTION(accept_id), ACTION(hang_up_id), ACTION(destroy_id)),
	SEEDS("call_in message:07 accept_id message message:02 hang_up_id",
	      "call_out message:04 message:01 accept_id hang_up_id message:03",
	      "call_out message:05000101 message:05", "look_up accept_id call_out:01 message:06"),
	set_up, NULL, end,
};
