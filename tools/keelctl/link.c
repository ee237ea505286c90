// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>

#include "file.h"
#include "link.h"
#include "netlink.h"
#include "output.h"

static const struct {
	const char *name;
	enum rdma_driver_id driver;
} types[] = {
	{ "rxe", RDMA_DRIVER_RXE },
	{ "siw", RDMA_DRIVER_SIW },
};

const char *link_type(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!strcasecmp(word, types[i].name))
			return types[i].name;
	}
	return NULL;
}

static struct nl_msg *new_command(enum rdma_nldev_command command, int flags)
{
	return checked(nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags));
}

static void note_device(struct nlmsghdr *header, void *arg)
{
	struct nlattr *index = nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct nlattr *name = nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_DEV_NAME);
	struct links *links = arg;
	struct link *new;

	if (!index || !name)
		return;
	links->list = checked(reallocarray(links->list, links->count + 1, sizeof(*new)));
	new = &links->list[links->count++];
	*new = (struct link){ .index = nla_get_u32(index) };
	nla_strlcpy(new->name, name, sizeof(new->name));
}

static void note_interface(struct nlmsghdr *header, void *arg)
{
	struct nlattr *index = nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_NDEV_INDEX);
	struct nlattr *name = nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_NDEV_NAME);
	struct link *link = arg;

	if (index && name) {
		link->ifindex = nla_get_u32(index);
		nla_strlcpy(link->ifname, name, sizeof(link->ifname));
	}
}

static void note_type(struct nlmsghdr *header, void *arg)
{
	struct nlattr *driver = nlmsg_find_attr(header, 0, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);
	struct link *link = arg;

	for (size_t i = 0; driver && i < ARRAY_SIZE(types); i++) {
		if (nla_get_u32(driver) == types[i].driver)
			link->type = types[i].name;
	}
}

/* A refusal means that the device has just gone, or that it is a card without a uverbs node. */
static void read_details(struct nl_sock *sock, struct link *link)
{
	struct nl_msg *port = new_command(RDMA_NLDEV_CMD_PORT_GET, 0);
	struct nl_msg *node = new_command(RDMA_NLDEV_CMD_GET_CHARDEV, 0);

	netlink_check(nla_put_u32(port, RDMA_NLDEV_ATTR_DEV_INDEX, link->index));
	netlink_check(nla_put_u32(port, RDMA_NLDEV_ATTR_PORT_INDEX, 1));
	netlink_talk(sock, port, note_interface, link);

	/* No message has a link's type, but this one names the library that drives it. */
	netlink_check(nla_put_u32(node, RDMA_NLDEV_ATTR_DEV_INDEX, link->index));
	netlink_check(nla_put_string(node, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs"));
	netlink_talk(sock, node, note_type, link);
}

struct links read_links(void)
{
	/* Making the socket would load a core, and an open one holds its module. */
	struct nl_sock *sock = file_exists(DEVICES) ? netlink_open(NETLINK_RDMA) : NULL;
	struct links links = {};

	if (!sock)
		return links;
	netlink_insist(netlink_talk(sock, new_command(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), note_device,
				    &links));
	for (size_t i = 0; i < links.count; i++)
		read_details(sock, &links.list[i]);
	nl_socket_free(sock);
	return links;
}

const struct link *link_named(const struct links *links, const char *name)
{
	for (size_t i = 0; i < links->count; i++) {
		if (!strcmp(links->list[i].name, name))
			return &links->list[i];
	}
	return NULL;
}

char *add_link(const char *name, const char *type, const char *ifname)
{
	struct nl_sock *sock = netlink_open(NETLINK_RDMA);
	struct nl_msg *request;
	struct answer answer;

	if (!sock)
		return sentence("no RDMA stack will load");
	request = new_command(RDMA_NLDEV_CMD_NEWLINK, 0);
	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_DEV_NAME, name));
	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_LINK_TYPE, type));
	netlink_check(nla_put_string(request, RDMA_NLDEV_ATTR_NDEV_NAME, ifname));
	answer = netlink_talk(sock, request, NULL, NULL);
	nl_socket_free(sock);

	if (!answer.err)
		return NULL;
	if (*answer.reason)
		return sentence("%s", answer.reason);
	/* The in-tree stack gives no reason, and says EINVAL for a driver that it lacks. */
	if (answer.err == EINVAL)
		return sentence("the kernel has no %s driver, or that does not run on %s", type,
				ifname);
	return sentence("the kernel refused: %s", strerror(answer.err));
}
