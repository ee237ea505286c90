// SPDX-License-Identifier: GPL-2.0
/* The umad nodes, as libibumad uses them. */
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <poll.h>
#include <sys/stat.h>

#include "lib/nldev.h"
#include "lib/user.h"

#define CLASS		0x32	/* a vendor's, with an OUI */
#define OUI		0x024b4c
#define ECN_BITS	3
#define MAD_SIZE	256
#define PATIENCE_MS	120000	/* on the wall clock, as the kernel keeps these time-outs */
#define GET_RESPONSE	(UMAD_METHOD_GET | UMAD_METHOD_RESP_MASK)

struct message {
	struct ib_user_mad umad;
	struct umad_vendor_packet mad;
};

struct agent {
	struct end *end;
	int fd;
	u32 id;
};

static void expect_reason(int err, const char *glob)
{
	if (on_keel())
		check_why(err, "%s", glob);
}

static int open_port(struct end *end)
{
	int fd;

	enter_netns(end);
	fd = umad_open_port(end->name, 1);
	expect(fd >= 0);
	return fd;
}

static struct umad_reg_attr serving(u64 methods)
{
	return (struct umad_reg_attr){
		.mgmt_class = CLASS, .mgmt_class_version = 1, .oui = OUI, .method_mask = { methods }
	};
}

static struct agent add_agent(struct end *end, struct umad_reg_attr attr)
{
	struct agent agent = { end, open_port(end) };

	expect_ok(umad_register2(agent.fd, &attr, &agent.id));
	return agent;
}

static struct message question(const struct end *from, const struct end *to, u32 transaction)
{
	struct message message = {
		.umad.addr = {
			.qpn = htobe32(1), .grh_present = 1, .gid_index = from->gid_index,
			.hop_limit = 64, .traffic_class = 0x68,
		},
		.mad.mad_hdr = {
			.base_version = 1, .mgmt_class = CLASS, .class_version = 1,
			.method = UMAD_METHOD_GET, .tid = htobe64(transaction),
		},
		.mad.oui = { OUI >> 16, OUI >> 8 & 0xff, OUI & 0xff },
	};

	memcpy(message.umad.addr.gid, &to->gid, sizeof(to->gid));
	fill_random(message.mad.data, sizeof(message.mad.data));
	return message;
}

/* Returns 0 or an errno. */
static int post(const struct agent *agent, struct message *message, int timeout_ms, int retries)
{
	errno = 0;
	return umad_send(agent->fd, agent->id, message, MAD_SIZE, timeout_ms, retries) ? errno : 0;
}

static struct message take(const struct agent *agent, int expected_length)
{
	struct message message;
	int length = MAD_SIZE;

	expect_eq(umad_recv(agent->fd, &message, &length, PATIENCE_MS), agent->id);
	expect_eq(length, expected_length);
	return message;
}

static u32 transaction_of(const struct message *message)
{
	return be64toh(message->mad.mad_hdr.tid);
}

static void answer(const struct agent *server, struct message *message)
{
	message->mad.mad_hdr.method = GET_RESPONSE;
	expect_ok(post(server, message, 0, 0));
}

static void ask_and_answer(void)
{
	struct agent server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET)));
	struct agent first = add_agent(&end_a, serving(0)), second = add_agent(&end_a, serving(0));
	struct message sent = question(&end_a, &end_b, 7), got, other;

	note("two agents use one transaction id, and are answered in the other order");
	expect_ok(post(&first, &sent, PATIENCE_MS, 0));
	got = take(&server, MAD_SIZE);
	expect_ok(memcmp(got.mad.data, sent.mad.data, sizeof(sent.mad.data)));
	expect_ok(memcmp(got.umad.addr.gid, &end_a.gid, sizeof(end_a.gid)));
	expect_eq(got.umad.addr.gid_index, end_b.gid_index);
	/* The in-tree stack looks for it in an IPv6 header, whatever came. */
	if (on_keel())
		expect_eq(got.umad.addr.traffic_class & ~ECN_BITS, 0x68);
	expect_eq(be32toh(got.umad.addr.qpn), 1);
	expect_eq(post(&first, &sent, PATIENCE_MS, 0), EINVAL);
	expect_ok(post(&second, &sent, PATIENCE_MS, 0));
	other = take(&server, MAD_SIZE);

	other.mad.data[0] = 2;
	answer(&server, &other);
	got.mad.data[0] = 1;
	answer(&server, &got);
	expect_eq(take(&second, MAD_SIZE).mad.data[0], 2);
	got = take(&first, MAD_SIZE);
	expect_eq(got.mad.data[0], 1);
	expect_eq(transaction_of(&got), 7);
	expect_ok(umad_status(&got));
}

static void retries_and_timeout(void)
{
	struct agent server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET)));
	struct agent client = add_agent(&end_a, serving(0));
	struct message sent = question(&end_a, &end_b, 8), got;

	expect_ok(post(&client, &sent, 20, 2));
	got = take(&client, sizeof(struct umad_hdr));
	expect_eq(umad_status(&got), ETIMEDOUT);
	expect_eq(transaction_of(&got), 8);
	for (int i = 0; i < 3; i++) {
		got = take(&server, MAD_SIZE);
		expect_eq(transaction_of(&got), 8);
	}

	note("there was no fourth try, and a late answer is dropped");
	answer(&server, &got);
	sent = question(&end_a, &end_b, 9);
	expect_ok(post(&client, &sent, PATIENCE_MS, 0));
	got = take(&server, MAD_SIZE);
	expect_eq(transaction_of(&got), 9);
	note("the next request is answered");
	answer(&server, &got);
	got = take(&client, MAD_SIZE);
	expect_eq(transaction_of(&got), 9);
}

static void nobody_serves(void)
{
	struct umad_reg_attr other_vendor = serving(BIT(UMAD_METHOD_GET));
	struct agent client = add_agent(&end_a, serving(0));
	struct message sent = question(&end_a, &end_b, 10), got;

	other_vendor.oui++;
	add_agent(&end_b, other_vendor);
	add_agent(&end_b, serving(BIT(UMAD_METHOD_SET)));
	expect_ok(post(&client, &sent, PATIENCE_MS, 0));
	got = take(&client, MAD_SIZE);
	expect_eq(got.mad.mad_hdr.method, GET_RESPONSE);
	expect_eq(be16toh(got.mad.mad_hdr.status), UMAD_STATUS_ATTR_NOT_SUPPORTED);
}

/* Every segment of an answer reaches a program that puts them together itself. */
static void own_rmpp(void)
{
	struct umad_reg_attr attr = serving(0);
	struct message sent = question(&end_a, &end_b, 11), got;
	struct agent server, client;

	attr.flags = UMAD_USER_RMPP;
	attr.rmpp_version = 1;
	client = add_agent(&end_a, attr);
	attr.method_mask[0] = BIT(UMAD_METHOD_GET);
	server = add_agent(&end_b, attr);
	expect_ok(post(&client, &sent, PATIENCE_MS, 0));
	got = take(&server, MAD_SIZE);
	got.mad.rmpp_hdr = (struct umad_rmpp_hdr){ 1, 1, UMAD_RMPP_FLAG_ACTIVE };
	for (u32 segment = 1; segment <= 3; segment++) {
		got.mad.rmpp_hdr.seg_num = htobe32(segment);
		answer(&server, &got);
		expect_eq(be32toh(take(&client, MAD_SIZE).mad.rmpp_hdr.seg_num), segment);
	}
}

/* An agent that leaves RMPP to the kernel can do all but that. */
static void kernel_rmpp(void)
{
	struct agent server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET))), client;
	struct message sent = question(&end_a, &end_b, 16), got;
	struct umad_reg_attr attr = serving(0);

	attr.rmpp_version = 1;
	client = add_agent(&end_a, attr);
	expect_ok(post(&client, &sent, PATIENCE_MS, 0));
	got = take(&server, MAD_SIZE);
	got.mad.rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	answer(&server, &got);
	wait_until(strstr(refusals(0), "the kernel does no RMPP for class 0x32"));
	got.mad.rmpp_hdr.rmpp_rtime_flags = 0;
	answer(&server, &got);
	expect_eq(take(&client, MAD_SIZE).mad.rmpp_hdr.rmpp_rtime_flags, 0);

	sent.mad.rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	expect_eq(post(&client, &sent, 0, 0), EOPNOTSUPP);
	expect_why(EOPNOTSUPP, "the kernel does no RMPP *");
}

static void registration(void)
{
	struct umad_reg_attr attr = serving(BIT(UMAD_METHOD_GET));
	struct agent server = add_agent(&end_a, attr);
	long send[2] = { BIT(UMAD_METHOD_SEND) };
	int fd = open_port(&end_a);
	u32 id;

	expect_eq(umad_register2(fd, &attr, &id), EINVAL);
	expect_reason(EINVAL, "another agent serves *");
	expect_ok(umad_unregister(server.fd, server.id));
	expect_errno(umad_unregister(server.fd, server.id), EINVAL);
	expect_ok(umad_register2(fd, &attr, &id));

	attr = serving(0);
	attr.oui = 0;
	expect_eq(umad_register2(fd, &attr, &id), EINVAL);
	attr = serving(0);
	attr.flags = ~0;
	expect_eq(umad_register2(fd, &attr, &id), EINVAL);
	expect_errno(umad_register(fd, UMAD_CLASS_CM, 2, 0, send) < 0, EINVAL);
	expect_errno(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 1, NULL) < 0, EINVAL);
	expect_errno(umad_register(fd, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL) < 0,
		     EPROTONOSUPPORT);
	expect_reason(EPROTONOSUPPORT, "* has no QP 0 *");

	for (int i = 1; i < UMAD_CA_MAX_AGENTS; i++)
		expect_eq(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), i);
	expect_errno(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL) < 0, ENOMEM);
}

static void bad_reads_and_writes(void)
{
	struct agent server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET)));
	struct agent client = add_agent(&end_a, serving(0)), absent = client;
	struct message good = question(&end_a, &end_b, 12), bad = good;
	u8 large[2 * sizeof(good)] = {};

	bad.umad.addr.grh_present = 0;
	expect_eq(post(&client, &bad, 0, 0), EINVAL);
	expect_reason(EINVAL, "* needs a GRH");
	bad = good;
	bad.umad.addr.gid_index = 200;
	expect(post(&client, &bad, 0, 0));
	absent.id = 5;
	expect_eq(post(&absent, &good, 0, 0), EIO);
	absent.id = UMAD_CA_MAX_AGENTS;
	expect_eq(post(&absent, &good, 0, 0), EINVAL);
	good.umad.agent_id = client.id;
	memcpy(large, &good, sizeof(good));
	expect_errno(write(client.fd, large, sizeof(good.umad) + 1) < 0, EINVAL);
	expect_errno(write(client.fd, large, sizeof(large)) < 0, EINVAL);
	expect_errno(read(server.fd, large, sizeof(large)) < 0, EAGAIN);

	note("a read that fails leaves the MAD for the next");
	expect_ok(post(&client, &good, 0, 0));
	expect_ok(umad_poll(server.fd, PATIENCE_MS));
	expect_errno(read(server.fd, large, sizeof(good) - 1) < 0, EINVAL);
	expect_errno(read(server.fd, (void *)PAGE, sizeof(good)) < 0, EFAULT);
	bad = take(&server, MAD_SIZE);
	expect_eq(transaction_of(&bad), 12);
}

static void many_awaiting(void)
{
	struct agent server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET)));
	struct agent client = add_agent(&end_a, serving(0));
	struct message sent = question(&end_a, &end_b, 0);

	for (int i = 0; i < 4096; i++) {
		sent.mad.mad_hdr.tid = htobe64(i);
		expect_ok(post(&client, &sent, 20 * PATIENCE_MS, 0));
		take(&server, MAD_SIZE);
	}
	sent.mad.mad_hdr.tid = htobe64(4096);
	expect_eq(post(&client, &sent, PATIENCE_MS, 0), ENOMEM);
	expect_why(ENOMEM, "4096 of 4096 MADs await *");
}

/* With the two ends in different namespaces, each of which sees both devices. */
static void other_namespace(void)
{
	struct end intruder_end = end_b;
	struct agent server, intruder, client = add_agent(&end_a, serving(0));
	struct message sent = question(&end_b, &end_a, 13), got;

	intruder_end.netns = end_a.netns;
	intruder = add_agent(&intruder_end, serving(BIT(UMAD_METHOD_GET)));
	expect_eq(post(&intruder, &sent, 0, 0), EADDRNOTAVAIL);

	server = add_agent(&end_b, serving(BIT(UMAD_METHOD_GET)));
	sent = question(&end_a, &end_b, 14);
	expect_ok(post(&client, &sent, 0, 0));
	got = take(&server, MAD_SIZE);
	expect_eq(transaction_of(&got), 14);
	expect(!readable(intruder.fd));
}

static void check_chardev(const struct nlmsghdr *reply, void *found)
{
	const struct nlattr *attr;
	struct stat node = {};
	const char *ibdev;
	char path[64];
	u64 number = 0;

	mnl_attr_for_each(attr, reply, 0) {
		if (mnl_attr_get_type(attr) == ATTR(CHARDEV_NAME)) {
			snprintf(path, sizeof(path), "/dev/infiniband/%s", mnl_attr_get_str(attr));
			expect_ok(stat(path, &node));
			ibdev = read_file(SYS_INFINIBAND_MAD "/%s/ibdev", mnl_attr_get_str(attr));
			expect_ok(strncmp(ibdev, end_a.name, strlen(end_a.name)));
		} else if (mnl_attr_get_type(attr) == ATTR(CHARDEV)) {
			number = mnl_attr_get_u64(attr);
		} else if (mnl_attr_get_type(attr) == ATTR(CHARDEV_ABI)) {
			expect_eq(mnl_attr_get_u64(attr), IB_UMAD_ABI_VERSION);
		}
	}
	expect_eq(node.st_mode, S_IFCHR | 0600);
	expect_eq(node.st_rdev, number);
	*(bool *)found = true;
}

static void found_by_netlink(void)
{
	struct nlmsghdr *request = nl_request(NL(GET_CHARDEV), 0, &end_a);
	bool found = false;

	mnl_attr_put_u32(request, ATTR(PORT_INDEX), 1);
	mnl_attr_put_strz(request, ATTR(CHARDEV_TYPE), "umad");
	expect_ok(nl_exchange(nl_socket(), request, check_chardev, &found));
	expect(found);
}

/* A request is being repeated, and another has not been read. */
static void device_deleted(void)
{
	struct agent server = add_agent(&end_a, serving(BIT(UMAD_METHOD_GET)));
	struct agent client = add_agent(&end_a, serving(0));
	struct message sent = question(&end_a, &end_a, 15);
	struct pollfd waiter = { client.fd, POLLIN };
	struct umad_reg_attr attr = serving(0);
	pid_t sleeper;
	u32 id;

	expect_ok(post(&client, &sent, 10, 1000000));
	expect_ok(umad_poll(server.fd, PATIENCE_MS));
	sleeper = fork();
	if (!sleeper) {
		expect_ok(fcntl(client.fd, F_SETFL, 0));
		expect_errno(read(client.fd, &sent, sizeof(sent)) < 0, EIO);
		_exit(0);
	}
	wait_until(strstr(read_file("/proc/%d/stat", sleeper), ") S "));
	expect_ok(nl_talk(nl_request(NL(DELLINK), 0, &end_a), NULL, NULL));
	expect_child_ok(sleeper);

	expect_eq(poll(&waiter, 1, 0), 1);
	expect_eq(waiter.revents, POLLERR);
	expect_errno(read(server.fd, &sent, sizeof(sent)) < 0, EIO);
	expect_eq(post(&client, &sent, 0, 0), EIO);
	expect_eq(umad_register2(client.fd, &attr, &id), EPIPE);
	expect_ok(umad_close_port(client.fd));
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(ask_and_answer),
		CASE(retries_and_timeout),
		CASE(nobody_serves),
		CASE(own_rmpp),
		CASE(registration),
		CASE(bad_reads_and_writes),
		CASE(found_by_netlink),
		CASE(kernel_rmpp, "it does RMPP"),
		CASE(many_awaiting, "it has no such limit"),
		CASE(other_namespace, "its agents serve every namespace"),
		CASE(device_deleted, "its removal wakes no reader"),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
