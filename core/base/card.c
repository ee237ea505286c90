// SPDX-License-Identifier: GPL-2.0
/* Cards: devices that a bus finds, that build their own frames, and whose libraries own queues. */

#include <linux/if_vlan.h>
#include <net/route.h>

#include "card.h"
#include "device.h"
#include "gid.h"
#include "umem.h"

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

/**
 * keel_udata_pin() - pin the queues that a library names in its part of a create command
 * @udata: the command
 * @ranges: what to pin, for writing; success fills in each umem, which is then the caller's
 *
 * Pinning can wait for a process, so it cannot happen inside the gate. The first
 * call only notes the ranges. The operation returns its -ERESTART, having done
 * nothing that lasts, and the core pins them and runs the command again.
 *
 * Return: 0, -ERESTART or a refusal.
 */
int keel_udata_pin(struct keel_udata *udata, struct keel_range ranges[KEEL_UDATA_RANGES])
{
	struct keel_range *noted = udata->ranges;

	if (!noted->umem) {
		for (int i = 0; i < KEEL_UDATA_RANGES; i++)
			noted[i] = (struct keel_range){ ranges[i].address, ranges[i].length };
		return -ERESTART;
	}
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		if (noted[i].address != ranges[i].address || noted[i].length != ranges[i].length)
			return keel_refuse(-EAGAIN, "a queue changed while it was being pinned");
	}
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		ranges[i].umem = noted[i].umem;
		noted[i].umem = NULL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(keel_udata_pin);

int keel_udata_pin_ranges(struct keel_udata *udata)
{
	for (int i = 0; i < KEEL_UDATA_RANGES; i++) {
		struct keel_range *range = &udata->ranges[i];
		struct keel_umem *umem = keel_umem_pin(range->address, range->length, true);

		if (IS_ERR(umem))
			return PTR_ERR(umem);
		range->umem = umem;
	}
	return 0;
}

/* Unpins what the provider did not take. */
void keel_udata_release(struct keel_udata *udata)
{
	for (int i = 0; i < KEEL_UDATA_RANGES; i++)
		keel_umem_release(udata->ranges[i].umem);
}
