// SPDX-License-Identifier: GPL-2.0
/*
 * What rdma_cm ids are told when a MAC on their path changes. An id on a card gets an
 * event, and one on a software device gets none. The caller restores the MACs.
 */
#include <limits.h>

#include "lib/cm.h"

static bool is_card(const struct end *end)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/device/vendor", end->name);
	return !access(path, F_OK);
}

/* Cases run one after the other on the same interfaces, and each needs a MAC that is new. */
static void change_mac(const struct end *end, const char *netdev)
{
	static u8 count;
	pid_t pid = getpid();

	ip(end, "link set %s address 02:00:00:%02x:%02x:%02x", netdev, (u8)(pid >> 8), (u8)pid,
	   ++count);
}

static void expect_on_card(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	if (is_card(id->context))
		expect(take_cm_event(id, type, status).cm.id == id);
}

/* The client names its source, or on one host it would choose the server's interface. */
static struct link link_with_own_channels(void)
{
	struct link link = {
		.listener = new_listener(RDMA_PS_TCP, address_of(&end_b, 0), 8),
		.client = new_id(&end_a, RDMA_PS_TCP),
	};

	resolve(link.client, address_of(&end_a, 0), address_of(&end_b, port_of(link.listener)));
	request(&link);
	reply(&link);
	confirm(&link);
	expect(!rdma_migrate_id(link.server, new_channel(&end_b)));
	return link;
}

/*
 * A new connection works. Its messages are handled after any event that was due,
 * so it also shows that the old ids have heard all that they are going to.
 */
static void expect_no_more(struct link *link)
{
	struct link fresh = connected_link();

	hang_up(&fresh);
	expect_quiet(link->client);
	expect_quiet(link->server);
	expect_quiet(link->listener);
}

static void nothing_changes(void)
{
	struct link link = link_with_own_channels();

	ip(&end_a, "neigh flush dev %s", netdev_of(&end_a));
	ip(&end_b, "neigh flush dev %s", netdev_of(&end_b));
	ip(&end_a, "neigh replace 192.0.2.99 lladdr 02:00:00:00:00:99 dev %s", netdev_of(&end_a));
	expect_no_more(&link);
}

/* The one case that the in-tree stack reports, too. */
static void neighbour_replaced(void)
{
	struct link link = link_with_own_channels();
	const u8 *peer = end_b.gid.raw + 12;

	ip(&end_a, "neigh replace %u.%u.%u.%u lladdr 02:00:00:00:00:98 nud stale dev %s", peer[0],
	   peer[1], peer[2], peer[3], netdev_of(&end_a));
	expect_on_card(link.client, EVENT(UNREACHABLE), -ETIMEDOUT);
	ip(&end_a, "neigh flush dev %s", netdev_of(&end_a));
	expect_quiet(link.server);
}

static void server_moves(void)
{
	struct link link = link_with_own_channels();

	change_mac(&end_b, netdev_of(&end_b));
	expect_on_card(link.listener, EVENT(ADDR_CHANGE), 0);
	expect_on_card(link.server, EVENT(ADDR_CHANGE), 0);
	expect_on_card(link.client, EVENT(UNREACHABLE), -ETIMEDOUT);
	expect_no_more(&link);
	hang_up(&link);
}

static void client_moves(void)
{
	struct link link = link_with_own_channels();

	change_mac(&end_a, netdev_of(&end_a));
	expect_on_card(link.client, EVENT(ADDR_CHANGE), 0);
	expect_on_card(link.server, EVENT(UNREACHABLE), -ETIMEDOUT);
	expect_no_more(&link);
	hang_up(&link);
}

/* Linux ignores the announcement of a neighbour that is not in its table. */
static void forgotten_server_moves(void)
{
	struct link link = link_with_own_channels();

	ip(&end_a, "neigh flush dev %s", netdev_of(&end_a));
	change_mac(&end_b, netdev_of(&end_b));
	expect_on_card(link.client, EVENT(UNREACHABLE), -ETIMEDOUT);
	expect_quiet(link.client);
}

static void datagram_service_moves(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_UDP, address_of(&end_b, 0), 8);
	struct rdma_cm_id *client = new_client(RDMA_PS_UDP, address_of(&end_b, port_of(listener)));
	struct rdma_cm_id *server;

	expect(!rdma_connect(client, own_qp(client)));
	server = expect_cm(listener, CONNECT_REQUEST).cm.id;
	expect(!rdma_accept(server, own_qp(server)));
	expect_cm(client, ESTABLISHED);

	change_mac(&end_b, netdev_of(&end_b));
	expect_on_card(client, EVENT(UNREACHABLE), -ETIMEDOUT);
	connected_link();
	expect_quiet(client);
}

/* Both ends route by $GATEWAY, an interface of the initial namespace. */
static void gateway_moves(void)
{
	struct link link = link_with_own_channels();

	change_mac(&(struct end){ .netns = "" }, must(getenv("GATEWAY")));
	expect_on_card(link.client, EVENT(UNREACHABLE), -ETIMEDOUT);
	expect_on_card(link.server, EVENT(UNREACHABLE), -ETIMEDOUT);
	expect_no_more(&link);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(nothing_changes),
		CASE(neighbour_replaced),
		CASE(server_moves, "the in-tree stack announces no new MAC"),
		CASE(client_moves, "the in-tree stack announces no new MAC"),
		CASE(forgotten_server_moves, "the in-tree stack does not look for a neighbour"),
		CASE(datagram_service_moves, "the in-tree stack announces no new MAC"),
		CASE(gateway_moves, "the in-tree stack does not watch a gateway"),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
