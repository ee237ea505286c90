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

#include "ecn.h"
#include "icrc.h"
#include "mcast.h"
#include "receive.h"
#include "requester.h"
#include "responder.h"
#include "roce/base/address.h"
#include "roce/base/frame.h"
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
		if (!roce_mcast_deliver(arrival))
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
	bool multicast = keel_addr_is_multicast(arrival->destination), shared = false;
	struct roce_device *dev = find_device(skb, arrival, &shared);
	struct roce_packet packet __uninitialized;
	enum roce_counter drop;

	if (!dev)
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
		if (unlikely(shared))
			dev = roce_device_with_qp(arrival->netdev, arrival->destination,
						  packet.qpn) ?: dev;
		roce_count_received(dev, skb->len, multicast);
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
