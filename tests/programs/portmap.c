// SPDX-License-Identifier: GPL-2.0
/* The process plays iwpmd, in the ways that the real one cannot be made to behave. */
#include <arpa/inet.h>

#include "lib/cm.h"
#include "lib/iwpm.h"

#define PORT		7100
#define MAPPED_PORT	7101

struct daemon {
	int fd;
	u32 heard[KIB];
};

static void tell(const struct daemon *d, struct nlmsghdr *nlh)
{
	nlh->nlmsg_flags = NLM_F_REQUEST;
	expect_eq(send(d->fd, nlh, nlh->nlmsg_len, 0), nlh->nlmsg_len);
}

/* Returns its sequence number. */
static u32 hear(struct daemon *d, int type)
{
	const struct nlmsghdr *nlh = (void *)d->heard;

	wait_until(readable(d->fd));
	expect(recv(d->fd, d->heard, sizeof(d->heard), 0) > 0);
	expect_eq(nlh->nlmsg_type, type);
	expect_eq(nlh->nlmsg_pid, 0);
	return nlh->nlmsg_seq;
}

#define hear_op(d, op) marked(hear(d, RDMA_NL_GET_TYPE(RDMA_NL_IWCM, OP(op))))

static const void *heard(const struct daemon *d, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, (const struct nlmsghdr *)d->heard, 0)
		if (mnl_attr_get_type(attr) == type)
			return mnl_attr_get_payload(attr);
	return NULL;
}

static u16 heard_port(const struct daemon *d, int type)
{
	return ntohs(((const struct sockaddr_in *)must(heard(d, type)))->sin_port);
}

static struct daemon *new_daemon(const struct end *end, u16 version)
{
	struct daemon *d = must(malloc(sizeof(*d)));
	struct nlmsghdr *nlh;

	enter_netns(end);
	d->fd = nl_socket();
	if (version > 3) {
		nlh = iwpm_message(OP(HELLO));
		mnl_attr_put_u16(nlh, IWPM_NLA_HELLO_ABI_VERSION, version);
		tell(d, nlh);
		hear_op(d, HELLO);
		expect_eq(*(u16 *)heard(d, IWPM_NLA_HELLO_ABI_VERSION), 4);
	}
	nlh = iwpm_message(OP(MAPINFO));
	mnl_attr_put_strz(nlh, IWPM_NLA_MAPINFO_ULIB_NAME, IWPM_LIBRARY);
	mnl_attr_put_u16(nlh, IWPM_NLA_MAPINFO_ULIB_VER, version > 3 ? 4 : 3);
	tell(d, nlh);
	hear_op(d, REG_PID);
	return d;
}

static struct nlmsghdr *announcement(u16 listener_port, u16 actual_port, u16 wire_port)
{
	return addressed(OP(REMOTE_INFO), 0,
			 ADDRESSES(address_of(&end_b, PORT), address_of(&end_a, actual_port),
				   address_of(&end_b, listener_port),
				   address_of(&end_a, wire_port)));
}

static const char *portmap_at(const struct end *end)
{
	static char text[4 * KIB];
	FILE *pipe;

	enter_netns(end);
	pipe = must(popen("keelctl portmap", "r"));
	text[fread(text, 1, sizeof(text) - 1, pipe)] = '\0';
	expect_ok(pclose(pipe));
	return text;
}

static u64 portmap_counter(const struct end *end, const char *name)
{
	return number_after(portmap_at(end), name);
}

static void want_ports(bool wanted)
{
	write_file(wanted ? "1" : "0", "/sys/module/keel_iwarp/parameters/port_map");
}

/* rdma_listen() waits for the answer, so a child gives it. */
static struct rdma_cm_id *mapped_listener(struct daemon *d, u16 version)
{
	struct rdma_cm_id *id;
	pid_t child;

	want_ports(true);
	child = fork();
	if (!child) {
		u32 sequence = hear_op(d, ADD_MAPPING);

		expect_eq(!!heard(d, IWPM_NLA_MANAGE_FLAGS), version > 3);
		tell(d, addressed(OP(ADD_MAPPING), sequence,
				  ADDRESSES(address_of(&end_b, PORT),
					    address_of(&end_b, MAPPED_PORT))));
		_exit(0);
	}
	id = new_listener(RDMA_PS_TCP, address_of(&end_b, PORT), 4);
	expect_child_ok(child);
	return id;
}

static struct rdma_cm_id *call(u16 port)
{
	struct rdma_cm_id *id = new_client(RDMA_PS_TCP, address_of(&end_b, port));

	expect(!rdma_connect(id, own_qp(id)));
	return id;
}

static u16 caller_port(struct rdma_cm_id *listener)
{
	return ntohs(rdma_get_dst_port(expect_cm(listener, CONNECT_REQUEST).cm.id));
}

static void both_versions(void)
{
	for (u16 version = 3; version <= 5; version += 2) {
		struct daemon *d = new_daemon(&end_b, version);
		struct rdma_cm_id *listener = mapped_listener(d, version);
		struct rdma_cm_id *client = new_client(RDMA_PS_TCP,
						       address_of(&end_b, MAPPED_PORT));

		tell(d, announcement(MAPPED_PORT, 1111, port_of(client)));
		tell(d, announcement(MAPPED_PORT, 2222, port_of(client)));
		tell(d, announcement(MAPPED_PORT, 3333, 1));
		expect(!rdma_connect(at(client), own_qp(client)));
		expect_eq(caller_port(listener), 2222);
		expect(!strstr(portmap_at(&end_b), " 2222 ") &&
		       strstr(portmap_at(&end_b), " 3333 "));

		expect(!rdma_destroy_id(listener));
		hear_op(d, REMOVE_MAPPING);
		expect_eq(heard_port(d, IWPM_NLA_MANAGE_ADDR), PORT);
		expect(!strstr(portmap_at(&end_b), "\nkind"));
		close(d->fd);
	}
}

/* The request is in the listener's hands once it is readable, so the daemon is late for sure. */
static void late_announcement(void)
{
	struct daemon *d = new_daemon(&end_b, 4);
	struct rdma_cm_id *listener, *client;
	u64 misses;

	want_ports(false);
	listener = new_listener(RDMA_PS_TCP, address_of(&end_b, PORT), 4);
	hear_op(d, ADD_MAPPING);
	expect_eq(*(u32 *)heard(d, IWPM_NLA_MANAGE_FLAGS), IWPM_FLAGS_NO_PORT_MAP);
	client = call(PORT);
	wait_until(readable(listener->channel->fd));
	tell(d, announcement(PORT, 1111, port_of(client)));
	expect_eq(caller_port(listener), 1111);
	expect(!rdma_destroy_id(listener));
	hear_op(d, REMOVE_MAPPING);

	/* A mapped listener waits for the word, but not for ever. */
	listener = mapped_listener(d, 4);
	client = call(MAPPED_PORT);
	usleep(20000);
	tell(d, announcement(MAPPED_PORT, 2222, port_of(client)));
	expect_eq(caller_port(listener), 2222);
	misses = portmap_counter(&end_b, "misses");
	client = call(MAPPED_PORT);
	expect_eq(caller_port(listener), port_of(client));
	expect_eq(portmap_counter(&end_b, "misses"), misses + 1);
}

/* The answer comes only after the connection has gone ahead, to a service that says nothing. */
static void late_answer(void)
{
	struct rdma_cm_id *listener = new_listener(RDMA_PS_TCP, address_of(&end_b, MAPPED_PORT), 1);
	struct sockaddr *unmapped = address_of(&end_b, PORT + 2);
	int service = socket(unmapped->sa_family, SOCK_STREAM, 0);
	struct daemon *d = new_daemon(&end_a, 4);
	struct rdma_cm_id *client;
	u32 sequence;

	want_ports(false);
	expect(!bind(service, unmapped, sizeof(struct sockaddr_in6)) && !listen(service, 1));
	client = call(PORT + 2);
	sequence = hear_op(d, QUERY_MAPPING);
	wait_until(readable(service));
	tell(d, addressed(OP(QUERY_MAPPING), sequence,
			  ADDRESSES(rdma_get_local_addr(client), unmapped,
				    rdma_get_local_addr(client), address_of(&end_b, MAPPED_PORT))));
	expect_eq(caller_port(listener), port_of(client));
}

static void silent_and_dead_daemons(void)
{
	u64 timeouts = portmap_counter(&end_b, "timeouts");
	struct daemon *here = new_daemon(&end_a, 4), *there = new_daemon(&end_b, 4);
	struct link link;

	want_ports(true);
	link = connected_link();
	hear_op(there, ADD_MAPPING);
	hear_op(there, REMOVE_MAPPING);
	hear_op(here, QUERY_MAPPING);
	hear_op(here, REMOVE_MAPPING);
	/* It is not asked again while it stays silent. */
	connected_link();
	expect_eq(portmap_counter(&end_b, "timeouts"), timeouts + 1);
	expect(!readable(there->fd));

	close(there->fd);
	expect_eq(portmap_counter(&end_b, "daemon_version"), 0);
	there = new_daemon(&end_b, 4);
	hear_op(there, MAPINFO);
	expect_eq(heard_port(there, IWPM_NLA_MAPINFO_MAPPED_ADDR), port_of(link.listener));
	hear_op(there, MAPINFO);
	hear(there, NLMSG_DONE);
	hear_op(there, MAPINFO_NUM);
	expect_eq(*(u32 *)heard(there, IWPM_NLA_MAPINFO_SEND_NUM), 2);
}

static struct nlattr *attribute(struct nlmsghdr *nlh, int type)
{
	struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, 0)
		if (mnl_attr_get_type(attr) == type)
			break;
	return attr;
}

static void bad_messages(void)
{
	struct rdma_cm_id *listener = mapped_listener(new_daemon(&end_b, 4), 4);
	char *before = strdup(portmap_at(&end_b));
	struct nlmsghdr *nlh;

	for (int type = 1; type <= IWPM_NLA_RQUERY_MAPPING_ERR; type++) {
		note("attribute %d", type);
		nlh = announcement(MAPPED_PORT, 1, 2);
		attribute(nlh, type)->nla_type = 99;
		expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);
		expect(strstr(nl_reason, "missing"));

		nlh = announcement(MAPPED_PORT, 1, 2);
		attribute(nlh, type)->nla_len--;
		expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);
	}
	for (int type = 2; type <= IWPM_NLA_RQUERY_MAPPED_REM_ADDR; type++) {
		const int families[] = { AF_UNIX, over_ipv4() ? AF_INET6 : AF_INET };

		for_each_row(family, families) {
			note("attribute %d, family %d", type, *family);
			nlh = announcement(MAPPED_PORT, 1, 2);
			*(sa_family_t *)mnl_attr_get_payload(attribute(nlh, type)) = *family;
			expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);
		}
	}
	expect_eq(nl_talk(announcement(PORT, 1, 2), NULL, NULL), ENOENT);
	expect_eq(nl_talk(iwpm_message(OP(REMOVE_MAPPING)), NULL, NULL), EOPNOTSUPP);
	expect_eq(nl_talk(iwpm_message(1000), NULL, NULL), EOPNOTSUPP);
	nlh = iwpm_message(OP(HELLO));
	mnl_attr_put_u16(nlh, IWPM_NLA_HELLO_ABI_VERSION, 2);
	expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);

	drop_privilege();
	expect_eq(nl_talk(announcement(MAPPED_PORT, 1, 2), NULL, NULL), EPERM);
	regain_privilege();
	expect(!strcmp(portmap_at(&end_b), before));
	expect_ok(nl_talk(announcement(MAPPED_PORT, 1, 2), NULL, NULL));
	expect_quiet(listener);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(both_versions),
		CASE(late_announcement),
		CASE(late_answer),
		CASE(silent_and_dead_daemons),
		CASE(bad_messages),
	};

	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
