// SPDX-License-Identifier: GPL-2.0
/* "rdma monitor": each namespace hears of the devices that it sees come and go. */

#include "compat.h"
#include "nldev.h"

#define MONITOR_MESSAGE RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_MONITOR)

static void announce(struct keel_device *dev, struct net *net, u8 event)
{
	bool of_port = event == RDMA_NETDEV_ATTACH_EVENT || event == RDMA_NETDEV_DETACH_EVENT;
	struct sock *sk = keel_nl_socket(net);
	struct nlmsghdr *message;
	struct sk_buff *skb;

	if (!netlink_has_listeners(sk, RDMA_NL_GROUP_NOTIFY))
		return;
	skb = nlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	message = skb ? nlmsg_put(skb, 0, 0, MONITOR_MESSAGE, 0, 0) : NULL;
	if (!message || nldev_put_device(skb, dev) || (of_port && nldev_put_port(skb, dev, net)) ||
	    nla_put_u8(skb, RDMA_NLDEV_ATTR_EVENT_TYPE, event)) {
		nlmsg_free(skb);
		netlink_set_err(sk, 0, RDMA_NL_GROUP_NOTIFY, -ENOBUFS);
		return;
	}
	nlmsg_end(skb, message);
	nlmsg_multicast(sk, skb, 0, RDMA_NL_GROUP_NOTIFY, GFP_KERNEL);
}

static int nldev_monitor_register(struct keel_device *dev, struct net *net)
{
	announce(dev, net, RDMA_REGISTER_EVENT);
	announce(dev, net, RDMA_NETDEV_ATTACH_EVENT);
	return 0;
}

static void nldev_monitor_unregister(struct keel_device *dev, struct net *net)
{
	announce(dev, net, RDMA_NETDEV_DETACH_EVENT);
	announce(dev, net, RDMA_UNREGISTER_EVENT);
}

static void nldev_monitor_rename(struct keel_device *dev, struct net *net)
{
	announce(dev, net, KEEL_NLDEV_RENAME_EVENT);
}

struct keel_subsystem nldev_monitor = {
	.show		= nldev_monitor_register,
	.hide		= nldev_monitor_unregister,
	.renamed	= nldev_monitor_rename,
};
