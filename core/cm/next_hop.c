// SPDX-License-Identifier: GPL-2.0
/*
 * Watches the next hops of connections that cannot follow a change of MAC.
 *
 * A card is given the destination MAC of a QP once, and keeps sending to it. When
 * the neighbour or gateway has moved to another MAC, only a new connection helps,
 * so the id gets UNREACHABLE with -ETIMEDOUT, as it does from the in-tree stack.
 *
 * A card's traffic bypasses the neighbour table. Left alone, the entry would never
 * be confirmed again and might be collected, and then even a gratuitous ARP would
 * be ignored. So each next hop is used from time to time, as a packet would use it.
 * No reference on the entry is kept, and so none on its interface.
 */

#include <linux/etherdevice.h>
#include <linux/hashtable.h>
#include <net/arp.h>
#include <net/ndisc.h>
#include <net/netevent.h>

#include "base/stacking.h"
#include "id.h"

/* Nothing is sent while an entry is reachable, so the table's own timers set the rate of probes. */
#define REFRESH_INTERVAL (5 * HZ)

/* Shared by the ids that reach one next hop from one GID, which they hold. */
struct cm_next_hop {
	struct hlist_node node;
	struct list_head changed_node;	/* empty unless the ids are to be checked */
	struct list_head ids;
	struct keel_gid *sgid;
	struct in6_addr addr;
	bool same_host;			/* another interface has @addr, so there is no neighbour */
};

/*
 * The mutex guards each hop's ids and their next_hop_mac, and nests inside an id's. The table
 * is changed under both locks and read under either, as neighbours change in softirqs.
 */
static DEFINE_MUTEX(hops_mutex);
static DEFINE_SPINLOCK(hops_lock);
static DEFINE_HASHTABLE(hops, 10);	/* by address */
static LIST_HEAD(changed_hops);		/* under hops_lock */

static void cm_next_hop_check_work(struct work_struct *work);
static void cm_next_hop_refresh_work(struct work_struct *work);
static DECLARE_WORK(check_work, cm_next_hop_check_work);
static DECLARE_DELAYED_WORK(refresh_work, cm_next_hop_refresh_work);

/* Under RCU. Where the neighbour is, or NULL while the GID is away. */
static struct net_device *link_of(const struct cm_next_hop *hop)
{
	struct net_device *netdev = rcu_dereference(hop->sgid->netdev);

	return netdev ? keel_port_link(hop->sgid->port, netdev) : NULL;
}

/* Under RCU. */
static void read_neighbour_mac(const struct cm_next_hop *hop, struct net_device *netdev, u8 *mac)
{
	struct neighbour *neigh = keel_neighbour_get(netdev, &hop->addr, false);

	if (!neigh)
		return;
	read_lock_bh(&neigh->lock);
	if (neigh->nud_state & NUD_VALID)
		ether_addr_copy(mac, neigh->ha);
	read_unlock_bh(&neigh->lock);
	neigh_release(neigh);
}

/* Leaves zeroes in @mac if it is not known now. */
static void read_mac(const struct cm_next_hop *hop, u8 *mac)
{
	struct net_device *netdev, *owner;
	struct keel_domain domain;

	eth_zero_addr(mac);
	guard(rcu)();
	netdev = link_of(hop);
	if (!netdev)
		return;
	if (!hop->same_host) {
		read_neighbour_mac(hop, netdev, mac);
		return;
	}
	domain = keel_domain_of(netdev);
	owner = keel_domain_find_owner(&domain, &hop->addr);
	if (owner)
		ether_addr_copy(mac, owner->dev_addr);
}

static struct cm_next_hop *get_hop(struct keel_gid *sgid, const struct in6_addr *addr,
				   bool same_host)
{
	struct cm_next_hop *hop;

	lockdep_assert_held(&hops_mutex);
	hash_for_each_possible(hops, hop, node, ipv6_addr_hash(addr)) {
		if (hop->sgid == sgid && hop->same_host == same_host &&
		    ipv6_addr_equal(&hop->addr, addr))
			return hop;
	}

	/* The connection is already made, and the cost of an id covers this. */
	hop = kzalloc(sizeof(*hop), GFP_KERNEL | __GFP_NOFAIL);
	INIT_LIST_HEAD(&hop->changed_node);
	INIT_LIST_HEAD(&hop->ids);
	hop->sgid = sgid;
	hop->addr = *addr;
	hop->same_host = same_host;
	scoped_guard(spinlock_bh, &hops_lock)
		hash_add(hops, &hop->node, ipv6_addr_hash(addr));
	queue_delayed_work(cm_workqueue, &refresh_work, REFRESH_INTERVAL);
	return hop;
}

static bool find_route(struct keel_cm_id *id, struct keel_route *route)
{
	guard(rcu)();
	*route = keel_route_of(cm_path(id), &id->owner, true);
	return route->netdev && !keel_route_find(route);
}

/*
 * For an id whose client has just given the path to a QP, or is about to give it to
 * an address handle. Before that a change does no harm, as those resolve afresh.
 */
void cm_next_hop_watch(struct keel_cm_id *id)
{
	struct keel_route route;
	bool same_host;

	lockdep_assert_held(&id->lock);
	if (id->next_hop || id->device->dev->attr.follows_paths || !find_route(id, &route))
		return;
	same_host = route.kind == KEEL_PATH_SAME_HOST;
	if (route.has_mac && !same_host)
		return;

	guard(mutex)(&hops_mutex);
	id->next_hop = get_hop(cm_path(id)->sgid, same_host ? &route.dst : &route.next_hop,
			       same_host);
	list_add_tail(&id->next_hop_node, &id->next_hop->ids);
	read_mac(id->next_hop, id->next_hop_mac);
}

void cm_next_hop_unwatch(struct keel_cm_id *id)
{
	struct cm_next_hop *hop = id->next_hop;

	lockdep_assert_held(&id->lock);
	if (!hop)
		return;
	id->next_hop = NULL;

	guard(mutex)(&hops_mutex);
	list_del(&id->next_hop_node);
	if (!list_empty(&hop->ids))
		return;
	scoped_guard(spinlock_bh, &hops_lock) {
		hash_del(&hop->node);
		list_del(&hop->changed_node);
	}
	kfree(hop);
}

static bool has_moved(struct keel_cm_id *id, const u8 *mac)
{
	lockdep_assert_held(&hops_mutex);
	if (is_zero_ether_addr(id->next_hop_mac))
		ether_addr_copy(id->next_hop_mac, mac);
	return !is_zero_ether_addr(mac) && !ether_addr_equal(id->next_hop_mac, mac);
}

/* For the id's work item. An id is told once. */
void cm_next_hop_check(struct keel_cm_id *id)
{
	struct keel_cm_event event = { .type = KEEL_CM_UNREACHABLE };
	u8 mac[ETH_ALEN] __aligned(2);

	lockdep_assert_held(&id->lock);
	if (!id->next_hop)
		return;
	read_mac(id->next_hop, mac);
	scoped_guard(mutex, &hops_mutex) {
		if (!has_moved(id, mac))
			return;
	}
	event.status = cm_refuse(id, -ETIMEDOUT,
				 "id %u: %pISc has moved from %pM to %pM, and %s cannot follow",
				 id->index, keel_printable(&id->next_hop->addr), id->next_hop_mac,
				 mac, id->device->dev->name);
	cm_next_hop_unwatch(id);
	cm_queue_event(id, &event);
}

/* An id cannot be locked from here, so each that is concerned checks for itself. */
static void wake_moved_ids(struct cm_next_hop *hop)
{
	u8 mac[ETH_ALEN] __aligned(2);
	struct keel_cm_id *id;

	read_mac(hop, mac);
	list_for_each_entry(id, &hop->ids, next_hop_node) {
		if (has_moved(id, mac))
			cm_wake_at(id, jiffies);
	}
}

static struct cm_next_hop *take_changed_hop(void)
{
	struct cm_next_hop *hop;

	guard(spinlock_bh)(&hops_lock);
	hop = list_first_entry_or_null(&changed_hops, struct cm_next_hop, changed_node);
	if (hop)
		list_del_init(&hop->changed_node);
	return hop;
}

/* One at a time, so that a flood of ARP packets cannot keep the mutex from others. */
static void cm_next_hop_check_work(struct work_struct *work)
{
	struct cm_next_hop *hop;

	guard(mutex)(&hops_mutex);
	hop = take_changed_hop();
	if (!hop)
		return;
	wake_moved_ids(hop);
	queue_work(cm_workqueue, work);
}

/*
 * An entry that is kept reachable cannot be collected. A host may have more peers than
 * its table has room for, so those are left alone once the table is under pressure.
 */
static void use_neighbour(const struct cm_next_hop *hop)
{
	const struct neigh_table *table = ipv6_addr_v4mapped(&hop->addr) ? &arp_tbl : &nd_tbl;
	struct net_device *netdev;
	struct neighbour *neigh;

	guard(rcu)();
	netdev = link_of(hop);
	if (!netdev || !netif_running(netdev) || !netif_carrier_ok(netdev) ||
	    atomic_read(&table->gc_entries) >= READ_ONCE(table->gc_thresh2))
		return;
	neigh = keel_neighbour_get(netdev, &hop->addr, true);
	if (IS_ERR(neigh))
		return;
	neigh_event_send(neigh, NULL);
	neigh_release(neigh);
}

static void cm_next_hop_refresh_work(struct work_struct *work)
{
	struct cm_next_hop *hop;
	struct hlist_node *next;
	unsigned int bucket;

	guard(mutex)(&hops_mutex);
	hash_for_each_safe(hops, bucket, next, hop, node) {
		if (hop->same_host)
			wake_moved_ids(hop);
		else
			use_neighbour(hop);
		cond_resched();
	}
	if (!hash_empty(hops))
		queue_delayed_work(cm_workqueue, &refresh_work, REFRESH_INTERVAL);
}

static int cm_next_hop_netevent(struct notifier_block *block, unsigned long event, void *data)
{
	const struct neighbour *neigh = data;
	struct cm_next_hop *hop;
	struct in6_addr addr;

	if (event != NETEVENT_NEIGH_UPDATE)
		return NOTIFY_DONE;
	if (neigh->tbl == &arp_tbl)
		ipv6_addr_set_v4mapped(*(const __be32 *)neigh->primary_key, &addr);
	else if (neigh->tbl == &nd_tbl)
		memcpy(&addr, neigh->primary_key, sizeof(addr));
	else
		return NOTIFY_DONE;

	guard(rcu)();
	guard(spinlock_bh)(&hops_lock);
	hash_for_each_possible(hops, hop, node, ipv6_addr_hash(&addr)) {
		if (ipv6_addr_equal(&hop->addr, &addr) && link_of(hop) == neigh->dev &&
		    list_empty(&hop->changed_node)) {
			list_add_tail(&hop->changed_node, &changed_hops);
			queue_work(cm_workqueue, &check_work);
		}
	}
	return NOTIFY_DONE;
}

static struct notifier_block netevent_notifier = { .notifier_call = cm_next_hop_netevent };

void __init cm_next_hops_init(void)
{
	/* This fails only for a block that is already registered. */
	register_netevent_notifier(&netevent_notifier);
}

void cm_next_hops_exit(void)
{
	unregister_netevent_notifier(&netevent_notifier);
	cancel_work_sync(&check_work);
	cancel_delayed_work_sync(&refresh_work);
}
