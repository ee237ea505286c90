/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_BASE_ADDRESS_H
#define _KEEL_ROCE_BASE_ADDRESS_H

#include "device.h"

/* A GID, as the packets for it find it. */
struct roce_address {
	struct roce_device *dev;
	struct net_device *netdev;
	const struct net_device *parent;	/* of a macvlan or ipvlan; only ever compared */
	struct in6_addr addr;
	struct hlist_node by_netdev;
	struct hlist_node by_addr;
};

/* Under RTNL. */
void roce_address_insert(struct roce_address *address);
void roce_address_remove(struct roce_address *address);

/* Under RCU. */
struct roce_device *roce_device_for(const struct net_device *netdev, const struct in6_addr *addr,
				    bool *shared);
struct roce_device *roce_next_device(const struct net_device *netdev, const struct in6_addr *addr,
				     const struct roce_device *previous);
struct roce_device *roce_device_with_qp(const struct net_device *netdev,
					const struct in6_addr *addr, u32 qpn);
const struct roce_address *roce_address_on_child(const struct net_device *parent,
						 const struct in6_addr *addr, const u8 *mac);
const struct roce_address *roce_address_at(const struct in6_addr *addr, const u8 *mac);
const struct roce_address *roce_address_beside(const struct net_device *netdev,
					       const struct in6_addr *addr);

#endif
