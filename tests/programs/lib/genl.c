// SPDX-License-Identifier: GPL-2.0
#include "genl.h"

static struct nlmsghdr *request_to(u16 family, u8 command, int flags)
{
	struct nlmsghdr *nlh = nl_request(0, flags, NULL);

	nlh->nlmsg_type = family;
	*(struct genlmsghdr *)mnl_nlmsg_put_extra_header(nlh, GENL_HDRLEN) =
		(struct genlmsghdr){ command, KEEL_GENL_VERSION };
	return nlh;
}

struct nlmsghdr *genl_request(u8 command, int flags)
{
	static u32 family;

	if (!family) {
		struct nlmsghdr *nlh = request_to(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);

		mnl_attr_put_strz(nlh, CTRL_ATTR_FAMILY_NAME, KEEL_GENL_NAME);
		expect_ok(genl_talk(nlh, CTRL_ATTR_FAMILY_ID, &family));
	}
	return request_to(family, command, flags);
}

struct search {
	int type;
	u32 *value;
};

static void find_number(const struct nlmsghdr *nlh, void *arg)
{
	const struct search *search = arg;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == search->type)
			*search->value = mnl_attr_get_payload_len(attr) == sizeof(u16) ?
					 mnl_attr_get_u16(attr) : mnl_attr_get_u32(attr);
}

int genl_talk(const struct nlmsghdr *request, int wanted, u32 *value)
{
	return nl_exchange(socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), request, find_number,
			   &(struct search){ wanted, value });
}
