// SPDX-License-Identifier: GPL-2.0
/*
 * Builds frames and hands them to the interface of the source GID, addressed to
 * the next hop. As with a RoCE card, IP output plays no part.
 *
 * A QP's lock is held, which keeps its packets in order. That is safe although
 * receiving takes the same locks: a virtual interface only queues the frame,
 * and it is received when bottom halves come back on.
 */

#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <net/ip.h>
#include <net/route.h>

#include "frame.h"

/* The frames of a tun or the like begin with their IP header. */
static bool has_macs(const struct net_device *netdev)
{
	return netdev->type != ARPHRD_NONE;
}

/* Otherwise its queue would take a frame, and drop it without an error. */
static bool can_send(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

/* A program may use the port's MTU from any of its GIDs, as on a card. */
static unsigned int mtu_from(const struct keel_gid *gid, const struct net_device *netdev)
{
	return max(READ_ONCE(netdev->mtu), READ_ONCE(gid->port->netdev->mtu));
}

/* To the destination of @path, by @hop as it is now. The caller has the lock of @hop. */
void roce_route_along(struct roce_route *route, const struct keel_path *path,
		      struct keel_next_hop *hop, const struct keel_object *owner)
{
	struct net_device *netdev = rcu_dereference(path->sgid->netdev);
	bool routed = netdev && keel_next_hop_follow(hop, netdev, path, owner->owner.pid);

	*route = (struct roce_route){
		.netdev	= netdev,
		.source	= &path->sgid->addr,
		.dest	= path->dest,
		.hop	= hop,
		.mtu	= netdev ? mtu_from(path->sgid, netdev) : 0,
	};
	/* A class that ends in two ones would be taken for a switch's mark. */
	if (INET_ECN_is_ce(route->dest.traffic_class))
		route->dest.traffic_class ^= INET_ECN_CE ^ INET_ECN_ECT_0;
	if (likely(routed && (can_send(netdev) || hop->kind == KEEL_PATH_LOOPBACK)))
		return;
	if (!netdev)
		route->drop = ROCE_DROP_NO_GID;
	else
		route->drop = can_send(netdev) ? ROCE_DROP_NO_ROUTE : ROCE_SEND_ERRORS;
}

struct roce_origin roce_frame_origin(const struct sk_buff *skb, const struct net_device *netdev)
{
	struct roce_origin origin = { .traffic_class = roce_frame_traffic_class(skb) };

	ether_addr_copy(origin.mac, has_macs(netdev) ? eth_hdr(skb)->h_source : netdev->dev_addr);
	return origin;
}

/* To the MAC that a frame came from, in its class but without ECN. It fills in @hop too. */
void roce_route_back(struct roce_route *route, struct keel_next_hop *hop,
		     const struct roce_origin *origin, struct net_device *netdev,
		     const struct in6_addr *ours, const struct in6_addr *theirs)
{
	*hop = (struct keel_next_hop){ .state = KEEL_NEXT_HOP_VALID, .kind = KEEL_PATH_NEIGHBOUR };
	ether_addr_copy(hop->mac, origin->mac);
	*route = (struct roce_route){
		.netdev			= netdev,
		.source			= ours,
		.dest.dgid		= *theirs,
		.dest.hop_limit		= IPDEFTTL,
		.dest.traffic_class	= origin->traffic_class & ~INET_ECN_MASK,
		.hop			= hop,
		.mtu			= READ_ONCE(netdev->mtu),
		.drop			= can_send(netdev) ? 0 : ROCE_SEND_ERRORS,
	};
}

/* For @size bytes of UDP. Returns the size that it wrote. */
unsigned int roce_put_ip_header(void *to, const struct in6_addr *source,
				const struct keel_destination *dest, unsigned int size)
{
	struct ipv6hdr *ip6 = to;
	struct iphdr *ip4 = to;

	if (roce_ip_header_size(dest) == sizeof(*ip6)) {
		ip6_flow_hdr(ip6, dest->traffic_class, htonl(dest->flow_label));
		ip6->payload_len = htons(size);
		ip6->nexthdr = IPPROTO_UDP;
		ip6->hop_limit = dest->hop_limit;
		ip6->saddr = *source;
		ip6->daddr = dest->dgid;
		return sizeof(*ip6);
	}

	*ip4 = (struct iphdr){
		.version	= IPVERSION,
		.ihl		= sizeof(*ip4) / 4,
		.tos		= dest->traffic_class,
		.tot_len	= htons(sizeof(*ip4) + size),
		.frag_off	= htons(IP_DF),
		.ttl		= dest->hop_limit,
		.protocol	= IPPROTO_UDP,
		.saddr		= source->s6_addr32[3],
		.daddr		= dest->dgid.s6_addr32[3],
	};
	ip4->check = ip_fast_csum(ip4, ip4->ihl);
	return sizeof(*ip4);
}

/*
 * An interface with XPS picks the transmit queue by the sending CPU. A QP sends from its
 * process, from the softirq that takes its ACKs and from timers, so its packets would
 * overtake each other in different queues. Each flow names one CPU instead, wherever it runs.
 */
static void pin_to_queue(struct sk_buff *skb, u16 source_port)
{
#ifdef CONFIG_XPS
	skb->sender_cpu = 1 + reciprocal_scale(hash_32(source_port, 32), nr_cpu_ids);
#endif
}

/* With the IP and UDP headers for a payload of @size, and @room to put behind them. */
struct sk_buff *roce_frame_alloc(const struct roce_route *route, unsigned int size,
				 unsigned int room)
{
	unsigned int total = roce_frame_size(route, room);
	unsigned int udp_size = sizeof(struct udphdr) + size;
	struct net_device *netdev = route->netdev;
	unsigned int headroom = LL_RESERVED_SPACE(netdev), ip_size;
	struct sk_buff *skb = __netdev_alloc_skb(netdev, headroom + total + netdev->needed_tailroom,
						 GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC);

	if (unlikely(!skb))
		return NULL;
	skb_reserve(skb, headroom);
	ip_size = roce_put_ip_header(skb->data, route->source, &route->dest, udp_size);
	__skb_put(skb, ip_size + sizeof(struct udphdr));
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, ip_size);
	/* RoCEv2 leaves the UDP checksum zero, in IPv6 too. */
	*udp_hdr(skb) = (struct udphdr){
		.source = htons(route->source_port), .dest = htons(route->port),
		.len = htons(udp_size),
	};

	skb->protocol = htons(ip_size == sizeof(struct iphdr) ? ETH_P_IP : ETH_P_IPV6);
	skb->priority = rt_tos2priority(route->dest.traffic_class);
	pin_to_queue(skb, route->source_port);
	return skb;
}

/*
 * RoCE carries the service level as the VLAN priority. A VLAN interface takes that from its
 * egress map alone, so if the map disagrees the frame is tagged here and goes to the
 * interface below. A service level of 0 is that of a program with no opinion.
 */
static void apply_service_level(struct sk_buff *skb, u8 service_level)
{
#if IS_ENABLED(CONFIG_VLAN_8021Q)
	u16 priority = (service_level << VLAN_PRIO_SHIFT) & VLAN_PRIO_MASK;
	const struct vlan_dev_priv *vlan;

	if (!priority || !is_vlan_dev(skb->dev) ||
	    vlan_dev_get_egress_qos_mask(skb->dev, skb->priority) == priority)
		return;
	vlan = vlan_dev_priv(skb->dev);
	__vlan_hwaccel_put_tag(skb, vlan->vlan_proto, vlan->vlan_id | priority);
	skb->dev = vlan->real_dev;
#endif
}

/* Consumes @skb. False if it was dropped before it left the host. */
bool roce_frame_send(struct sk_buff *skb, const struct roce_route *route)
{
	const struct keel_next_hop *hop = route->hop;
	bool loopback = hop->kind == KEEL_PATH_LOOPBACK;
	int result;

	if (unlikely(hop->state != KEEL_NEXT_HOP_VALID))
		return keel_next_hop_enqueue(hop, skb);
	if (!loopback)
		apply_service_level(skb, route->dest.service_level);
	dev_hard_header(skb, skb->dev, ntohs(skb->protocol), hop->mac, route->netdev->dev_addr,
			skb->len);

	/* What the interface sends to itself goes straight to its input queue. */
	if (loopback) {
		skb_reset_mac_header(skb);
		if (has_macs(route->netdev))
			skb->protocol = eth_type_trans(skb, route->netdev);
		return netif_rx(skb) == NET_RX_SUCCESS;
	}
	result = dev_queue_xmit(skb);
	return !net_xmit_eval(result);
}
