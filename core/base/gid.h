/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_GID_H
#define _KEEL_BASE_GID_H

#include <keel/device.h>

/* One slot, as it was at one moment. */
struct keel_gid_info {
	struct in6_addr addr;
	int ifindex;
	char ifname[IFNAMSIZ];
};

int keel_gid_table_init(struct keel_port *port);

/* Under RTNL. */
int keel_gid_add(struct keel_port *port, const struct in6_addr *addr, struct net_device *netdev,
		 bool prefer_first);
void keel_gid_retire(struct keel_gid *gid);

/* Under RTNL or RCU. */
struct keel_gid *keel_gid_find(struct keel_port *port, const struct in6_addr *addr,
			       const struct net_device *netdev);

int keel_gid_query(struct keel_port *port, u64 index, const struct net *viewer,
		   struct keel_gid_info *info);
struct keel_gid *keel_gid_get(struct keel_port *port, unsigned int index);
void keel_gid_put(struct keel_gid *gid);
struct net_device *keel_gid_hold_netdev(const struct keel_gid *gid);

#endif
