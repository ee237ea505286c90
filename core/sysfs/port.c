// SPDX-License-Identifier: GPL-2.0
/* A device's directory ports/1. */

#include <linux/slab.h>

#include "base/gid.h"
#include "base/netdev.h"
#include "base/port.h"
#include "base/protocol.h"
#include "view.h"

struct directory {
	struct kobject kobj;
	struct view *view;
};

static ssize_t port_text_show(const struct view *view, const struct port_file *file, char *buf)
{
	return sysfs_emit(buf, "%s\n", file->text);
}

enum { STATE, PHYSICAL_STATE, RATE, CAPABILITIES };

static ssize_t port_status_show(const struct view *view, const struct port_file *file, char *buf)
{
	struct keel_port_status status;

	keel_port_query(&view->dev->port, &status);
	if (file->index == STATE)
		return sysfs_emit(buf, "%u: %s\n", status.state, status.state_name);
	if (file->index == PHYSICAL_STATE)
		return sysfs_emit(buf, "%u: %s\n", status.physical_state,
				  status.physical_state_name);
	if (file->index == RATE)
		return sysfs_emit(buf, "%s\n", status.rate_name);
	return sysfs_emit(buf, "0x%08x\n", status.capabilities);
}

static bool read_gid(const struct view *view, const struct port_file *file,
		     struct keel_gid_info *info)
{
	keel_netdev_settle();
	return !keel_gid_query(&view->dev->port, file->index, view->net, info);
}

/* Scripts expect an empty slot to read as zeros here, and to fail in the other two. */
static ssize_t port_gid_show(const struct view *view, const struct port_file *file, char *buf)
{
	struct keel_gid_info info;

	return sysfs_emit(buf, "%pI6\n", read_gid(view, file, &info) ? &info.addr : &in6addr_any);
}

static ssize_t port_gid_type_show(const struct view *view, const struct port_file *file, char *buf)
{
	struct keel_gid_info info;

	if (!read_gid(view, file, &info))
		return -EINVAL;
	return sysfs_emit(buf, "%s\n", keel_gid_types[info.type].name);
}

static ssize_t port_gid_ndev_show(const struct view *view, const struct port_file *file, char *buf)
{
	struct keel_gid_info info;

	return read_gid(view, file, &info) ? sysfs_emit(buf, "%s\n", info.ifname) : -EINVAL;
}

#define FILE(file_name, ...) { { .name = file_name, .mode = 0444 }, __VA_ARGS__ }

static struct port_file status_files[] = {
	FILE("state",		port_status_show, STATE),
	FILE("phys_state",	port_status_show, PHYSICAL_STATE),
	FILE("rate",		port_status_show, RATE),
	FILE("cap_mask",	port_status_show, CAPABILITIES),
	FILE("link_layer",	port_text_show, .text = "Ethernet"),
	/* Ethernet has no subnet manager, but tools that read these do not know it. */
	FILE("lid",		port_text_show, .text = "0x0"),
	FILE("lid_mask_count",	port_text_show, .text = "0"),
	FILE("sm_lid",		port_text_show, .text = "0x0"),
	FILE("sm_sl",		port_text_show, .text = "0"),
};

static struct port_file pkey_file =
	FILE("0", port_text_show, .text = __stringify(KEEL_DEFAULT_PKEY));
static struct attribute *status_list[ARRAY_SIZE(status_files) + 1];
static struct attribute *pkey_list[] = { &pkey_file.attr, NULL };

/* One file for each index of the GID table. Every view shares them. */
static struct gid_files {
	struct port_file files[KEEL_MAX_GIDS];
	struct attribute *list[KEEL_MAX_GIDS + 1];
} gids, gid_types, gid_netdevs;

static struct directory *to_directory(struct kobject *kobj)
{
	return container_of(kobj, struct directory, kobj);
}

static umode_t port_gid_is_visible(struct kobject *kobj, struct attribute *attr, int index)
{
	return index < to_directory(kobj)->view->dev->attr.gid_count ? attr->mode : 0;
}

#define GID_GROUP(group_name, files)							\
	(&(const struct attribute_group){						\
		.name = group_name, .is_visible = port_gid_is_visible, .attrs = (files).list \
	})

static const struct attribute_group *port_groups[] = {
	&(const struct attribute_group){ .attrs = status_list },
	&(const struct attribute_group){ "pkeys", .attrs = pkey_list },
	GID_GROUP("gids", gids),
	NULL
};

static const struct attribute_group *gid_attr_groups[] = {
	GID_GROUP("types", gid_types),
	GID_GROUP("ndevs", gid_netdevs),
	NULL
};

void __init view_port_files_init(void)
{
	static char names[KEEL_MAX_GIDS][sizeof("255")];

	for (size_t i = 0; i < ARRAY_SIZE(status_files); i++)
		status_list[i] = &status_files[i].attr;
	for (unsigned int i = 0; i < KEEL_MAX_GIDS; i++) {
		snprintf(names[i], sizeof(names[i]), "%u", i);
		gids.list[i] = port_file_init(&gids.files[i], names[i], i, port_gid_show);
		gid_types.list[i] = port_file_init(&gid_types.files[i], names[i], i,
						   port_gid_type_show);
		gid_netdevs.list[i] = port_file_init(&gid_netdevs.files[i], names[i], i,
						     port_gid_ndev_show);
	}
}

static ssize_t keel_sysfs_port_show(struct kobject *kobj, struct attribute *attr, char *buf)
{
	const struct port_file *file = container_of(attr, struct port_file, attr);

	return file->show(to_directory(kobj)->view, file, buf);
}

static ssize_t keel_sysfs_port_store(struct kobject *kobj, struct attribute *attr, const char *buf,
				     size_t count)
{
	const struct port_file *file = container_of(attr, struct port_file, attr);

	return file->store ? file->store(to_directory(kobj)->view, buf) ?: count : -EIO;
}

static void keel_sysfs_free_directory(struct kobject *kobj)
{
	kfree(to_directory(kobj));
}

static const struct kobj_type directory_type = {
	.sysfs_ops	= &(const struct sysfs_ops){
		.show	= keel_sysfs_port_show,
		.store	= keel_sysfs_port_store,
	},
	.release	= keel_sysfs_free_directory,
};

static int add_directory(struct view *view, struct kobject **kobj, struct kobject *parent,
			 const char *name, const struct attribute_group **groups)
{
	struct directory *directory = kzalloc(sizeof(*directory), GFP_KERNEL);

	if (!directory)
		return -ENOMEM;
	directory->view = view;
	*kobj = &directory->kobj;
	return kobject_init_and_add(*kobj, &directory_type, parent, "%s", name) ?:
	       sysfs_create_groups(*kobj, groups);
}

/* After a failure, view_remove_port() removes what was added. */
int view_add_port(struct view *view)
{
	return add_directory(view, &view->ports, &view->node.kobj, "ports", NULL) ?:
	       add_directory(view, &view->port, view->ports, __stringify(KEEL_PORT_NUMBER),
			     port_groups) ?:
	       add_directory(view, &view->gid_attrs, view->port, "gid_attrs", gid_attr_groups) ?:
	       view_add_counters(view);
}

static void remove_directory(struct kobject *kobj)
{
	if (kobj && kobj->state_in_sysfs)
		kobject_del(kobj);
	kobject_put(kobj);
}

void view_remove_port(struct view *view)
{
	remove_directory(view->gid_attrs);
	remove_directory(view->port);
	remove_directory(view->ports);
}
