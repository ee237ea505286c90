// SPDX-License-Identifier: GPL-2.0
/* The calls of rdma_cm, with each of their allocations failing. See lib/sweep.h. */
#include <fcntl.h>
#include <rdma/rdma_cma_abi.h>

#include "lib/cm.h"
#include "lib/pair.h"
#include "lib/sweep.h"

/* The sizes are of what follows the header, and of a handle. */
#define HEADER(name, type) \
	.cmd = UCMA_CMD_##name, .in = sizeof(struct ucma_abi_##type) - 8, .out = sizeof(u32)

/* TCP calls a port taken when it has no memory to take it. */
static bool listens(int fd, const struct ucma_abi_listen *command)
{
	int err = write(fd, command, sizeof(*command)) < 0 ? errno : 0;

	return ok(err == EADDRINUSE ? ENOMEM : err);
}

/* Not through librdmacm, which fails a bind that has been done if the query after it fails. */
static void listener(void)
{
	struct ucma_abi_bind bind = { HEADER(BIND, bind), .addr_size = sizeof(struct sockaddr_in) };
	struct ucma_abi_create_id create = {
		HEADER(CREATE_ID, create_id), 1, (uintptr_t)&bind.id, RDMA_PS_TCP
	};
	struct ucma_abi_listen listen = { HEADER(LISTEN, listen), .backlog = 1 };
	struct ucma_abi_destroy_id destroy = { HEADER(DESTROY_ID, destroy_id), create.response };
	int fd;

	memcpy(&bind.addr, address_of(&end_a, 7471), bind.addr_size);
	while (sweeping()) {
		attempt((fd = open("/dev/infiniband/rdma_cm", O_RDWR)) >= 0);
		attempt(write(fd, &create, sizeof(create)) > 0);

		/* The lowest free handle is given, so an id that was left over would show. */
		expect_eq(bind.id, 0);
		attempt(write(fd, &bind, sizeof(bind)) > 0);
		attempt(listens(fd, &listen));
		destroy.id = bind.id;
		start_shortage();
		expect(write(fd, &destroy, sizeof(destroy)) > 0);
		end_shortage();
		close(fd);
	}
}

/* The resolver reports in an event. */
static bool resolved(struct rdma_cm_id *id, struct sockaddr *to)
{
	if (rdma_resolve_addr(id, NULL, to, RESOLVE_MS))
		return false;
	relent();
	return ok(-next_cm_event(id).cm.status);
}

/* A call that has been taken may still come to nothing, but then an event says so. */
static bool reaches(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct event event = next_cm_event(id);

	if (event.cm.event != type && !(struck() && event.cm.status))
		fail("%s with status %d", rdma_event_str(event.cm.event), event.cm.status);
	return event.cm.event == type;
}

static void connect_and_hang_up(struct rdma_cm_id *client, struct rdma_cm_id *listener)
{
	struct pair *p = new_pair(.unconnected = true);
	struct rdma_conn_param ours = { .qp_num = p->a.qp->qp_num };
	struct rdma_conn_param theirs = { .qp_num = p->b.qp->qp_num };
	struct rdma_cm_id *server;

	attempt(!rdma_connect(client, &ours));
	server = expect_cm(listener, CONNECT_REQUEST).cm.id;
	attempt(!rdma_accept(server, &theirs));
	if (reaches(client, over_iwarp() ? EVENT(ESTABLISHED) : EVENT(CONNECT_RESPONSE))) {
		attempt(over_iwarp() || !rdma_establish(client));
		expect_cm(server, ESTABLISHED);
		if (over_iwarp())
			expect_works(p);
		attempt(!rdma_disconnect(client));
		expect_cm(server, DISCONNECTED);
	}
	expect(!rdma_destroy_id(server));
	destroy_pair(p);
}

static void connection(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8), *client;
	struct sockaddr *to = address_of(&end_b, port_of(listener));
	struct rdma_event_channel *channel = new_channel(&end_a);

	while (sweeping()) {
		enter_netns(&end_a);
		expect(!rdma_create_id(channel, &client, &end_a, RDMA_PS_TCP));
		attempt(resolved(client, to));
		attempt(!rdma_resolve_route(client, RESOLVE_MS));
		expect_cm(client, ROUTE_RESOLVED);
		connect_and_hang_up(client, listener);
		expect(!rdma_destroy_id(client));
	}
}

static void roce_service_lookup(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP, address_of(&end_b, 0), 8);
	struct rdma_event_channel *channel = new_channel(&end_a);
	struct rdma_conn_param *param = own_qp(listener);
	struct rdma_cm_id *client, *server;

	while (sweeping()) {
		enter_netns(&end_a);
		expect(!rdma_create_id(channel, &client, &end_a, RDMA_PS_UDP));
		resolve(client, NULL, address_of(&end_b, port_of(listener)));
		attempt(!rdma_connect(client, param));
		server = expect_cm(listener, CONNECT_REQUEST).cm.id;
		attempt(!rdma_accept(server, param));
		reaches(client, EVENT(ESTABLISHED));
		expect(!rdma_destroy_id(server));
		expect(!rdma_destroy_id(client));
	}
}

static void roce_group(void)
{
	struct sockaddr *group = address(over_ipv4() ? "239.1.2.3" : "ff0e::123", 0);
	struct rdma_cm_id *id = new_id(&end_a, RDMA_PS_UDP);

	expect(!rdma_bind_addr(id, address_of(&end_a, 0)));
	while (sweeping()) {
		attempt(!rdma_join_multicast(id, group, NULL));
		expect_cm(id, MULTICAST_JOIN);
		expect_quiet(id);
		expect(!rdma_leave_multicast(id, group));
	}
}

static const struct test_case cases[] = {
	CASE(listener),
	CASE(connection),
	CASE(roce_service_lookup),
	CASE(roce_group),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
