// SPDX-License-Identifier: GPL-2.0
/* The card's address table. A slot has the GID's index, and also fixes the source MAC and VLAN. */

#include "gid.h"

static int write_slot(const struct keel_gid *gid, struct net_device *netdev)
{
	int vlan = keel_card_vlan(gid->port, netdev);
	u8 family = ipv6_addr_v4mapped(&gid->addr) ? MLX5_ROCE_L3_TYPE_IPV4 :
						     MLX5_ROCE_L3_TYPE_IPV6;

	if (vlan < 0)
		return vlan;
	return mlx5_core_roce_gid_set(to_cx_device(gid->port->dev)->mdev, gid->index,
				      MLX5_ROCE_VERSION_2, family, gid->addr.s6_addr,
				      netdev->dev_addr, keel_card_is_tagged(gid->port, netdev),
				      vlan, KEEL_PORT_NUMBER);
}

/* The core comes back only when the next address changes, so one failure is not the last word. */
int cx_add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	return cx_insist(to_cx_device(gid->port->dev)->function, write_slot(gid, netdev), "store",
			 "a GID");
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
	cx_insist(dev->function,
		  mlx5_core_roce_gid_set(dev->mdev, gid->index, MLX5_ROCE_VERSION_2,
					 MLX5_ROCE_L3_TYPE_IPV6, NULL, NULL, false, 0,
					 KEEL_PORT_NUMBER),
		  "forget", "a GID");
}
