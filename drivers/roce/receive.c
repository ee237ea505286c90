// SPDX-License-Identifier: GPL-2.0
/*
 * Takes RoCE packets off an interface the way a card does: those for its MAC, UDP
 * port 4791 and one of its GIDs. The packets of jobs, to port 4793, are taken likewise.
 */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/netfilter.h>
#include <linux/udp.h>
#include <net/arp.h>
#include <net/ip.h>

#include "deliver.h"
#include "receive.h"
#include "roce/base/address.h"
#include "ru/receive.h"

/*
 * Unless arp_ignore is set, every interface on a link answers ARP for every address
 * of the host, so a peer may send to one that does not have the address. That is
 * dropped, as by a card. An ARP request from the right one corrects the peer's retry.
 */
static void redirect_stray(const struct sk_buff *skb, const struct roce_arrival *arrival)
{
	const struct in6_addr *ours = arrival->destination;
	const struct roce_address *owner;

	owner = keel_addr_is_link_local(ours) ? NULL : roce_address_beside(arrival->netdev, ours);
	if (!owner)
		return;

	roce_count(owner->dev, ROCE_DROP_WRONG_INTERFACE);
	if (ipv6_addr_v4mapped(ours) && arrival->netdev->type == ARPHRD_ETHER &&
	    __ratelimit(&owner->dev->redirects))
		arp_send(ARPOP_REQUEST, ETH_P_ARP, arrival->source->s6_addr32[3], owner->netdev,
			 ours->s6_addr32[3], eth_hdr(skb)->h_source, owner->netdev->dev_addr, NULL);
}

/* A bridge that filters IP also shows us the frames that it only forwards. */
static bool is_only_passing(const struct sk_buff *skb, const struct roce_arrival *arrival)
{
	return netif_is_bridge_master(arrival->netdev) &&
	       !keel_addr_is_multicast(arrival->destination) &&
	       !ether_addr_equal(eth_hdr(skb)->h_dest, arrival->netdev->dev_addr);
}

/* NULL if the packet is for no GID. It may turn out to be for a child of arrival->netdev. */
static struct roce_device *find_device(const struct sk_buff *skb, struct roce_arrival *arrival,
				       bool *shared)
{
	const struct in6_addr *addr = arrival->destination;
	bool passing = is_only_passing(skb, arrival);
	const struct roce_address *child = NULL;
	struct roce_device *dev;

	dev = passing ? NULL : roce_device_for(arrival->netdev, addr, shared);
	if (likely(dev))
		return dev;

	if (arrival->netdev->type == ARPHRD_ETHER && !skb_vlan_tag_present(skb))
		child = roce_address_on_child(arrival->netdev, addr, eth_hdr(skb)->h_dest);
	/* A macvlan in another namespace has a pass of its own, and may not divert this one. */
	if (child && (!passing || net_eq(dev_net_rcu(child->netdev), dev_net_rcu(skb->dev)))) {
		arrival->netdev = child->netdev;
		return roce_device_for(child->netdev, addr, shared);
	}
	if (!passing)
		redirect_stray(skb, arrival);
	return NULL;
}

static u16 udp_port(const struct sk_buff *skb, unsigned int ip_size)
{
	return ntohs(((const struct udphdr *)(skb->data + ip_size))->dest);
}

static unsigned int receive(struct sk_buff *skb, unsigned int ip_size, struct roce_arrival *arrival)
{
	bool multicast = keel_addr_is_multicast(arrival->destination), shared = false, good = true;
	struct roce_device *dev = find_device(skb, arrival, &shared);
	bool for_job = udp_port(skb, ip_size) == RU_UDP_PORT;

	if (!dev || (for_job && multicast))
		return NF_ACCEPT;

	/* They are on if the packet comes back from an NFQUEUE. */
	local_bh_disable();
	if (for_job)
		ru_receive(&(struct ru_arrival){
			dev, arrival->netdev, arrival->source, arrival->destination
		}, skb, ip_size);
	else
		good = roce_deliver(dev, shared, arrival, skb, ip_size);
	local_bh_enable();

	/* This host may be a multicast router as well. */
	if (multicast)
		return NF_ACCEPT;
	if (!good)
		return NF_DROP;
	consume_skb(skb);
	return NF_STOLEN;
}

static bool is_roce(struct sk_buff *skb, u8 protocol, unsigned int ip_size)
{
	return protocol == IPPROTO_UDP && pskb_may_pull(skb, ip_size + sizeof(struct udphdr)) &&
	       (udp_port(skb, ip_size) == KEEL_ROCE_PORT || udp_port(skb, ip_size) == RU_UDP_PORT);
}

/* A first fragment fails the check of its length, so a fragmented packet is counted once. */
unsigned int roce_receive_ipv4(struct sk_buff *skb, struct net_device *netdev)
{
	struct in6_addr source, destination;

	if ((ip_hdr(skb)->frag_off & htons(IP_OFFSET)) ||
	    !is_roce(skb, ip_hdr(skb)->protocol, ip_hdrlen(skb)))
		return NF_ACCEPT;
	ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &source);
	ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &destination);
	return receive(skb, ip_hdrlen(skb), &(struct roce_arrival){
		.netdev = netdev, .source = &source, .destination = &destination,
	});
}

unsigned int roce_receive_ipv6(struct sk_buff *skb, struct net_device *netdev)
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
		.netdev = netdev, .source = &source, .destination = &destination,
	});
}
