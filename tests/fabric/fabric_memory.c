// SPDX-License-Identifier: GPL-2.0
/*
 * For tools/bench: what a rank costs once it has exchanged a message with each of $PEERS peers,
 * through the libfabric provider $FABRIC. The peers are the endpoints of a second process. The rank
 * has a cgroup of its own, so its share of the kernel's memory is counted too.
 */
#include <arpa/inet.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "node.h"

#define CGROUP		"/sys/fs/cgroup/rank"
#define MAX_PEERS	256

static struct board {
	char rank[ADDRESS_SIZE], peers[MAX_PEERS][ADDRESS_SIZE];
	atomic_bool peers_ready, rank_ready, over;
} *board;

/* Unless it is told, rxm makes a CQ for far more ranks than there are. */
static void set_universe(int ranks)
{
	char size[16];

	snprintf(size, sizeof(size), "%d", ranks);
	expect_ok(setenv("FI_UNIVERSE_SIZE", size, 1));
}

static struct node *open_at(const struct site *site)
{
	struct fi_info *hints = usual_hints(must(getenv("FABRIC")));
	struct node *node = must(calloc(1, sizeof(*node)));
	bool is_keel = !strcmp(hints->fabric_attr->prov_name, "keel");
	static struct fi_info *info;
	char host[INET_ADDRSTRLEN];

	enter_site(site);
	inet_ntop(AF_INET, &site->end->gid.raw[12], host, sizeof(host));
	if (!info)
		expect_ok(fi_getinfo(FABRIC_VERSION, is_keel ? NULL : host, NULL, FI_SOURCE, hints,
				     &info));
	expect_ok(open_node(node, info));
	return node;
}

static void greet(struct node *node, fi_addr_t address)
{
	struct outcome *sent = must(calloc(1, sizeof(*sent)));
	ssize_t result;

	poll_until((result = fi_send(node->ep, "hello", 6, NULL, address, sent)) != -FI_EAGAIN);
	expect_ok(result);
}

static void await_greeting(struct node *node)
{
	struct outcome received = {};
	char word[6];

	expect_ok(fi_recv(node->ep, word, sizeof(word), NULL, FI_ADDR_UNSPEC, &received));
	expect_done(&received);
}

static __noreturn void play_peers(const struct site *site, int count)
{
	struct node *peers[MAX_PEERS];

	set_universe(2);
	for (int i = 0; i < count; i++) {
		peers[i] = open_at(site);
		memcpy(board->peers[i], peers[i]->address, ADDRESS_SIZE);
	}
	board->peers_ready = true;
	wait_until(board->rank_ready);
	for (int i = 0; i < count; i++) {
		fi_addr_t rank = introduce(peers[i], board->rank);

		await_greeting(peers[i]);
		greet(peers[i], rank);
	}
	poll_until(board->over);
	_exit(0);
}

static u64 charged(void)
{
	const char *stat = read_file(CGROUP "/memory.stat");

	return number_after(stat, "anon ") + number_after(stat, "\nkernel ");
}

static void rank_cost(void)
{
	int count = atoi(must(getenv("PEERS")));
	struct site a, b;
	struct node *rank;
	pid_t peers;

	expect(count > 0 && count <= MAX_PEERS);
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	expect(board != MAP_FAILED);
	new_sites(1, 1, count, &a, &b);
	peers = fork();
	if (!peers)
		play_peers(&b, count);
	while (!board->peers_ready) {
		expect_eq(waitpid(peers, NULL, WNOHANG), 0);
		usleep(100000);
	}

	expect_ok(mkdir(CGROUP, 0755));
	write_file("0", CGROUP "/cgroup.procs");
	set_universe(count + 1);
	rank = open_at(&a);
	memcpy(board->rank, rank->address, ADDRESS_SIZE);
	board->rank_ready = true;
	for (int i = 0; i < count; i++) {
		greet(rank, introduce(rank, board->peers[i]));
		await_greeting(rank);
	}
	printf("figure memory %llu\n", charged() / KIB);
	board->over = true;
	expect_child_ok(peers);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(rank_cost) };

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
