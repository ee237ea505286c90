// SPDX-License-Identifier: GPL-2.0
/*
 * The IGMP or MLD membership that brings a multicast group's packets to an
 * interface. It is a socket, because closing one leaves the group whatever has
 * become of the interface since.
 */

#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <keel/refusal.h>

#include "group.h"

static int join(struct sock *sk, int ifindex, const struct in6_addr *group)
{
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = group->s6_addr32[3], .imr_ifindex = ifindex,
	};
	int err;

	rtnl_lock();
	lock_sock(sk);
	if (sk->sk_family == AF_INET)
		err = ip_mc_join_group(sk, &request);
	else
		err = ipv6_sock_mc_join(sk, ifindex, group);
	release_sock(sk);
	rtnl_unlock();
	return err;
}

/* Takes RTNL. The membership holds @net. */
struct socket *keel_group_join(struct net *net, int ifindex, const struct in6_addr *group)
{
	int family = ipv6_addr_v4mapped(group) ? AF_INET : AF_INET6;
	struct socket *membership;
	int err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, &membership);

	if (!err) {
		err = join(membership->sk, ifindex, group);
		if (!err) {
			get_net(net);
			return membership;
		}
		sock_release(membership);
	}
	return ERR_PTR(keel_refuse(err, "interface %d cannot join %pISc", ifindex,
				   keel_printable(group)));
}

void keel_group_leave(struct socket *membership)
{
	struct net *net = sock_net(membership->sk);

	sock_release(membership);
	put_net(net);
}
