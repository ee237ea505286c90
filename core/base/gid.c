// SPDX-License-Identifier: GPL-2.0
/*
 * A port's table of addresses.
 *
 * Programs remember a GID by its index, so a slot remembers its address: when
 * the address goes the slot is retired, not emptied, and others take it only
 * when no fresh slot is left. A slot holds no reference on its netdev, because
 * it is retired before the netdev's unregistration has waited for RCU.
 */

#include <kunit/visibility.h>
#include <linux/rtnetlink.h>
#include <net/l3mdev.h>

#include "gid.h"

int keel_gid_table_init(struct keel_port *port)
{
	unsigned int count = port->dev->attr.gid_count;

	spin_lock_init(&port->gid_lock);
	port->gids = kvcalloc(count, sizeof(*port->gids), GFP_KERNEL);
	if (!port->gids)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++) {
		port->gids[i].port = port;
		port->gids[i].index = i;
	}
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_table_init);

/* How well a slot suits an address, best first. Ties go to the one retired longest. */
enum fit { FIT_OWN, FIT_FIRST, FIT_SAME_ADDRESS, FIT_FREE, FIT_NONE };

static enum fit fit(const struct keel_gid *gid, const struct in6_addr *addr,
		    const struct net_device *netdev, bool prefer_first)
{
	bool same_address = gid->retired_at && ipv6_addr_equal(&gid->addr, addr);

	if (rcu_access_pointer(gid->netdev))
		return FIT_NONE;
	if (same_address && gid->ifindex == netdev->ifindex &&
	    gid->net_cookie == dev_net(netdev)->net_cookie)
		return FIT_OWN;
	if (gid->users)
		return FIT_NONE;
	if (prefer_first && !gid->index)
		return FIT_FIRST;
	return same_address ? FIT_SAME_ADDRESS : FIT_FREE;
}

/* A container may add addresses to an interface that it was given, but not crowd others out. */
static bool has_its_share(const struct keel_port *port, const struct net *net)
{
	unsigned int count = 0;

	if (net_eq(net, dev_net(port->netdev)))
		return false;
	for (unsigned int i = 0; i < port->gids_touched; i++)
		count += (rcu_access_pointer(port->gids[i].netdev) || port->gids[i].users) &&
			 port->gids[i].net_cookie == net->net_cookie;
	return count >= KEEL_MAX_GUEST_GIDS;
}

/* With gid_lock held. NULL if there is no room. */
static struct keel_gid *best_slot(struct keel_port *port, const struct in6_addr *addr,
				  const struct net_device *netdev, bool prefer_first)
{
	enum fit best_fit = FIT_NONE;
	struct keel_gid *best = NULL;

	for (unsigned int i = 0; i < port->dev->attr.gid_count; i++) {
		struct keel_gid *gid = &port->gids[i];
		enum fit this = fit(gid, addr, netdev, prefer_first);

		if (this < best_fit ||
		    (best && this == best_fit && gid->retired_at < best->retired_at)) {
			best = gid;
			best_fit = this;
		}
	}
	/* One that is still held has been counted. */
	return best && (best->users || !has_its_share(port, dev_net(netdev))) ? best : NULL;
}

bool keel_gid_has_room(struct keel_port *port, const struct in6_addr *addr,
		       const struct net_device *netdev)
{
	guard(spinlock_bh)(&port->gid_lock);
	return best_slot(port, addr, netdev, false);
}

static struct keel_gid *claim_slot(struct keel_port *port, const struct in6_addr *addr,
				   struct net_device *netdev, bool prefer_first)
{
	struct keel_gid *best;

	guard(spinlock_bh)(&port->gid_lock);
	best = best_slot(port, addr, netdev, prefer_first);
	if (!best)
		return NULL;

	/* An address that comes back may do so with another MAC, which is then to be announced. */
	if (fit(best, addr, netdev, prefer_first) != FIT_OWN) {
		memcpy(best->announced_mac, netdev->dev_addr, ETH_ALEN);
		best->repeats_left = 0;
	}
	/* Holders read it without the lock, and it is the same for them. */
	if (!best->users)
		best->addr = *addr;
	best->ifindex = netdev->ifindex;
	best->net = dev_net(netdev);
	best->net_cookie = best->net->net_cookie;
	WRITE_ONCE(port->gids_touched, max(port->gids_touched, best->index + 1));
	return best;
}

/* @prefer_first is for the address that programs expect at index 0. */
int keel_gid_add(struct keel_port *port, const struct in6_addr *addr, struct net_device *netdev,
		 bool prefer_first)
{
	struct keel_gid *gid = claim_slot(port, addr, netdev, prefer_first);
	int err;

	if (!gid)
		return -ENOSPC;
	err = port->dev->ops->add_gid ? port->dev->ops->add_gid(gid, netdev) : 0;
	if (err)
		return err;

	guard(spinlock_bh)(&port->gid_lock);
	rcu_assign_pointer(gid->netdev, netdev);
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_add);

void keel_gid_retire(struct keel_gid *gid)
{
	struct keel_port *port = gid->port;

	scoped_guard(spinlock_bh, &port->gid_lock) {
		RCU_INIT_POINTER(gid->netdev, NULL);
		gid->retired_at = ++port->retirements;
	}
	if (port->dev->ops->del_gid)
		port->dev->ops->del_gid(gid);
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_retire);

struct keel_gid *keel_gid_find(struct keel_port *port, const struct in6_addr *addr,
			       const struct net_device *netdev)
{
	for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
		struct keel_gid *gid = &port->gids[i];

		if (rcu_dereference_rtnl(gid->netdev) == netdev &&
		    ipv6_addr_equal(&gid->addr, addr))
			return gid;
	}
	return NULL;
}
EXPORT_SYMBOL_GPL(keel_gid_find);

/*
 * -ENODATA is an empty slot. The host sees every slot; any other @viewer sees
 * its own alone, so that a program that picks a GID picks one that it can use.
 */
int keel_gid_query(struct keel_port *port, u64 index, const struct net *viewer,
		   struct keel_gid_info *info)
{
	struct net_device *netdev, *vrf;
	struct keel_gid *gid;

	/* Not a refusal: this is how libraries find the end of the table. */
	if (index >= port->dev->attr.gid_count)
		return -EINVAL;
	gid = &port->gids[index];

	guard(rcu)();
	guard(spinlock_bh)(&port->gid_lock);
	netdev = rcu_dereference(gid->netdev);
	if (!netdev || !(net_eq(viewer, gid->net) || net_eq(viewer, &init_net)))
		return -ENODATA;
	info->addr = gid->addr;
	info->ifindex = gid->ifindex;
	strscpy(info->ifname, netdev->name);
	vrf = l3mdev_master_dev_rcu(netdev);
	strscpy(info->vrf, vrf ? vrf->name : "");
	info->foreign = !net_eq(viewer, gid->net);
	return 0;
}

/* NULL if the slot has no address now. */
struct keel_gid *keel_gid_get(struct keel_port *port, unsigned int index)
{
	guard(spinlock_bh)(&port->gid_lock);

	if (index >= port->dev->attr.gid_count || !rcu_access_pointer(port->gids[index].netdev))
		return NULL;
	port->gids[index].users++;
	return &port->gids[index];
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_get);

/* NULL if the port does not have @addr on @netdev now. */
struct keel_gid *keel_gid_get_for(struct keel_port *port, const struct in6_addr *addr,
				  const struct net_device *netdev)
{
	struct keel_gid *gid;

	guard(rcu)();
	guard(spinlock_bh)(&port->gid_lock);
	gid = keel_gid_find(port, addr, netdev);
	if (gid)
		gid->users++;
	return gid;
}

/* For one who holds it already. */
void keel_gid_hold(struct keel_gid *gid)
{
	guard(spinlock_bh)(&gid->port->gid_lock);
	gid->users++;
}

void keel_gid_put(struct keel_gid *gid)
{
	guard(spinlock_bh)(&gid->port->gid_lock);
	gid->users--;
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_put);
