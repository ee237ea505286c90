/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_SYSFS_VIEW_H
#define _KEEL_SYSFS_VIEW_H

#include <linux/device.h>
#include <keel/provider.h>

/*
 * A device as one network namespace sees it under /sys/class/infiniband.
 * Removing it waits for those who read its files, so they need no lock.
 */
struct view {
	struct device node;
	struct keel_device *dev;
	struct net *net;
	struct counter_files *counters;	/* the device's, which all its views share */
	struct kobject *ports;
	struct kobject *port;
	struct kobject *gid_attrs;
};

struct port_file;
typedef ssize_t show_file_fn(const struct view *view, const struct port_file *file, char *buf);

/* A file in ports/1, or further down. */
struct port_file {
	struct attribute attr;
	show_file_fn *show;
	unsigned int index;
	const char *text;
	int (*store)(const struct view *view, const char *buf);
};

static inline struct attribute *port_file_init(struct port_file *file, const char *name,
					       unsigned int index, show_file_fn *show)
{
	*file = (struct port_file){ { .name = name, .mode = 0444 }, show, index };
	sysfs_attr_init(&file->attr);
	return &file->attr;
}

/* port.c */
void view_port_files_init(void);
int view_add_port(struct view *view);
void view_remove_port(struct view *view);

/* counter.c */
struct counter_files *counter_files_create(const struct keel_device *dev);
void counter_files_destroy(struct counter_files *files);
int view_add_counters(struct view *view);

#endif
