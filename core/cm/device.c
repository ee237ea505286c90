// SPDX-License-Identifier: GPL-2.0
/* Which device an id is on, and what becomes of it when the device or its address goes. */

#include "addr/path.h"
#include "base/gid.h"
#include "base/netns.h"
#include "base/stacking.h"
#include "base/subsystem.h"
#include "id.h"

static const struct cm_transport *const transports[] = {
	[KEEL_PROTOCOL_ROCE]	= &cm_roce_transport,
	[KEEL_PROTOCOL_IWARP]	= &cm_iwarp_transport,
};

/* By protocol, and then oldest first. Changed under keel_devices_lock, and read under RCU. */
static LIST_HEAD(devices);
static struct keel_subsystem subsystem;

struct cm_device *cm_device_of(const struct keel_device *dev)
{
	return dev->subsystem_data[subsystem.id];
}

/* Records the MAC of the id's interface, and returns whether that has changed. */
static bool update_source_mac(struct keel_cm_id *id)
{
	const struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(cm_path(id)->sgid->netdev);
	if (!netdev || !memcmp(id->source_mac, netdev->dev_addr, ETH_ALEN))
		return false;
	memcpy(id->source_mac, netdev->dev_addr, ETH_ALEN);
	return true;
}

/* Once this has failed for a device that is going, a walk of its ids misses none. */
static bool link_id(struct cm_device *device, struct keel_cm_id *id)
{
	guard(spinlock)(&device->lock);
	if (!device->accepting)
		return false;
	if (cm_is_kernel(id) && !keel_gate_enter(&device->dev->kernel_users))
		return false;
	id->holds_device = cm_is_kernel(id);
	list_add(&id->device_link.node, &device->ids);
	return true;
}

/*
 * Takes over the caller's count on the GID, and puts it if the device is going. The caller
 * has found the GID in the same RCU section, or is receiving for its device.
 */
int cm_attach(struct keel_cm_id *id, struct keel_gid *held)
{
	struct cm_device *device = cm_device_of(held->port->dev);

	lockdep_assert_held(&id->lock);
	if (!link_id(device, id)) {
		keel_gid_put(held);
		return -ENODEV;
	}
	id->device = device;
	cm_path(id)->sgid = held;
	cm_path(id)->dest.sgid_index = held->index;
	id->gid_retired_at = READ_ONCE(held->retired_at);
	update_source_mac(id);
	return 0;
}

/* A kernel client's id keeps its device from going, until it is destroyed or detached. */
void cm_unhold_device(struct keel_cm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (id->holds_device)
		keel_gate_leave(&id->device->dev->kernel_users);
	id->holds_device = false;
}

void cm_detach(struct keel_cm_id *id)
{
	struct cm_device *device = id->device;

	lockdep_assert_held(&id->lock);
	if (!device)
		return;
	device->transport->detach(id);
	cm_next_hop_unwatch(id);
	keel_resolution_cancel(&id->resolution);
	keel_path_release(cm_path(id));
	cm_unhold_device(id);
	id->device = NULL;
	/* Last, since the device may be freed once it has no ids. */
	guard(spinlock)(&device->lock);
	list_del(&id->device_link.node);
}

bool cm_device_suits(const struct cm_device *device, const struct keel_cm_id *id)
{
	const struct cm_transport *transport = device->transport;

	/* Pairs with set_accepting(). */
	return smp_load_acquire(&device->accepting) &&
	       !(id->barred_protocols & BIT(device->dev->attr.protocol)) &&
	       (!transport->carries || transport->carries(id)) &&
	       (!cm_is_kernel(id) || keel_gate_is_open(&device->dev->kernel_users)) &&
	       keel_netns_sees(id->domain.net, device->dev);
}

/* @only is a transport, or NULL for any. */
static bool suits(const struct cm_device *device, const struct keel_cm_id *id,
		  const struct cm_transport *only)
{
	return (!only || device->transport == only) && cm_device_suits(device, id);
}

/* Where several devices have an address, best first. Among equals, the first in the list wins. */
enum closeness { ON_INTERFACE, BELOW, CARD_WITHOUT_LINK, CLOSENESSES };

/* A software device sends by the interface itself, so the link of its own does not matter. */
static enum closeness closeness(const struct keel_port *port, const struct net_device *netdev)
{
	if (port->netdev == netdev)
		return ON_INTERFACE;
	return keel_port_is_card(port) && !READ_ONCE(port->active) ? CARD_WITHOUT_LINK : BELOW;
}

/* The side that connects chooses the version of RoCE. The other answers in the same. */
static struct keel_gid *get_default_gid(struct keel_port *port, const struct in6_addr *addr,
					const struct net_device *netdev)
{
	return keel_gid_get_for(port, addr, netdev, READ_ONCE(port->default_gid_type));
}

/* Under RCU. */
struct keel_gid *cm_get_gid_of(const struct keel_cm_id *id, const struct keel_source *source,
			       const struct cm_transport *only)
{
	struct keel_gid *gid = NULL;
	struct cm_device *device;

	for (enum closeness least = ON_INTERFACE; least < CLOSENESSES; least++) {
		list_for_each_entry_rcu(device, &devices, node) {
			struct keel_port *port = &device->dev->port;

			if (closeness(port, source->netdev) <= least && suits(device, id, only))
				gid = get_default_gid(port, &source->addr, source->netdev);
			if (gid)
				return gid;
		}
	}
	return NULL;
}

/* Under RCU. Any GID of an L3 domain will do to reach that same GID. */
struct keel_gid *cm_get_any_gid(const struct keel_cm_id *id, int vrf,
				const struct cm_transport *only)
{
	struct keel_gid *gid = NULL;
	struct cm_device *device;

	list_for_each_entry_rcu(device, &devices, node) {
		struct keel_port *port = &device->dev->port;

		if (!suits(device, id, only))
			continue;
		for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
			const struct net_device *netdev = rcu_dereference(port->gids[i].netdev);

			if (netdev && net_eq(dev_net_rcu(netdev), id->domain.net) &&
			    l3mdev_master_ifindex_rcu(netdev) == vrf)
				gid = get_default_gid(port, &port->gids[i].addr, netdev);
			if (gid)
				return gid;
		}
	}
	return NULL;
}

static bool has_address_in(const struct keel_port *port, const struct net *net)
{
	for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
		const struct net_device *netdev = rcu_dereference(port->gids[i].netdev);

		if (netdev && net_eq(dev_net_rcu(netdev), net))
			return true;
	}
	return false;
}

/* Whether a request could come for the id by a device that has @transport. */
bool cm_listens_on(const struct keel_cm_id *id, const struct cm_transport *transport)
{
	struct cm_device *device;

	if (!cm_is_listening(id))
		return false;
	if (id->device)
		return id->device->transport == transport;
	guard(rcu)();
	list_for_each_entry_rcu(device, &devices, node) {
		if (suits(device, id, transport) &&
		    has_address_in(&device->dev->port, id->domain.net))
			return true;
	}
	return false;
}

int cm_update_listener(struct keel_cm_id *id)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(transports) && !err; i++)
		err = transports[i]->listen ? transports[i]->listen(id) : 0;
	return err;
}

/* After the device has come or gone, or its addresses have. */
static void update_listeners(const struct cm_device *device)
{
	struct keel_cm_id *next;

	if (!device->transport->listen)
		return;
	for (unsigned long index = 0; (next = cm_id_get_next(&index, true)); index++) {
		struct keel_cm_id *id __free(cm_id) = cm_id_lock_live(next);

		if (id && id->state == CM_LISTENING)
			device->transport->listen(id);
	}
}

static struct keel_cm_id *get_next_id(struct cm_device *device, struct cm_device_link *cursor)
{
	struct cm_device_link *link = cursor;

	guard(spinlock)(&device->lock);
	list_for_each_entry_continue(link, &device->ids, node) {
		if (link->id) {
			list_move(&cursor->node, &link->node);
			return keel_cm_get(link->id);
		}
	}
	list_del(&cursor->node);
	return NULL;
}

/* Locks each in turn. Ids that come to the device meanwhile are left out. */
static void on_each_id(struct cm_device *device, void (*action)(struct keel_cm_id *id))
{
	struct cm_device_link cursor = {};
	struct keel_cm_id *next;

	scoped_guard(spinlock, &device->lock)
		list_add(&cursor.node, &device->ids);
	while ((next = get_next_id(device, &cursor))) {
		struct keel_cm_id *id __free(cm_id) = cm_id_lock_live(next);

		if (id && id->device == device)
			action(id);
		cond_resched();
	}
}

/*
 * Tells an id whose address has gone, even if it is already back. Where traffic cannot
 * follow, a new MAC counts too, as it does for the in-tree stack when a bond fails over.
 */
static void report_address_change(struct keel_cm_id *id)
{
	u64 retired_at = READ_ONCE(cm_path(id)->sgid->retired_at);
	bool new_mac = !id->device->dev->attr.follows_paths && update_source_mac(id);

	if (retired_at == id->gid_retired_at && !new_mac)
		return;
	id->gid_retired_at = retired_at;
	cm_queue_event(id, &(struct keel_cm_event){ .type = KEEL_CM_ADDR_CHANGE });
}

static void cm_device_address_work(struct work_struct *work)
{
	struct cm_device *device = container_of(work, struct cm_device, address_work);

	update_listeners(device);
	on_each_id(device, report_address_change);
}

static void cm_device_event(struct keel_event_handler *handler, enum keel_event event)
{
	struct cm_device *device = container_of(handler, struct cm_device, event_handler);

	if (event != KEEL_EVENT_GID_CHANGE)
		return;
	atomic_inc(&device->gid_changes);
	queue_work(cm_workqueue, &device->address_work);
}

/* For a transport that is opening, before anything can arrive. */
void cm_device_init(struct cm_device *device, struct keel_device *dev,
		    const struct cm_transport *transport)
{
	device->dev = dev;
	device->transport = transport;
	device->event_handler.event = cm_device_event;
	INIT_WORK(&device->address_work, cm_device_address_work);
	spin_lock_init(&device->lock);
	INIT_LIST_HEAD(&device->ids);
}

static void set_accepting(struct cm_device *device, bool accepting)
{
	guard(spinlock)(&device->lock);
	/* Who sees that it accepts also finds it by cm_device_of(). */
	smp_store_release(&device->accepting, accepting);
}

static int cm_device_add(struct keel_device *dev)
{
	struct cm_device *device = transports[dev->attr.protocol]->open(dev), *next;

	if (IS_ERR(device))
		return PTR_ERR(device);
	dev->subsystem_data[subsystem.id] = device;
	keel_event_handler_register(dev, &device->event_handler);
	set_accepting(device, true);

	list_for_each_entry(next, &devices, node) {
		if (next->dev->attr.protocol > dev->attr.protocol)
			break;
	}
	list_add_tail_rcu(&device->node, &next->node);
	update_listeners(device);
	return 0;
}

/* Kernel clients' listeners could not use the device before now. */
static void cm_device_admit_clients(struct keel_device *dev)
{
	update_listeners(cm_device_of(dev));
}

/* The id stays on the device, so that its client can still disconnect in order. */
static void warn_client(struct keel_cm_id *id)
{
	if (id->holds_device)
		cm_queue_event(id, &(struct keel_cm_event){ .type = KEEL_CM_DEVICE_REMOVAL });
}

static void cm_device_warn_clients(struct keel_device *dev)
{
	on_each_id(cm_device_of(dev), warn_client);
}

/* The peer gets one chance to hear of it. A process keeps an id that it can only destroy. */
static void evict(struct keel_cm_id *id)
{
	cm_advance(id, CM_CLOSE, NULL);
	if (!id->has_client) {
		cm_id_release(id);
		return;
	}
	cm_detach(id);
	cm_port_release(id);
	id->state = CM_REMOVED;
	cm_update_listener(id);
	cm_queue_event(id, &(struct keel_cm_event){ .type = KEEL_CM_DEVICE_REMOVAL });
}

static void cm_device_remove(struct keel_device *dev)
{
	struct cm_device *device = cm_device_of(dev);

	set_accepting(device, false);
	list_del_rcu(&device->node);
	keel_event_handler_unregister(dev, &device->event_handler);
	cancel_work_sync(&device->address_work);
	on_each_id(device, evict);
	update_listeners(device);
	synchronize_rcu();
	device->transport->close(device);
}

static struct keel_subsystem subsystem = {
	.add		= cm_device_add,
	.remove		= cm_device_remove,
	.admit_clients	= cm_device_admit_clients,
	.warn_clients	= cm_device_warn_clients,
};

void __init cm_devices_init(void)
{
	keel_subsystem_register(&subsystem);
}

void cm_devices_exit(void)
{
	keel_subsystem_unregister(&subsystem);
}
