// SPDX-License-Identifier: GPL-2.0
/*
 * The directory rdma_cm in configfs. "mkdir NAME" there makes NAME/ports/1, whose files
 * stand for whichever device has that name when they are used. The values belong to the
 * device, so scripts remove the directory again as soon as they have written one.
 */

#include <linux/configfs.h>
#include <linux/slab.h>

#include "base/device.h"
#include "base/gid.h"
#include "base/protocol.h"
#include "configfs.h"

struct device_directory {
	struct config_group top;
	struct config_group ports;
	struct config_group port;
};

static struct keel_device *find_device(const char *name)
{
	struct keel_device *dev = keel_device_named(name);

	return dev ?: ERR_PTR(keel_refuse(-ENODEV, "there is no RDMA device named %s", name));
}

static struct keel_device *device_of(struct config_item *port)
{
	struct device_directory *directory =
		container_of(to_config_group(port), struct device_directory, port);

	return find_device(config_item_name(&directory->top.cg_item));
}

static ssize_t default_roce_tos_show(struct config_item *item, char *buf)
{
	struct keel_device *dev;

	guard(rwsem_read)(&keel_devices_lock);
	dev = device_of(item);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	return sysfs_emit(buf, "%u\n", READ_ONCE(dev->port.default_traffic_class));
}

static ssize_t default_roce_tos_store(struct config_item *item, const char *buf, size_t count)
{
	struct keel_device *dev;
	u8 tos;
	int err = kstrtou8(buf, 0, &tos);

	if (err)
		return keel_refuse(err, "default_roce_tos takes a number from 0 to 255");
	guard(rwsem_read)(&keel_devices_lock);
	dev = device_of(item);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	WRITE_ONCE(dev->port.default_traffic_class, tos);
	return count;
}

static ssize_t default_roce_mode_show(struct config_item *item, char *buf)
{
	struct keel_device *dev;

	guard(rwsem_read)(&keel_devices_lock);
	dev = device_of(item);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	return sysfs_emit(buf, "%s\n", keel_gid_types[READ_ONCE(dev->port.default_gid_type)].name);
}

/* The modes are the types of GID that the device has. */
static ssize_t default_roce_mode_store(struct config_item *item, const char *buf, size_t count)
{
	struct keel_device *dev;

	guard(rwsem_read)(&keel_devices_lock);
	dev = device_of(item);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	for (unsigned int i = 0; i < keel_gids_per_address(&dev->port); i++) {
		enum keel_gid_type type = dev->port.gids[i].type;

		if (sysfs_streq(buf, keel_gid_types[type].name)) {
			WRITE_ONCE(dev->port.default_gid_type, type);
			return count;
		}
	}
	return keel_refuse(-EINVAL, "the mode of %s can be %s\"%s\"", dev->name,
			   dev->attr.roce_v1 ? "\"IB/RoCE v1\" or " : "only ",
			   keel_gid_types[keel_protocol_of(dev)->gid_type].name);
}

CONFIGFS_ATTR(, default_roce_tos);
CONFIGFS_ATTR(, default_roce_mode);

static struct configfs_attribute *port_attrs[] = {
	&attr_default_roce_tos, &attr_default_roce_mode, NULL
};

static const struct config_item_type port_type = {
	.ct_attrs	= port_attrs,
	.ct_owner	= THIS_MODULE,
};

static const struct config_item_type ports_type = { .ct_owner = THIS_MODULE };

static struct device_directory *to_directory(struct config_item *top)
{
	return container_of(to_config_group(top), struct device_directory, top);
}

static void rdma_cm_release_device(struct config_item *item)
{
	kfree(to_directory(item));
}

static struct configfs_item_operations device_ops = { .release = rdma_cm_release_device };

static const struct config_item_type device_type = {
	.ct_item_ops	= &device_ops,
	.ct_owner	= THIS_MODULE,
};

static struct config_group *rdma_cm_make_device(struct config_group *parent, const char *name)
{
	struct device_directory *directory;
	struct keel_device *dev;

	down_read(&keel_devices_lock);
	dev = find_device(name);
	up_read(&keel_devices_lock);
	if (IS_ERR(dev))
		return ERR_CAST(dev);

	directory = kzalloc(sizeof(*directory), GFP_KERNEL);
	if (!directory)
		return ERR_PTR(-ENOMEM);
	config_group_init_type_name(&directory->top, name, &device_type);
	/* A long name needs memory of its own, and that call does not say if there was none. */
	if (!config_item_name(&directory->top.cg_item)) {
		kfree(directory);
		return ERR_PTR(-ENOMEM);
	}
	config_group_init_type_name(&directory->ports, "ports", &ports_type);
	config_group_init_type_name(&directory->port, __stringify(KEEL_PORT_NUMBER), &port_type);
	configfs_add_default_group(&directory->port, &directory->ports);
	configfs_add_default_group(&directory->ports, &directory->top);
	return &directory->top;
}

static struct configfs_group_operations rdma_cm_ops = { .make_group = rdma_cm_make_device };

static const struct config_item_type rdma_cm_type = {
	.ct_group_ops	= &rdma_cm_ops,
	.ct_owner	= THIS_MODULE,
};

static struct configfs_subsystem subsystem = {
	.su_mutex = __MUTEX_INITIALIZER(subsystem.su_mutex),
};

int __init keel_configfs_init(void)
{
	config_group_init_type_name(&subsystem.su_group, "rdma_cm", &rdma_cm_type);
	return configfs_register_subsystem(&subsystem);
}

void keel_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
