/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_GID_H
#define _BC_GID_H

#include "device.h"

static inline enum bc_network bc_network_of(const struct keel_path *path)
{
	if (path->sgid->type == KEEL_GID_ROCE_V1)
		return BC_ROCE_V1;
	return ipv6_addr_v4mapped(&path->sgid->addr) ? BC_IPV4 : BC_IPV6;
}

int bc_need_gid(struct bc_resource *resource, const struct keel_gid *gid, __le16 *number);

int bc_add_gid(struct keel_gid *gid, struct net_device *netdev);
void bc_update_gid(struct keel_gid *gid, struct net_device *netdev);
void bc_del_gid(struct keel_gid *gid);

#endif
