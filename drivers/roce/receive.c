// SPDX-License-Identifier: GPL-2.0
/*
 * Takes RoCE packets off an interface the way a card does: those for its MAC,
 * UDP port 4791 and one of its GIDs, before routing. A socket would see them
 * only after routing, which drops packets from another interface of the same
 * host as martians, and hides those of a VRF. The packets of jobs, to port
 * 4793, are taken in the same way.
 */

#include <linux/etherdevice.h>
#include <linux/inetdevice.h>
#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <linux/rtnetlink.h>
#include <linux/udp.h>
#include <net/arp.h>
#include <net/ip.h>
#include <net/netns/generic.h>

#include "ecn.h"
#include "frame.h"
#include "icrc.h"
#include "mcast.h"
#include "receive.h"
#include "requester.h"
#include "responder.h"
#include "ru/link.h"

#ifndef CONFIG_NETFILTER
#error "keel_roce needs a kernel with CONFIG_NETFILTER"
#endif

/* A GID, as the packets for it find it. */
struct address {
	struct hlist_node node;
	const struct net_device *netdev;
	struct in6_addr addr;
	struct roce_device *dev;
	struct rcu_head rcu;
};

static DEFINE_HASHTABLE(addresses, 8);	/* by netdev; RTNL and RCU */
static unsigned int gid_count_id;	/* each namespace's number of GIDs; RTNL */

/*
 * For multicast, any GID of the interface will do. Where a VLAN and its parent
 * both have a device, the VLAN's own gets the packet, and else the older, as in rdma_cm.
 */
static struct roce_device *find_device(const struct net_device *netdev, const struct in6_addr *addr,
				       bool multicast)
{
	struct roce_device *found = NULL;
	const struct address *address;

	hash_for_each_possible_rcu(addresses, address, node, (unsigned long)netdev) {
		if (address->netdev != netdev ||
		    !(multicast || ipv6_addr_equal(&address->addr, addr)))
			continue;
		if (address->dev->soft.base.port.netdev == netdev)
			return address->dev;
		if (!found || address->dev->soft.base.index < found->soft.base.index)
			found = address->dev;
	}
	return found;
}

/*
 * Unless arp_ignore is set, every interface on a link answers ARP for every address
 * of the host, so a peer may send to one that does not have the address. That is
 * dropped, as by a card. An ARP request from the right one corrects the peer's retry.
 */
static void redirect_stray(const struct sk_buff *skb, const struct roce_arrival *arrival)
{
	__be32 ours = arrival->destination->s6_addr32[3];
	struct net_device *owner = NULL;
	struct roce_device *dev = NULL;

	if (ipv6_addr_v4mapped(arrival->destination) && arrival->netdev->type == ARPHRD_ETHER)
		owner = __ip_dev_find(dev_net_rcu(arrival->netdev), ours, false);
	if (owner && l3mdev_master_ifindex_rcu(owner) == l3mdev_master_ifindex_rcu(arrival->netdev))
		dev = find_device(owner, arrival->destination, false);
	if (!dev)
		return;

	roce_count(dev, ROCE_DROP_WRONG_INTERFACE);
	if (__ratelimit(&dev->redirects))
		arp_send(ARPOP_REQUEST, ETH_P_ARP, arrival->source->s6_addr32[3], owner, ours,
			 eth_hdr(skb)->h_source, owner->dev_addr, NULL);
}

/* Returns the counter of the reason to drop it, or 0. */
static enum roce_counter check(struct sk_buff *skb, unsigned int ip_size,
			       struct roce_packet *packet)
{
	static const enum roce_counter counters[] = {
		[ROCE_MALFORMED]	= ROCE_DROP_MALFORMED,
		[ROCE_BAD_OPCODE]	= ROCE_DROP_BAD_OPCODE,
		[ROCE_BAD_PKEY]		= ROCE_DROP_BAD_PKEY,
	};
	unsigned int start = ip_size + sizeof(struct udphdr), end = skb->len - ROCE_ICRC_SIZE;
	const struct udphdr *udp = (void *)skb->data + ip_size;
	__le32 icrc;

	if (skb->len < start + ROCE_BASE_HEADER_SIZE + ROCE_ICRC_SIZE ||
	    ntohs(udp->len) != skb->len - ip_size ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)) ||
	    !pskb_may_pull(skb, min(end, start + ROCE_MAX_HEADERS_SIZE)))
		return ROCE_DROP_MALFORMED;
	if (skb_copy_bits(skb, end, &icrc, sizeof(icrc)) || icrc != roce_icrc(skb, ip_size, end))
		return ROCE_DROP_BAD_ICRC;
	return counters[roce_decode(packet, skb->data + start, end - start)];
}

static void deliver(struct roce_device *dev, const struct roce_arrival *arrival, bool multicast)
{
	struct roce_qp *qp;

	if (multicast) {
		if (!roce_mcast_deliver(dev, arrival))
			roce_count(dev, ROCE_DROP_NO_GROUP);
	} else if (roce_op_is_response(arrival->packet->op)) {
		qp = roce_qp_find(dev, arrival->packet->qpn);
		if (!qp)
			roce_count(dev, ROCE_DROP_NO_QP);
		else if (arrival->packet->op == ROCE_CNP)
			roce_take_cnp(qp, arrival);
		else
			roce_requester_receive(qp, arrival);
	} else {
		roce_respond(dev, arrival);
	}
}

static u16 udp_port(const struct sk_buff *skb, unsigned int ip_size)
{
	return ntohs(((const struct udphdr *)(skb->data + ip_size))->dest);
}

static unsigned int receive_for_job(struct roce_device *dev, struct sk_buff *skb,
				    unsigned int ip_size, const struct roce_arrival *arrival)
{
	struct ru_arrival for_job = {
		dev, arrival->netdev, arrival->source, arrival->destination
	};

	ru_receive(&for_job, skb, ip_size);
	consume_skb(skb);
	return NF_STOLEN;
}

static unsigned int receive(struct sk_buff *skb, unsigned int ip_size, struct roce_arrival *arrival)
{
	bool multicast = keel_addr_is_multicast(arrival->destination);
	struct roce_device *dev = find_device(arrival->netdev, arrival->destination, multicast);
	struct roce_packet packet __uninitialized;
	enum roce_counter drop;

	if (!dev) {
		redirect_stray(skb, arrival);
		return NF_ACCEPT;
	}
	/* A bridge that filters IP also shows us the frames that it only forwards. */
	if (!multicast && netif_is_bridge_master(arrival->netdev) &&
	    !ether_addr_equal(eth_hdr(skb)->h_dest, arrival->netdev->dev_addr))
		return NF_ACCEPT;

	if (udp_port(skb, ip_size) == RU_UDP_PORT)
		return multicast ? NF_ACCEPT : receive_for_job(dev, skb, ip_size, arrival);

	drop = check(skb, ip_size, &packet);
	/* What an address sends to itself is copied, so this is somebody posing as us. */
	if (!drop && ipv6_addr_equal(arrival->source, arrival->destination))
		drop = ROCE_DROP_WRONG_PEER;
	if (drop) {
		roce_count(dev, drop);
	} else {
		roce_count(dev, ROCE_RECEIVED);
		arrival->marked = roce_frame_is_marked(skb);
		if (unlikely(arrival->marked))
			roce_count(dev, ROCE_MARKED);
		arrival->packet = &packet;
		arrival->ip_header = skb->data;
		arrival->skb = skb;
		arrival->payload_offset = ip_size + sizeof(struct udphdr) +
					  roce_headers_size(&packet);
		/* They are on if the packet comes back from an NFQUEUE. */
		local_bh_disable();
		deliver(dev, arrival, multicast);
		local_bh_enable();
	}

	/* This host may be a multicast router as well. */
	if (multicast)
		return NF_ACCEPT;
	if (drop)
		return NF_DROP;
	consume_skb(skb);
	return NF_STOLEN;
}

static bool is_roce(struct sk_buff *skb, u8 protocol, unsigned int ip_size)
{
	return protocol == IPPROTO_UDP && pskb_may_pull(skb, ip_size + sizeof(struct udphdr)) &&
	       (udp_port(skb, ip_size) == KEEL_ROCE_PORT || udp_port(skb, ip_size) == RU_UDP_PORT);
}

static unsigned int on_ipv4(void *unused, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct in6_addr source, destination;

	if (ip_is_fragment(ip_hdr(skb)) || !is_roce(skb, ip_hdr(skb)->protocol, ip_hdrlen(skb)))
		return NF_ACCEPT;
	ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &source);
	ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &destination);
	return receive(skb, ip_hdrlen(skb), &(struct roce_arrival){
		.netdev = state->in, .source = &source, .destination = &destination,
	});
}

static unsigned int on_ipv6(void *unused, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct in6_addr source, destination;

	if (!is_roce(skb, ipv6_hdr(skb)->nexthdr, sizeof(struct ipv6hdr)))
		return NF_ACCEPT;
	source = ipv6_hdr(skb)->saddr;
	destination = ipv6_hdr(skb)->daddr;
	/* Or it could pass for a packet of an IPv4 peer. */
	if (ipv6_addr_v4mapped(&source) || ipv6_addr_v4mapped(&destination))
		return NF_ACCEPT;
	return receive(skb, sizeof(struct ipv6hdr), &(struct roce_arrival){
		.netdev = state->in, .source = &source, .destination = &destination,
	});
}

/* After the raw table, which can filter them, and before connection tracking pays for them. */
static const struct nf_hook_ops hooks[] = {
	{ .hook = on_ipv4, .pf = NFPROTO_IPV4, .hooknum = NF_INET_PRE_ROUTING,
	  .priority = NF_IP_PRI_CONNTRACK - 1 },
	{ .hook = on_ipv6, .pf = NFPROTO_IPV6, .hooknum = NF_INET_PRE_ROUTING,
	  .priority = NF_IP6_PRI_CONNTRACK - 1 },
};

/* A namespace has the hooks only while it has a GID. */
int roce_add_gid(struct keel_gid *gid, struct net_device *netdev)
{
	struct address *address = kzalloc(sizeof(*address), GFP_KERNEL);
	unsigned int *count = net_generic(gid->net, gid_count_id);
	int err;

	if (!address)
		return -ENOMEM;
	err = *count ? 0 : nf_register_net_hooks(gid->net, hooks, ARRAY_SIZE(hooks));
	if (err) {
		kfree(address);
		return err;
	}
	++*count;

	address->netdev = netdev;
	address->addr = gid->addr;
	address->dev = to_roce_device(gid->port->dev);
	hash_add_rcu(addresses, &address->node, (unsigned long)netdev);
	gid->provider_data = address;
	return 0;
}

void roce_del_gid(struct keel_gid *gid)
{
	unsigned int *count = net_generic(gid->net, gid_count_id);
	struct address *address = gid->provider_data;

	hash_del_rcu(&address->node);
	kfree_rcu(address, rcu);
	if (!--*count)
		nf_unregister_net_hooks(gid->net, hooks, ARRAY_SIZE(hooks));
}

static struct pernet_operations gid_count_ops = {
	.id	= &gid_count_id,
	.size	= sizeof(unsigned int),
};

int __init roce_receive_init(void)
{
	return register_pernet_subsys(&gid_count_ops);
}

void roce_receive_exit(void)
{
	unregister_pernet_subsys(&gid_count_ops);
}
