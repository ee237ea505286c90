// SPDX-License-Identifier: GPL-2.0
/* Making connections with rdma_cm. The ends are those of topo_pair. */
#include <rdma/rdma_verbs.h>

#include "lib/cm.h"
#include "lib/nldev.h"

#define OPTION(name)	RDMA_OPTION_ID_##name

/* The room for private data in each message. */
#define REQ_ROOM	56
#define REP_ROOM	196
#define REJ_ROOM	148
#define SIDR_REQ_ROOM	180
#define SIDR_REP_ROOM	136

static u8 secret[256];

static struct rdma_conn_param *with_data(struct rdma_cm_id *id, size_t len)
{
	struct rdma_conn_param *param = own_qp(id);

	fill_random(secret, sizeof(secret));
	param->private_data = secret;
	param->private_data_len = len;
	return param;
}

/* A message has no length field, so the receiver gets all the room, padded with zeros. */
static void check_data(struct event event, size_t len, size_t room)
{
	expect_eq(event.len, room);
	expect(!memcmp(event.data, secret, len));
	while (len < room)
		expect_eq(event.data[len++], 0);
}

#define expect_data(...) marked(check_data(__VA_ARGS__))

static void private_data(void)
{
	static const struct {
		size_t req, rep;
	} rows[] = { { REQ_ROOM, REP_ROOM }, { 1, 1 }, { 0, 0 } };

	for_each_row(row, rows) {
		struct link link = new_link();
		struct event event;

		note("%zu and %zu bytes", row->req, row->rep);
		expect(!rdma_connect(link.client, with_data(link.client, row->req)));
		event = expect_cm(link.listener, CONNECT_REQUEST);
		expect_data(event, row->req, REQ_ROOM);
		link.server = event.cm.id;
		expect(!rdma_accept(link.server, with_data(link.server, row->rep)));
		expect_data(expect_cm(link.client, CONNECT_RESPONSE), row->rep, REP_ROOM);
		confirm(&link);
	}
}

static void too_much_private_data(void)
{
	struct link link = new_link();

	expect_errno(rdma_connect(link.client, with_data(link.client, REQ_ROOM + 1)), EINVAL);
	expect_errno(rdma_connect(link.client, with_data(link.client, 255)), EINVAL);
	request(&link);
	expect_errno(rdma_reject(link.server, secret, REJ_ROOM + 1), EINVAL);
	expect_errno(rdma_accept(link.server, with_data(link.server, REP_ROOM + 1)), EINVAL);
	reply(&link);
	confirm(&link);
}

static void rejection(void)
{
	struct link link = new_link();
	u64 before;

	request(&link);
	fill_random(secret, sizeof(secret));
	expect(!rdma_reject(link.server, secret, REJ_ROOM));
	expect_data(expect_cm_status(link.client, REJECTED, REJECT_CONSUMER), REJ_ROOM, REJ_ROOM);
	expect_errno(rdma_accept(link.server, own_qp(link.server)), EINVAL);

	note("the other reason that a program may give");
	link = new_link();
	request(&link);
	expect(!rdma_reject_ece(link.server, NULL, 0));
	expect_cm_status(link.client, REJECTED, 35);

	note("the client refuses the reply");
	link = new_link();
	request(&link);
	reply(&link);
	expect(!rdma_reject(at(link.client), secret, 5));
	expect_data(expect_cm_status(link.server, REJECTED, REJECT_CONSUMER), 5, REJ_ROOM);

	note("the listener has gone");
	link = new_link();
	expect_ok(rdma_destroy_id(link.listener));
	before = on_keel() ? counter(&end_b, "cm_no_listener") : 0;
	expect(!rdma_connect(link.client, own_qp(link.client)));
	expect_cm_status(link.client, REJECTED, REJECT_NO_LISTENER);
	if (on_keel())
		expect(counter(&end_b, "cm_no_listener") > before);
}

static bool same_address(struct sockaddr *x, struct sockaddr *y)
{
	return !memcmp(x, y, x->sa_family == AF_INET ? sizeof(struct sockaddr_in) :
						       sizeof(struct sockaddr_in6));
}

static void parameters(void)
{
	struct link link = new_link();
	struct rdma_conn_param mine = {
		.responder_resources = 2, .initiator_depth = 4,
		.retry_count = 5, .rnr_retry_count = 4,
	}, theirs = { .responder_resources = 4, .initiator_depth = 1, .rnr_retry_count = 6 };
	struct ibv_qp_attr client, server;
	struct event event;

	add_qp(link.client);
	expect(!rdma_connect(link.client, &mine));
	event = expect_cm(link.listener, CONNECT_REQUEST);
	link.server = event.cm.id;
	expect_eq(event.cm.param.conn.qp_num, link.client->qp->qp_num);
	expect_eq(event.cm.param.conn.responder_resources, 4);
	expect_eq(event.cm.param.conn.initiator_depth, 2);
	expect_eq(event.cm.param.conn.retry_count, 5);
	expect(same_address(rdma_get_peer_addr(link.server),
			    address_of(&end_a, port_of(link.client))));
	expect(same_address(rdma_get_local_addr(link.server), rdma_get_peer_addr(link.client)));
	expect(!strcmp(link.client->verbs->device->name, end_a.name));
	expect(!strcmp(link.server->verbs->device->name, end_b.name));

	add_qp(link.server);
	expect(!rdma_accept(link.server, &theirs));
	expect_cm(link.client, ESTABLISHED);
	confirm(&link);
	client = qp_attr_of(link.client);
	server = qp_attr_of(link.server);
	expect_eq(client.dest_qp_num, link.server->qp->qp_num);
	expect_eq(server.dest_qp_num, link.client->qp->qp_num);
	expect_eq(client.max_rd_atomic, 4);
	expect_eq(client.max_dest_rd_atomic, 1);
	expect_eq(client.retry_cnt, 5);
	expect_eq(server.retry_cnt, 5);
	expect_eq(client.rnr_retry, 6);
	expect_eq(server.rnr_retry, 4);
}

static void datagram_service(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP, address_of(&end_b, 0), 8);
	struct sockaddr *to = address_of(&end_b, port_of(listener));
	struct rdma_cm_id *client = new_client(RDMA_PS_UDP, to);
	struct rdma_conn_param *param;
	struct event event;

	expect_errno(rdma_connect(client, with_data(client, SIDR_REQ_ROOM + 1)), EINVAL);
	expect(!rdma_connect(client, with_data(client, SIDR_REQ_ROOM)));
	event = expect_cm(listener, CONNECT_REQUEST);
	expect_data(event, SIDR_REQ_ROOM, SIDR_REQ_ROOM);
	expect_errno(rdma_accept(event.cm.id, with_data(event.cm.id, SIDR_REP_ROOM + 1)), EINVAL);
	param = with_data(event.cm.id, SIDR_REP_ROOM);
	expect(!rdma_accept(event.cm.id, param));
	event = expect_cm(client, ESTABLISHED);
	expect_data(event, SIDR_REP_ROOM, SIDR_REP_ROOM);
	expect_eq(event.cm.param.ud.qp_num, param->qp_num);
	expect_eq(event.cm.param.ud.qkey, RDMA_UDP_QKEY);
	expect(!memcmp(&event.cm.param.ud.ah_attr.grh.dgid, &end_b.gid, sizeof(end_b.gid)));

	/* The status is that of the SIDR reply: 2 for a refusal, 1 for an unknown service. */
	client = new_client(RDMA_PS_UDP, to);
	expect(!rdma_connect(client, own_qp(client)));
	expect(!rdma_reject(expect_cm(listener, CONNECT_REQUEST).cm.id, NULL, 0));
	expect_cm_status(client, UNREACHABLE, 2);

	expect_ok(rdma_destroy_id(listener));
	client = new_client(RDMA_PS_UDP, to);
	expect(!rdma_connect(client, own_qp(client)));
	expect_cm_status(client, UNREACHABLE, 1);
}

static void check_reaches(const char *text, struct rdma_cm_id *listener, bool reaches)
{
	struct sockaddr *to = address(text, port_of(listener));
	struct link link = { listener, new_client(RDMA_PS_TCP, to) };

	if (reaches) {
		request(&link);
		expect(same_address(rdma_get_local_addr(link.server), to));
		reply(&link);
		confirm(&link);
	} else {
		expect(!rdma_connect(link.client, own_qp(link.client)));
		expect_cm_status(link.client, REJECTED, REJECT_NO_LISTENER);
	}
}

static void wildcards(void)
{
	static const struct {
		const char *bound;
		int afonly, bindv6only;
		bool ipv4, ipv6;
	} rows[] = {
		{ "0.0.0.0", -1, 0, true, false },
		{ "::", -1, 0, true, true },
		{ "::", 1, 0, false, true },
		{ "::", -1, 1, false, true },
		{ "::", 0, 1, true, true },
		{ "192.0.2.2", -1, 0, true, false },
		{ "2001:db8::2", -1, 0, false, true },
	};

	for_each_row(row, rows) {
		struct rdma_cm_id *listener;

		note("%s, AFONLY %d, bindv6only %d", row->bound, row->afonly, row->bindv6only);
		enter_netns(&end_b);
		write_file(row->bindv6only ? "1" : "0", "/proc/sys/net/ipv6/bindv6only");
		listener = new_id(&end_b, RDMA_PS_TCP);
		write_file("0", "/proc/sys/net/ipv6/bindv6only");
		if (row->afonly >= 0)
			expect_ok(set_flag(listener, OPTION(AFONLY), row->afonly));
		expect(!rdma_bind_addr(listener, address(row->bound, 0)));
		expect(!rdma_listen(listener, 8));
		check_reaches("192.0.2.2", listener, row->ipv4);
		check_reaches("2001:db8::2", listener, row->ipv6);
	}
}

static int try_bind(struct end *end, enum rdma_port_space space, const char *text, u16 port,
		    int option)
{
	struct rdma_cm_id *id = new_id(end, space);

	if (option)
		expect_ok(set_flag(id, option, 1));
	return rdma_bind_addr(id, address(text, port)) ? errno : 0;
}

static void port_conflicts(void)
{
	static const struct {
		const char *first, *second;
		int option, err;
	} rows[] = {
		{ "192.0.2.2", "192.0.2.2", 0, EADDRINUSE },
		{ "192.0.2.2", "0.0.0.0", 0, EADDRINUSE },
		{ "0.0.0.0", "192.0.2.2", 0, EADDRINUSE },
		{ "::", "0.0.0.0", 0, EADDRINUSE },
		{ "::", "0.0.0.0", OPTION(AFONLY), 0 },
		{ "192.0.2.2", "2001:db8::2", 0, 0 },
		{ "192.0.2.2", "192.0.2.2", OPTION(REUSEADDR), 0 },
		{ "192.0.2.2", "192.0.2.1", 0, EADDRNOTAVAIL },
	};
	u16 port = 5000;

	for_each_row(row, rows) {
		note("%s and then %s, option %d", row->first, row->second, row->option);
		expect_ok(try_bind(&end_b, RDMA_PS_TCP, row->first, ++port, row->option));
		expect_eq(try_bind(&end_b, RDMA_PS_TCP, row->second, port, row->option), row->err);
	}

	note("each port space and namespace has its own ports");
	expect_ok(try_bind(&end_b, RDMA_PS_TCP, "0.0.0.0", ++port, 0));
	expect_ok(try_bind(&end_b, RDMA_PS_UDP, "0.0.0.0", port, 0));
	expect_ok(try_bind(&end_a, RDMA_PS_TCP, "0.0.0.0", port, 0));
}

static void privileged_port(void)
{
	struct rdma_cm_id *id;

	enter_netns(&end_b);
	drop_privilege();
	expect(!rdma_create_id(must(rdma_create_event_channel()), &id, NULL, RDMA_PS_TCP));
	expect_errno(rdma_bind_addr(id, address("0.0.0.0", 1023)), EACCES);
	expect_ok(rdma_bind_addr(id, address("0.0.0.0", 1024)));
}

/* Ids may share a port to connect from it, but a listener has its port alone. */
static void reused_address(void)
{
	struct rdma_cm_id *ids[2];

	for_each_row(id, ids) {
		*id = new_id(&end_b, RDMA_PS_TCP);
		expect_ok(set_flag(*id, OPTION(REUSEADDR), 1));
		expect(!rdma_bind_addr(*id, address_of(&end_b, 5100)));
	}
	expect_errno(rdma_listen(ids[0], 8), EADDRINUSE);
	expect_ok(rdma_destroy_id(ids[1]));
	expect(!rdma_listen(ids[0], 8));
	expect_eq(try_bind(&end_b, RDMA_PS_TCP, "192.0.2.2", 5100, OPTION(REUSEADDR)), EADDRINUSE);
}

/* Connects with QPs, and sends a message of several packets from each end. */
static void exchange_data(struct link *link)
{
	static u8 buffers[2][3000];
	struct ibv_wc wc;

	add_qp(link->client);
	request(link);
	add_qp(link->server);
	reply(link);
	confirm(link);
	for (int i = 0; i < 2; i++) {
		struct rdma_cm_id *from = i ? link->server : link->client;
		struct rdma_cm_id *to = i ? link->client : link->server;
		size_t len = sizeof(buffers[0]);

		fill_random(buffers, sizeof(buffers));
		expect_ok(rdma_post_recv(to, NULL, buffers[1], len,
					 must(rdma_reg_msgs(to, buffers[1], len))));
		expect_ok(rdma_post_send(from, NULL, buffers[0], len,
					 must(rdma_reg_msgs(from, buffers[0], len)), 0));
		wait_until(ibv_poll_cq(to->recv_cq, 1, &wc) == 1);
		expect_eq(wc.status, IBV_WC_SUCCESS);
		expect(!memcmp(buffers[0], buffers[1], len));
	}
}

static void tos_and_ack_timeout(void)
{
	struct link link = { new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8),
			     new_id(&end_a, RDMA_PS_TCP) };

	expect_ok(set_byte(link.client, OPTION(TOS), 0x68));
	expect_ok(set_byte(link.client, OPTION(ACK_TIMEOUT), 21));
	resolve(link.client, NULL, address_of(&end_b, port_of(link.listener)));
	exchange_data(&link);
	expect_eq(qp_attr_of(link.client).ah_attr.grh.traffic_class, 0x68);
	expect_eq(qp_attr_of(link.server).ah_attr.grh.traffic_class, 0x68);
	expect_eq(qp_attr_of(link.client).timeout, 21);

	expect_errno(set_flag(link.listener, OPTION(TOS), 0), EINVAL);
	expect_errno(set_byte(link.listener, OPTION(REUSEADDR), 0), EINVAL);
	expect_errno(set_flag(link.listener, OPTION(AFONLY), 1), EINVAL);
	expect_errno(set_byte(new_id(&end_a, RDMA_PS_UDP), OPTION(ACK_TIMEOUT), 14), EINVAL);
}

static void differing_mtus(void)
{
	static const struct {
		int a, b;
		enum ibv_mtu agreed;
	} rows[] = { { 9000, 1500, IBV_MTU_1024 }, { 9000, 9000, IBV_MTU_4096 },
		     { 1500, 9000, IBV_MTU_1024 }, { 1500, 1500, IBV_MTU_1024 } };
	int a = 1500, b = 1500;

	for_each_row(row, rows) {
		struct link link;

		note("MTUs %d and %d", row->a, row->b);
		if (a != row->a)
			ip(&end_a, "link set %s mtu %d", netdev_of(&end_a), row->a);
		if (b != row->b)
			ip(&end_b, "link set %s mtu %d", netdev_of(&end_b), row->b);
		a = row->a;
		b = row->b;
		link = new_link();
		exchange_data(&link);
		expect_eq(qp_attr_of(link.client).path_mtu, row->agreed);
		expect_eq(qp_attr_of(link.server).path_mtu, row->agreed);
		expect_quiet(link.listener);
	}
}

/* What does not fit is dropped and not refused, so every client gets in by trying again. */
static void backlog_flood(void)
{
	enum { BACKLOG = 8 };
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), BACKLOG);
	u64 drops = counter(&end_b, "cm_drop_backlog");
	struct rdma_cm_id *clients[4 * BACKLOG];
	struct rdma_conn_param *params[ARRAY_SIZE(clients)];
	bool seen[ARRAY_SIZE(clients)] = {};

	for (u8 i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i] = new_client(RDMA_PS_TCP, address_of(&end_b, port_of(listener)));
		params[i] = with_data(clients[i], 1);
	}
	for (u8 i = 0; i < ARRAY_SIZE(clients); i++) {
		secret[0] = i;
		expect(!rdma_connect(clients[i], params[i]));
	}
	wait_until(counter(&end_b, "cm_drop_backlog") >= drops + ARRAY_SIZE(clients) - BACKLOG);
	enter_netns(&end_b);
	expect_eq(resource_count(&end_b, "cm_id"), 1 + BACKLOG);

	for_each_row(client, clients) {
		struct event event = expect_cm(listener, CONNECT_REQUEST);

		expect(event.data[0] < ARRAY_SIZE(clients) && !seen[event.data[0]]);
		seen[event.data[0]] = true;
		expect(!rdma_accept(event.cm.id, own_qp(event.cm.id)));
	}
	for_each_row(client, clients)
		expect_cm(*client, CONNECT_RESPONSE);
	expect_quiet(listener);
}

static void migrate(struct rdma_cm_id *id)
{
	struct rdma_event_channel *old = id->channel;

	wait_until(readable(old->fd));
	expect(!rdma_migrate_id(id, new_channel(id->context)));
	expect(!readable(old->fd));
	rdma_destroy_event_channel(old);
}

/* Events that are waiting move with the id, in their order, and outlive the old channel. */
static void migration(void)
{
	struct link link = { new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8),
			     new_id(&end_a, RDMA_PS_TCP) };

	expect(!rdma_resolve_addr(link.client, NULL, address_of(&end_b, port_of(link.listener)),
				  RESOLVE_MS));
	migrate(link.client);
	expect_cm(link.client, ADDR_RESOLVED);
	expect(!rdma_resolve_route(link.client, RESOLVE_MS));
	expect_cm(link.client, ROUTE_RESOLVED);

	note("a listener with a request");
	expect(!rdma_connect(link.client, own_qp(link.client)));
	migrate(link.listener);
	link.server = expect_cm(link.listener, CONNECT_REQUEST).cm.id;
	reply(&link);

	note("two events");
	expect(!rdma_establish(at(link.client)));
	wait_until(readable(link.server->channel->fd));
	expect(!rdma_disconnect(link.client));
	expect_cm(link.client, DISCONNECTED);
	expect(!rdma_migrate_id(link.server, new_channel(&end_b)));
	expect_quiet(link.listener);
	expect_cm(link.server, ESTABLISHED);
	expect_cm(link.server, DISCONNECTED);
}

static bool is_member(void)
{
	enter_netns(&end_a);
	return strstr(read_file("/proc/self/net/igmp"), "0100FCE9");
}

/* A member that only sends must not draw the group's traffic to its link. */
static void multicast_membership(void)
{
	struct rdma_cm_join_mc_attr_ex attr = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.addr = address("233.252.0.1", 0),
	};
	union ibv_gid group = parse_gid("233.252.0.1");

	for (int send_only = 0; send_only < 2; send_only++) {
		struct rdma_cm_id *id = new_id(&end_a, RDMA_PS_UDP);
		struct event event;

		note("send-only %d", send_only);
		expect(!rdma_bind_addr(id, address("192.0.2.1", 0)));
		attr.join_flags = send_only ? RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER :
					      RDMA_MC_JOIN_FLAG_FULLMEMBER;
		expect(!rdma_join_multicast_ex(id, &attr, NULL));
		event = expect_cm(id, MULTICAST_JOIN);
		expect_eq(event.cm.param.ud.qp_num, 0xffffff);
		expect_eq(event.cm.param.ud.qkey, RDMA_UDP_QKEY);
		expect(!memcmp(&event.cm.param.ud.ah_attr.grh.dgid, &group, sizeof(group)));
		expect_eq(is_member(), !send_only);
		expect_ok(rdma_leave_multicast(id, attr.addr));
		expect(!is_member());

		expect(!rdma_join_multicast_ex(id, &attr, NULL));
		expect_ok(rdma_destroy_id(id));
		wait_until(!is_member());
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(private_data),
		CASE(too_much_private_data, "an in-tree id is of no more use after the refusal"),
		CASE(rejection),
		CASE(parameters),
		CASE(datagram_service, "an in-tree id is of no more use after a refusal"),
		CASE(wildcards, "the in-tree CM gives another reason for rejecting"),
		CASE(port_conflicts, "it needs two namespaces"),
		CASE(privileged_port),
		CASE(reused_address, "it needs two namespaces"),
		CASE(tos_and_ack_timeout),
		CASE(differing_mtus, "the in-tree CM does not compare MTUs"),
		CASE(backlog_flood, "the in-tree CM has no such counter"),
		CASE(migration, "the in-tree CM answers a DREQ only when its program does"),
		CASE(multicast_membership),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
