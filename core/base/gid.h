/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_GID_H
#define _KEEL_BASE_GID_H

#include <keel/provider.h>

/* For each namespace other than that of the port's own netdev. */
#define KEEL_MAX_GUEST_GIDS 16

/* One slot, as it was at one moment. */
struct keel_gid_info {
	struct in6_addr addr;
	int ifindex;
	char ifname[IFNAMSIZ];
	char vrf[IFNAMSIZ];		/* empty outside any */
	bool foreign;			/* of another namespace than the viewer's */
};

int keel_gid_table_init(struct keel_port *port);

/* Under RTNL. */
bool keel_gid_has_room(struct keel_port *port, const struct in6_addr *addr,
		       const struct net_device *netdev);
int keel_gid_add(struct keel_port *port, const struct in6_addr *addr, struct net_device *netdev,
		 bool prefer_first);
void keel_gid_retire(struct keel_gid *gid);

int keel_gid_query(struct keel_port *port, u64 index, const struct net *viewer,
		   struct keel_gid_info *info);
struct keel_gid *keel_gid_get(struct keel_port *port, unsigned int index);
struct keel_gid *keel_gid_get_for(struct keel_port *port, const struct in6_addr *addr,
				  const struct net_device *netdev);
void keel_gid_hold(struct keel_gid *gid);
void keel_gid_put(struct keel_gid *gid);

#endif
