// SPDX-License-Identifier: GPL-2.0
/* The card's address table. A slot has the GID's index, and also fixes the source MAC and VLAN. */

#include "gid.h"

static u8 version_of(const struct keel_gid *gid)
{
	return gid->type == KEEL_GID_ROCE_V1 ? MLX5_ROCE_VERSION_1 : MLX5_ROCE_VERSION_2;
}

/* RoCE v1 has no IP header, and leaves this field 0. */
static u8 family_of(const struct keel_gid *gid)
{
	if (gid->type == KEEL_GID_ROCE_V1)
		return 0;
	return ipv6_addr_v4mapped(&gid->addr) ? MLX5_ROCE_L3_TYPE_IPV4 : MLX5_ROCE_L3_TYPE_IPV6;
}

static int write_slot(const struct keel_gid *gid, struct net_device *netdev)
{
	return mlx5_core_roce_gid_set(to_cx_device(gid->port->dev)->mdev, gid->index,
				      version_of(gid), family_of(gid), gid->addr.s6_addr,
				      netdev->dev_addr, keel_gid_is_tagged(gid), keel_gid_vlan(gid),
				      KEEL_PORT_NUMBER);
}

/*
 * The core tries again only when the interface next changes, so a failed command is repeated
 * here.
 */
int cx_add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	return cx_retry_command(to_cx_device(gid->port->dev)->function, write_slot(gid, netdev),
				"store", "a GID");
}

void cx_update_gid(struct keel_gid *gid, struct net_device *netdev)
{
	cx_add_gid(gid, netdev);
}

void cx_del_gid(struct keel_gid *gid)
{
	struct cx_device *dev = to_cx_device(gid->port->dev);

	if (cx_is_dead(dev->function))
		return;
	cx_retry_command(dev->function,
			 mlx5_core_roce_gid_set(dev->mdev, gid->index, version_of(gid),
						family_of(gid), NULL, NULL, false, 0,
						KEEL_PORT_NUMBER),
			 "forget", "a GID");
}
