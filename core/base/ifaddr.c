// SPDX-License-Identifier: GPL-2.0
/* The IP addresses of a netdev, with IPv4 in its IPv6-mapped form. None of this sleeps. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "ifaddr.h"

/* Stops at the first address, IPv4 first, for which @test is true. */
bool keel_netdev_any_address(const struct net_device *netdev, keel_address_test *test, void *data)
{
	const struct inet6_ifaddr *ifa6;
	const struct in_ifaddr *ifa4;
	const struct in_device *in4;
	const struct inet6_dev *in6;
	struct in6_addr mapped;

	guard(rcu)();
	in4 = __in_dev_get_rcu(netdev);
	if (in4) {
		in_dev_for_each_ifa_rcu(ifa4, in4) {
			ipv6_addr_set_v4mapped(ifa4->ifa_local, &mapped);
			if (test(&mapped, data))
				return true;
		}
	}
	in6 = __in6_dev_get(netdev);
	if (in6) {
		list_for_each_entry_rcu(ifa6, &in6->addr_list, if_list) {
			if (!(READ_ONCE(ifa6->flags) & IFA_F_DADFAILED) && test(&ifa6->addr, data))
				return true;
		}
	}
	return false;
}

static bool is_equal(const struct in6_addr *addr, void *other)
{
	return ipv6_addr_equal(addr, other);
}

bool keel_netdev_has_address(const struct net_device *netdev, const struct in6_addr *addr)
{
	return keel_netdev_any_address(netdev, is_equal, (void *)addr);
}

/* Whether IPv6's duplicate address detection is under way. It needs a link to start. */
bool keel_netdev_is_in_dad(const struct net_device *netdev)
{
	const struct inet6_ifaddr *ifa6;
	const struct inet6_dev *in6;

	guard(rcu)();
	in6 = __in6_dev_get(netdev);
	if (!in6 || !netif_running(netdev) || !netif_oper_up(netdev))
		return false;
	list_for_each_entry_rcu(ifa6, &in6->addr_list, if_list) {
		u32 flags = READ_ONCE(ifa6->flags);

		if ((flags & IFA_F_TENTATIVE) && !(flags & IFA_F_DADFAILED))
			return true;
	}
	return false;
}
