// SPDX-License-Identifier: GPL-2.0
/* Resolving for a verb, whose caller sleeps until the answer comes. */

#include <linux/completion.h>

#include "base/gid.h"
#include "base/netdev.h"
#include "neigh.h"

/* Longer than the three probes after which the neighbour code gives up by itself. */
#define NEIGHBOUR_TIMEOUT_S 4

struct sleeper {
	struct keel_neigh_watch watch;
	struct keel_listener listener;
	struct completion woken;
	bool unplugged;
};

static void on_neighbour_change(struct keel_neigh_watch *watch)
{
	complete(&container_of(watch, struct sleeper, watch)->woken);
}

static void on_device_event(struct keel_listener *listener, enum keel_event event)
{
	struct sleeper *sleeper = container_of(listener, struct sleeper, listener);

	if (event == KEEL_EVENT_DEVICE_FATAL) {
		WRITE_ONCE(sleeper->unplugged, true);
		complete(&sleeper->woken);
	}
}

static int await_neighbour(struct keel_device *dev, struct keel_route *route)
{
	struct sleeper sleeper = {
		.watch.changed	= on_neighbour_change,
		.listener.event	= on_device_event,
		.woken		= COMPLETION_INITIALIZER_ONSTACK(sleeper.woken),
	};
	long left = NEIGHBOUR_TIMEOUT_S * HZ;
	int err = keel_neigh_watch(&sleeper.watch, route);

	if (err)
		return err;
	keel_listener_add(dev, &sleeper.listener);
	while ((err = keel_neigh_result(&sleeper.watch, route)) == -EINPROGRESS) {
		left = wait_for_completion_killable_timeout(&sleeper.woken, left);
		if (left <= 0 || READ_ONCE(sleeper.unplugged))
			break;
	}
	keel_listener_remove(dev, &sleeper.listener);
	keel_neigh_unwatch(&sleeper.watch);

	if (err != -EINPROGRESS)
		return err;
	if (left < 0)
		return -EINTR;
	if (left)
		return keel_route_refuse(route, -EIO, "the device is going away");
	return keel_route_refuse(route, -ETIMEDOUT, "%pISc did not answer in %d s",
				 keel_printable(&route->next_hop), NEIGHBOUR_TIMEOUT_S);
}

static int find_mac(const struct net *net, struct keel_path *path)
{
	struct keel_device *dev = path->sgid->port->dev;
	struct keel_route route = {
		.netdev	= keel_gid_hold_netdev(path->sgid),
		.src	= path->sgid->addr,
		.dst	= path->dest.dgid,
	};
	int err;

	if (!route.netdev)
		return keel_refuse(-ENODATA, "GID %u of %s is empty", path->sgid->index, dev->name);

	if (net && !net_eq(net, dev_net(route.netdev)))
		err = keel_refuse(-EADDRNOTAVAIL, "GID %u of %s is in another network namespace",
				  path->sgid->index, dev->name);
	else
		err = keel_route_find(&route);
	if (!err && !route.has_mac)
		err = await_neighbour(dev, &route);
	dev_put(route.netdev);
	if (err)
		return err;

	path->kind = route.kind;
	memcpy(path->dmac, route.mac, ETH_ALEN);
	/* Programs ask for the hop limit of an InfiniBand subnet, 0 or 1, and expect routing. */
	path->dest.hop_limit = route.hop_limit ?: max_t(u8, path->dest.hop_limit, 1);
	return 0;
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
EXPORT_SYMBOL_GPL(keel_path_resolve);

void keel_path_release(struct keel_path *path)
{
	if (path->sgid)
		keel_gid_put(path->sgid);
	path->sgid = NULL;
}
EXPORT_SYMBOL_GPL(keel_path_release);
