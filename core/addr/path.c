// SPDX-License-Identifier: GPL-2.0
/* Resolving for a verb, whose caller sleeps until the answer comes. */

#include <linux/completion.h>

#include "base/gid.h"
#include "base/netdev.h"
#include "path.h"
#include "resolution.h"

struct sleeper {
	struct keel_resolution resolution;
	struct keel_event_handler handler;
	struct completion woken;
};

static void keel_path_neighbour_changed(struct keel_resolution *resolution)
{
	complete(&container_of(resolution, struct sleeper, resolution)->woken);
}

static void keel_path_device_event(struct keel_event_handler *handler, enum keel_event event)
{
	if (event == KEEL_EVENT_DEVICE_FATAL)
		complete(&container_of(handler, struct sleeper, handler)->woken);
}

static int await_neighbour(struct keel_device *dev, struct sleeper *sleeper)
{
	long left = msecs_to_jiffies(KEEL_NEIGHBOUR_TIMEOUT_MS);
	int err = -EINPROGRESS;

	keel_event_handler_register(dev, &sleeper->handler);
	while (err == -EINPROGRESS && !READ_ONCE(dev->leaving)) {
		left = wait_for_completion_killable_timeout(&sleeper->woken, left);
		if (left < 0)
			err = -EINTR;
		else if (left)
			err = keel_resolution_poll(&sleeper->resolution);
		else
			err = keel_resolution_time_out(&sleeper->resolution,
						       KEEL_NEIGHBOUR_TIMEOUT_MS);
	}
	keel_event_handler_unregister(dev, &sleeper->handler);
	keel_resolution_cancel(&sleeper->resolution);
	return err == -EINPROGRESS ? keel_refuse(-EIO, "%s is being removed", dev->name) : err;
}

static int find_mac(const struct net *net, struct keel_path *path)
{
	struct keel_device *dev = path->sgid->port->dev;
	struct sleeper sleeper = {
		.resolution	= {
			.path			= *path,
			.changed		= keel_path_neighbour_changed,
			.takes_likely_mac	= true,
		},
		.handler.event	= keel_path_device_event,
		.woken		= COMPLETION_INITIALIZER_ONSTACK(sleeper.woken),
	};
	int err;

	/* A held GID stays in its namespace. */
	if (net && net->net_cookie != path->sgid->net_cookie)
		return keel_refuse(-EADDRNOTAVAIL, "GID %u of %s is in another network namespace",
				   path->sgid->index, dev->name);

	err = keel_resolution_start(&sleeper.resolution);
	if (err == -EINPROGRESS)
		err = await_neighbour(dev, &sleeper);
	*path = sleeper.resolution.path;
	return err;
}

/**
 * keel_path_resolve() - find the way to a destination
 * @port: where packets leave
 * @net: the namespace that the source GID must be in, or NULL for any
 * @dest: where they go, and from which GID
 * @path: the answer, to be released with keel_path_release()
 *
 * Return: 0, or a refusal after at most a few seconds.
 */
int keel_path_resolve(struct keel_port *port, const struct net *net,
		      const struct keel_destination *dest, struct keel_path *path)
{
	struct keel_device *dev = port->dev;
	int err;

	*path = (struct keel_path){ .dest = *dest };
	path->dest.flow_label &= ntohl(IPV6_FLOWLABEL_MASK);
	if (dest->sgid_index >= dev->attr.gid_count)
		return keel_refuse(-EINVAL, "%s has %u GIDs, and none at index %u", dev->name,
				   dev->attr.gid_count, dest->sgid_index);

	keel_netdev_settle();
	path->sgid = keel_gid_get(port, dest->sgid_index);
	if (!path->sgid)
		return keel_refuse(-ENODATA, "GID %u of %s is empty", dest->sgid_index, dev->name);
	err = find_mac(net, path);
	if (err)
		keel_path_release(path);
	return err;
}

void keel_path_release(struct keel_path *path)
{
	if (path->sgid)
		keel_gid_put(path->sgid);
	path->sgid = NULL;
}
