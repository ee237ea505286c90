/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_DEVICE_H
#define _KEEL_BASE_DEVICE_H

#include <linux/rwsem.h>
#include <keel/provider.h>

/*
 * Guards the set of devices, their names and who sees them. A reader may use
 * any device that it finds. It nests outside RTNL and outside every gate.
 */
extern struct rw_semaphore keel_devices_lock;
extern struct xarray keel_devices;

struct keel_device *keel_device_named(const char *name);

/* With keel_devices_lock held for writing. */
int keel_device_add(struct keel_device *dev, const char *name, struct net_device *netdev);
void keel_device_remove(struct keel_device *dev);
int keel_device_rename(struct keel_device *dev, const char *name);

void keel_devices_follow_netdevs(void);
void keel_devices_follow_netdevs_later(void);
int keel_devices_init(void);
void keel_devices_exit(void);

#define KEEL_FIRMWARE_SIZE sizeof("65535.65535.65535")

const char *keel_device_firmware(const struct keel_device *dev, char text[KEEL_FIRMWARE_SIZE]);

#endif
