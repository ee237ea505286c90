// SPDX-License-Identifier: GPL-2.0
/* The class "infiniband", and a device's own files in it. */

#include <keel/xarray.h>

#include "base/subsystem.h"
#include "base/device.h"
#include "base/protocol.h"
#include "compat.h"
#include "sysfs.h"
#include "view.h"

struct sysfs_device {
	struct xarray views;		/* by namespace cookie */
	struct counter_files *counters;
};

static struct keel_subsystem subsystem;
static DEFINE_MUTEX(description_lock);	/* of every device */

static struct view *to_view(const struct device *node)
{
	return container_of(node, struct view, node);
}

static ssize_t node_type_show(struct device *node, struct device_attribute *attr, char *buf)
{
	const struct keel_protocol_info *protocol = keel_protocol_of(to_view(node)->dev);

	return sysfs_emit(buf, "%u: %s\n", protocol->node_type, protocol->node_type_name);
}

static ssize_t guid_show(struct device *node, struct device_attribute *attr, char *buf)
{
	u64 guid = be64_to_cpu(to_view(node)->dev->attr.guid);

	return sysfs_emit(buf, "%04x:%04x:%04x:%04x\n", (u16)(guid >> 48), (u16)(guid >> 32),
			  (u16)(guid >> 16), (u16)guid);
}

static ssize_t fw_ver_show(struct device *node, struct device_attribute *attr, char *buf)
{
	char firmware[KEEL_FIRMWARE_SIZE];

	return sysfs_emit(buf, "%s\n", keel_device_firmware(to_view(node)->dev, firmware));
}

static ssize_t node_desc_show(struct device *node, struct device_attribute *attr, char *buf)
{
	guard(mutex)(&description_lock);
	return sysfs_emit(buf, "%s\n", to_view(node)->dev->description);
}

static ssize_t node_desc_store(struct device *node, struct device_attribute *attr, const char *buf,
			       size_t count)
{
	size_t length = min_t(size_t, strcspn(buf, "\n"), KEEL_DESCRIPTION_SIZE - 1);

	guard(mutex)(&description_lock);
	strscpy(to_view(node)->dev->description, buf, length + 1);
	return count;
}

static ssize_t parent_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_view(node)->dev->port.netdev->name);
}

static ssize_t board_id_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_view(node)->dev->attr.board_id);
}

static ssize_t hca_type_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_view(node)->dev->attr.hca_type);
}

static ssize_t hw_rev_show(struct device *node, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_view(node)->dev->attr.hw_rev);
}

static DEVICE_ATTR_RO(board_id);
static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(hw_rev);
static DEVICE_ATTR_RO(node_type);
static DEVICE_ATTR_RO(fw_ver);
static DEVICE_ATTR_RW(node_desc);
static DEVICE_ATTR_RO(parent);
static struct device_attribute node_guid = __ATTR(node_guid, 0444, guid_show, NULL);
static struct device_attribute image_guid = __ATTR(sys_image_guid, 0444, guid_show, NULL);

static struct attribute *view_attrs[] = {
	&dev_attr_node_type.attr, &dev_attr_fw_ver.attr, &dev_attr_node_desc.attr,
	&dev_attr_parent.attr, &node_guid.attr, &image_guid.attr, &dev_attr_board_id.attr,
	&dev_attr_hca_type.attr, &dev_attr_hw_rev.attr, NULL
};
ATTRIBUTE_GROUPS(view);

static const keel_sysfs_tag_t *keel_sysfs_namespace(const struct device *node)
{
	return keel_sysfs_tag(to_view(node)->net);
}

/* rdma-core's udev rules match on NAME. */
static int keel_sysfs_uevent(const struct device *node, struct kobj_uevent_env *env)
{
	return add_uevent_var(env, "NAME=%s", dev_name(node));
}

static void keel_sysfs_free_view(struct device *node)
{
	kfree(to_view(node));
}

static const struct class view_class = {
	.name		= "infiniband",
	.dev_groups	= view_groups,
	.dev_uevent	= keel_sysfs_uevent,
	.dev_release	= keel_sysfs_free_view,
	.ns_type	= &net_ns_type_operations,
	.namespace	= keel_sysfs_namespace,
};

static struct sysfs_device *to_sysfs_device(const struct keel_device *dev)
{
	return dev->subsystem_data[subsystem.id];
}

static struct xarray *views_of(const struct keel_device *dev)
{
	return &to_sysfs_device(dev)->views;
}

static void keel_sysfs_remove_view(struct keel_device *dev, struct net *net)
{
	struct view *view = xa_erase(views_of(dev), net->net_cookie);

	if (view) {
		view_remove_port(view);
		device_unregister(&view->node);
	}
}

static int keel_sysfs_add_view(struct keel_device *dev, struct net *net)
{
	struct view *view = kzalloc(sizeof(*view), GFP_KERNEL);
	int err;

	if (!view)
		return -ENOMEM;
	view->dev = dev;
	view->net = net;
	view->counters = to_sysfs_device(dev)->counters;
	device_initialize(&view->node);
	view->node.class = &view_class;
	view->node.parent = dev->parent;

	/* udev hears of the device when all its files are there. */
	dev_set_uevent_suppress(&view->node, true);
	err = dev_set_name(&view->node, "%s", dev->name) ?: device_add(&view->node);
	if (err)
		goto put;
	err = view_add_port(view) ?: xa_insert(views_of(dev), net->net_cookie, view, GFP_KERNEL);
	if (err)
		goto remove;
	dev_set_uevent_suppress(&view->node, false);
	kobject_uevent(&view->node.kobj, KOBJ_ADD);
	return 0;

remove:
	view_remove_port(view);
	device_del(&view->node);
put:
	put_device(&view->node);
	return err;
}

static void keel_sysfs_rename_view(struct keel_device *dev, struct net *net)
{
	struct view *view = xa_load(views_of(dev), net->net_cookie);

	if (view && device_rename(&view->node, dev->name))
		pr_warn("%s keeps its old name in sysfs\n", dev->name);
}

static int keel_sysfs_add_device(struct keel_device *dev)
{
	struct sysfs_device *sdev = kmalloc(sizeof(*sdev), GFP_KERNEL);

	if (!sdev)
		return -ENOMEM;
	sdev->counters = counter_files_create(dev);
	if (!sdev->counters) {
		kfree(sdev);
		return -ENOMEM;
	}
	xa_init(&sdev->views);
	dev->subsystem_data[subsystem.id] = sdev;
	return 0;
}

static void keel_sysfs_remove_device(struct keel_device *dev)
{
	struct sysfs_device *sdev = to_sysfs_device(dev);

	keel_xa_finish(&sdev->views);
	counter_files_destroy(sdev->counters);
	kfree(sdev);
}

static struct keel_subsystem subsystem = {
	.add		= keel_sysfs_add_device,
	.remove		= keel_sysfs_remove_device,
	.show		= keel_sysfs_add_view,
	.hide		= keel_sysfs_remove_view,
	.renamed	= keel_sysfs_rename_view,
};

/* Registering a class whose name is taken prints a stack trace, so test for that first. */
static bool class_is_taken(void)
{
	struct kernfs_node *top = keel_kernfs_parent(kernel_kobj->sd);
	struct kernfs_node *classes = kernfs_find_and_get(top, "class");
	struct kernfs_node *ours = classes ? kernfs_find_and_get(classes, view_class.name) : NULL;

	kernfs_put(ours);
	kernfs_put(classes);
	return ours;
}

int __init keel_sysfs_init(void)
{
	int err;

	if (class_is_taken()) {
		pr_err("the in-tree RDMA core is loaded: unload ib_core first\n");
		return -EBUSY;
	}
	err = class_register(&view_class);
	if (err)
		return err;
	view_port_files_init();
	keel_subsystem_register(&subsystem);
	return 0;
}

void keel_sysfs_exit(void)
{
	keel_subsystem_unregister(&subsystem);
	class_unregister(&view_class);
}
