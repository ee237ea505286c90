// SPDX-License-Identifier: GPL-2.0
/* Malformed and forbidden nldev messages. */
#include "lib/nldev.h"
#include "lib/pair.h"

#define TEXT(type, text)	{ ATTR(type), sizeof(text), text }
#define BYTES(type, text)	{ ATTR(type), sizeof(text) - 1, text }
#define NUMBER(type)		BYTES(type, "\xf0\xff\xff\x7f")

struct message {
	const char *name;
	int command;
	bool device;	/* start with the index of a's device */
	int err;
	struct {
		int type, len;
		const char *bytes;
	} attrs[3];
};

static void expect_verdict(const struct message *m)
{
	struct nlmsghdr *nlh = nl_request(m->command, 0, m->device ? &end_a : NULL);

	note("%s", m->name);
	for_each_row(attr, m->attrs)
		if (attr->bytes)
			mnl_attr_put(nlh, attr->type, attr->len, attr->bytes);
	expect_eq(nl_talk(nlh, NULL, NULL), m->err);
	expect(!m->err || *nl_reason || !on_keel());
}

static void malformed_requests(void)
{
	static const struct message rows[] = {
		{ "unknown command", 1000, true, EOPNOTSUPP, {} },
		{ "no device", NL(GET), false, EINVAL, {} },
		{ "unknown device", NL(GET), false, EINVAL, { NUMBER(DEV_INDEX) } },
		{ "short index", NL(GET), false, EINVAL, { BYTES(DEV_INDEX, "\1") } },
		{ "unknown attribute", NL(GET), true, 0, { { 0x3fff, 3, "abc" } } },
		{ "no port", NL(PORT_GET), true, EINVAL, {} },
		{ "unknown port", NL(PORT_GET), true, EINVAL, { NUMBER(PORT_INDEX) } },
		{ "no QP number", NL(RES_QP_GET), true, EINVAL, {} },
		{ "unknown QP", NL(RES_QP_GET), true, ENOENT, { NUMBER(RES_LQPN) } },
		{ "empty name", NL(SET), true, EINVAL, { TEXT(DEV_NAME, "") } },
		{ "name with a slash", NL(SET), true, EINVAL, { TEXT(DEV_NAME, "a/b") } },
		{ "move in shared mode", NL(SET), true, EOPNOTSUPP,
		  { { RDMA_NLDEV_NET_NS_FD, 4, "\xf0\xff\xff\x7f" } } },
		{ "link without a netdev", NL(NEWLINK), false, EINVAL,
		  { TEXT(DEV_NAME, "x"), TEXT(LINK_TYPE, "rxe") } },
		{ "link on an unknown netdev", NL(NEWLINK), false, ENODEV,
		  { TEXT(DEV_NAME, "x"), TEXT(LINK_TYPE, "rxe"), TEXT(NDEV_NAME, "absent") } },
		{ "delete nothing", NL(DELLINK), false, EINVAL, {} },
		{ "set nothing", NL(SYS_SET), false, EINVAL, {} },
	};
	struct pair *p = new_pair();

	for_each_row(row, rows)
		expect_verdict(row);
	expect_works(p);
}

static void changes_need_privilege(void)
{
	static const struct message rows[] = {
		{ "rename", NL(SET), true, EPERM, { TEXT(DEV_NAME, "x") } },
		{ "delete", NL(DELLINK), true, EPERM, {} },
		{ "add", NL(NEWLINK), false, EPERM,
		  { TEXT(DEV_NAME, "x"), TEXT(LINK_TYPE, "rxe"), TEXT(NDEV_NAME, "lo") } },
		{ "set the mode", NL(SYS_SET), false, EPERM,
		  { { RDMA_NLDEV_SYS_ATTR_NETNS_MODE, 1, "" } } },
		{ "read", NL(GET), true, 0, {} },
	};

	drop_privilege();
	for_each_row(row, rows)
		expect_verdict(row);
}

/* A header that does not describe its datagram gets no answer, and spoils nothing. */
static void broken_framing(void)
{
	static const u32 lens[] = { 0, 15, 25, 0x7fffffff, 0xffffffff };
	struct nlmsghdr *nlh = nl_request(NL(GET), 0, &end_a);
	u32 len = nlh->nlmsg_len;
	int fd = nl_socket();

	for_each_row(claimed, lens) {
		nlh->nlmsg_len = *claimed;
		expect_eq(send(fd, nlh, len, 0), len);
		expect(!readable(fd));
	}
	nlh->nlmsg_len = len;
	expect_eq(send(fd, nlh, 7, 0), 7);
	expect(!readable(fd));
	expect_eq(send(fd, nlh, len, 0), len);
	expect(readable(fd));

	note("an attribute that is longer than its message");
	((struct nlattr *)mnl_nlmsg_get_payload(nlh))->nla_len = 0xfff0;
	expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);

	note("a client that does not exist");
	nlh = nl_request(NL(GET), 0, &end_a);
	nlh->nlmsg_type = RDMA_NL_GET_TYPE(63, NL(GET));
	expect_eq(nl_talk(nlh, NULL, NULL), EINVAL);
}

/* A reader that never finishes its dump must hold up nobody. */
static void abandoned_dump(void)
{
	struct pair *p = new_pair();
	struct nlmsghdr *nlh;
	u64 qps = resource_count(&end_a, "qp");
	int fd = nl_socket();

	nlh = nl_request(NL(RES_QP_GET), NLM_F_DUMP, &end_a);
	expect_eq(send(fd, nlh, nlh->nlmsg_len, 0), nlh->nlmsg_len);
	expect(readable(fd));
	limit_time(PATIENCE);
	destroy_pair(p);
	expect_eq(resource_count(&end_a, "qp"), qps - 1 - one_device());
}

static const struct test_case cases[] = {
	CASE(malformed_requests, "the in-tree errnos are less exact"),
	CASE(changes_need_privilege),
	CASE(broken_framing),
	CASE(abandoned_dump),
};

int main(int argc, char **argv)
{
	return run_cases(argc, argv, cases, ARRAY_SIZE(cases));
}
