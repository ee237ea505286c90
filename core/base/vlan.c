// SPDX-License-Identifier: GPL-2.0
/* The tag and the priority of an interface's frames, for cards, which add them themselves. */

#include <linux/if_vlan.h>
#include <net/route.h>

#include "gid.h"
#include "vlan.h"

struct tagging {
	struct net_device *port;
	struct net_device *tagger;
};

/* The walk can come by an interface more than once. */
static int note_tag(struct net_device *netdev, struct netdev_nested_priv *priv)
{
	struct tagging *tagging = priv->data;

	if (!is_vlan_dev(netdev) || netdev == tagging->tagger ||
	    !netdev_has_upper_dev_all_rcu(tagging->port, netdev))
		return 0;
	if (tagging->tagger || vlan_dev_vlan_proto(netdev) != htons(ETH_P_8021Q))
		return -EOPNOTSUPP;
	tagging->tagger = netdev;
	return 0;
}

/* Under RCU. The VLAN interface that tags @netdev's frames; NULL if none does. */
static struct net_device *find_tagger(const struct keel_port *port, struct net_device *netdev)
{
	struct tagging tagging = { port->netdev };
	struct netdev_nested_priv priv = { .data = &tagging };
	int err = note_tag(netdev, &priv) ?: netdev_walk_all_lower_dev_rcu(netdev, note_tag, &priv);

	return err ? ERR_PTR(err) : tagging.tagger;
}

/* A card adds one 802.1Q tag at most. Any other interface is -EOPNOTSUPP, and gets no GID. */
int keel_card_vlan(const struct keel_port *port, struct net_device *netdev)
{
	struct net_device *tagger;

	guard(rcu)();
	tagger = find_tagger(port, netdev);
	return IS_ERR_OR_NULL(tagger) ? PTR_ERR_OR_ZERO(tagger) : vlan_dev_vlan_id(tagger);
}
EXPORT_SYMBOL_GPL(keel_card_vlan);

bool keel_card_is_tagged(const struct keel_port *port, struct net_device *netdev)
{
	guard(rcu)();
	return !IS_ERR_OR_NULL(find_tagger(port, netdev));
}
EXPORT_SYMBOL_GPL(keel_card_is_tagged);

/* The 802.1p priority that the port's queues, or else its VLAN, have for such IP packets. */
u8 keel_vlan_priority(const struct keel_gid *gid, u8 traffic_class)
{
	u32 priority = rt_tos2priority(traffic_class);
	struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(gid->netdev);
	if (!netdev)
		return 0;
	if (netdev_get_num_tc(gid->port->netdev))
		return netdev_get_prio_tc_map(gid->port->netdev, priority);
	netdev = find_tagger(gid->port, netdev);
	if (IS_ERR_OR_NULL(netdev))
		return 0;
	return vlan_dev_get_egress_qos_mask(netdev, priority) >> VLAN_PRIO_SHIFT;
}

/* The first GID that a frame to @addr on @vlan can have been for, or NULL. */
struct keel_gid *keel_vlan_gid_get(struct keel_port *port, const struct in6_addr *addr, int vlan)
{
	guard(rcu)();
	for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
		struct net_device *netdev = rcu_dereference(port->gids[i].netdev);

		if (netdev && ipv6_addr_equal(&port->gids[i].addr, addr) &&
		    keel_card_vlan(port, netdev) == vlan)
			return keel_gid_get_for(port, addr, netdev);
	}
	return NULL;
}
