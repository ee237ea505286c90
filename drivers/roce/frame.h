/* SPDX-License-Identifier: GPL-2.0 */
/* The buffer of an outgoing frame, for RoCE and for jobs. */
#ifndef _KEEL_ROCE_FRAME_H
#define _KEEL_ROCE_FRAME_H

#include <linux/netdevice.h>
#include <net/route.h>

/* Otherwise its queue would take a frame, and drop it without an error. */
static inline bool roce_can_send(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

/* With @size bytes to fill, from the IP header on. */
static inline struct sk_buff *roce_frame_alloc(struct net_device *netdev, unsigned int size)
{
	unsigned int headroom = LL_RESERVED_SPACE(netdev);
	struct sk_buff *skb = __netdev_alloc_skb(netdev, headroom + size + netdev->needed_tailroom,
						 GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC);

	if (likely(skb)) {
		skb_reserve(skb, headroom);
		skb_put(skb, size);
	}
	return skb;
}

/* Tells the layers below what the IP header says. */
static inline void roce_frame_label(struct sk_buff *skb, unsigned int ip_size, u8 traffic_class)
{
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, ip_size);
	skb->protocol = htons(ip_size == sizeof(struct iphdr) ? ETH_P_IP : ETH_P_IPV6);
	skb->priority = rt_tos2priority(traffic_class);
}

#endif
