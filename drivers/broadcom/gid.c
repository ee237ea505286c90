// SPDX-License-Identifier: GPL-2.0
/*
 * The card's address table. It has one entry for an address and a VLAN id, which also
 * fixes the source MAC, and it numbers them itself. Where interfaces share an entry,
 * the first keeps it: a newcomer must not be able to take over another's traffic.
 *
 * An entry stays while a QP or an AH names it. Otherwise its number could go to
 * another address, and they would send from that. The keeper's lock guards the
 * entries, and each GID's provider_data.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <linux/unaligned.h>
#include <net/dcbevent.h>
#include <net/dcbnl.h>

#include "gid.h"

/* A frame has room for a priority only if it has a tag. */
static bool roce_has_priority(struct net_device *netdev)
{
	struct dcb_app by_type = { IEEE_8021QAZ_APP_SEL_ETHERTYPE, .protocol = ETH_P_IBOE };
	struct dcb_app by_port = { IEEE_8021QAZ_APP_SEL_DGRAM, .protocol = KEEL_ROCE_PORT };

	return IS_ENABLED(CONFIG_DCB) &&
	       (dcb_ieee_getapp_mask(netdev, &by_type) || dcb_ieee_getapp_mask(netdev, &by_port));
}

/* Creates @entry, or changes it if it has another MAC or tag. */
static int store(struct bc_resource *entry, const u8 *mac)
{
	struct bc_channel *channel = entry->set->channel;
	struct bc_gid *gid = &entry->gid;
	bool tagged = gid->owner_tags || roce_has_priority(channel->function->netdev);
	struct bc_write_gid command = {
		.tag	= cpu_to_le16(tagged ? BC_GID_TAGGED | gid->vlan : 0),
		.number	= cpu_to_le16(entry->number),
	};
	int err = -EREMOTEIO;

	if (entry->base.presence == CARD_PRESENT && ether_addr_equal(gid->mac, mac) &&
	    gid->tagged == tagged)
		return 0;
	for (int i = 0; i < sizeof(gid->addr); i++)
		command.reversed_gid[i] = gid->addr.s6_addr[sizeof(gid->addr) - 1 - i];
	for (int i = 0; i < ARRAY_SIZE(command.mac); i++)
		command.mac[i] = cpu_to_le16(get_unaligned_be16(mac + 2 * i));

	/* The core comes back only when the next address changes. */
	for (int try = 0; try < BC_TRIES && err == -EREMOTEIO; try++)
		err = entry->base.presence == CARD_PRESENT ?
		      bc_call(channel, BC_CALL(BC_MODIFY_GID, command)) :
		      bc_resource_create(entry, BC_CALL(BC_CREATE_GID, command));
	if (!err) {
		ether_addr_copy(gid->mac, mac);
		gid->tagged = tagged;
	}
	return err;
}

static int store_for(struct bc_resource *entry, const struct keel_gid *gid,
		     struct net_device *netdev)
{
	entry->gid.owner_tags = keel_card_is_tagged(gid->port, netdev);
	return store(entry, netdev->dev_addr);
}

/* With a NULL @addr, the oldest. */
static struct bc_resource *find(struct bc_resources *set, const struct in6_addr *addr, u16 vlan)
{
	struct bc_resource *entry;

	list_for_each_entry(entry, &set->gids, gid.node) {
		const struct bc_gid *gid = &entry->gid;

		if (entry->base.presence == CARD_PRESENT &&
		    (!addr || (ipv6_addr_equal(&gid->addr, addr) && gid->vlan == vlan)))
			return entry;
	}
	return NULL;
}

int bc_add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	struct bc_resources *set = &to_bc_device(gid->port->dev)->engine.resources;
	int vlan = keel_card_vlan(gid->port, netdev);
	struct bc_resource *entry;
	int err;

	if (vlan < 0)
		return vlan;

	guard(mutex)(&set->keeper.lock);
	entry = bc_resource_get_locked(find(set, &gid->addr, vlan));
	if (!entry) {
		err = bc_resource_alloc(set, BC_GID, &entry);
		if (err)
			return err;
		entry->gid.addr = gid->addr;
		entry->gid.vlan = vlan;
		list_add_tail(&entry->gid.node, &set->gids);
	}
	err = entry->gid.owner ? 0 : store_for(entry, gid, netdev);
	if (err) {
		bc_resource_put_locked(entry);
		return err;
	}
	entry->gid.owner = entry->gid.owner ?: gid;
	gid->provider_data = entry;
	return 0;
}

void bc_update_gid(struct keel_gid *gid, struct net_device *netdev)
{
	struct bc_resource *entry = gid->provider_data;

	guard(mutex)(&entry->set->keeper.lock);
	if (entry->gid.owner == gid)
		store_for(entry, gid, netdev);
}

static void pass_on(struct bc_resource *entry, const struct keel_port *port)
{
	entry->gid.owner = NULL;
	for (unsigned int i = 0; i < port->dev->attr.gid_count; i++) {
		const struct keel_gid *heir = &port->gids[i];

		if (heir->provider_data == entry) {
			entry->gid.owner = heir;
			store_for(entry, heir, rtnl_dereference(heir->netdev));
			return;
		}
	}
}

void bc_del_gid(struct keel_gid *gid)
{
	struct bc_resource *entry = gid->provider_data;

	guard(mutex)(&entry->set->keeper.lock);
	gid->provider_data = NULL;
	if (entry->gid.owner == gid)
		pass_on(entry, gid->port);
	bc_resource_put_locked(entry);
}

/*
 * Keeps the entry of @gid for @resource. A datagram QP has no GID but must name one, so
 * for NULL it is the oldest: the firmware will not delete that under QP 1 anyway.
 */
int bc_need_gid(struct bc_resource *resource, const struct keel_gid *gid, __le16 *number)
{
	struct bc_resource *entry;

	guard(mutex)(&resource->set->keeper.lock);
	entry = gid ? gid->provider_data : find(resource->set, NULL, 0);
	if (!entry)
		return keel_refuse(-EADDRNOTAVAIL, "the source GID has gone from %s",
				   bc_name(resource->set->channel->function));
	bc_resource_need_locked(resource, BC_NEEDS_GID, entry);
	*number = cpu_to_le16(entry->number);
	return 0;
}

static void retag(struct work_struct *work)
{
	struct bc_device *dev = container_of(work, struct bc_device, priority_work);
	struct bc_resources *set = &dev->engine.resources;
	struct bc_resource *entry;

	guard(mutex)(&set->keeper.lock);
	list_for_each_entry(entry, &set->gids, gid.node) {
		if (entry->base.presence == CARD_PRESENT)
			store(entry, entry->gid.mac);
	}
}

/* Atomic, and for any interface. A tag that is right already costs no command. */
static int on_priority(struct notifier_block *block, unsigned long event, void *app)
{
	queue_work(system_long_wq,
		   &container_of(block, struct bc_device, priority_notifier)->priority_work);
	return NOTIFY_DONE;
}

void bc_priority_follow(struct bc_device *dev)
{
	INIT_WORK(&dev->priority_work, retag);
	dev->priority_notifier.notifier_call = on_priority;
	register_dcbevent_notifier(&dev->priority_notifier);
}

void bc_priority_unfollow(struct bc_device *dev)
{
	unregister_dcbevent_notifier(&dev->priority_notifier);
	cancel_work_sync(&dev->priority_work);
}
