/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_GID_H
#define _KEEL_BASE_GID_H

#include <keel/provider.h>

/* Of each type, for each namespace other than that of the port's own netdev. */
#define KEEL_MAX_GUEST_GIDS 16

/* One slot, as it was at one moment. */
struct keel_gid_info {
	struct in6_addr addr;
	enum keel_gid_type type;
	int ifindex;
	char ifname[IFNAMSIZ];
	char vrf[IFNAMSIZ];		/* empty outside any */
	bool foreign;			/* of another namespace than the viewer's */
};

int keel_gid_table_init(struct keel_port *port);

/* How many slots an address takes. The table starts with one of each type. */
static inline unsigned int keel_gids_per_address(const struct keel_port *port)
{
	return port->dev->attr.roce_v1 ? 2 : 1;
}

/* A GID that is to be added. */
struct keel_gid_request {
	struct in6_addr addr;
	enum keel_gid_type type;
	struct net_device *netdev;
	struct net_device *tagger;
	bool is_default;		/* programs expect it in the first slot of its type */
};

/* Under RTNL. */
bool keel_gid_has_room(struct keel_port *port, const struct keel_gid_request *request);
bool keel_gid_any_free(struct keel_port *port);
bool keel_gid_can_be_first(struct keel_gid *gid);
int keel_gid_add(struct keel_port *port, const struct keel_gid_request *request);
void keel_gid_retire(struct keel_gid *gid);

int keel_gid_query(struct keel_port *port, u64 index, const struct net *viewer,
		   struct keel_gid_info *info);
struct keel_gid *keel_gid_get_for(struct keel_port *port, const struct in6_addr *addr,
				  const struct net_device *netdev, enum keel_gid_type type);
void keel_gid_hold(struct keel_gid *gid);

#endif
