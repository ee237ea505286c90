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
	struct kobject *ports;
	struct kobject *port;
	struct kobject *gid_attrs;
};

void view_port_files_init(void);
int view_add_port(struct view *view);
void view_remove_port(struct view *view);

#endif
