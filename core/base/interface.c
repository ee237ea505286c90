// SPDX-License-Identifier: GPL-2.0
/*
 * Which netdevs each port serves.
 *
 * That is worked out when the stacking of netdevs changes, and kept in a table. An
 * address then leads straight to the ports that it concerns, so changing one costs the
 * same however many netdevs, namespaces and devices the host has.
 */

#include <linux/hashtable.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>

#include "announce.h"
#include "gid.h"
#include "gid_sync.h"
#include "ifaddr.h"
#include "interface.h"
#include "mac_filter.h"
#include "stacking.h"

/* For what nobody notifies: the end of duplicate address detection, or of a shortage of memory. */
#define POLL_INTERVAL HZ

/* The table is changed under both RTNL and interfaces_lock, and read under either. */
static DEFINE_SPINLOCK(interfaces_lock);
static DEFINE_HASHTABLE(interfaces, 10);	/* by netdev */
static LIST_HEAD(changed);			/* under interfaces_lock */
static LIST_HEAD(polled);			/* likewise */

static void keel_interfaces_changed_work(struct work_struct *work);
static void keel_interfaces_poll_work(struct work_struct *work);
static struct workqueue_struct *changed_queue;
static DECLARE_WORK(changed_work, keel_interfaces_changed_work);
static DECLARE_DELAYED_WORK(poll_work, keel_interfaces_poll_work);

/* The interfaces of @netdev, one for each port that serves it. Start with NULL. */
struct keel_interface *keel_interface_next(const struct net_device *netdev,
					   const struct keel_interface *previous)
{
	struct keel_interface *iface;

	hash_for_each_possible(interfaces, iface, node, (unsigned long)netdev) {
		if (!previous && iface->netdev == netdev)
			break;
		if (iface == previous)
			previous = NULL;
	}
	return iface;
}

static struct keel_interface *find(const struct keel_port *port, const struct net_device *netdev)
{
	struct keel_interface *iface;

	hash_for_each_possible(interfaces, iface, node, (unsigned long)netdev) {
		if (iface->netdev == netdev && iface->port == port)
			break;
	}
	return iface;
}

/* It is tiny beside its netdev, and a notifier has nobody to report a failure to. */
static struct keel_interface *add(const struct keel_interface *wanted)
{
	struct keel_interface *iface = kmalloc(sizeof(*iface), GFP_KERNEL | __GFP_NOFAIL);

	*iface = *wanted;
	INIT_LIST_HEAD(&iface->waiting_node);
	INIT_LIST_HEAD(&iface->deferred_node);
	list_add_tail(&iface->port_node, &iface->port->interfaces);

	guard(spinlock_bh)(&interfaces_lock);
	hash_add(interfaces, &iface->node, (unsigned long)iface->netdev);
	return iface;
}

static void remove(struct keel_interface *iface)
{
	keel_gids_withdraw(iface);
	keel_mac_filter_remove(iface);
	list_del(&iface->port_node);
	scoped_guard(spinlock_bh, &interfaces_lock) {
		hash_del(&iface->node);
		list_del(&iface->deferred_node);
	}
	kfree(iface);
}

/* Unless it is in a list already. */
static void defer(struct keel_interface *iface, struct list_head *list)
{
	guard(spinlock_bh)(&interfaces_lock);
	if (!list_empty(&iface->deferred_node))
		return;
	list_add_tail(&iface->deferred_node, list);
	if (list == &changed)
		queue_work(changed_queue, &changed_work);
	else
		queue_delayed_work(system_long_wq, &poll_work, POLL_INTERVAL);
}

static int sync_gids(struct keel_interface *iface)
{
	int err = keel_gids_sync(iface);

	if (!keel_mac_filter_is_current(iface))
		defer(iface, &changed);
	if (err == -ENOMEM || keel_netdev_is_in_dad(iface->netdev))
		defer(iface, &polled);
	return err;
}

/* Gives the slots that have become free to the addresses that have waited longest. */
static void refill(struct keel_port *port)
{
	struct keel_interface *iface, *next;

	list_for_each_entry_safe(iface, next, &port->waiting, waiting_node) {
		if (!keel_gid_any_free(port))
			break;
		sync_gids(iface);
	}
}

static void keel_interfaces_refill_work(struct work_struct *work)
{
	rtnl_lock();
	refill(container_of(work, struct keel_port, refill_work));
	rtnl_unlock();
}

/* @retirements is the port's count from before the change. */
static void finish_change(struct keel_port *port, u64 retirements)
{
	if (port->retirements != retirements)
		refill(port);
	keel_announce_new_macs(port);
}

/* For when the addresses of its netdev may have changed. */
int keel_interface_sync(struct keel_interface *iface)
{
	u64 retirements = iface->port->retirements;
	int err = sync_gids(iface);

	finish_change(iface->port, retirements);
	return err;
}

/* For when the MAC of its netdev has changed. */
void keel_interface_update_mac(struct keel_interface *iface)
{
	struct keel_interface *other;

	keel_interface_sync(iface);
	keel_gids_update_mac(iface);
	if (iface->netdev != iface->port->netdev)
		return;
	/* Those that had a card's old MAC now need a place in its filter. */
	list_for_each_entry(other, &iface->port->interfaces, port_node) {
		if (!keel_mac_filter_is_current(other))
			defer(other, &changed);
	}
}

/* Whether the port is to serve the netdev, to judge by those below. It fills in the tagger. */
static bool is_served(struct keel_interface *wanted)
{
	struct net_device *netdev = wanted->netdev, *lower;
	struct list_head *position;

	/* Whatever else becomes of it, the port must hear when its own netdev goes. */
	if (netdev == wanted->port->netdev)
		return netdev->reg_state == NETREG_REGISTERED;

	netdev_for_each_lower_dev(netdev, lower, position) {
		const struct keel_interface *below = find(wanted->port, lower);

		if (below && keel_port_reaches(wanted->port, lower, below->tagger, netdev)) {
			wanted->tagger = below->tagger ?: (is_vlan_dev(netdev) ? netdev : NULL);
			return true;
		}
	}
	return false;
}

/* Finds any only if a stacking was vetoed a moment ago, so that no link leads to them. */
static void remove_tagged_by(struct keel_port *port, const struct net_device *vlan)
{
	struct keel_interface *iface, *next;

	list_for_each_entry_safe(iface, next, &port->interfaces, port_node) {
		if (iface->tagger == vlan)
			remove(iface);
	}
}

/* The kernel stacks netdevs at most MAX_NEST_DEV deep, which bounds the recursion. */
static int restack(struct keel_port *port, struct net_device *netdev)
{
	struct keel_interface wanted = { .port = port, .netdev = netdev };
	struct keel_interface *iface = find(port, netdev);
	bool served = is_served(&wanted);
	struct list_head *position;
	struct net_device *upper;
	int err = 0;

	if (!iface && !served)
		return 0;
	if (iface && served && iface->tagger == wanted.tagger)
		return sync_gids(iface);

	if (iface)
		remove(iface);
	if (served)
		err = sync_gids(add(&wanted));
	netdev_for_each_upper_dev_rcu(netdev, upper, position) {
		int upper_err = restack(port, upper);

		err = err ?: upper_err;
	}
	if (!served && is_vlan_dev(netdev))
		remove_tagged_by(port, netdev);
	return err;
}

/* For when @port may have gained or lost @netdev, and with it all that is stacked on that. */
int keel_interfaces_restack(struct keel_port *port, struct net_device *netdev)
{
	u64 retirements = port->retirements;
	int err;

	ASSERT_RTNL();
	err = restack(port, netdev);
	finish_change(port, retirements);
	return err;
}

void keel_interfaces_remove(struct keel_port *port)
{
	struct keel_interface *iface, *next;

	ASSERT_RTNL();
	list_for_each_entry_safe(iface, next, &port->interfaces, port_node)
		remove(iface);
}

static struct keel_interface *take_first(struct list_head *list)
{
	struct keel_interface *iface;

	guard(spinlock_bh)(&interfaces_lock);
	iface = list_first_entry_or_null(list, struct keel_interface, deferred_node);
	if (iface)
		list_del_init(&iface->deferred_node);
	return iface;
}

/* Only those that are in @list now, since any of them may join it again at once. */
static void sync_deferred(struct list_head *list)
{
	struct keel_interface *iface;
	LIST_HEAD(batch);

	rtnl_lock();
	scoped_guard(spinlock_bh, &interfaces_lock)
		list_splice_init(list, &batch);
	while ((iface = take_first(&batch))) {
		bool in_doubt = iface->in_doubt;

		iface->in_doubt = false;
		if (keel_mac_filter_update(iface))
			defer(iface, &polled);
		if (in_doubt)
			keel_interfaces_restack(iface->port, iface->netdev);
		else
			keel_interface_sync(iface);
	}
	rtnl_unlock();
}

static void keel_interfaces_changed_work(struct work_struct *work)
{
	sync_deferred(&changed);
}

static void keel_interfaces_poll_work(struct work_struct *work)
{
	sync_deferred(&polled);
}

/* Like keel_interface_sync() for each interface of @netdev, from atomic context. */
void keel_interfaces_sync_soon(const struct net_device *netdev)
{
	struct keel_interface *iface = NULL;

	guard(spinlock_bh)(&interfaces_lock);
	while ((iface = keel_interface_next(netdev, iface))) {
		list_move_tail(&iface->deferred_node, &changed);
		queue_work(changed_queue, &changed_work);
	}
}

/*
 * For the two netdevs of a new stacking. A later notifier may still veto that, and
 * the kernel then takes it back without a word. So both are looked at again afterwards.
 */
void keel_interfaces_confirm_soon(const struct net_device *netdev)
{
	struct keel_interface *iface = NULL;

	ASSERT_RTNL();
	while ((iface = keel_interface_next(netdev, iface)))
		iface->in_doubt = true;
	keel_interfaces_sync_soon(netdev);
}

void keel_interfaces_flush(void)
{
	flush_work(&changed_work);
}

void keel_interfaces_init(struct keel_port *port)
{
	INIT_LIST_HEAD(&port->interfaces);
	INIT_LIST_HEAD(&port->waiting);
	INIT_WORK(&port->refill_work, keel_interfaces_refill_work);
}

/* Resolving flushes the queue, and storage drivers reconnect from workqueues that reclaim. */
int __init keel_interfaces_queue_init(void)
{
	changed_queue = alloc_ordered_workqueue("keel_address", WQ_MEM_RECLAIM);
	return changed_queue ? 0 : -ENOMEM;
}

void keel_interfaces_exit(void)
{
	disable_work_sync(&changed_work);
	cancel_delayed_work_sync(&poll_work);
	destroy_workqueue(changed_queue);
}
