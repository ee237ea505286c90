// SPDX-License-Identifier: GPL-2.0
/* Links: the devices that an administrator puts on a netdev by hand. */

#include "device.h"
#include "link.h"

static LIST_HEAD(link_types);	/* under keel_devices_lock */

void keel_link_type_register(struct keel_link_type *type)
{
	guard(rwsem_write)(&keel_devices_lock);
	list_add_tail(&type->node, &link_types);
}
EXPORT_SYMBOL_GPL(keel_link_type_register);

/* Deletes the type's links too, whoever has them open. */
void keel_link_type_unregister(struct keel_link_type *type)
{
	struct keel_device *dev;
	unsigned long index;

	guard(rwsem_write)(&keel_devices_lock);
	list_del(&type->node);
	xa_for_each(&keel_devices, index, dev) {
		if (dev->link_type == type)
			keel_device_remove(dev);
	}
}
EXPORT_SYMBOL_GPL(keel_link_type_unregister);

static const struct keel_link_type *find_type(const char *name)
{
	const struct keel_link_type *type;

	list_for_each_entry(type, &link_types, node) {
		if (!strcmp(type->name, name))
			return type;
	}
	return NULL;
}

/* Not "rdma-link-*": that alias would load the in-tree driver. */
void keel_link_type_load(const char *name)
{
	scoped_guard(rwsem_read, &keel_devices_lock) {
		if (find_type(name))
			return;
	}
	request_module("keel-link-%s", name);
}

struct keel_device *keel_link_add(const char *type_name, const char *name,
				  struct net_device *netdev)
{
	const struct keel_link_type *type = find_type(type_name);
	struct keel_device *dev;
	unsigned long index;
	int err;

	if (!type)
		return ERR_PTR(keel_refuse(-EINVAL, "no module provides the link type \"%s\"",
					   type_name));
	xa_for_each(&keel_devices, index, dev) {
		if (dev->link_type == type && dev->port.netdev == netdev)
			return ERR_PTR(keel_refuse(-EEXIST, "%s already has the %s link %s",
						   netdev->name, type->name, dev->name));
	}

	dev = type->create(netdev);
	if (IS_ERR(dev))
		return dev;
	dev->link_type = type;
	err = keel_device_add(dev, name, netdev);
	return err ? ERR_PTR(err) : dev;
}

int keel_link_delete(struct keel_device *dev)
{
	if (!dev->link_type)
		return keel_refuse(-EINVAL, "%s was not made by \"rdma link add\"", dev->name);
	keel_device_remove(dev);
	return 0;
}
