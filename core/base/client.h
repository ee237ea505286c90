/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_CLIENT_H
#define _KEEL_BASE_CLIENT_H

#include <keel/device.h>

struct keel_chardev {
	const char *name;
	dev_t number;
	u32 abi_version;
};

/*
 * How the layers above hear of devices. Every callback is optional, and runs
 * under keel_devices_lock. Clients are added to a device in the order of their
 * registration, and all register before the first device can.
 */
struct keel_client {
	/* Removing must not wait for userspace, and leaves no object behind. */
	int (*add)(struct keel_device *dev);
	void (*remove)(struct keel_device *dev);

	/* A namespace starts or stops seeing the device. Hide may come without show. */
	int (*show)(struct keel_device *dev, struct net *net);
	void (*hide)(struct keel_device *dev, struct net *net);
	void (*renamed)(struct keel_device *dev, struct net *net);

	/* The character device that libraries ask for by this name. @dev may be NULL. */
	const char *chardev_type;
	int (*chardev)(struct keel_device *dev, struct keel_chardev *chardev);

	unsigned int id;		/* its place in each device's client_data */
};

void keel_client_register(struct keel_client *client);
void keel_client_unregister(struct keel_client *client);

int keel_clients_add(struct keel_device *dev);
void keel_clients_remove(struct keel_device *dev);
int keel_clients_show(struct keel_device *dev, struct net *net);
void keel_clients_hide(struct keel_device *dev, struct net *net);
void keel_clients_renamed(struct keel_device *dev, struct net *net);
int keel_clients_chardev(struct keel_device *dev, const char *type, struct keel_chardev *chardev);

#endif
