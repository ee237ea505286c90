// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps next hops current with no look-up for each packet.
 *
 * The kernel counts the changes to a namespace's routes, and we count those to
 * neighbours, in buckets by address. A next hop remembers the sum that it was read at,
 * and is read again when that has moved. So a change costs nothing for the paths that
 * are idle, however many there are.
 */

#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ndisc.h>

#include "next_hop.h"
#include "route.h"

/*
 * A next hop in use is also read again this often. That tells the neighbour table that
 * the entry is in use, so that it probes the entry and does not collect it. It also
 * catches the one change that nothing counts, which is the deletion of an IPv6 route.
 */
#define LIFETIME		(HZ / 4)

#define SOLICIT_INTERVAL	(HZ / 20)
#define BUCKET_BITS		8

static atomic_t neighbour_changes[BIT(BUCKET_BITS)];
static unsigned long solicited_at[BIT(BUCKET_BITS)];

static u8 bucket_of(const struct in6_addr *address)
{
	return hash_32((__force u32)address->s6_addr32[3], BUCKET_BITS);
}

/* From the netevent notifier. The key of either family ends as the mapped address does. */
void keel_next_hops_invalidate(const struct neighbour *neigh)
{
	unsigned int size = min_t(unsigned int, neigh->tbl->key_len, sizeof(struct in6_addr));
	struct in6_addr address = {};

	memcpy(address.s6_addr + sizeof(address) - size, neigh->primary_key, size);
	atomic_inc(&neighbour_changes[bucket_of(&address)]);
}

static u32 route_changes(const struct net_device *netdev)
{
	const struct net *net = dev_net_rcu(netdev);

	return rt_genid_ipv4(net) + rt_genid_ipv6(net);
}

/* Copies the MAC if the neighbour has one. */
static bool read_mac(struct neighbour *neigh, u8 *mac)
{
	if (!(READ_ONCE(neigh->nud_state) & NUD_VALID))
		return false;
	neigh_ha_snapshot(mac, neigh, neigh->dev);
	return true;
}

/* A destination that no route leads to counts as having one only while it answers. */
static enum keel_next_hop_state ask_neighbour(struct keel_route *route, bool confirmed)
{
	struct neighbour *neigh = keel_neighbour_get(route->link, &route->next_hop, true);

	if (!IS_ERR(neigh)) {
		if (confirmed)
			neigh_confirm(neigh);
		neigh_event_send(neigh, NULL);
		route->has_mac = read_mac(neigh, route->mac);
		neigh_release(neigh);
	}
	if (route->has_mac || route->has_likely_mac)
		return KEEL_NEXT_HOP_VALID;
	if (!route->unrouted)
		return KEEL_NEXT_HOP_INCOMPLETE;
	keel_route_refuse(route, -ENETUNREACH, "no route leaves by the interface");
	return KEEL_NEXT_HOP_NO_ROUTE;
}

/* Each count is read before what it counts, so a change in between shows at the next packet. */
static noinline void look_up(struct keel_next_hop *hop, struct net_device *netdev,
			     const struct keel_path *path, struct pid *pid)
{
	const struct keel_owner asker = { .pid = pid, .uid = path->uid };
	struct keel_route route = keel_route_of(path, &asker, hop->state == KEEL_NEXT_HOP_NO_ROUTE);
	u32 routes = route_changes(netdev);
	int err = route.netdev == netdev ? keel_route_find(&route) : -ENODATA;
	bool confirmed = hop->confirmed && ipv6_addr_equal(&hop->neighbour, &route.next_hop);

	hop->confirmed = false;
	hop->expires = jiffies + LIFETIME;
	hop->kind = route.kind;
	hop->neighbour = route.next_hop;
	hop->bucket = bucket_of(&route.next_hop);
	hop->version = routes + atomic_read_acquire(&neighbour_changes[hop->bucket]);
	if (err)
		hop->state = KEEL_NEXT_HOP_NO_ROUTE;
	else
		hop->state = route.has_mac ? KEEL_NEXT_HOP_VALID : ask_neighbour(&route, confirmed);
	memcpy(hop->mac, route.mac, ETH_ALEN);
}

/**
 * keel_next_hop_follow() - bring a next hop up to date, before a packet is sent
 * @hop: the cache
 * @netdev: the interface that has the source GID
 * @path: where the packet goes
 * @pid: the process that is told why, once, if the route has gone; may be NULL
 *
 * Return: whether there is a route.
 */
bool keel_next_hop_follow(struct keel_next_hop *hop, struct net_device *netdev,
			  const struct keel_path *path, struct pid *pid)
{
	u32 version = route_changes(netdev) + atomic_read(&neighbour_changes[hop->bucket]);

	if (unlikely(hop->state == KEEL_NEXT_HOP_UNKNOWN || hop->version != version ||
		     !time_in_range(jiffies, hop->expires - LIFETIME, hop->expires)))
		look_up(hop, netdev, path, pid);
	return hop->state != KEEL_NEXT_HOP_NO_ROUTE;
}
EXPORT_SYMBOL_GPL(keel_next_hop_follow);

/**
 * keel_next_hop_enqueue() - leave a packet with a neighbour that is still being asked
 * @hop: a next hop in the state INCOMPLETE
 * @skb: the packet, from its IP header on; it is always consumed
 *
 * Return: whether the neighbour took it.
 */
bool keel_next_hop_enqueue(const struct keel_next_hop *hop, struct sk_buff *skb)
{
	struct neighbour *neigh = keel_neighbour_get(skb->dev, &hop->neighbour, true);
	int result;

	if (IS_ERR(neigh)) {
		kfree_skb_reason(skb, SKB_DROP_REASON_NEIGH_CREATEFAIL);
		return false;
	}
	result = neigh_output(neigh, skb, true);
	neigh_release(neigh);
	return !net_xmit_eval(result);
}
EXPORT_SYMBOL_GPL(keel_next_hop_enqueue);

/* An IPv4 path can have an IPv6 gateway, so the path's own source may not do. */
static void solicit_ipv6(struct net_device *netdev, const struct in6_addr *target)
{
	struct in6_addr source, group;
	struct sk_buff *skb;

	if (ipv6_dev_get_saddr(dev_net_rcu(netdev), netdev, target, 0, &source))
		return;
	addrconf_addr_solict_mult(target, &group);
	skb = ndisc_ns_create(netdev, target, &source, 0);
	if (skb)
		ndisc_send_skb(skb, &group, &source);
}

/**
 * keel_next_hop_solicit() - ask the link again who the neighbour is
 * @hop: a next hop through which nothing is being answered
 * @path: its path
 *
 * If a neighbour changes its MAC without saying so, the kernel takes most of a minute
 * to notice. TCP waits that long, but an RC QP gives up in seconds. The question goes to
 * the whole link, and the answer updates the table as any other does.
 */
void keel_next_hop_solicit(const struct keel_next_hop *hop, const struct keel_path *path)
{
	struct net_device *netdev = rcu_dereference(path->sgid->netdev);
	unsigned long last = READ_ONCE(solicited_at[hop->bucket]);

	if (!netdev || (netdev->flags & IFF_NOARP) || ipv6_addr_any(&hop->neighbour) ||
	    time_in_range(jiffies, last, last + SOLICIT_INTERVAL))
		return;
	WRITE_ONCE(solicited_at[hop->bucket], jiffies);

	if (ipv6_addr_v4mapped(&hop->neighbour))
		arp_send(ARPOP_REQUEST, ETH_P_ARP, hop->neighbour.s6_addr32[3], netdev,
			 path->sgid->addr.s6_addr32[3], NULL, netdev->dev_addr, NULL);
	else
		solicit_ipv6(netdev, &hop->neighbour);
}
EXPORT_SYMBOL_GPL(keel_next_hop_solicit);

/* For showing a copy of a path: gives it the kind and MAC of now, if they are known. */
void keel_path_refresh(struct keel_path *path)
{
	const struct keel_owner asker = { .uid = path->uid };
	struct neighbour *neigh;
	struct keel_route route;

	guard(rcu)();
	route = keel_route_of(path, &asker, true);
	if (!route.netdev || keel_route_find(&route))
		return;
	neigh = route.has_mac ? NULL : keel_neighbour_get(route.link, &route.next_hop, false);
	if (neigh) {
		route.has_mac = read_mac(neigh, route.mac);
		neigh_release(neigh);
	}
	if (route.has_mac) {
		path->kind = route.kind;
		memcpy(path->dmac, route.mac, ETH_ALEN);
	}
}
