// SPDX-License-Identifier: GPL-2.0
/*
 * RU frames to an interface, and what proves that a frame belongs to its job.
 *
 * A packet must come from a privileged UDP port, which an ordinary socket cannot
 * bind. It ends in a CRC-32C or, if its job has a secret, in a SipHash under that.
 * Either covers it from the IP source address on.
 */

#include <linux/crc32.h>
#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/ip.h>

#include "compat.h"
#include "frame.h"

/* A power of two, and the same for both families and both kinds of trailer. */
u32 ru_payload_limit(const struct net_device *netdev)
{
	int room = READ_ONCE(netdev->mtu) - RU_MAX_OVERHEAD;

	return rounddown_pow_of_two(clamp_t(int, room, keel_mtu_bytes(KEEL_MTU_256),
					    RU_MAX_PAYLOAD));
}

/* @skb is linear, starts at its IP header, and has room for the trailer at its end. */
static u64 trailer_for(const struct ru_job *job, const struct sk_buff *skb)
{
	unsigned int start = skb->protocol == htons(ETH_P_IP) ? offsetof(struct iphdr, saddr) :
								offsetof(struct ipv6hdr, saddr);
	unsigned int size = skb->len - start - ru_trailer_size(job);

	if (ru_trailer_size(job) == sizeof(u64))
		return siphash(skb->data + start, size, &job->secret);
	return ~crc32c(~0, skb->data + start, size);
}

static void put_trailer(const struct ru_job *job, struct sk_buff *skb)
{
	u8 *trailer = skb_tail_pointer(skb) - ru_trailer_size(job);

	if (ru_trailer_size(job) == sizeof(u64))
		put_unaligned_be64(trailer_for(job, skb), trailer);
	else
		put_unaligned_be32(trailer_for(job, skb), trailer);
}

bool ru_trailer_is_valid(const struct ru_job *job, const struct sk_buff *skb)
{
	const u8 *trailer = skb_tail_pointer(skb) - ru_trailer_size(job);

	if (ru_trailer_size(job) == sizeof(u64))
		return get_unaligned_be64(trailer) == trailer_for(job, skb);
	return get_unaligned_be32(trailer) == trailer_for(job, skb);
}

/* Whatever else goes wrong is counted, and is then the same as a loss on the wire. */
static bool send(struct roce_device *dev, const struct ru_job *job, const struct roce_route *route,
		 const struct ru_packet *packet, struct soft_cursor *payload)
{
	unsigned int size = ru_headers_size(packet) + packet->length + ru_trailer_size(job);
	enum roce_counter drop = roce_frame_check(route, size);
	struct sk_buff *skb = drop ? NULL : roce_frame_alloc(route, size);
	u8 *headers;

	if (unlikely(!skb)) {
		roce_count(dev, drop ?: ROCE_SEND_ERRORS);
		/* It has not moved, so it must not be taken up where this packet ends. */
		if (payload)
			soft_cursor_close(payload);
		return true;
	}
	headers = roce_frame_payload(skb);
	ru_encode(packet, headers);
	if (!soft_cursor_read(payload, headers + ru_headers_size(packet), packet->length)) {
		kfree_skb(skb);
		return false;
	}
	put_trailer(job, skb);
	if (likely(roce_frame_send(skb, route)))
		roce_count_sent(dev, route, size);
	else
		roce_count(dev, ROCE_SEND_ERRORS);
	return true;
}

/* Completes a route for the packets of the flow with that id. */
void ru_route_for_flow(struct roce_route *route, u16 flow)
{
	route->source_port = RU_FIRST_SOURCE_PORT +
			     hash_32(route->dest.flow_label ?: flow, RU_SOURCE_PORT_BITS);
	route->port = RU_UDP_PORT;
}

bool ru_transmit(const struct ru_job *job, const struct roce_route *route,
		 const struct ru_packet *packet, struct soft_cursor *payload)
{
	return send(to_roce_device(job->base.dev), job, route, packet, payload);
}

/* Back the way that the request came, so a target needs no table entry for its initiator. */
bool ru_reply(const struct ru_arrival *arrival, const struct ru_packet *packet,
	      struct soft_cursor *payload)
{
	struct net_device *netdev = arrival->netdev;
	struct keel_next_hop hop;
	struct roce_route route;

	roce_route_back(&route, &hop, &arrival->origin, netdev, arrival->destination,
			arrival->source);
	route.source_port = arrival->source_port;
	route.port = RU_UDP_PORT;
	route.qp = arrival->target;
	/* An initiator that sends ECT also slows down when a response is marked. */
	if (!INET_ECN_is_not_ect(arrival->origin.traffic_class))
		route.dest.traffic_class |= INET_ECN_ECT_0;
	if (ether_addr_equal(hop.mac, netdev->dev_addr) &&
	    keel_gid_find(&arrival->dev->soft.base.port, arrival->source, netdev,
			  KEEL_GID_ROCE_V2)) {
		hop.kind = KEEL_PATH_LOOPBACK;
		route.drop = 0;
	}
	if (unlikely(packet->delivery & RU_MARKED))
		roce_count(arrival->dev, ROCE_CNPS_SENT);
	return send(arrival->dev, arrival->job, &route, packet, payload);
}
