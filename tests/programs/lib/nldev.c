// SPDX-License-Identifier: GPL-2.0
#include "nldev.h"

char nl_reason[256];

struct nlmsghdr *nl_request(int command, int flags, const struct end *end)
{
	static u32 buffer[KIB];
	struct nlmsghdr *nlh;

	memset(buffer, 0, sizeof(buffer));
	nlh = mnl_nlmsg_put_header(buffer);
	nlh->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	nlh->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	if (end)
		mnl_attr_put_u32(nlh, ATTR(DEV_INDEX), ibv_get_device_index(end->ctx->device));
	return nlh;
}

int nl_socket(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA), on = 1;

	expect(fd >= 0);
	expect_ok(setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	expect_ok(setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));
	return fd;
}

/* Both messages that end a reply start with the error; the extended ack comes last. */
static int verdict(const struct nlmsghdr *nlh)
{
	size_t fixed = nlh->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, fixed)
		if (nlh->nlmsg_flags & NLM_F_ACK_TLVS &&
		    mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
			snprintf(nl_reason, sizeof(nl_reason), "%s", mnl_attr_get_str(attr));
	return -*(int *)mnl_nlmsg_get_payload(nlh);
}

static bool is_table(const struct nlattr *attr)
{
	static const int tables[] = {
		ATTR(RES_SUMMARY), ATTR(RES_QP), ATTR(RES_CQ), ATTR(RES_MR), ATTR(RES_PD),
		ATTR(RES_SRQ), ATTR(RES_CTX),
	};

	for_each_row(type, tables)
		if (mnl_attr_get_type(attr) == *type)
			return true;
	return false;
}

int nl_exchange(int fd, const struct nlmsghdr *request,
		void (*fn)(const struct nlmsghdr *nlh, void *arg), void *arg)
{
	const struct nlmsghdr *nlh = NULL;
	u32 buffer[8 * KIB];
	int len = 0;

	*nl_reason = 0;
	expect_eq(send(fd, request, request->nlmsg_len, 0), request->nlmsg_len);
	for (;; nlh = mnl_nlmsg_next(nlh, &len)) {
		if (!len) {
			/* The kernel queues each part before the call that asked for it returns. */
			len = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT);
			nlh = (void *)buffer;
		}
		expect(mnl_nlmsg_ok(nlh, len));
		if (nlh->nlmsg_type == NLMSG_ERROR || nlh->nlmsg_type == NLMSG_DONE)
			break;
		fn(nlh, arg);
	}
	close(fd);
	return verdict(nlh);
}

struct visitor {
	void (*fn)(const struct nlattr *entry, void *arg);
	void *arg;
};

static void visit_entries(const struct nlmsghdr *nlh, void *arg)
{
	const struct nlattr *table, *entry;
	const struct visitor *visitor = arg;

	mnl_attr_for_each(table, nlh, 0)
		if (visitor->fn && is_table(table))
			mnl_attr_for_each_nested(entry, table)
				visitor->fn(entry, visitor->arg);
}

int nl_talk(const struct nlmsghdr *request, void (*fn)(const struct nlattr *entry, void *arg),
	    void *arg)
{
	return nl_exchange(nl_socket(), request, visit_entries, &(struct visitor){ fn, arg });
}

void nl_dump(const struct end *end, int command,
	     void (*fn)(const struct nlattr *entry, void *arg), void *arg)
{
	expect_ok(nl_talk(nl_request(command, NLM_F_DUMP, end), fn, arg));
}

const struct nlattr *nl_find(const struct nlattr *entry, int type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, entry)
		if (mnl_attr_get_type(attr) == type)
			return attr;
	return NULL;
}

/* Returns 0 for an attribute that is absent. */
u32 nl_u32(const struct nlattr *entry, int type)
{
	const struct nlattr *attr = nl_find(entry, type);

	return attr ? mnl_attr_get_u32(attr) : 0;
}

struct tally {
	const char *type;
	u64 count;
};

static void add_count(const struct nlattr *entry, void *arg)
{
	const char *type = mnl_attr_get_str(must(nl_find(entry, ATTR(RES_SUMMARY_ENTRY_NAME))));
	struct tally *tally = arg;

	if (!tally->type || !strcmp(tally->type, type))
		tally->count += mnl_attr_get_u64(nl_find(entry, ATTR(RES_SUMMARY_ENTRY_CURR)));
}

u64 resource_count(const struct end *end, const char *type)
{
	struct tally tally = { .type = type };

	expect_ok(nl_talk(nl_request(NL(RES_GET), 0, end), add_count, &tally));
	return tally.count;
}
