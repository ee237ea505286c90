// SPDX-License-Identifier: GPL-2.0
/* Calls from the base up to the subsystems of its devices. */

#include <keel/provider.h>

#include "event.h"
#include "subsystem.h"

/* Changes only while the module loads and unloads. */
static struct keel_subsystem *subsystems[KEEL_MAX_SUBSYSTEMS];
static unsigned int subsystem_count;

void keel_subsystem_register(struct keel_subsystem *subsystem)
{
	subsystem->id = subsystem_count++;
	subsystems[subsystem->id] = subsystem;
}

void keel_subsystem_unregister(struct keel_subsystem *subsystem)
{
	WARN_ON(subsystem->id != --subsystem_count);
}

/* How many subsystems have the device: all of them, or none if adding it has failed. */
static unsigned int subsystems_of(const struct keel_device *dev)
{
	return dev->has_subsystems ? subsystem_count : 0;
}

static void remove_subsystems(struct keel_device *dev, unsigned int count)
{
	while (count--) {
		if (subsystems[count]->remove)
			subsystems[count]->remove(dev);
	}
}

int keel_subsystems_add(struct keel_device *dev)
{
	for (unsigned int i = 0; i < subsystem_count; i++) {
		int err = subsystems[i]->add ? subsystems[i]->add(dev) : 0;

		if (err) {
			remove_subsystems(dev, i);
			return err;
		}
	}
	dev->has_subsystems = true;
	return 0;
}

void keel_subsystems_remove(struct keel_device *dev)
{
	if (!dev->has_subsystems)
		return;
	WRITE_ONCE(dev->leaving, true);
	dev->has_subsystems = false;
	keel_device_event(dev, KEEL_EVENT_DEVICE_FATAL);
	remove_subsystems(dev, subsystem_count);
	WRITE_ONCE(dev->leaving, false);
}

void keel_subsystems_admit_clients(struct keel_device *dev)
{
	for (unsigned int i = 0; i < subsystem_count; i++) {
		if (subsystems[i]->admit_clients)
			subsystems[i]->admit_clients(dev);
	}
}

void keel_subsystems_warn_clients(struct keel_device *dev)
{
	lockdep_assert_held(&dev->client_lock);
	for (unsigned int i = 0; i < subsystem_count; i++) {
		if (subsystems[i]->warn_clients)
			subsystems[i]->warn_clients(dev);
	}
}

int keel_subsystems_show(struct keel_device *dev, struct net *net)
{
	int err = 0;

	for (unsigned int i = 0; i < subsystems_of(dev) && !err; i++)
		err = subsystems[i]->show ? subsystems[i]->show(dev, net) : 0;
	return err;
}

void keel_subsystems_hide(struct keel_device *dev, struct net *net)
{
	for (unsigned int i = subsystems_of(dev); i--;) {
		if (subsystems[i]->hide)
			subsystems[i]->hide(dev, net);
	}
}

void keel_subsystems_renamed(struct keel_device *dev, struct net *net)
{
	for (unsigned int i = 0; i < subsystems_of(dev); i++) {
		if (subsystems[i]->renamed)
			subsystems[i]->renamed(dev, net);
	}
}

int keel_subsystems_chardev(struct keel_device *dev, const char *type, struct keel_chardev *chardev)
{
	for (unsigned int i = 0; i < subsystem_count; i++) {
		if (subsystems[i]->chardev && !strcmp(subsystems[i]->chardev_type, type))
			return subsystems[i]->chardev(dev, chardev);
	}
	return keel_refuse(-ENOENT, "there is no character device of type \"%s\"", type);
}
