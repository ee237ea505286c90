// SPDX-License-Identifier: GPL-2.0
/* Requests to Keel's generic netlink family, and the attributes of its replies. */

#include <net/ethernet.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "kernel.h"
#include "netlink.h"
#include "output.h"

static const struct nla_policy policy[] = {
	[KEEL_ATTR_AGE_MS]	= { .type = NLA_U64 },
	[KEEL_ATTR_PID]		= { .type = NLA_U32 },
	[KEEL_ATTR_UID]		= { .type = NLA_U32 },
	[KEEL_ATTR_ERRNO]	= { .type = NLA_U32 },
	[KEEL_ATTR_REASON]	= { .type = NLA_STRING },
	[KEEL_ATTR_DEVICE]	= { .type = NLA_STRING },
	[KEEL_ATTR_GID_INDEX]	= { .type = NLA_U32 },
	[KEEL_ATTR_SOURCE]	= { .minlen = sizeof(struct in6_addr) },
	[KEEL_ATTR_IFNAME]	= { .type = NLA_STRING },
	[KEEL_ATTR_VRF]		= { .type = NLA_STRING },
	[KEEL_ATTR_KIND]	= { .type = NLA_U32 },
	[KEEL_ATTR_MAC]		= { .minlen = ETH_ALEN },
	[KEEL_ATTR_NEXT_HOP]	= { .minlen = sizeof(struct in6_addr) },
	[KEEL_ATTR_FAILED_STEP]	= { .type = NLA_U32 },
	[KEEL_ATTR_PORTMAP_KIND] = { .type = NLA_U32 },
	[KEEL_ATTR_DAEMON_VERSION] = { .type = NLA_U32 },
	[KEEL_ATTR_LOCAL ... KEEL_ATTR_MAPPED_PEER] = {
		.minlen = sizeof(struct keel_genl_endpoint)
	},
	[KEEL_ATTR_DESTINATION]	= { .minlen = sizeof(struct in6_addr) },
	[KEEL_ATTR_JOB_ID ... KEEL_ATTR_JOB_KEYS]	= { .type = NLA_U32 },
	[KEEL_ATTR_JOB_DROPS]				= { .type = NLA_U64 },
	[KEEL_ATTR_JOB_INDEX ... KEEL_ATTR_JOB_USERS]	= { .type = NLA_U32 },
	[KEEL_ATTR_COUNT]	= { .type = NLA_U64 },
	[KEEL_ATTR_ROCE_VERSION] = { .type = NLA_U32 },
};

struct listener {
	reply_fn *fn;
	void *arg;
};

static struct nl_sock *sock;
static int family;

static void connect_to_keel(void)
{
	sock = checked(netlink_open(NETLINK_GENERIC));
	family = genl_ctrl_resolve(sock, KEEL_GENL_NAME);
	if (family == -NLE_OBJ_NOTFOUND)
		die(STATUS_FAILED, "the module keel_core is not loaded");
	netlink_check(family);
}

struct nl_msg *new_request(enum keel_genl_command command, int flags)
{
	struct nl_msg *request = checked(nlmsg_alloc());

	if (!sock)
		connect_to_keel();
	checked(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, command,
			    KEEL_GENL_VERSION));
	return request;
}

void add_attribute(struct nl_msg *request, int type, const void *value, size_t size)
{
	netlink_check(nla_put(request, type, size, value));
}

static void on_reply(struct nlmsghdr *header, void *arg)
{
	struct nlattr *attrs[ARRAY_SIZE(policy)];
	const struct listener *listener = arg;

	netlink_check(genlmsg_parse(header, 0, attrs, ARRAY_SIZE(policy) - 1, policy));
	listener->fn(attrs, listener->arg);
}

/* Calls @fn for each reply, and frees @request. */
void ask_kernel(struct nl_msg *request, reply_fn *fn, void *arg)
{
	struct listener listener = { fn, arg };

	netlink_insist(netlink_talk(sock, request, on_reply, &listener));
}

static void put_mac(const char *key, const uint8_t *mac)
{
	char text[3 * ETH_ALEN];

	snprintf(text, sizeof(text), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
		 mac[3], mac[4], mac[5]);
	put_string(key, text);
}

/* Adds @attr to the record, if the kernel sent it. */
void put_attribute(const char *key, struct nlattr *attr)
{
	if (!attr)
		return;
	switch (policy[nla_type(attr)].type) {
	case NLA_U32:
		put_number(key, nla_get_u32(attr));
		break;
	case NLA_U64:
		put_number(key, nla_get_u64(attr));
		break;
	case NLA_STRING:
		put_string(key, nla_get_string(attr));
		break;
	default:
		if (nla_type(attr) == KEEL_ATTR_MAC)
			put_mac(key, nla_data(attr));
		else
			put_address(key, nla_data(attr));
	}
}

/* A newer kernel may have values that have no name here. */
void put_enum(const char *key, struct nlattr *attr, const char *const *names, size_t count)
{
	if (attr)
		put_string(key, nla_get_u32(attr) < count ? names[nla_get_u32(attr)] : "unknown");
}

void put_path_kind(struct nlattr *attr)
{
	static const char *const kinds[] = {
		[KEEL_PATH_LOOPBACK]	= "loopback",
		[KEEL_PATH_SAME_HOST]	= "same_host",
		[KEEL_PATH_NEIGHBOUR]	= "neighbour",
		[KEEL_PATH_GATEWAY]	= "gateway",
		[KEEL_PATH_MULTICAST]	= "multicast",
	};

	put_enum("kind", attr, kinds, ARRAY_SIZE(kinds));
}
