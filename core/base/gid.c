// SPDX-License-Identifier: GPL-2.0
/*
 * A port's table of addresses.
 *
 * Programs remember a GID by its index, so a slot remembers its address: when
 * the address goes the slot is retired, not emptied, and others take it only
 * when no fresh slot is left. A slot holds no reference on its netdev, because
 * it is retired before the netdev's unregistration has waited for RCU.
 *
 * A card with both versions of RoCE lists each address twice, v1 first. That puts the
 * first IPv4 address at index 3 for RoCE v2, which is what job files have written down.
 */

#include <kunit/visibility.h>
#include <linux/rtnetlink.h>
#include <net/l3mdev.h>

#include "gid.h"
#include "protocol.h"

int keel_gid_table_init(struct keel_port *port)
{
	const struct keel_device_attr *attr = &port->dev->attr;
	unsigned int count = attr->gid_count;

	port->default_gid_type = keel_protocol_of(port->dev)->gid_type;
	spin_lock_init(&port->gid_lock);
	port->gids = kvcalloc(count, sizeof(*port->gids), GFP_KERNEL);
	if (!port->gids)
		return -ENOMEM;
	for (unsigned int i = 0; i < count; i++) {
		port->gids[i].port = port;
		port->gids[i].index = i;
		port->gids[i].type = attr->roce_v1 && i % 2 == 0 ? KEEL_GID_ROCE_V1 :
								   port->default_gid_type;
	}
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_table_init);

/* How well a slot suits an address, best first. Ties go to the one retired longest. */
enum fit { FIT_AWAITED, FIT_FIRST, FIT_OWN, FIT_SAME_ADDRESS, FIT_FREE, FIT_NONE };

static bool had_address(const struct keel_gid *gid, const struct keel_gid_request *request)
{
	return gid->retired_at && ipv6_addr_equal(&gid->addr, &request->addr);
}

static bool is_own(const struct keel_gid *gid, const struct keel_gid_request *request)
{
	return had_address(gid, request) && gid->ifindex == request->netdev->ifindex &&
	       gid->net_cookie == dev_net(request->netdev)->net_cookie;
}

static enum fit fit(const struct keel_gid *gid, const struct keel_gid_request *request)
{
	if (gid->type != request->type || rcu_access_pointer(gid->netdev))
		return FIT_NONE;
	if (gid->users)
		return is_own(gid, request) ? FIT_AWAITED : FIT_NONE;
	if (request->is_default && gid->index < keel_gids_per_address(gid->port))
		return FIT_FIRST;
	if (is_own(gid, request))
		return FIT_OWN;
	return had_address(gid, request) ? FIT_SAME_ADDRESS : FIT_FREE;
}

/* A container may add addresses to an interface that it was given, but not crowd others out. */
static bool has_its_share(const struct keel_port *port, const struct keel_gid_request *request)
{
	const struct net *net = dev_net(request->netdev);
	unsigned int count = 0;

	if (net_eq(net, dev_net(port->netdev)))
		return false;
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		const struct keel_gid *gid = &port->gids[i];

		count += (rcu_access_pointer(gid->netdev) || gid->users) &&
			 gid->type == request->type && gid->net_cookie == net->net_cookie;
	}
	return count >= KEEL_MAX_GUEST_GIDS;
}

/* NULL if there is no room. */
static struct keel_gid *best_slot(struct keel_port *port, const struct keel_gid_request *request)
{
	enum fit best_fit = FIT_NONE;
	struct keel_gid *best = NULL;

	lockdep_assert_held(&port->gid_lock);
	for (unsigned int i = 0; i < port->dev->attr.gid_count; i++) {
		struct keel_gid *gid = &port->gids[i];
		enum fit this = fit(gid, request);

		if (this < best_fit ||
		    (best && this == best_fit && gid->retired_at < best->retired_at)) {
			best = gid;
			best_fit = this;
		}
	}
	/* One that is still held has been counted. */
	return best && (best->users || !has_its_share(port, request)) ? best : NULL;
}

bool keel_gid_has_room(struct keel_port *port, const struct keel_gid_request *request)
{
	guard(spinlock_bh)(&port->gid_lock);
	return best_slot(port, request);
}

static bool is_free(const struct keel_gid *gid)
{
	return !rcu_access_pointer(gid->netdev) && !gid->users;
}

bool keel_gid_any_free(struct keel_port *port)
{
	guard(spinlock_bh)(&port->gid_lock);
	for (unsigned int i = 0; i < port->dev->attr.gid_count; i++) {
		if (is_free(&port->gids[i]))
			return true;
	}
	return false;
}

/* Whether the first slot of its type is free, and nobody would miss @gid where it is. */
bool keel_gid_can_be_first(struct keel_gid *gid)
{
	struct keel_port *port = gid->port;

	guard(spinlock_bh)(&port->gid_lock);
	return is_free(&port->gids[gid->index % keel_gids_per_address(port)]) && !gid->users;
}

static struct keel_gid *claim_slot(struct keel_port *port, const struct keel_gid_request *request)
{
	const struct net_device *netdev = request->netdev;
	struct keel_gid *best;

	guard(spinlock_bh)(&port->gid_lock);
	best = best_slot(port, request);
	if (!best)
		return NULL;

	/* An address that comes back may do so with another MAC, which is then to be announced. */
	if (!is_own(best, request)) {
		memcpy(best->announced_mac, netdev->dev_addr, ETH_ALEN);
		best->repeats_left = 0;
	}
	/* Holders read it without the lock, and it is the same for them. */
	if (!best->users)
		best->addr = request->addr;
	best->ifindex = netdev->ifindex;
	best->net = dev_net(netdev);
	best->net_cookie = best->net->net_cookie;
	WRITE_ONCE(port->gids_touched, max(port->gids_touched, best->index + 1));
	return best;
}

int keel_gid_add(struct keel_port *port, const struct keel_gid_request *request)
{
	struct keel_gid *gid = claim_slot(port, request);
	struct net_device *netdev = request->netdev;
	int err;

	if (!gid)
		return -ENOSPC;
	rcu_assign_pointer(gid->tagger, request->tagger);
	err = port->dev->ops->add_gid ? port->dev->ops->add_gid(gid, netdev) : 0;
	if (err) {
		RCU_INIT_POINTER(gid->tagger, NULL);
		return err;
	}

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
		RCU_INIT_POINTER(gid->tagger, NULL);
		gid->retired_at = ++port->retirements;
	}
	if (port->dev->ops->del_gid)
		port->dev->ops->del_gid(gid);
}
EXPORT_SYMBOL_IF_KUNIT(keel_gid_retire);

struct keel_gid *keel_gid_find(struct keel_port *port, const struct in6_addr *addr,
			       const struct net_device *netdev, enum keel_gid_type type)
{
	for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
		struct keel_gid *gid = &port->gids[i];

		if (rcu_dereference_rtnl(gid->netdev) == netdev && gid->type == type &&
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
	info->type = gid->type;
	info->ifindex = gid->ifindex;
	strscpy(info->ifname, netdev->name);
	vrf = l3mdev_master_dev_rcu(netdev);
	strscpy(info->vrf, vrf ? vrf->name : "");
	info->foreign = !net_eq(viewer, gid->net);
	return 0;
}

struct keel_gid *keel_gid_get(struct keel_port *port, unsigned int index)
{
	guard(spinlock_bh)(&port->gid_lock);

	if (index >= port->dev->attr.gid_count || !rcu_access_pointer(port->gids[index].netdev))
		return NULL;
	port->gids[index].users++;
	return &port->gids[index];
}
EXPORT_SYMBOL_GPL(keel_gid_get);

/* NULL if the port does not have @addr on @netdev now. */
struct keel_gid *keel_gid_get_for(struct keel_port *port, const struct in6_addr *addr,
				  const struct net_device *netdev, enum keel_gid_type type)
{
	struct keel_gid *gid;

	guard(rcu)();
	guard(spinlock_bh)(&port->gid_lock);
	gid = keel_gid_find(port, addr, netdev, type);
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
	struct keel_port *port = gid->port;

	guard(spinlock_bh)(&port->gid_lock);
	gid->users--;
	/* An address that waits for a slot can have this one now. */
	if (is_free(gid) && READ_ONCE(port->overflowed))
		schedule_work(&port->refill_work);
}
EXPORT_SYMBOL_GPL(keel_gid_put);
