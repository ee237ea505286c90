// SPDX-License-Identifier: GPL-2.0
/*
 * The card's address table.
 *
 * It has one entry for each pair of address and VLAN id, which serves both versions of RoCE. The
 * entry also fixes the source MAC, and the card chooses its number. If several interfaces share an
 * entry, it keeps the MAC of the first, so that adding an address to a new interface cannot take
 * over the traffic of an old one.
 *
 * An entry stays for as long as a QP or an AH refers to it. Otherwise the card could give its
 * number to another address, and they would send from that. The deferred list's lock guards the
 * entries, and each GID's provider_data.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <linux/unaligned.h>
#include <net/addrconf.h>

#include "gid.h"

/* Creates @entry, or changes it if it has another MAC or tag. */
static int store_entry(struct bc_resource *entry, const u8 *mac, bool tagged)
{
	struct bc_channel *channel = entry->set->channel;
	struct bc_gid *gid = &entry->gid;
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

	/* The core tries again only when the interface next changes, so retry here. */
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
	return store_entry(entry, netdev->dev_addr, keel_gid_is_tagged(gid));
}

/* With a NULL @addr, the oldest. */
static struct bc_resource *find_entry(struct bc_resources *set, const struct in6_addr *addr,
				      u16 vlan)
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

/* The card does not have it until it is stored. */
static int alloc_entry(struct bc_resources *set, const struct in6_addr *addr, u16 vlan,
		       struct bc_resource **entry)
{
	int err = bc_resource_alloc(set, BC_GID, entry);

	if (err)
		return err;
	(*entry)->gid.addr = *addr;
	(*entry)->gid.vlan = vlan;
	list_add_tail(&(*entry)->gid.node, &set->gids);
	return 0;
}

int bc_add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	struct bc_resources *set = &to_bc_device(gid->port->dev)->engine.resources;
	struct bc_resource *entry;
	int err;

	guard(mutex)(&set->deferred.lock);
	entry = bc_resource_get_locked(find_entry(set, &gid->addr, keel_gid_vlan(gid)));
	err = entry ? 0 : alloc_entry(set, &gid->addr, keel_gid_vlan(gid), &entry);
	if (err)
		return err;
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

	guard(mutex)(&entry->set->deferred.lock);
	if (entry->gid.owner == gid)
		store_for(entry, gid, netdev);
}

static void transfer_ownership(struct bc_resource *entry, const struct keel_port *port)
{
	entry->gid.owner = NULL;
	for (unsigned int i = 0; i < port->dev->attr.gid_count; i++) {
		const struct keel_gid *next = &port->gids[i];

		if (next->provider_data == entry) {
			entry->gid.owner = next;
			store_for(entry, next, rtnl_dereference(next->netdev));
			return;
		}
	}
}

void bc_del_gid(struct keel_gid *gid)
{
	struct bc_resource *entry = gid->provider_data;

	guard(mutex)(&entry->set->deferred.lock);
	gid->provider_data = NULL;
	if (entry->gid.owner == gid)
		transfer_ownership(entry, gid->port);
	bc_resource_put_locked(entry);
}

/* The standby member of a bond has no GID at all, so this stands in for its default one. */
static int need_placeholder(struct bc_resource *resource, __le16 *number)
{
	const u8 *mac = resource->set->channel->function->netdev->perm_addr;
	struct bc_resource *entry;
	struct in6_addr addr;
	int err;

	ipv6_addr_set(&addr, htonl(0xfe800000), 0, 0, 0);
	addrconf_addr_eui48(&addr.s6_addr[8], mac);
	err = alloc_entry(resource->set, &addr, 0, &entry);
	if (err)
		return err;
	err = store_entry(entry, mac, false);
	if (!err) {
		bc_resource_need_locked(resource, BC_NEEDS_GID, entry);
		*number = cpu_to_le16(entry->number);
	}
	bc_resource_put_locked(entry);
	return err;
}

/*
 * Takes a reference to the entry of @gid for @resource. A datagram QP has no GID of its own, but
 * the firmware wants one. It passes NULL and gets the oldest entry, which the firmware refuses
 * to delete anyway while QP 1 exists.
 */
int bc_need_gid(struct bc_resource *resource, const struct keel_gid *gid, __le16 *number)
{
	struct bc_resource *entry;

	guard(mutex)(&resource->set->deferred.lock);
	entry = gid ? gid->provider_data : find_entry(resource->set, NULL, 0);
	if (!entry && !gid)
		return need_placeholder(resource, number);
	if (!entry)
		return keel_refuse(-EADDRNOTAVAIL, "the source GID has gone from %s",
				   bc_name(resource->set->channel->function));
	bc_resource_need_locked(resource, BC_NEEDS_GID, entry);
	*number = cpu_to_le16(entry->number);
	return 0;
}
