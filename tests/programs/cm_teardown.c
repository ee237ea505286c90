// SPDX-License-Identifier: GPL-2.0
/* The ways in which an rdma_cm id or its connection ends. The ends are those of topo_pair. */
#include <signal.h>
#include <sys/wait.h>

#include "lib/cm.h"
#include "lib/nldev.h"

enum stage { UNREAD, REQUESTED, REPLIED, ESTABLISHED, DISCONNECTING, STAGES };

static const char *const stage_names[] = {
	"request unread", "request read", "replied", "established", "disconnecting",
};

static struct link link_at(enum stage stage)
{
	struct link link = new_link();

	if (stage == UNREAD) {
		expect(!rdma_connect(link.client, own_qp(link.client)));
		wait_until(readable(link.listener->channel->fd));
		return link;
	}
	request(&link);
	if (stage >= REPLIED)
		reply(&link);
	if (stage >= ESTABLISHED)
		confirm(&link);
	return link;
}

/* Leaves the channel to a process of its own, and kills that. */
static void kill_owner(struct rdma_cm_id *id)
{
	pid_t pid = fork();

	if (!pid)
		pause();
	expect(pid > 0);
	close(id->channel->fd);
	kill_child(pid);
}

static void destroy(struct rdma_cm_id *id)
{
	expect_ok(rdma_destroy_id(id));
}

/* Also a clock: time-wait outlasts the first retries of whatever was sent before it. */
static void pass_time_wait(void)
{
	struct link link = connected_link();

	hang_up(&link);
	expect_cm(link.client, TIMEWAIT_EXIT);
	expect_cm(link.server, TIMEWAIT_EXIT);
	expect_quiet(link.client);
	expect_quiet(link.server);
}

static void expect_rejected(struct rdma_cm_id *id)
{
	struct event event = next_cm_event(id);

	expect_eq(event.cm.event, EVENT(REJECTED));
	expect(event.cm.status == REJECT_CONSUMER || event.cm.status == REJECT_TIMEOUT);
}

/*
 * The client went before the server had accepted. The server may never see the request, may
 * be unable to accept it, or may be told after accepting.
 */
static void expect_request_void(struct link *link)
{
	struct event event;

	if (!link->server) {
		if (!poll_cm_event(link->listener, &event))
			return;
		expect_eq(event.cm.event, EVENT(CONNECT_REQUEST));
		link->server = event.cm.id;
	}
	if (!rdma_accept(link->server, own_qp(link->server)))
		expect_eq(next_cm_event(link->server).cm.event, EVENT(REJECTED));
}

/* Returns an id on the channel that is left. */
static struct rdma_cm_id *lose_one_end(enum stage stage, bool client,
				       void (*end)(struct rdma_cm_id *))
{
	struct link link = link_at(stage);
	struct rdma_cm_id *passive = link.server ?: link.listener;
	struct rdma_cm_id *victim = client ? link.client : passive;
	struct rdma_cm_id *survivor = client ? passive : link.client;

	if (stage == DISCONNECTING)
		expect(!rdma_disconnect(at(victim)));
	end(victim);

	if (stage >= ESTABLISHED) {
		expect_cm(survivor, DISCONNECTED);
		expect(!rdma_disconnect(survivor));
	} else if (client && stage < REPLIED) {
		expect_request_void(&link);
	} else {
		expect_rejected(survivor);
	}
	return survivor;
}

static void one_terminal_event(void)
{
	struct rdma_cm_id *survivors[4 * STAGES];
	struct event event;

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < ARRAY_SIZE(survivors); i++) {
			bool client = i & 1, killed = i & 2;

			note("%s, the %s is %s", stage_names[i / 4], client ? "client" : "server",
			     killed ? "killed" : "destroyed");
			if (!pass) {
				survivors[i] = lose_one_end(i / 4, client,
							    killed ? kill_owner : destroy);
				continue;
			}
			if (i / 4 >= ESTABLISHED)
				expect_cm(survivors[i], TIMEWAIT_EXIT);
			else if (poll_cm_event(survivors[i], &event))
				expect_eq(event.cm.event, EVENT(TIMEWAIT_EXIT));
			expect_quiet(survivors[i]);
		}
		if (!pass)
			pass_time_wait();
	}
}

static void both_disconnect_at_once(void)
{
	struct link link = connected_link();

	expect(!rdma_disconnect(link.client));
	expect(!rdma_disconnect(link.server));
	expect_cm(link.client, DISCONNECTED);
	expect_cm(link.server, DISCONNECTED);
	expect_cm(link.client, TIMEWAIT_EXIT);
	expect_cm(link.server, TIMEWAIT_EXIT);
}

static u64 ids_at_a(void)
{
	enter_netns(&end_a);
	return resource_count(&end_a, "cm_id");
}

/* Nobody has 192.0.2.99, so the first of these is still asking for it when it ends. */
static void before_connecting(void)
{
	wait_until(!ids_at_a());
	for (int i = 0; i < 6; i++) {
		struct rdma_cm_id *id = new_id(&end_a, RDMA_PS_TCP);
		int steps = i / 2, fd = id->channel->fd;

		note("%d steps, %s", steps, i & 1 ? "killed" : "destroyed");
		expect(!rdma_resolve_addr(id, address("192.0.2.1", 5200),
					  address(steps ? "192.0.2.2" : "192.0.2.99", 1),
					  RESOLVE_MS));
		if (steps > 1) {
			expect_cm(id, ADDR_RESOLVED);
			expect(!rdma_resolve_route(id, RESOLVE_MS));
		}
		if (steps)
			wait_until(readable(id->channel->fd));
		if (i & 1) {
			kill_owner(id);
		} else {
			destroy(id);
			expect(!readable(fd));
		}
		wait_until(!ids_at_a());
	}
}

static void resolver_times_out(void)
{
	struct rdma_cm_id *id = new_id(&end_a, RDMA_PS_TCP);

	expect(!rdma_resolve_addr(id, NULL, address("192.0.2.98", 1), 50));
	expect_cm_status(id, ADDR_ERROR, -ETIMEDOUT);

	note("the id is still of use");
	resolve(id, NULL, address("192.0.2.2", 1));
	expect_quiet(id);
}

/* The answer for one neighbour completes only those that wait for it. */
static void neighbour_appears(void)
{
	struct rdma_cm_id *lucky = new_id(&end_a, RDMA_PS_TCP);
	struct rdma_cm_id *other = new_id(&end_a, RDMA_PS_TCP);
	const char *netdev = netdev_of(&end_a);

	write_file("100", "/proc/sys/net/ipv4/neigh/%s/mcast_solicit", netdev);
	expect(!rdma_resolve_addr(lucky, NULL, address("192.0.2.97", 1), RESOLVE_MS));
	expect(!rdma_resolve_addr(other, NULL, address("192.0.2.96", 1), RESOLVE_MS));
	expect_quiet(lucky);
	ip(&end_a, "neigh replace 192.0.2.97 lladdr 02:00:00:00:00:97 dev %s", netdev);
	expect_cm(lucky, ADDR_RESOLVED);
	expect_quiet(other);
}

static void address_change(void)
{
	struct rdma_cm_id *wildcard = new_listener(RDMA_PS_TCP, address("0.0.0.0", 0), 8);
	struct link link, bystanders = connected_link();

	ip(&end_b, "addr add 192.0.2.7/24 dev %s", netdev_of(&end_b));
	link.listener = new_listener(RDMA_PS_TCP, address("192.0.2.7", 0), 8);
	link.client = new_client(RDMA_PS_TCP, address("192.0.2.7", port_of(link.listener)));
	request(&link);
	reply(&link);
	confirm(&link);
	expect(!rdma_migrate_id(link.server, new_channel(&end_b)));

	ip(&end_b, "addr del 192.0.2.7/24 dev %s", netdev_of(&end_b));
	expect_cm(link.listener, ADDR_CHANGE);
	expect_cm(link.server, ADDR_CHANGE);
	expect_quiet(link.listener);
	expect_quiet(bystanders.server);
	expect_quiet(wildcard);
}

static void run_rdma(const char *line)
{
	enter_netns(&end_b);
	expect_ok(system(line));
}

/* The device goes without waiting for anyone, and a wildcard listener serves its successor. */
static void device_removal(void)
{
	struct rdma_cm_id *wildcard = new_listener(RDMA_PS_TCP, address("0.0.0.0", 0), 8);
	struct link link = connected_link(), pending = link_at(REQUESTED), unread = link_at(UNREAD);
	struct rdma_cm_id *bound = new_id(&end_b, RDMA_PS_UDP);
	struct rdma_conn_param *param = own_qp(pending.server);
	struct rdma_cm_id *ids[] = { link.server, link.listener, bound };

	expect(!rdma_bind_addr(bound, address_of(&end_b, 0)));
	expect(!rdma_migrate_id(link.server, new_channel(&end_b)));
	run_rdma("exec rdma link delete rb");
	for_each_row(id, ids) {
		note("id %td", id - ids);
		expect_cm(*id, DEVICE_REMOVAL);
		expect_quiet(*id);
		expect(rdma_listen(*id, 8));
		destroy(*id);
	}

	note("the peers");
	expect(rdma_accept(pending.server, param));
	expect_cm(link.client, DISCONNECTED);
	expect_rejected(pending.client);
	expect_rejected(unread.client);

	note("the next device");
	expect_quiet(wildcard);
	run_rdma("exec rdma link add rb type rxe netdev vb");
	open_end(&end_b);
	link = (struct link){
		wildcard, new_client(RDMA_PS_TCP, address("192.0.2.2", port_of(wildcard))),
	};
	request(&link);
	reply(&link);
	confirm(&link);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(before_connecting),
		CASE(one_terminal_event, "the in-tree time-wait lasts many seconds"),
		CASE(both_disconnect_at_once, "the in-tree time-wait lasts many seconds"),
		CASE(resolver_times_out),
		CASE(neighbour_appears),
		CASE(address_change, "the in-tree CM reports only a bond's failover"),
		CASE(device_removal, "the in-tree stack waits for the process"),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
