// SPDX-License-Identifier: GPL-2.0
/*
 * What an administrator does, with each of its allocations failing. See lib/sweep.h.
 * End a is on d0 in the initial namespace, beside an interface d1 that has no device.
 */
#include <arpa/inet.h>
#include <glob.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/cm.h"
#include "lib/genl.h"
#include "lib/iwpm.h"
#include "lib/rank.h"
#include "lib/sweep.h"

#define NEW_DEVICE	"/sys/class/infiniband/new"
#define NEW_ADDRESS	"198.18.0.1"

static u32 answer[8 * KIB];

/* Returns 0 or an errno, and counts the bytes of the messages before the last. */
static int read_reply(int fd, size_t *size)
{
	for (;;) {
		int len = recv(fd, answer, sizeof(answer), MSG_DONTWAIT);
		const struct nlmsghdr *nlh = (void *)answer;

		if (len < 0)
			return errno;
		for (; mnl_nlmsg_ok(nlh, len); nlh = mnl_nlmsg_next(nlh, &len)) {
			if (nlh->nlmsg_type == NLMSG_ERROR || nlh->nlmsg_type == NLMSG_DONE)
				return -*(int *)mnl_nlmsg_get_payload(nlh);
			*size += nlh->nlmsg_len;
		}
	}
}

/* Unlike nl_talk(), it survives any failure. */
static bool answered(int protocol, const struct nlmsghdr *request, size_t *size)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, protocol), err;

	if (fd < 0)
		return false;
	*size = 0;
	err = send(fd, request, request->nlmsg_len, 0) < 0 ? errno : read_reply(fd, size);
	close(fd);
	return ok(err);
}

/* An attempt takes its counts by netlink, in the buffer that requests are built in. */
static struct nlmsghdr *copy_of(const struct nlmsghdr *nlh)
{
	return memcpy(must(malloc(nlh->nlmsg_len)), nlh, nlh->nlmsg_len);
}

/* An answer that does come is whole. */
static void ask(int protocol, const struct nlmsghdr *original)
{
	struct nlmsghdr *request = copy_of(original);
	size_t size, whole;

	expect(answered(protocol, request, &whole) && whole);
	while (sweeping()) {
		attempt(answered(protocol, request, &size));
		expect_eq(size, whole);
	}
}

static void nldev_requests(void)
{
	ask(NETLINK_RDMA, nl_request(NL(GET), 0, &end_a));
	ask(NETLINK_RDMA, nl_request(NL(PORT_GET), NLM_F_DUMP, &end_a));

	/* The dump takes several instalments. */
	for (int i = 0; i < 100; i++)
		must(ibv_alloc_pd(end_a.ctx));
	ask(NETLINK_RDMA, nl_request(NL(RES_PD_GET), NLM_F_DUMP, &end_a));
}

static void roce_keelctl_requests(void)
{
	static const u8 dumps[] = { KEEL_CMD_GID_GET, KEEL_CMD_PORTMAP_GET, KEEL_CMD_JOB_GET };
	struct nlmsghdr *nlh;
	size_t size;

	new_job(&end_a, 1, NULL);
	for_each_row(command, dumps)
		ask(NETLINK_GENERIC, genl_request(*command, NLM_F_DUMP));

	/* The resolver may put the failure into its answer. */
	while (sweeping()) {
		nlh = genl_request(KEEL_CMD_RESOLVE, 0);
		mnl_attr_put(nlh, KEEL_ATTR_DESTINATION, sizeof(end_a.gid), &end_a.gid);
		nlh = copy_of(nlh);
		attempt(answered(NETLINK_GENERIC, nlh, &size));
		expect(size);
		free(nlh);
	}
}

static size_t portmap_size(void)
{
	size_t size;

	expect(answered(NETLINK_GENERIC, genl_request(KEEL_CMD_PORTMAP_GET, NLM_F_DUMP), &size));
	return size;
}

/* What iwpmd says of a peer that is about to connect. The record goes with its listener. */
static void iwarp_remote_info(void)
{
	struct sockaddr *local = address_of(&end_a, 7100), *peer = address("192.0.2.9", 7101);
	struct addresses addresses = ADDRESSES(local, peer, local, peer);
	struct nlmsghdr *nlh = copy_of(addressed(OP(REMOTE_INFO), 0, addresses));

	while (sweeping()) {
		struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, local, 1);
		size_t before = portmap_size(), size;

		attempt(answered(NETLINK_RDMA, nlh, &size));
		expect(portmap_size() > before);
		expect(!rdma_destroy_id(listener));
	}
}

static void describe_nodes(FILE *to)
{
	glob_t found;

	expect_ok(glob("{/sys/class/infiniband*,/dev/infiniband}/*", GLOB_BRACE, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++)
		fprintf(to, "%s ", found.gl_pathv[i]);
	globfree(&found);
	fputs(read_file("/sys/fs/cgroup/test/rdma.current"), to);
}

/* Netlink can lose its answer to what it has done. */
static bool link_added(const char *type)
{
	struct nlmsghdr *nlh = nl_request(NL(NEWLINK), 0, NULL);
	size_t size;
	int err;

	mnl_attr_put_strz(nlh, ATTR(DEV_NAME), "new");
	mnl_attr_put_strz(nlh, ATTR(LINK_TYPE), type);
	mnl_attr_put_strz(nlh, ATTR(NDEV_NAME), "d1");
	err = answered(NETLINK_RDMA, nlh, &size) ? 0 : errno;
	relent();
	return ok((err == ENOBUFS || err == EFAULT) && !access(NEW_DEVICE, F_OK) ? 0 : err);
}

/* The device is whole, if its last file in sysfs is there and it can be opened. */
static void use_and_delete_link(void)
{
	struct end end = { .name = "new" };

	expect_eq(atoi(read_file(NEW_DEVICE "/ports/1/hw_counters/cq_overruns")), 0);
	end.ctx = must(open_context(&end));
	expect_ok(nl_talk(nl_request(NL(DELLINK), 0, &end), NULL, NULL));
	expect_ok(ibv_close_device(end.ctx));
}

/* Beside an iWARP device, so that the namespace's first RoCE GID is among the failures. */
static void iwarp_and_new_roce_link(void)
{
	describe_counts = describe_nodes;
	while (sweeping()) {
		attempt(link_added("rxe"));
		use_and_delete_link();
	}
}

/* A wildcard listener must come to hear the new device, whatever failed at first. */
static void roce_and_new_iwarp_link(void)
{
	new_listener(RDMA_PS_TCP, address("0.0.0.0", 0x1d2f), 1);
	describe_counts = describe_nodes;
	while (sweeping()) {
		attempt(link_added("siw"));
		wait_until(strstr(read_file("/proc/net/tcp"), ":1D2F 00000000:0000 0A"));
		use_and_delete_link();
	}
}

static bool has_new_gid(void)
{
	union ibv_gid gid = parse_gid(NEW_ADDRESS);
	struct ibv_gid_entry entries[8];
	ssize_t count = ibv_query_gid_table(end_a.ctx, entries, ARRAY_SIZE(entries), 0);

	expect(count > 0);
	return memmem(entries, count * sizeof(*entries), &gid, sizeof(gid));
}

/* The kernel does not ask Keel whether it may add an address, so the GID must follow by itself. */
static void roce_new_address(void)
{
	struct ifreq alias = { .ifr_name = "d0:1", .ifr_addr = *address(NEW_ADDRESS, 0) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	while (sweeping()) {
		attempt(!ioctl(fd, SIOCSIFADDR, &alias) ||
			(relent(), errno == EFAULT && has_new_gid()));
		wait_until(has_new_gid());
		expect_ok(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "d0:1" }));
		expect(!has_new_gid());
	}
}

/* Other parts of the kernel have odd errors for a shortage here, such as EEXIST. */
static void roce_new_namespace(void)
{
	describe_counts = describe_nodes;
	while (sweeping()) {
		attempt(ok(unshare(CLONE_NEWNET) ? ENOMEM : 0));
		expect(resource_count(&end_a, "pd"));
		enter_netns(&end_a);
	}
}

static const struct test_case cases[] = {
	CASE(nldev_requests),
	CASE(roce_keelctl_requests),
	CASE(iwarp_remote_info),
	CASE(roce_new_address),
	CASE(iwarp_and_new_roce_link),
	CASE(roce_and_new_iwarp_link),
	CASE(roce_new_namespace),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
