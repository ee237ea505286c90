/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_SUBSYSTEM_H
#define _KEEL_BASE_SUBSYSTEM_H

#include <keel/device.h>

struct keel_chardev {
	const char *name;
	dev_t number;
	u32 abi_version;
};

/*
 * How the layers above hear of devices. Unlike a kernel client, a subsystem is part of
 * the core: all register before the first device can, and a device does not come up
 * without every one of them. They are added to it in the order of their registration.
 * Every callback is optional, and all but warn_clients run under keel_devices_lock.
 */
struct keel_subsystem {
	/* Removing must not wait for userspace, and leaves no object behind. */
	int (*add)(struct keel_device *dev);
	void (*remove)(struct keel_device *dev);

	/* After add, kernel clients may use the device. Before remove, they must let go of it. */
	void (*admit_clients)(struct keel_device *dev);
	void (*warn_clients)(struct keel_device *dev);

	/* A namespace starts or stops seeing the device. Hide may come without show. */
	int (*show)(struct keel_device *dev, struct net *net);
	void (*hide)(struct keel_device *dev, struct net *net);
	void (*renamed)(struct keel_device *dev, struct net *net);

	/* The character device that libraries ask for by this name. @dev may be NULL. */
	const char *chardev_type;
	int (*chardev)(struct keel_device *dev, struct keel_chardev *chardev);

	unsigned int id;		/* its place in each device's subsystem_data */
};

void keel_subsystem_register(struct keel_subsystem *subsystem);
void keel_subsystem_unregister(struct keel_subsystem *subsystem);

int keel_subsystems_add(struct keel_device *dev);
void keel_subsystems_remove(struct keel_device *dev);
void keel_subsystems_admit_clients(struct keel_device *dev);
void keel_subsystems_warn_clients(struct keel_device *dev);
int keel_subsystems_show(struct keel_device *dev, struct net *net);
void keel_subsystems_hide(struct keel_device *dev, struct net *net);
void keel_subsystems_renamed(struct keel_device *dev, struct net *net);
int keel_subsystems_chardev(struct keel_device *dev, const char *type,
			    struct keel_chardev *chardev);

#endif
