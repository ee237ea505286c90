// SPDX-License-Identifier: GPL-2.0
/* Cards: devices that a bus finds. */

#include <keel/card.h>

#include "device.h"

/**
 * keel_card_register() - hand the core a device that a bus has found
 * @dev: the device, with its attributes and parent filled in
 * @prefix: its name is this and the lowest number that is free
 * @netdev: its port's interface, which must stay registered as long as @dev does
 *
 * Return: 0, or a refusal. Then the core has released and put @dev.
 */
int keel_card_register(struct keel_device *dev, const char *prefix, struct net_device *netdev)
{
	char name[IB_DEVICE_NAME_MAX];
	unsigned int number = 0;

	guard(rwsem_write)(&keel_devices_lock);
	do {
		snprintf(name, sizeof(name), "%s%u", prefix, number++);
	} while (keel_device_named(name));
	return keel_device_add(dev, name, netdev);
}
EXPORT_SYMBOL_GPL(keel_card_register);

/* Destroys every object, whoever holds it, and ends with the provider's release and a put. */
void keel_card_unregister(struct keel_device *dev)
{
	guard(rwsem_write)(&keel_devices_lock);
	keel_device_remove(dev);
}
EXPORT_SYMBOL_GPL(keel_card_unregister);
