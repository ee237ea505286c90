/* SPDX-License-Identifier: GPL-2.0 */
/* How a kernel module hears of devices. See Documentation/clients.md. */
#ifndef _KEEL_CLIENT_H
#define _KEEL_CLIENT_H

#include <keel/device.h>

/**
 * struct keel_client - a module that uses every device that has the kernel verbs
 * @add: called once for each device, whether that or the client came first. It returns
 *	the client's data for the device, or an ERR_PTR() to leave the device alone.
 * @remove: called with that data when the device or the client goes, newest client first.
 *	The device and the connection manager still work, so connections can be ended
 *	in order. It must destroy all that the client has made on the device.
 * @node: the core's
 *
 * Both callbacks may sleep, and may use the verbs and the connection manager. They must
 * not register or unregister a client. While @add runs for a new device, programs that
 * list devices have to wait, so it should not wait for the network.
 */
struct keel_client {
	void *(*add)(struct keel_device *dev);
	void (*remove)(struct keel_device *dev, void *data);
	struct list_head node;
};

void keel_client_register(struct keel_client *client);
void keel_client_unregister(struct keel_client *client);

#endif
