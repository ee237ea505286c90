// SPDX-License-Identifier: GPL-2.0
/*
 * Builds frames and hands them to the interface of the source GID, addressed to
 * the MAC that the resolver gave. As with a RoCE card, IP output plays no part.
 *
 * A QP's lock is held, which keeps its packets in order. That is safe although
 * receiving takes the same locks: a virtual interface only queues the frame,
 * and it is received when bottom halves come back on.
 */

#include <linux/hash.h>
#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/ip.h>

#include "frame.h"
#include "icrc.h"
#include "transmit.h"

/* Times in a row that a full queue is waited for, before it counts as a lossy wire. */
#define MAX_STALLS		3
#define FIRST_SOURCE_PORT	0xc000
#define SOURCE_PORT_BITS	14

static unsigned int udp_size(const struct roce_packet *packet)
{
	return sizeof(struct udphdr) + roce_headers_size(packet) + ALIGN(packet->length, 4) +
	       ROCE_ICRC_SIZE;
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

unsigned int roce_ip_header(void *to, const struct keel_path *path,
			    const struct roce_packet *packet)
{
	return roce_put_ip_header(to, &path->sgid->addr, &path->dest, udp_size(packet));
}

/* Switches spread flows by it, so it differs between QPs and is constant for each. */
static __be16 source_port(const struct roce_qp *qp, const struct keel_path *path, u32 peer_qpn)
{
	u32 flow = path->dest.flow_label ?: qp->base.obj.id << 16 ^ peer_qpn;

	return htons(FIRST_SOURCE_PORT | hash_32(flow, SOURCE_PORT_BITS));
}

/* From the IP header on. The ICRC is taken while the payload is in the cache. */
static bool fill(struct sk_buff *skb, const struct roce_qp *qp, const struct keel_path *path,
		 const struct roce_packet *packet, struct soft_cursor *payload)
{
	unsigned int ip_size = roce_ip_header(skb->data, path, packet);
	struct udphdr *udp = (void *)skb->data + ip_size;
	u8 *body = (u8 *)(udp + 1) + roce_headers_size(packet);
	unsigned int covered = skb->len - ROCE_ICRC_SIZE;

	/* RoCEv2 leaves the UDP checksum zero, in IPv6 too. */
	*udp = (struct udphdr){
		source_port(qp, path, packet->qpn), htons(KEEL_ROCE_PORT), htons(skb->len - ip_size)
	};
	roce_encode(packet, (u8 *)(udp + 1));
	if (!soft_cursor_read(payload, body, packet->length))
		return false;
	put_unaligned(0, (u32 *)(body + packet->length));	/* the padding */
	put_unaligned(roce_icrc(skb, ip_size, covered), (__le32 *)(skb->data + covered));
	roce_frame_label(skb, ip_size, path->dest.traffic_class);
	return true;
}

static enum roce_outcome lose(struct roce_qp *qp, enum roce_counter cause)
{
	roce_count(qp->dev, cause);
	return ROCE_LOST;
}

static enum roce_outcome stall(struct roce_qp *qp, u8 *stalls)
{
	if (!stalls || *stalls == MAX_STALLS)
		return lose(qp, ROCE_SEND_ERRORS);
	++*stalls;
	return ROCE_STALLED;
}

/**
 * roce_transmit() - send one packet
 * @qp: whose it is
 * @path: where it goes
 * @packet: its headers
 * @payload: its data, if it has any. Its position is defined only after ROCE_SENT_OUT.
 * @stalls: the sender's count of them, or NULL if it cannot try again
 *
 * Context: under RCU, with one of the QP's locks held.
 * Return: what became of the packet.
 */
enum roce_outcome roce_transmit(struct roce_qp *qp, const struct keel_path *path,
				const struct roce_packet *packet, struct soft_cursor *payload,
				u8 *stalls)
{
	struct net_device *netdev = rcu_dereference(path->sgid->netdev);
	unsigned int size = roce_ip_header_size(&path->dest) + udp_size(packet);
	struct sk_buff *skb;
	int result;

	if (unlikely(!netdev))
		return lose(qp, ROCE_DROP_NO_GID);
	if (unlikely(!roce_can_send(netdev)))
		return lose(qp, ROCE_SEND_ERRORS);
	if (unlikely(size > READ_ONCE(netdev->mtu)))
		return lose(qp, ROCE_DROP_TOO_LONG);

	skb = roce_frame_alloc(netdev, size);
	if (unlikely(!skb))
		return stall(qp, stalls);
	if (unlikely(!fill(skb, qp, path, packet, payload))) {
		kfree_skb(skb);
		return ROCE_FAULTED;
	}

	dev_hard_header(skb, netdev, ntohs(skb->protocol), path->dmac, NULL, size);
	result = dev_queue_xmit(skb);
	if (unlikely(net_xmit_eval(result)))
		return stall(qp, stalls);
	if (stalls)
		*stalls = 0;
	roce_count(qp->dev, ROCE_SENT);
	return ROCE_SENT_OUT;
}
