// SPDX-License-Identifier: GPL-2.0

#include <argz.h>
#include <errno.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <linux/rtnetlink.h>

#include "interface.h"
#include "netlink.h"
#include "output.h"

static uint32_t number_in(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

static struct nlattr *find_nested(const struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

bool interface_is(const struct interface *interface, const char *kind)
{
	return !strcmp(interface->kind, kind);
}

/* A veth's peer and a tunnel's carrier are "links" too, but lend them no GID. */
static bool sits_on_its_link(const struct interface *interface)
{
	static const char *const kinds[] = { "vlan", "macvlan", "macvtap", "ipvlan", "ipvtap" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (interface_is(interface, kinds[i]))
			return true;
	}
	return false;
}

static void read_kind(struct interface *interface, struct nlattr **attrs)
{
	struct nlattr *kind = find_nested(attrs[IFLA_LINKINFO], IFLA_INFO_KIND);
	struct nlattr *data = find_nested(attrs[IFLA_LINKINFO], IFLA_INFO_DATA);

	if (kind)
		nla_strlcpy(interface->kind, kind, sizeof(interface->kind));
	if (sits_on_its_link(interface) && !attrs[IFLA_LINK_NETNSID])
		interface->lower = number_in(attrs[IFLA_LINK]);
	if (interface_is(interface, "bond"))
		interface->active_member = number_in(find_nested(data, IFLA_BOND_ACTIVE_SLAVE));
	if (interface_is(interface, "vlan")) {
		struct nlattr *protocol = find_nested(data, IFLA_VLAN_PROTOCOL);

		interface->is_802_1ad = protocol && ntohs(nla_get_u16(protocol)) == ETH_P_8021AD;
	}
}

static void read_altnames(struct interface *interface, const struct nlattr *properties)
{
	struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, properties, left) {
		if (nla_type(attr) == IFLA_ALT_IFNAME &&
		    argz_add(&interface->altnames, &interface->altnames_size, nla_data(attr)))
			checked(NULL);
	}
}

static void add_interface(struct nlmsghdr *header, void *arg)
{
	const struct ifinfomsg *info = nlmsg_data(header);
	struct nlattr *attrs[IFLA_MAX + 1];
	struct interfaces *all = arg;
	struct interface *new;

	netlink_check(nlmsg_parse(header, sizeof(*info), attrs, IFLA_MAX, NULL));
	all->list = checked(reallocarray(all->list, all->count + 1, sizeof(*new)));
	new = &all->list[all->count++];
	*new = (struct interface){
		.index	= info->ifi_index,
		.mtu	= number_in(attrs[IFLA_MTU]),
		.up	= info->ifi_flags & IFF_UP,
		.master	= number_in(attrs[IFLA_MASTER]),
	};
	if (attrs[IFLA_IFNAME])
		nla_strlcpy(new->name, attrs[IFLA_IFNAME], sizeof(new->name));
	if (attrs[IFLA_PROP_LIST])
		read_altnames(new, attrs[IFLA_PROP_LIST]);
	read_kind(new, attrs);
}

/* A request whose fixed part, of @size bytes, is all zeros. */
static struct nl_msg *new_query(int type, int flags, size_t size)
{
	struct nl_msg *request = checked(nlmsg_alloc_simple(type, flags));

	memset(checked(nlmsg_reserve(request, size, NLMSG_ALIGNTO)), 0, size);
	return request;
}

static struct answer ask(struct nl_msg *request, message_fn *fn, void *arg)
{
	struct nl_sock *sock = checked(netlink_open(NETLINK_ROUTE));
	struct answer answer = netlink_talk(sock, request, fn, arg);

	nl_socket_free(sock);
	return answer;
}

/* Not by if_nametoindex(), for which the kernel tries to load a module of a name that it lacks. */
struct interfaces read_interfaces(const char *name)
{
	struct nl_msg *request = new_query(RTM_GETLINK, name ? 0 : NLM_F_DUMP,
					   sizeof(struct ifinfomsg));
	struct interfaces all = {};
	struct answer answer;

	if (name)
		netlink_check(nla_put_string(request, IFLA_ALT_IFNAME, name));
	answer = ask(request, add_interface, &all);
	if (answer.err != ENODEV)
		netlink_insist(answer);
	return all;
}

static bool has_name(const struct interface *interface, const char *name)
{
	const char *other = NULL;

	while ((other = argz_next(interface->altnames, interface->altnames_size, other))) {
		if (!strcmp(other, name))
			return true;
	}
	return !strcmp(interface->name, name);
}

const struct interface *interface_named(const struct interfaces *all, const char *name)
{
	for (size_t i = 0; i < all->count; i++) {
		if (has_name(&all->list[i], name))
			return &all->list[i];
	}
	return NULL;
}

const struct interface *interface_at(const struct interfaces *all, unsigned int index)
{
	for (size_t i = 0; index && i < all->count; i++) {
		if (all->list[i].index == index)
			return &all->list[i];
	}
	return NULL;
}

const struct interface *interface_master(const struct interfaces *all,
					 const struct interface *interface)
{
	const struct interface *master = interface_at(all, interface->master);

	/* A VRF leaves its members their addresses, and Open vSwitch's master is a placeholder. */
	if (!master || interface_is(master, "vrf") || interface_is(master, "openvswitch"))
		return NULL;
	return master;
}

struct visit {
	void (*fn)(unsigned int index, const struct in6_addr *address, void *arg);
	void *arg;
};

static void visit_address(struct nlmsghdr *header, void *arg)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };
	const struct ifaddrmsg *info = nlmsg_data(header);
	const struct visit *visit = arg;
	struct nlattr *local;

	/* On a point-to-point link, IFA_ADDRESS is the peer's. */
	local = nlmsg_find_attr(header, sizeof(*info), IFA_LOCAL) ?:
		nlmsg_find_attr(header, sizeof(*info), IFA_ADDRESS);
	if (info->ifa_family == AF_INET)
		nla_memcpy(&address.s6_addr[12], local, sizeof(struct in_addr));
	else if (info->ifa_family == AF_INET6 && !(info->ifa_flags & IFA_F_DADFAILED))
		nla_memcpy(&address, local, sizeof(address));
	else
		return;
	if (!IN6_IS_ADDR_LINKLOCAL(&address))
		visit->fn(info->ifa_index, &address, visit->arg);
}

void visit_addresses(void (*fn)(unsigned int index, const struct in6_addr *address, void *arg),
		     void *arg)
{
	struct visit visit = { fn, arg };

	netlink_insist(ask(new_query(RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg)),
			   visit_address, &visit));
}
