/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_IFADDR_H
#define _KEEL_BASE_IFADDR_H

#include <linux/netdevice.h>

typedef bool keel_address_test(const struct in6_addr *addr, void *data);

bool keel_netdev_any_address(const struct net_device *netdev, keel_address_test *test, void *data);
bool keel_netdev_has_address(const struct net_device *netdev, const struct in6_addr *addr);
bool keel_netdev_is_in_dad(const struct net_device *netdev);

#endif
