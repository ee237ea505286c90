// SPDX-License-Identifier: GPL-2.0
/*
 * Which devices there are, and the ib_clients that hear of them.
 *
 * To Keel the facade is one client. When Keel removes a device, the consumers' remove callbacks
 * run from here, newest first. Keel then sends DEVICE_REMOVAL to the ids that are left, and
 * waits until they and all PDs and CQs are destroyed. Those keep the ib_device's memory.
 */

#include <keel/client.h>

#include "client.h"

/* Held for writing to add or remove a client, and for reading to add or remove a device. */
static DECLARE_RWSEM(clients_lock);
static DEFINE_XARRAY_ALLOC(clients);	/* by client_id, which grows with time */
static DEFINE_XARRAY(devices);		/* by Keel's index; also read under its own lock alone */

static void add_client(struct facade_device *device, struct ib_client *client)
{
	lockdep_assert_held(&clients_lock);
	if (client->add && client->add(&device->ib))
		xa_erase(&device->ib.client_data, client->client_id);
	else
		xa_store(&device->clients, client->client_id, client, GFP_KERNEL | __GFP_NOFAIL);
}

static void remove_client(struct facade_device *device, struct ib_client *client)
{
	lockdep_assert_held(&clients_lock);
	if (!xa_erase(&device->clients, client->client_id))
		return;
	if (client->remove)
		client->remove(&device->ib, ib_get_client_data(&device->ib, client));
	xa_erase(&device->ib.client_data, client->client_id);
}

/* The caller has no way to hear of a failure. */
void ib_set_client_data(struct ib_device *ib, struct ib_client *client, void *data)
{
	xa_store(&ib->client_data, client->client_id, data, GFP_KERNEL | __GFP_NOFAIL);
}

int ib_register_client(struct ib_client *client)
{
	struct facade_device *device;
	unsigned long index;
	static u32 next_id;
	int err;

	guard(rwsem_write)(&clients_lock);
	err = xa_alloc_cyclic(&clients, &client->client_id, client, xa_limit_31b, &next_id,
			      GFP_KERNEL);
	if (err < 0)
		return err;
	xa_for_each(&devices, index, device)
		add_client(device, client);
	return 0;
}

void ib_unregister_client(struct ib_client *client)
{
	struct facade_device *device;
	unsigned long index;

	guard(rwsem_write)(&clients_lock);
	xa_for_each(&devices, index, device)
		remove_client(device, client);
	xa_erase(&clients, client->client_id);
}

/* With a reference for put_device(). NULL if consumers do not have the device yet, or any more. */
struct ib_device *facade_device_find(const struct keel_device *keel)
{
	struct facade_device *device;

	guard(spinlock)(&devices.xa_lock);
	device = xa_load(&devices, keel->index);
	if (!device)
		return NULL;
	get_device(&device->ib.dev);
	return &device->ib;
}

/* No Keel device has an in-tree driver. The device's removal waits for ib_device_put(). */
struct ib_device *ib_device_get_by_netdev(struct net_device *netdev, enum rdma_driver_id driver)
{
	struct facade_device *device;
	unsigned long index;

	if (driver != RDMA_DRIVER_UNKNOWN)
		return NULL;
	guard(spinlock)(&devices.xa_lock);
	xa_for_each(&devices, index, device) {
		if (device->keel->port.netdev == netdev && ib_device_try_get(&device->ib))
			return &device->ib;
	}
	return NULL;
}

void ib_device_put(struct ib_device *ib)
{
	if (refcount_dec_and_test(&ib->refcount))
		complete(&ib->unreg_completion);
}

static void facade_rename_work(struct work_struct *work)
{
	struct facade_device *device = container_of(work, struct facade_device, rename_work);
	struct ib_client *client;
	unsigned long id;

	guard(rwsem_read)(&clients_lock);
	facade_device_take_name(device);
	xa_for_each(&device->clients, id, client) {
		if (client->rename)
			client->rename(&device->ib, ib_get_client_data(&device->ib, client));
	}
}

static void facade_hear_rename(struct keel_event_handler *listener)
{
	schedule_work(&container_of(listener, struct facade_device, listener)->rename_work);
}

static void facade_hear_event(struct keel_event_handler *listener, enum keel_event event)
{
	facade_events_post(&container_of(listener, struct facade_device, listener)->events, event);
}

static void *facade_add_device(struct keel_device *keel)
{
	struct facade_device *device = facade_device_create(keel);
	struct ib_client *client;
	unsigned long id;

	if (!device)
		return ERR_PTR(keel_refuse(-ENOMEM, "no memory to give consumers %s", keel->name));
	INIT_WORK(&device->rename_work, facade_rename_work);
	device->listener.event = facade_hear_event;
	device->listener.renamed = facade_hear_rename;

	guard(rwsem_read)(&clients_lock);
	keel_event_handler_register(keel, &device->listener);
	xa_store(&devices, keel->index, device, GFP_KERNEL | __GFP_NOFAIL);
	xa_for_each(&clients, id, client)
		add_client(device, client);
	return device;
}

static struct ib_client *newest_client(struct facade_device *device)
{
	struct ib_client *client, *newest = NULL;
	unsigned long id;

	xa_for_each(&device->clients, id, client)
		newest = client;
	return newest;
}

static void facade_remove_device(struct keel_device *keel, void *data)
{
	struct facade_device *device = data;
	struct ib_client *client;

	disable_work_sync(&device->rename_work);
	scoped_guard(rwsem_read, &clients_lock) {
		/* First, or a consumer could connect again after ending its connections. */
		xa_erase(&devices, keel->index);
		while ((client = newest_client(device)))
			remove_client(device, client);
	}
	keel_event_handler_unregister(keel, &device->listener);
	facade_events_stop(&device->events);
	ib_device_put(&device->ib);
	wait_for_completion(&device->ib.unreg_completion);
	put_device(&device->ib.dev);
}

static struct keel_client facade_client = {
	.add	= facade_add_device,
	.remove	= facade_remove_device,
};

void __init facade_clients_init(void)
{
	keel_client_register(&facade_client);
}

void facade_clients_exit(void)
{
	keel_client_unregister(&facade_client);
}
