// SPDX-License-Identifier: GPL-2.0
/* The class "infiniband_mad", and a character device in it for each RoCE device. */

#include <linux/idr.h>
#include <linux/slab.h>
#include <keel/xarray.h>

#include "base/subsystem.h"
#include "file.h"
#include "umad.h"

/* As many as there are uverbs nodes, which run out first. */
#define MAX_PORTS 8192

static dev_t first_number;
static DEFINE_IDA(minors);
static struct keel_subsystem subsystem;

/* Under umad_lock or keel_devices_lock. NULL if the device has no node. */
static struct umad_port *umad_port_of(const struct keel_device *dev)
{
	return dev->subsystem_data[subsystem.id];
}

static bool umad_receive(const struct keel_mad_source *from, const struct keel_mad *mad)
{
	struct umad_port *port;

	guard(mutex)(&umad_lock);
	port = umad_port_of(from->gid->port->dev);
	return port && umad_deliver(port, from, mad);
}

static struct umad_port *to_port(const struct device *node)
{
	return container_of(node, struct umad_port, node);
}

static ssize_t ibdev_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_port(node)->dev->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t port_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", KEEL_PORT_NUMBER);
}
static DEVICE_ATTR_RO(port);

static struct attribute *node_attrs[] = { &dev_attr_ibdev.attr, &dev_attr_port.attr, NULL };
ATTRIBUTE_GROUPS(node);

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_MAD_ABI_VERSION));

/* The mode stays 0600: whoever can open the node can also pose as the connection manager. */
static char *umad_node_path(const struct device *node, umode_t *mode)
{
	return kasprintf(GFP_KERNEL | __GFP_NOFAIL, "infiniband/%s", dev_name(node));
}

static void umad_free_port(struct device *node)
{
	struct umad_port *port = to_port(node);

	keel_xa_finish(&port->agents);
	keel_device_put(port->dev);
	kfree(port);
}

static const struct class mad_class = {
	.name		= "infiniband_mad",
	.devnode	= umad_node_path,
	.dev_groups	= node_groups,
	.dev_release	= umad_free_port,
};

static int umad_add_device(struct keel_device *dev)
{
	struct umad_port *port;
	int minor, err;

	if (dev->attr.protocol != KEEL_PROTOCOL_ROCE)
		return 0;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	minor = port ? ida_alloc_max(&minors, MAX_PORTS - 1, GFP_KERNEL) : -ENOMEM;
	if (minor < 0) {
		kfree(port);
		return keel_refuse(minor, "no memory for a umad node");
	}

	port->dev = keel_device_get(dev);
	keel_gate_init(&port->gate);
	INIT_LIST_HEAD(&port->files);
	xa_init_flags(&port->agents, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	device_initialize(&port->node);
	port->node.class = &mad_class;
	port->node.parent = dev->parent;
	port->node.devt = first_number + minor;
	cdev_init(&port->cdev, &umad_fops);
	port->cdev.owner = THIS_MODULE;

	/* Opening waits for keel_devices_lock, and so for the gate. */
	err = dev_set_name(&port->node, "umad%d", minor) ?:
	      cdev_device_add(&port->cdev, &port->node);
	if (err) {
		ida_free(&minors, minor);
		put_device(&port->node);
		return err;
	}
	keel_gate_open(&port->gate);
	guard(mutex)(&umad_lock);
	dev->subsystem_data[subsystem.id] = port;
	return 0;
}

/* The files stay open with no agents, and answer EIO. */
static void umad_remove_device(struct keel_device *dev)
{
	struct umad_port *port = umad_port_of(dev);
	struct umad_file *file;

	if (!port)
		return;
	keel_gate_close(&port->gate);
	scoped_guard(mutex, &umad_lock) {
		dev->subsystem_data[subsystem.id] = NULL;
		list_for_each_entry(file, &port->files, node) {
			umad_agents_remove(file);
			wake_up_interruptible_all(&file->readers);
		}
	}
	cdev_device_del(&port->cdev, &port->node);
	ida_free(&minors, port->node.devt - first_number);
	put_device(&port->node);
}

static int umad_describe_chardev(struct keel_device *dev, struct keel_chardev *chardev)
{
	const struct umad_port *port;

	if (!dev)
		return keel_refuse(-EINVAL, "a umad node belongs to a device, and none is named");
	port = umad_port_of(dev);
	if (!port)
		return keel_refuse(-EOPNOTSUPP, "%s has no QP 1, and so no umad node", dev->name);
	chardev->name = dev_name(&port->node);
	chardev->number = port->node.devt;
	chardev->abi_version = IB_USER_MAD_ABI_VERSION;
	return 0;
}

static struct keel_subsystem subsystem = {
	.add		= umad_add_device,
	.remove		= umad_remove_device,
	.chardev_type	= "umad",
	.chardev	= umad_describe_chardev,
};

int __init keel_umad_init(void)
{
	int err = alloc_chrdev_region(&first_number, 0, MAX_PORTS, mad_class.name);

	if (err)
		return err;
	err = class_register(&mad_class);
	if (err)
		goto free_numbers;
	err = class_create_file(&mad_class, &class_attr_abi_version.attr);
	if (err)
		goto remove_class;
	keel_mad_set_handler(umad_receive);
	keel_subsystem_register(&subsystem);
	return 0;

remove_class:
	class_unregister(&mad_class);
free_numbers:
	unregister_chrdev_region(first_number, MAX_PORTS);
	return err;
}

void keel_umad_exit(void)
{
	keel_subsystem_unregister(&subsystem);
	class_unregister(&mad_class);
	unregister_chrdev_region(first_number, MAX_PORTS);
	ida_destroy(&minors);
}
