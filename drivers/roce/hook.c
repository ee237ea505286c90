// SPDX-License-Identifier: GPL-2.0
/*
 * Where in the network stack the packets for a GID are taken.
 *
 * That is a netfilter hook before routing. A socket would see them only after
 * routing, which drops packets from another interface of the same host as
 * martians, and hides those of a VRF.
 */

#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/netns/generic.h>

#include "hook.h"
#include "receive.h"
#include "roce/base/address.h"

#ifndef CONFIG_NETFILTER
#error "keel_roce needs a kernel with CONFIG_NETFILTER"
#endif

/* Gets an interface's IPv6 frames, which reach no hook while IPv6 is off. */
struct tap {
	struct packet_type type;
	const struct roce_address *address;
	struct rcu_head rcu;
};

/* A GID's provider_data. */
struct roce_gid {
	struct roce_address address;
	struct net *parent_net;		/* where it keeps the hooks for its parent, or NULL */
	struct tap *tap;
	struct rcu_head rcu;
};

static unsigned int hook_users_id;	/* a count in each namespace; RTNL */

static unsigned int roce_hook_ipv4(void *unused, struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return roce_receive_ipv4(skb, state->in);
}

static unsigned int roce_hook_ipv6(void *unused, struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	return roce_receive_ipv6(skb, state->in);
}

/* After the raw table, which can filter them, and before connection tracking pays for them. */
static const struct nf_hook_ops hooks[] = {
	{ .hook = roce_hook_ipv4, .pf = NFPROTO_IPV4, .hooknum = NF_INET_PRE_ROUTING,
	  .priority = NF_IP_PRI_CONNTRACK - 1 },
	{ .hook = roce_hook_ipv6, .pf = NFPROTO_IPV6, .hooknum = NF_INET_PRE_ROUTING,
	  .priority = NF_IP6_PRI_CONNTRACK - 1 },
};

/* A namespace has the hooks only while some GID needs them. */
static int get_hooks(struct net *net)
{
	unsigned int *users = net_generic(net, hook_users_id);
	int err = *users ? 0 : nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));

	*users += !err;
	return err;
}

static void put_hooks(struct net *net)
{
	unsigned int *users = net_generic(net, hook_users_id);

	if (!--*users)
		nf_unregister_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

/* The old namespace is given up even on failure, since it may be about to go. */
static int set_parent_net(struct roce_gid *gid, struct net *net)
{
	int err;

	if (gid->parent_net == net)
		return 0;
	if (gid->parent_net)
		put_hooks(gid->parent_net);
	err = net ? get_hooks(net) : 0;
	gid->parent_net = err ? NULL : net;
	return err;
}

static bool ipv6_is_off(const struct net_device *netdev)
{
	const struct inet6_dev *in6 = __in6_dev_get(netdev);

	return !in6 || READ_ONCE(in6->cnf.disable_ipv6);
}

/*
 * A tap also sees the frames that its netdev has passed on to a VLAN or a macvlan. Devices
 * that have the GID in common have a tap each, and only one of those may take the frame.
 */
static bool is_for_tap(const struct sk_buff *skb, const struct tap *tap)
{
	const struct roce_address *address = tap->address;
	bool shared;

	return skb->dev == address->netdev && skb->pkt_type != PACKET_OTHERHOST &&
	       ipv6_is_off(skb->dev) &&
	       roce_device_for(skb->dev, &address->addr, &shared) == address->dev;
}

/* Makes the checks that IPv6 would have made before the hook. */
static int roce_tap_receive(struct sk_buff *skb, struct net_device *netdev,
			    struct packet_type *type, struct net_device *first_netdev)
{
	unsigned int size;

	if (!is_for_tap(skb, container_of(type, struct tap, type)))
		goto ignore;
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	if (!pskb_may_pull(skb, sizeof(struct ipv6hdr)) || ipv6_hdr(skb)->version != 6)
		goto ignore;
	size = sizeof(struct ipv6hdr) + ntohs(ipv6_hdr(skb)->payload_len);
	if (size > skb->len || pskb_trim_rcsum(skb, size))
		goto ignore;
	if (roce_receive_ipv6(skb, netdev) == NF_STOLEN)
		return NET_RX_SUCCESS;
ignore:
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

/*
 * Switching IPv6 off is not notified, but it takes all of an interface's IPv6 addresses
 * away, and leaves only a default GID in that family. A tap makes the stack clone each IPv6
 * packet, which costs little on an interface with no address.
 */
static bool needs_tap(const struct roce_address *address)
{
	const struct inet6_dev *in6 = __in6_dev_get(address->netdev);

	return !ipv6_addr_v4mapped(&address->addr) && (!in6 || list_empty(&in6->addr_list));
}

static int add_tap(struct roce_gid *gid)
{
	if (gid->tap)
		return 0;
	gid->tap = kzalloc(sizeof(*gid->tap), GFP_KERNEL);
	if (!gid->tap)
		return -ENOMEM;
	gid->tap->address = &gid->address;
	gid->tap->type.type = htons(ETH_P_IPV6);
	gid->tap->type.dev = gid->address.netdev;
	gid->tap->type.func = roce_tap_receive;
	dev_add_pack(&gid->tap->type);
	return 0;
}

static void remove_tap(struct roce_gid *gid)
{
	if (!gid->tap)
		return;
	__dev_remove_pack(&gid->tap->type);
	kfree_rcu(gid->tap, rcu);
	gid->tap = NULL;
}

int roce_review_gid(struct keel_gid *base, struct net_device *netdev)
{
	struct net_device *parent = keel_netdev_parent(netdev);
	struct roce_gid *gid = base->provider_data;
	int err;

	ASSERT_RTNL();
	WRITE_ONCE(gid->address.parent, parent);
	err = set_parent_net(gid, parent ? dev_net(parent) : NULL);
	if (needs_tap(&gid->address))
		return add_tap(gid) ?: err;
	remove_tap(gid);
	return err;
}

int roce_add_gid(struct keel_gid *base, struct net_device *netdev)
{
	struct roce_gid *gid = kzalloc(sizeof(*gid), GFP_KERNEL);
	int err = gid ? get_hooks(base->net) : -ENOMEM;

	if (err) {
		kfree(gid);
		return err;
	}
	gid->address.dev = to_roce_device(base->port->dev);
	gid->address.netdev = netdev;
	gid->address.addr = base->addr;
	roce_address_insert(&gid->address);
	base->provider_data = gid;

	err = roce_review_gid(base, netdev);
	if (err)
		roce_del_gid(base);
	return err;
}

void roce_del_gid(struct keel_gid *base)
{
	struct roce_gid *gid = base->provider_data;

	remove_tap(gid);
	set_parent_net(gid, NULL);
	put_hooks(base->net);
	roce_address_remove(&gid->address);
	kfree_rcu(gid, rcu);
}

static struct pernet_operations hook_users_ops = {
	.id	= &hook_users_id,
	.size	= sizeof(unsigned int),
};

int __init roce_hooks_init(void)
{
	return register_pernet_subsys(&hook_users_ops);
}

void roce_hooks_exit(void)
{
	unregister_pernet_subsys(&hook_users_ops);
}
