// SPDX-License-Identifier: GPL-2.0
/* A character device for each RDMA device. */

#include <linux/idr.h>

#include "base/subsystem.h"
#include "file.h"
#include "uverbs.h"

#define MAX_DEVICES 8192

static dev_t first_number;
static DEFINE_IDA(minors);
static struct keel_subsystem subsystem;

static struct uverbs_device *to_udev(const struct device *node)
{
	return container_of(node, struct uverbs_device, node);
}

static ssize_t ibdev_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_udev(node)->dev->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t abi_version_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", to_udev(node)->abi_version);
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *node_attrs[] = { &dev_attr_ibdev.attr, &dev_attr_abi_version.attr, NULL };
ATTRIBUTE_GROUPS(node);

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_VERBS_ABI_VERSION));

/* Without an answer, devtmpfs would make the node in the wrong place, or leave it behind. */
static char *uverbs_node_path(const struct device *node, umode_t *mode)
{
	if (mode)
		*mode = 0666;
	return kasprintf(GFP_KERNEL | __GFP_NOFAIL, "infiniband/%s", dev_name(node));
}

static void uverbs_free_udev(struct device *node)
{
	struct uverbs_device *udev = to_udev(node);

	keel_device_put(udev->dev);
	mutex_destroy(&udev->files_lock);
	mutex_destroy(&udev->exports_lock);
	kfree(udev);
}

static const struct class verbs_class = {
	.name		= "infiniband_verbs",
	.devnode	= uverbs_node_path,
	.dev_groups	= node_groups,
	.dev_release	= uverbs_free_udev,
};

static int uverbs_add_device(struct keel_device *dev)
{
	struct uverbs_device *udev = kzalloc(sizeof(*udev), GFP_KERNEL);
	int minor, err;

	if (!udev)
		return -ENOMEM;
	minor = ida_alloc_max(&minors, MAX_DEVICES - 1, GFP_KERNEL);
	if (minor < 0) {
		kfree(udev);
		if (minor == -ENOMEM)
			return keel_refuse(minor, "no memory for a device number");
		return keel_refuse(minor, "no device number is free, of %d", MAX_DEVICES);
	}

	kref_get(&dev->ref);
	udev->dev = dev;
	udev->driver_id = dev->ops->driver_id;
	udev->abi_version = dev->ops->abi_version;
	mutex_init(&udev->files_lock);
	INIT_LIST_HEAD(&udev->files);
	mutex_init(&udev->exports_lock);
	INIT_LIST_HEAD(&udev->exports);
	keel_gate_open(&udev->gate);

	device_initialize(&udev->node);
	udev->node.class = &verbs_class;
	udev->node.parent = dev->parent;
	udev->node.devt = first_number + minor;
	cdev_init(&udev->cdev, &uverbs_fops);
	udev->cdev.owner = THIS_MODULE;

	err = dev_set_name(&udev->node, "uverbs%d", minor) ?:
	      cdev_device_add(&udev->cdev, &udev->node);
	if (err) {
		/* The node could be opened for a moment. */
		uverbs_evict_files(udev);
		ida_free(&minors, minor);
		put_device(&udev->node);
		return err;
	}
	dev->subsystem_data[subsystem.id] = udev;
	return 0;
}

static void uverbs_remove_device(struct keel_device *dev)
{
	struct uverbs_device *udev = dev->subsystem_data[subsystem.id];

	dev->subsystem_data[subsystem.id] = NULL;
	uverbs_evict_files(udev);
	cdev_device_del(&udev->cdev, &udev->node);
	ida_free(&minors, udev->node.devt - first_number);
	put_device(&udev->node);
}

static int uverbs_describe_chardev(struct keel_device *dev, struct keel_chardev *chardev)
{
	struct uverbs_device *udev = dev ? dev->subsystem_data[subsystem.id] : NULL;

	if (!udev)
		return keel_refuse(-EINVAL, "a uverbs node belongs to a device, and none is named");
	chardev->name = dev_name(&udev->node);
	chardev->number = udev->node.devt;
	chardev->abi_version = udev->abi_version;
	return 0;
}

static struct keel_subsystem subsystem = {
	.add		= uverbs_add_device,
	.remove		= uverbs_remove_device,
	.chardev_type	= "uverbs",
	.chardev	= uverbs_describe_chardev,
};

int __init keel_uverbs_init(void)
{
	int err = alloc_chrdev_region(&first_number, 0, MAX_DEVICES, verbs_class.name);

	if (err)
		return err;
	err = class_register(&verbs_class);
	if (err)
		goto free_numbers;
	err = class_create_file(&verbs_class, &class_attr_abi_version.attr);
	if (err)
		goto remove_class;
	keel_subsystem_register(&subsystem);
	return 0;

remove_class:
	class_unregister(&verbs_class);
free_numbers:
	unregister_chrdev_region(first_number, MAX_DEVICES);
	return err;
}

void keel_uverbs_exit(void)
{
	keel_subsystem_unregister(&subsystem);
	class_unregister(&verbs_class);
	unregister_chrdev_region(first_number, MAX_DEVICES);
	ida_destroy(&minors);
}
