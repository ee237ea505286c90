// SPDX-License-Identifier: GPL-2.0
/* Where traffic comes from: the interface of a given address, or an address for a destination. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/sock.h>

#include "base/ifaddr.h"
#include "source.h"

#define refuse(source, err, ...) keel_refuse_for((source)->asker, err, __VA_ARGS__)

/* The interface that a link-local address is meant on. */
static int enter_scope(struct keel_source *source, const struct in6_addr *addr)
{
	int vrf = source->domain.vrf;

	if (!source->scope)
		return refuse(source, -EINVAL, "%pI6c is link-local, and no interface is named",
			      addr);
	source->netdev = dev_get_by_index_rcu(source->domain.net, source->scope);
	if (!source->netdev || (vrf && l3mdev_master_ifindex_rcu(source->netdev) != vrf))
		return refuse(source, -ENODEV, "there is no interface %d here for %pI6c",
			      source->scope, addr);
	source->domain = keel_domain_of(source->netdev);
	return 0;
}

/* A program that names an address of one VRF means that VRF, without "ip vrf exec". */
static int locate_in_any_vrf(struct keel_source *source)
{
	struct net_device *netdev;

	for_each_netdev_rcu(source->domain.net, netdev) {
		if (!keel_netdev_has_address(netdev, &source->addr))
			continue;
		if (source->netdev && l3mdev_master_ifindex_rcu(netdev) != source->domain.vrf)
			return refuse(source, -EADDRNOTAVAIL,
				      "%pISc is on %s and on %s, in two VRFs: use \"ip vrf exec\"",
				      keel_printable(&source->addr), source->netdev->name,
				      netdev->name);
		source->netdev = source->netdev ?: netdev;
		source->domain = keel_domain_of(netdev);
	}
	return 0;
}

/* Finds the interface that has source->addr. */
int keel_source_locate(struct keel_source *source)
{
	int err = 0;

	if (keel_addr_is_link_local(&source->addr)) {
		err = enter_scope(source, &source->addr);
		if (!err && !keel_netdev_has_address(source->netdev, &source->addr))
			source->netdev = NULL;
	} else {
		source->netdev = keel_domain_find_owner(&source->domain, &source->addr);
		if (!source->netdev && !source->domain.vrf)
			err = locate_in_any_vrf(source);
	}
	if (err || source->netdev)
		return err;
	return refuse(source, -EADDRNOTAVAIL, "no interface%s has the address %pISc",
		      source->domain.vrf ? " of this VRF" : "", keel_printable(&source->addr));
}

/* What a socket would choose on source->netdev, on its way to @next_hop. */
static int choose_on_interface(struct keel_source *source, const struct in6_addr *dst,
			       const struct in6_addr *next_hop)
{
	struct net_device *netdev = source->netdev;
	__be32 chosen;

	if (keel_netdev_has_address(netdev, dst)) {
		source->addr = *dst;
		return 0;
	}
	if (ipv6_addr_v4mapped(dst)) {
		chosen = inet_select_addr(netdev, ipv6_addr_v4mapped(next_hop) ?
					  next_hop->s6_addr32[3] : 0, RT_SCOPE_LINK);
		ipv6_addr_set_v4mapped(chosen, &source->addr);
	} else if (ipv6_dev_get_saddr(source->domain.net, netdev, dst, 0, &source->addr)) {
		source->addr = in6addr_any;
	}
	if (keel_addr_is_any(&source->addr))
		return refuse(source, -EADDRNOTAVAIL, "%s has no address from which to reach %pISc",
			      netdev->name, keel_printable(dst));
	return 0;
}

static struct keel_hop look_up(const struct keel_source *source, const struct in6_addr *dst,
			       int oif)
{
	return keel_fib_look_up(&source->domain, source->asker, &in6addr_any, dst, oif);
}

/* The local table is asked before a VRF's own, and hides it unless an interface is named. */
static struct keel_hop look_up_by_members(const struct keel_source *source,
					  const struct in6_addr *dst)
{
	struct keel_hop best = { .type = KEEL_HOP_NONE };
	struct net_device *netdev;

	for_each_netdev_rcu(source->domain.net, netdev) {
		struct keel_hop hop;

		if (!netif_is_l3_slave(netdev) ||
		    l3mdev_master_ifindex_rcu(netdev) != source->domain.vrf)
			continue;
		hop = look_up(source, dst, netdev->ifindex);
		if (hop.type == KEEL_HOP_ON_LINK ||
		    (hop.type == KEEL_HOP_GATEWAY && best.type == KEEL_HOP_NONE))
			best = hop;
	}
	return best;
}

/* A VRF's table may pass a destination on to the main one, which leads out of the VRF. */
static bool leads_somewhere(const struct keel_source *source, const struct keel_hop *hop)
{
	if (hop->type != KEEL_HOP_ON_LINK && hop->type != KEEL_HOP_GATEWAY)
		return false;
	return hop->netdev &&
	       (!source->domain.vrf ||
		l3mdev_master_ifindex_rcu(hop->netdev) == source->domain.vrf);
}

/* Finds a source for @dst, as the routing tables would for a socket. */
int keel_source_choose(struct keel_source *source, const struct in6_addr *dst)
{
	struct keel_hop hop;
	int err = 0;

	if (keel_addr_is_link_local(dst))
		return enter_scope(source, dst) ?: choose_on_interface(source, dst, dst);

	hop = look_up(source, dst, 0);
	if (hop.type == KEEL_HOP_LOCAL) {
		source->netdev = keel_domain_find_owner(&source->domain, dst);
		source->addr = *dst;
		if (source->netdev)
			return 0;
		hop = look_up_by_members(source, dst);
	}
	if (hop.type == KEEL_HOP_BROADCAST ||
	    (ipv6_addr_v4mapped(dst) && ipv4_is_lbcast(dst->s6_addr32[3])))
		return refuse(source, -EINVAL, "%pISc is a broadcast or anycast address",
			      keel_printable(dst));
	if (!leads_somewhere(source, &hop))
		return refuse(source, -ENETUNREACH, "there is no route to %pISc%s",
			      keel_printable(dst), source->domain.vrf ? " in this VRF" : "");

	source->netdev = hop.netdev;
	source->domain = keel_domain_of(hop.netdev);
	source->addr = hop.source;
	if (ipv6_addr_any(&source->addr))
		err = choose_on_interface(source, dst,
					  hop.type == KEEL_HOP_GATEWAY ? &hop.gateway : dst);
	if (err || keel_netdev_has_address(source->netdev, &source->addr))
		return err;
	return keel_source_locate(source);
}

/*
 * "ip vrf exec" works by binding each new socket of a process to the VRF, so the
 * way to ask is to make one. Returns the VRF's ifindex, 0 for none, or a refusal.
 */
int keel_vrf_of_caller(void)
{
	struct socket *probe;
	int vrf, err = sock_create(AF_INET, SOCK_DGRAM, IPPROTO_UDP, &probe);

	if (err)
		return keel_refuse(err, "a process that cannot make a UDP socket has no known VRF");
	vrf = l3mdev_master_ifindex_by_index(sock_net(probe->sk), probe->sk->sk_bound_dev_if);
	sock_release(probe);
	return vrf;
}
