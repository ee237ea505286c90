// SPDX-License-Identifier: GPL-2.0
/* A QP's multicast groups, and the IGMP or MLD membership that brings their packets. */

#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "verbs.h"

/* Counts as a user of its QP. */
struct attachment {
	struct list_head node;
	struct in6_addr group;
	struct socket *membership;	/* closing it leaves the group, whatever became of the netdev */
};

/* Under RTNL. The first of the port's interfaces that is in @net. */
static struct net_device *interface_in(struct keel_port *port, const struct net *net)
{
	if (net_eq(dev_net(port->netdev), net))
		return port->netdev;
	for (unsigned int i = 0; i < port->gids_touched; i++) {
		struct net_device *netdev = rtnl_dereference(port->gids[i].netdev);

		if (netdev && net_eq(dev_net(netdev), net))
			return netdev;
	}
	return NULL;
}

static int join(struct keel_context *ctx, struct sock *sk, const struct in6_addr *group)
{
	struct ip_mreqn request = { .imr_multiaddr.s_addr = group->s6_addr32[3] };
	struct net_device *netdev;
	int err = -EADDRNOTAVAIL;

	rtnl_lock();
	lock_sock(sk);
	netdev = interface_in(&ctx->obj.dev->port, ctx->net);
	if (netdev) {
		request.imr_ifindex = netdev->ifindex;
		err = sk->sk_family == AF_INET ? ip_mc_join_group(sk, &request) :
						 ipv6_sock_mc_join(sk, netdev->ifindex, group);
	}
	release_sock(sk);
	rtnl_unlock();
	return err;
}

/* The context holds the namespace for as long as the socket lives. */
static int open_membership(struct keel_context *ctx, struct attachment *attachment)
{
	const struct in6_addr *group = &attachment->group;
	int err;

	err = sock_create_kern(ctx->net, ipv6_addr_v4mapped(group) ? AF_INET : AF_INET6, SOCK_DGRAM,
			       IPPROTO_UDP, &attachment->membership);
	if (!err) {
		err = join(ctx, attachment->membership->sk, group);
		if (err)
			sock_release(attachment->membership);
	}
	if (err)
		return keel_refuse(err, "no interface of %s in this namespace could join %pISc",
				   ctx->obj.dev->name, keel_printable(group));
	return 0;
}

static struct attachment *find_attachment(struct keel_qp *qp, const struct in6_addr *group)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &qp->groups, node) {
		if (ipv6_addr_equal(&attachment->group, group))
			return attachment;
	}
	return NULL;
}

/* Attaching twice is the same as attaching once. */
int keel_mcast_attach(struct keel_qp *qp, const struct in6_addr *group)
{
	struct keel_device *dev = qp->obj.dev;
	struct attachment *attachment;
	int err;

	if (!dev->ops->attach_mcast)
		return keel_refuse(-EOPNOTSUPP, "%s has no multicast", dev->name);
	if (qp->config.type != KEEL_QP_UD)
		return keel_refuse(-EINVAL, "only a UD QP can attach to a group");
	if (!keel_addr_is_multicast(group))
		return keel_refuse(-EINVAL, "%pISc is not a multicast address", keel_printable(group));

	guard(mutex)(&qp->obj.lock);
	if (find_attachment(qp, group))
		return 0;
	attachment = kzalloc(sizeof(*attachment), GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return -ENOMEM;
	attachment->group = *group;

	err = keel_object_depend(&qp->obj);
	if (err)
		goto free;
	err = open_membership(qp->obj.ctx, attachment);
	if (err)
		goto unuse;
	err = dev->ops->attach_mcast(qp, group);
	if (err)
		goto leave;
	list_add(&attachment->node, &qp->groups);
	return 0;

leave:
	sock_release(attachment->membership);
unuse:
	keel_object_unuse(&qp->obj);
free:
	kfree(attachment);
	return err;
}

static void detach(struct keel_qp *qp, struct attachment *attachment)
{
	qp->obj.dev->ops->detach_mcast(qp, &attachment->group);
	sock_release(attachment->membership);
	list_del(&attachment->node);
	kfree(attachment);
	keel_object_unuse(&qp->obj);
}

int keel_mcast_detach(struct keel_qp *qp, const struct in6_addr *group)
{
	struct attachment *attachment;

	guard(mutex)(&qp->obj.lock);
	attachment = find_attachment(qp, group);
	if (!attachment)
		return keel_refuse(-EINVAL, "QP %u is not attached to %pISc", qp->obj.id,
				   keel_printable(group));
	detach(qp, attachment);
	return 0;
}

void keel_mcast_detach_all(struct keel_qp *qp)
{
	struct attachment *attachment, *next;

	guard(mutex)(&qp->obj.lock);
	list_for_each_entry_safe(attachment, next, &qp->groups, node)
		detach(qp, attachment);
}
