/* SPDX-License-Identifier: GPL-2.0 */
/* Frames to an interface, for RoCE and for jobs. All under RCU, with bottom halves off. */
#ifndef _KEEL_ROCE_BASE_FRAME_H
#define _KEEL_ROCE_BASE_FRAME_H

#include <linux/ip.h>
#include <linux/udp.h>
#include <net/dsfield.h>
#include <net/inet_ecn.h>
#include <keel/next_hop.h>

#include "device.h"

/* All that goes in front of a UDP payload. It lives on the stack, for a batch of packets. */
struct roce_route {
	struct net_device *netdev;
	const struct in6_addr *source;
	struct keel_destination dest;
	const struct keel_next_hop *hop;
	unsigned int mtu;
	u16 source_port;		/* the caller sets these four */
	u16 port;
	bool keeps_headers;		/* each packet must have its own in front of it */
	const struct keel_qp *qp;	/* whose counter set the packets count in, or NULL */
	enum roce_counter drop;		/* why nothing can be sent, or 0 */
};

/* What a reply needs to know of the frame that it answers. */
struct roce_origin {
	u8 mac[ETH_ALEN] __aligned(2);
	u8 traffic_class;		/* with its ECN bits */
};

static inline unsigned int roce_ip_header_size(const struct keel_destination *dest)
{
	return ipv6_addr_v4mapped(&dest->dgid) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

/* Of a packet that has been received, with its ECN bits. */
static inline u8 roce_frame_traffic_class(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IP) ? ipv4_get_dsfield(ip_hdr(skb)) :
						  ipv6_get_dsfield(ipv6_hdr(skb));
}

static inline bool roce_frame_is_marked(const struct sk_buff *skb)
{
	return INET_ECN_is_ce(roce_frame_traffic_class(skb));
}

/* From the IP header on, for a UDP payload of @size. */
static inline unsigned int roce_frame_size(const struct roce_route *route, unsigned int size)
{
	return roce_ip_header_size(&route->dest) + sizeof(struct udphdr) + size;
}

/* Returns the counter of the reason why a UDP payload of @size cannot be sent, or 0. */
static inline enum roce_counter roce_frame_check(const struct roce_route *route, unsigned int size)
{
	if (unlikely(route->drop))
		return route->drop;
	if (unlikely(roce_frame_size(route, size) > route->mtu))
		return ROCE_DROP_TOO_LONG;
	return 0;
}

/* @bytes are from each packet's IP header on. */
static inline void roce_count_sent(struct roce_device *dev, const struct roce_route *route,
				   unsigned int packets, unsigned int bytes)
{
	soft_count_many(&dev->soft.base, ROCE_SENT, packets);
	soft_count_many(&dev->soft.base, ROCE_SENT_BYTES, bytes);
	if (soft_sets_exist() && route->qp) {
		soft_set_count(route->qp, ROCE_SENT, packets);
		soft_set_count(route->qp, ROCE_SENT_BYTES, bytes);
	}
	if (unlikely(keel_addr_is_multicast(&route->dest.dgid)))
		this_cpu_add(dev->soft.traffic->sent_multicast, packets);
	else
		this_cpu_add(dev->soft.traffic->sent_unicast, packets);
}

void roce_route_along(struct roce_route *route, const struct keel_path *path,
		      struct keel_next_hop *hop, const struct keel_object *owner);
struct roce_origin roce_frame_origin(const struct sk_buff *skb, const struct net_device *netdev);
void roce_route_back(struct roce_route *route, struct keel_next_hop *hop,
		     const struct roce_origin *origin, struct net_device *netdev,
		     const struct in6_addr *ours, const struct in6_addr *theirs);

unsigned int roce_put_ip_header(void *to, const struct in6_addr *source,
				const struct keel_destination *dest, unsigned int size);
struct sk_buff *roce_frame_alloc(const struct roce_route *route, unsigned int size,
				 unsigned int room);
bool roce_frame_send(struct sk_buff *skb, const struct roce_route *route);

#endif
