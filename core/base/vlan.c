// SPDX-License-Identifier: GPL-2.0
/* The tag and the priority of a GID's frames, for cards, which add them themselves. */

#include <linux/if_vlan.h>
#include <net/route.h>

#include "gid.h"
#include "vlan.h"

u16 keel_gid_vlan(const struct keel_gid *gid)
{
	const struct net_device *tagger = rcu_dereference_rtnl(gid->tagger);

	return tagger ? vlan_dev_vlan_id(tagger) : 0;
}
EXPORT_SYMBOL_GPL(keel_gid_vlan);

/* The 802.1p priority that the port's queues, or else its VLAN, have for such IP packets. */
u8 keel_vlan_priority(const struct keel_gid *gid, u8 traffic_class)
{
	u32 priority = rt_tos2priority(traffic_class);
	struct net_device *tagger;

	guard(rcu)();
	if (!rcu_access_pointer(gid->netdev))
		return 0;
	if (netdev_get_num_tc(gid->port->netdev))
		return netdev_get_prio_tc_map(gid->port->netdev, priority);
	tagger = rcu_dereference(gid->tagger);
	return tagger ? vlan_dev_get_egress_qos_mask(tagger, priority) >> VLAN_PRIO_SHIFT : 0;
}

/* The first GID that a frame to @addr on @vlan can have been for, or NULL. */
struct keel_gid *keel_vlan_gid_get(struct keel_port *port, const struct in6_addr *addr, int vlan,
				   enum keel_gid_type type)
{
	guard(rcu)();
	for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
		const struct keel_gid *gid = &port->gids[i];
		struct net_device *netdev = rcu_dereference(gid->netdev);

		if (netdev && ipv6_addr_equal(&gid->addr, addr) && keel_gid_vlan(gid) == vlan)
			return keel_gid_get_for(port, addr, netdev, type);
	}
	return NULL;
}
