// SPDX-License-Identifier: GPL-2.0
/*
 * Which network namespace sees which device: all of them in shared mode, and
 * only the device's own in exclusive mode. All under keel_devices_lock.
 */

#include <net/netns/generic.h>

#include "client.h"
#include "device.h"
#include "netns.h"
#include "subsystem.h"

struct keel_netns {
	struct list_head node;
	struct net *net;
};

static unsigned int netns_id;
static LIST_HEAD(namespaces);

static bool shared = true;
module_param_named(netns_mode, shared, bool, 0444);
MODULE_PARM_DESC(netns_mode,
		 "1: every network namespace sees every device (default); 0: exclusive");

bool keel_netns_shared(void)
{
	return READ_ONCE(shared);
}

bool keel_netns_sees(const struct net *net, const struct keel_device *dev)
{
	return keel_netns_shared() || net_eq(net, read_pnet(&dev->net));
}
EXPORT_SYMBOL_GPL(keel_netns_sees);

static void tell_viewers(struct keel_device *dev, void (*tell)(struct keel_device *, struct net *))
{
	struct keel_netns *ns;

	list_for_each_entry(ns, &namespaces, node) {
		if (keel_netns_sees(ns->net, dev))
			tell(dev, ns->net);
	}
}

void keel_netns_remove_device(struct keel_device *dev)
{
	keel_clients_stop(dev);
	tell_viewers(dev, keel_subsystems_hide);
	keel_subsystems_remove(dev);
}

/* Hands the device to the subsystems, to the namespaces that may see it, and to kernel clients. */
int keel_netns_add_device(struct keel_device *dev)
{
	int err = keel_subsystems_add(dev);
	struct keel_netns *ns;

	list_for_each_entry(ns, &namespaces, node) {
		if (!err && keel_netns_sees(ns->net, dev))
			err = keel_subsystems_show(dev, ns->net);
	}
	if (err)
		keel_netns_remove_device(dev);
	else
		keel_clients_start(dev);
	return err;
}

void keel_netns_renamed(struct keel_device *dev)
{
	tell_viewers(dev, keel_subsystems_renamed);
}

/* A device that has left one namespace must come up in the other, when there is memory for it. */
static int add_again(struct keel_device *dev)
{
	int err = keel_netns_add_device(dev);

	if (err)
		pr_warn_ratelimited("%s cannot enter its new namespace: %pe\n", dev->name,
				    ERR_PTR(err));
	if (err == -ENOMEM)
		keel_devices_follow_netdevs_later();
	return err;
}

/* In exclusive mode the old namespace loses the device as if it had been unplugged. */
int keel_netns_move(struct keel_device *dev, struct net *net)
{
	if (shared || net_eq(net, read_pnet(&dev->net))) {
		write_pnet(&dev->net, net);
		return 0;
	}
	keel_netns_remove_device(dev);
	write_pnet(&dev->net, net);
	return add_again(dev);
}

/* The netdev's namespace, unless that is past its exit. */
static struct net *netdev_namespace(const struct keel_device *dev)
{
	struct keel_netns *ns;

	guard(rcu)();
	list_for_each_entry(ns, &namespaces, node) {
		if (net_eq(ns->net, dev_net_rcu(dev->port.netdev)))
			return ns->net;
	}
	return &init_net;
}

/* Only when the netdev has moved, so that "rdma dev set netns" is not undone. */
void keel_netns_follow(struct keel_device *dev)
{
	struct net *net = netdev_namespace(dev);

	if (net->net_cookie != dev->port.net_cookie) {
		dev->port.net_cookie = net->net_cookie;
		keel_netns_move(dev, net);
	}
	if (!dev->has_subsystems)
		add_again(dev);
}

int keel_netns_set_shared(bool value)
{
	struct keel_device *dev;
	struct keel_netns *ns;
	unsigned long index;

	if (value == shared)
		return 0;
	/* Others might have devices open that they would no longer be allowed to see. */
	list_for_each_entry(ns, &namespaces, node) {
		if (!value && !net_eq(ns->net, &init_net) && check_net(ns->net))
			return keel_refuse(-EBUSY,
					   "exclusive mode cannot start while other namespaces exist");
	}

	WRITE_ONCE(shared, value);
	xa_for_each(&keel_devices, index, dev) {
		list_for_each_entry(ns, &namespaces, node) {
			if (net_eq(ns->net, read_pnet(&dev->net)))
				continue;
			if (!shared)
				keel_subsystems_hide(dev, ns->net);
			else if (keel_subsystems_show(dev, ns->net))
				pr_warn("%s is missing from a namespace's sysfs\n", dev->name);
		}
	}
	return 0;
}

static void keel_pernet_exit(struct net *net)
{
	struct keel_netns *ns = net_generic(net, netns_id);
	struct keel_device *dev;
	unsigned long index;

	guard(rwsem_write)(&keel_devices_lock);
	list_del(&ns->node);
	xa_for_each(&keel_devices, index, dev) {
		if (keel_netns_sees(net, dev))
			keel_subsystems_hide(dev, net);
		if (net_eq(net, read_pnet(&dev->net)))
			keel_netns_move(dev, netdev_namespace(dev));
	}
}

static int keel_pernet_init(struct net *net)
{
	struct keel_netns *ns = net_generic(net, netns_id);
	struct keel_device *dev;
	unsigned long index;
	int err = 0;

	ns->net = net;
	scoped_guard(rwsem_write, &keel_devices_lock) {
		list_add_tail(&ns->node, &namespaces);
		xa_for_each(&keel_devices, index, dev) {
			if (!err && shared)
				err = keel_subsystems_show(dev, net);
		}
	}
	if (err)
		keel_pernet_exit(net);
	return err;
}

static struct pernet_operations netns_ops = {
	.init	= keel_pernet_init,
	.exit	= keel_pernet_exit,
	.id	= &netns_id,
	.size	= sizeof(struct keel_netns),
};

int __init keel_netns_init(void)
{
	return register_pernet_subsys(&netns_ops);
}

void keel_netns_exit(void)
{
	unregister_pernet_subsys(&netns_ops);
}
