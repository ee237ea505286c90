// SPDX-License-Identifier: GPL-2.0
/*
 * What it means for a port that one netdev is stacked on another.
 *
 * A software device hands its packets to the netdev that has their source address,
 * so it can serve whatever is stacked on its own. A card builds its frames itself,
 * and so serves only those netdevs whose frames it can imitate.
 */

#include <linux/if_arp.h>
#include <linux/if_team.h>
#include <linux/if_vlan.h>
#include <net/bonding.h>
#include <net/rtnetlink.h>
#include <keel/provider.h>

#include "stacking.h"

/* The kernel keeps its own test for this inside the driver. */
static bool is_ipvlan(const struct net_device *netdev)
{
	const struct rtnl_link_ops *ops = netdev->rtnl_link_ops;

	return ops && (!strcmp(ops->kind, "ipvlan") || !strcmp(ops->kind, "ipvtap"));
}

/**
 * keel_netdev_parent() - the netdev whose frames a macvlan or an ipvlan shares
 * @netdev: any netdev
 *
 * Context: under RCU, or under RTNL for as long as the result is used.
 * Return: that netdev, or NULL if @netdev is of another kind.
 */
struct net_device *keel_netdev_parent(struct net_device *netdev)
{
	struct list_head *position = &netdev->adj_list.lower;

	if (!netif_is_macvlan(netdev) && !is_ipvlan(netdev))
		return NULL;
	guard(rcu)();
	return netdev_next_lower_dev_rcu(netdev, &position);
}
EXPORT_SYMBOL_GPL(keel_netdev_parent);

/*
 * The netdev on which the next hops of @netdev are to be found. An ipvlan in an L3
 * mode has no neighbours: it routes each packet again, by its parent and in its
 * parent's namespace. A card's packets never come by there, so the resolver does that.
 */
struct net_device *keel_port_link(const struct keel_port *port, struct net_device *netdev)
{
	if (!keel_port_is_card(port) || !(netdev->flags & IFF_NOARP) || !is_ipvlan(netdev))
		return netdev;
	return keel_netdev_parent(netdev) ?: netdev;
}

/*
 * The bridge, bond, team or failover netdev that takes all that @netdev receives, so that
 * the addresses of @netdev itself are of no use; or NULL. A VRF leaves its members their
 * addresses, and the master of Open vSwitch's ports is a placeholder with none.
 */
struct net_device *keel_netdev_master(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get(netdev);

	return master && !netif_is_l3_master(master) && !netif_is_ovs_master(master) ? master :
										       NULL;
}

/* TCP runs on anything. RoCE needs Ethernet, or a link with no addresses such as a tun. */
bool keel_port_can_use(const struct keel_port *port, const struct net_device *netdev)
{
	if (netdev->reg_state != NETREG_REGISTERED)
		return false;
	if (port->dev->attr.protocol == KEEL_PROTOCOL_IWARP)
		return true;
	return !netif_is_l3_master(netdev) &&
	       (netdev->type == ARPHRD_ETHER || netdev->type == ARPHRD_LOOPBACK ||
		netdev->type == ARPHRD_NONE);
}

/*
 * Whether @master uses one member at a time, and that is another one. While no member has
 * a link, all of them count as active, so that a server can bind before the cable is in.
 */
static bool is_standby(struct net_device *member, struct net_device *master)
{
	struct net_device *active;
	struct list_head *position;
	const struct team *team;

	if (netif_is_bond_master(master)) {
		active = bond_option_active_slave_get_rcu(netdev_priv(master));
		/* One that is being released stays the active one until it has been unlinked. */
		return active && active != member && keel_netdev_master(active);
	}
	if (!netif_is_team_master(master))
		return false;

	/* teamd enables the active member alone, which unlike the choice itself is notified. */
	team = netdev_priv(master);
	if (team->mode->lag_tx_type != NETDEV_LAG_TX_TYPE_ACTIVEBACKUP ||
	    team_port_dev_txable(member))
		return false;
	netdev_for_each_lower_dev(master, active, position) {
		if (team_port_dev_txable(active))
			return true;
	}
	return false;
}

/* A card that offloads a bond reaches the link through any member, from the same function. */
static bool spans_bond_of(const struct keel_port *port, const struct net_device *member)
{
	return port->dev->attr.spans_bond && member == port->netdev;
}

/* A card can send from any MAC and add one 802.1Q tag. It cannot encapsulate or encrypt. */
static bool card_can_imitate(struct net_device *lower, bool tagged, struct net_device *upper)
{
	if (is_vlan_dev(upper))
		return !tagged && vlan_dev_vlan_proto(upper) == htons(ETH_P_8021Q);
	return keel_netdev_parent(upper) || keel_netdev_master(lower) == upper;
}

/**
 * keel_port_reaches() - whether a port that serves one netdev serves the next one up
 * @port: the port
 * @lower: a netdev that it serves
 * @tagged: whether the frames of @lower have a VLAN tag at the port
 * @upper: a netdev that is stacked directly on @lower
 *
 * Return: true if the addresses of @upper are to be GIDs of @port.
 */
bool keel_port_reaches(const struct keel_port *port, struct net_device *lower, bool tagged,
		       struct net_device *upper)
{
	ASSERT_RTNL();
	/* A VRF is stacked on its members too, but its own addresses belong to none of them. */
	if (!keel_port_can_use(port, upper) || netif_is_l3_master(upper) ||
	    (is_standby(lower, upper) && !spans_bond_of(port, lower)))
		return false;
	return !keel_port_is_card(port) || card_can_imitate(lower, tagged, upper);
}
