// SPDX-License-Identifier: GPL-2.0
/* Cards: devices that a bus finds, and that build and tag their own frames. */

#include <linux/if_vlan.h>
#include <net/route.h>

#include "card.h"
#include "device.h"
#include "gid.h"

static bool name_is_taken(const char *name)
{
	struct keel_device *dev;
	unsigned long index;

	xa_for_each(&keel_devices, index, dev) {
		if (!strcmp(dev->name, name))
			return true;
	}
	return false;
}

/**
 * keel_card_register() - hand the core a device that a bus has found
 * @dev: the device, with its attributes and parent filled in
 * @prefix: its name is this and the lowest number that is free
 * @netdev: its port's interface, which must stay registered as long as @dev does
 *
 * Return: 0, or a refusal. Then the core has released and put @dev.
 */
int keel_card_register(struct keel_device *dev, const char *prefix, struct net_device *netdev)
{
	char name[IB_DEVICE_NAME_MAX];
	unsigned int number = 0;
	int err;

	guard(rwsem_write)(&keel_devices_lock);
	do {
		snprintf(name, sizeof(name), "%s%u", prefix, number++);
	} while (name_is_taken(name));

	err = keel_device_add(dev, name, netdev);
	if (err) {
		dev->ops->release(dev);
		keel_device_put(dev);
	}
	return err;
}
EXPORT_SYMBOL_GPL(keel_card_register);

/* Destroys every object, whoever holds it, and ends with the provider's release and a put. */
void keel_card_unregister(struct keel_device *dev)
{
	guard(rwsem_write)(&keel_devices_lock);
	keel_device_remove(dev);
}
EXPORT_SYMBOL_GPL(keel_card_unregister);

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
u8 keel_card_priority(const struct keel_gid *gid, u8 traffic_class)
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
struct keel_gid *keel_card_gid_get(struct keel_port *port, const struct in6_addr *addr, int vlan)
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
