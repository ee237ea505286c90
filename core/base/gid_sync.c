// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the GIDs of one interface equal to the addresses of its netdev.
 *
 * A notification is only a cue to compare the two again, so none can be misread.
 * The comparison needs RTNL and no other sleeping lock.
 */

#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "event.h"
#include "gid.h"
#include "gid_sync.h"
#include "ifaddr.h"
#include "stacking.h"

struct comparison {
	struct keel_interface *iface;
	bool has_addresses;		/* its IP addresses are to be GIDs */
	bool has_default;		/* and so is default_gid */
	struct in6_addr default_gid;

	struct keel_gid_request missing;	/* the last GID found lacking */
	bool left_out;			/* there was no room for one */
	bool changed;
};

/* The address that IPv6 makes of the MAC, which for an ipvlan also has its number. */
static void make_default_gid(const struct keel_interface *iface, struct in6_addr *addr)
{
	ipv6_addr_set(addr, htonl(0xfe800000), 0, 0, 0);
	if (addrconf_ifid_eui48(&addr->s6_addr[8], iface->netdev))
		memcpy(&addr->s6_addr[8], &iface->port->dev->attr.guid, sizeof(__be64));
}

/*
 * A port has a default GID whether or not IPv6 gave its netdev the same address. If that
 * netdev is in a bridge or a bond, the GID is the master's, which gets all its frames.
 */
static bool has_default_gid(const struct keel_interface *iface)
{
	struct net_device *top = iface->port->netdev;

	while (keel_netdev_master(top))
		top = keel_netdev_master(top);
	return iface->netdev == top;
}

static bool is_of(const struct keel_gid *gid, const struct keel_interface *iface)
{
	return rtnl_dereference(gid->netdev) == iface->netdev;
}

/*
 * Programs expect the default GID in the first slot. It has to start in another if a QP
 * still holds the one of the last MAC, and is later retired and added again.
 */
static bool is_wanted(const struct comparison *comparison, struct keel_gid *gid)
{
	const struct net_device *netdev = comparison->iface->netdev;

	if (!comparison->has_addresses || !net_eq(dev_net(netdev), gid->net))
		return false;
	if (comparison->has_default && ipv6_addr_equal(&gid->addr, &comparison->default_gid))
		return !keel_gid_can_be_first(gid);
	return keel_netdev_has_address(netdev, &gid->addr);
}

static int review_gids(struct comparison *comparison)
{
	struct keel_interface *iface = comparison->iface;
	struct keel_port *port = iface->port;
	int err = 0;

	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct keel_gid *gid = &port->gids[i];

		if (!is_of(gid, iface))
			continue;
		if (!is_wanted(comparison, gid)) {
			keel_gid_retire(gid);
			comparison->changed = true;
		} else if (port->dev->ops->review_gid) {
			err = port->dev->ops->review_gid(gid, iface->netdev) ?: err;
		}
	}
	return err;
}

static bool lacks_gid(const struct in6_addr *addr, void *data)
{
	struct comparison *comparison = data;
	struct keel_interface *iface = comparison->iface;
	struct keel_port *port = iface->port;

	for (unsigned int i = 0; i < keel_gids_per_address(port); i++) {
		if (keel_gid_find(port, addr, iface->netdev, port->gids[i].type))
			continue;
		comparison->missing = (struct keel_gid_request){
			.addr	= *addr,
			.type	= port->gids[i].type,
			.netdev	= iface->netdev,
			.tagger	= iface->tagger,
		};
		if (keel_gid_has_room(port, &comparison->missing))
			return true;
		comparison->left_out = true;
	}
	return false;
}

/* One at a time, because the addresses are walked under RCU and adding may sleep. */
static int add_gids(struct comparison *comparison)
{
	struct keel_interface *iface = comparison->iface;

	while (comparison->has_addresses) {
		bool is_default = comparison->has_default &&
				  lacks_gid(&comparison->default_gid, comparison);
		int err;

		if (!is_default && !keel_netdev_any_address(iface->netdev, lacks_gid, comparison))
			break;
		comparison->missing.is_default = is_default;
		err = keel_gid_add(iface->port, &comparison->missing);
		if (err)
			return err;
		comparison->changed = true;
	}
	return 0;
}

static void set_waiting(struct keel_interface *iface, bool waiting)
{
	struct keel_port *port = iface->port;

	if (!waiting)
		list_del_init(&iface->waiting_node);
	else if (list_empty(&iface->waiting_node))
		list_add_tail(&iface->waiting_node, &port->waiting);
	WRITE_ONCE(port->overflowed, !list_empty(&port->waiting));
}

static bool awaits_first_slot(const struct comparison *comparison)
{
	const struct keel_port *port = comparison->iface->port;
	unsigned int last = keel_gids_per_address(port) - 1;

	return comparison->has_addresses && comparison->has_default &&
	       !(rtnl_dereference(port->gids[0].netdev) &&
		 rtnl_dereference(port->gids[last].netdev));
}

static int compare(struct comparison *comparison)
{
	struct keel_interface *iface = comparison->iface;
	struct keel_device *dev = iface->port->dev;
	const struct keel_owner nobody = {};
	int review_err, err;

	ASSERT_RTNL();
	review_err = review_gids(comparison);
	err = add_gids(comparison);
	if (comparison->changed)
		keel_device_event(dev, KEEL_EVENT_GID_CHANGE);

	/* The kernel's own refusals: whoever caused this run may be a stranger to the port. */
	if (err)
		keel_record_refusal(&nobody, err, "the provider of %s takes no GID for %pISc",
				    dev->name, keel_printable(&comparison->missing.addr));
	else if (comparison->left_out && !dev->port.overflowed)
		keel_record_refusal(&nobody, -ENOSPC,
				    "some addresses get no GID: %s has %u, and %u for each other namespace",
				    dev->name, dev->attr.gid_count,
				    KEEL_MAX_GUEST_GIDS * keel_gids_per_address(&dev->port));
	set_waiting(iface, err || comparison->left_out || awaits_first_slot(comparison));
	return err ?: review_err;
}

int keel_gids_sync(struct keel_interface *iface)
{
	struct net_device *netdev = iface->netdev;
	struct comparison comparison = {
		.iface		= iface,
		.has_addresses	= keel_port_can_use(iface->port, netdev) &&
				  !keel_netdev_master(netdev),
		.has_default	= has_default_gid(iface),
	};

	make_default_gid(iface, &comparison.default_gid);
	return compare(&comparison);
}

void keel_gids_withdraw(struct keel_interface *iface)
{
	compare(&(struct comparison){ .iface = iface });
}

void keel_gids_update_mac(struct keel_interface *iface)
{
	struct keel_port *port = iface->port;
	bool changed = false;

	for (unsigned int i = 0; i < port->gids_touched; i++) {
		if (!is_of(&port->gids[i], iface))
			continue;
		if (port->dev->ops->update_gid)
			port->dev->ops->update_gid(&port->gids[i], iface->netdev);
		changed = true;
	}
	if (changed && !port->dev->attr.follows_paths)
		keel_device_event(port->dev, KEEL_EVENT_GID_CHANGE);
}
