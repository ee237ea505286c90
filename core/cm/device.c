// SPDX-License-Identifier: GPL-2.0
/* Which device an id is on, and what becomes of it when the device or its address goes. */

#include "addr/path.h"
#include "base/client.h"
#include "base/gid.h"
#include "base/netns.h"
#include "id.h"

static const struct cm_transport *const transports[] = {
	[KEEL_PROTOCOL_ROCE]	= &cm_roce_transport,
	[KEEL_PROTOCOL_IWARP]	= &cm_iwarp_transport,
};

static LIST_HEAD(devices);	/* by protocol, and then oldest first */
static struct keel_client client;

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

/* Takes over the caller's count on the GID. */
void cm_attach(struct keel_cm_id *id, struct keel_gid *held)
{
	struct cm_device *device = held->port->dev->client_data[client.id];

	cm_path(id)->sgid = held;
	cm_path(id)->dest.sgid_index = held->index;
	id->gid_retired_at = READ_ONCE(held->retired_at);
	update_source_mac(id);
	id->device = device;
	list_add_tail(&id->device_node, &device->ids);
}

/* @only is a transport, or NULL for any. */
static bool suits(const struct cm_device *device, const struct keel_cm_id *id,
		  const struct cm_transport *only)
{
	const struct cm_transport *transport = device->transport;

	return (!only || transport == only) && (!transport->carries || transport->carries(id)) &&
	       keel_netns_sees(id->domain.net, device->dev);
}

void cm_detach(struct keel_cm_id *id)
{
	if (!id->device)
		return;
	id->device->transport->forget(id);
	cm_next_hop_unwatch(id);
	keel_resolution_cancel(&id->resolution);
	keel_path_release(cm_path(id));
	list_del(&id->device_node);
	id->device = NULL;
}

/* Under RCU. A device on the interface itself wins over one on its parent; then the first does. */
struct keel_gid *cm_get_gid_of(const struct keel_cm_id *id, const struct keel_source *source,
			       const struct cm_transport *only)
{
	struct keel_gid *gid = NULL;
	struct cm_device *device;

	for (int anywhere = false; anywhere <= true; anywhere++) {
		list_for_each_entry(device, &devices, node) {
			struct keel_port *port = &device->dev->port;

			if ((anywhere || port->netdev == source->netdev) && suits(device, id, only))
				gid = keel_gid_get_for(port, &source->addr, source->netdev);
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

	list_for_each_entry(device, &devices, node) {
		struct keel_port *port = &device->dev->port;

		if (!suits(device, id, only))
			continue;
		for (unsigned int i = 0; i < READ_ONCE(port->gids_touched); i++) {
			const struct net_device *netdev = rcu_dereference(port->gids[i].netdev);

			if (netdev && net_eq(dev_net_rcu(netdev), id->domain.net) &&
			    l3mdev_master_ifindex_rcu(netdev) == vrf)
				gid = keel_gid_get_for(port, &port->gids[i].addr, netdev);
			if (gid)
				return gid;
		}
	}
	return NULL;
}

static bool has_address_in(const struct keel_port *port, const struct net *net)
{
	guard(rcu)();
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

	if (id->state != CM_LISTENING || !id->handler)
		return false;
	if (id->device)
		return id->device->transport == transport;
	list_for_each_entry(device, &devices, node) {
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
	struct keel_cm_id *id;
	unsigned long index;

	if (!device->transport->listen)
		return;
	xa_for_each(&cm_ids, index, id) {
		if (id->state == CM_LISTENING)
			device->transport->listen(id);
		cond_resched();
	}
}

/*
 * Tells each id whose address has gone, even if it is already back. Where traffic cannot
 * follow, a new MAC counts too, as it does for the in-tree stack when a bond fails over.
 */
static void report_address_changes(struct work_struct *work)
{
	struct cm_device *device = container_of(work, struct cm_device, address_work);
	struct keel_cm_id *id;

	guard(mutex)(&cm_lock);
	update_listeners(device);
	list_for_each_entry(id, &device->ids, device_node) {
		u64 retired_at = READ_ONCE(cm_path(id)->sgid->retired_at);
		bool new_mac = !device->dev->attr.follows_paths && update_source_mac(id);

		if (retired_at != id->gid_retired_at || new_mac) {
			id->gid_retired_at = retired_at;
			cm_notify(id, &(struct keel_cm_event){ .type = KEEL_CM_ADDR_CHANGE });
		}
	}
}

static void on_device_event(struct keel_listener *listener, enum keel_event event)
{
	struct cm_device *device = container_of(listener, struct cm_device, listener);

	if (event == KEEL_EVENT_GID_CHANGE)
		queue_work(cm_workqueue, &device->address_work);
}

static int add_device(struct keel_device *dev)
{
	struct cm_device *device = transports[dev->attr.protocol]->open(dev), *next;

	if (IS_ERR(device))
		return PTR_ERR(device);
	device->listener.event = on_device_event;
	INIT_WORK(&device->address_work, report_address_changes);
	keel_listener_add(dev, &device->listener);
	dev->client_data[client.id] = device;

	guard(mutex)(&cm_lock);
	list_for_each_entry(next, &devices, node) {
		if (next->dev->attr.protocol > dev->attr.protocol)
			break;
	}
	list_add_tail(&device->node, &next->node);
	device->accepting = true;
	update_listeners(device);
	return 0;
}

/* The peer gets one chance to hear of it. The client keeps an id that it can only destroy. */
static void evict(struct keel_cm_id *id)
{
	cm_advance(id, CM_CLOSE, NULL);
	if (!id->handler) {
		cm_id_free(id);
		return;
	}
	cm_detach(id);
	cm_port_release(id);
	id->state = CM_REMOVED;
	cm_update_listener(id);
	cm_notify(id, &(struct keel_cm_event){ .type = KEEL_CM_DEVICE_REMOVAL });
}

static void remove_device(struct keel_device *dev)
{
	struct cm_device *device = dev->client_data[client.id];
	struct keel_cm_id *id, *next;

	scoped_guard(mutex, &cm_lock) {
		list_del(&device->node);
		device->accepting = false;
		list_for_each_entry_safe(id, next, &device->ids, device_node) {
			evict(id);
			cond_resched();
		}
		update_listeners(device);
	}
	keel_listener_remove(dev, &device->listener);
	cancel_work_sync(&device->address_work);
	device->transport->close(device);
}

static struct keel_client client = { .add = add_device, .remove = remove_device };

void __init cm_devices_init(void)
{
	keel_client_register(&client);
}

void cm_devices_exit(void)
{
	keel_client_unregister(&client);
}
