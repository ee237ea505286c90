// SPDX-License-Identifier: GPL-2.0
/* Calls from the base up to the clients of its devices. */

#include <keel/provider.h>

#include "client.h"
#include "event.h"

/* Changes only while the module loads and unloads. */
static struct keel_client *clients[KEEL_MAX_CLIENTS];
static unsigned int client_count;

void keel_client_register(struct keel_client *client)
{
	client->id = client_count++;
	clients[client->id] = client;
}

void keel_client_unregister(struct keel_client *client)
{
	WARN_ON(client->id != --client_count);
}

/* None, after adding them has failed. */
static unsigned int clients_of(const struct keel_device *dev)
{
	return dev->has_clients ? client_count : 0;
}

static void remove_clients(struct keel_device *dev, unsigned int count)
{
	while (count--) {
		if (clients[count]->remove)
			clients[count]->remove(dev);
	}
}

int keel_clients_add(struct keel_device *dev)
{
	for (unsigned int i = 0; i < client_count; i++) {
		int err = clients[i]->add ? clients[i]->add(dev) : 0;

		if (err) {
			remove_clients(dev, i);
			return err;
		}
	}
	dev->has_clients = true;
	return 0;
}

void keel_clients_remove(struct keel_device *dev)
{
	if (!dev->has_clients)
		return;
	WRITE_ONCE(dev->leaving, true);
	dev->has_clients = false;
	keel_device_event(dev, KEEL_EVENT_DEVICE_FATAL);
	remove_clients(dev, client_count);
	WRITE_ONCE(dev->leaving, false);
}

int keel_clients_show(struct keel_device *dev, struct net *net)
{
	int err = 0;

	for (unsigned int i = 0; i < clients_of(dev) && !err; i++)
		err = clients[i]->show ? clients[i]->show(dev, net) : 0;
	return err;
}

void keel_clients_hide(struct keel_device *dev, struct net *net)
{
	for (unsigned int i = clients_of(dev); i--;) {
		if (clients[i]->hide)
			clients[i]->hide(dev, net);
	}
}

void keel_clients_renamed(struct keel_device *dev, struct net *net)
{
	for (unsigned int i = 0; i < clients_of(dev); i++) {
		if (clients[i]->renamed)
			clients[i]->renamed(dev, net);
	}
}

int keel_clients_chardev(struct keel_device *dev, const char *type, struct keel_chardev *chardev)
{
	for (unsigned int i = 0; i < client_count; i++) {
		if (clients[i]->chardev && !strcmp(clients[i]->chardev_type, type))
			return clients[i]->chardev(dev, chardev);
	}
	return keel_refuse(-ENOENT, "there is no character device of type \"%s\"", type);
}
