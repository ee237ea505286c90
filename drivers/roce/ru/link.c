// SPDX-License-Identifier: GPL-2.0
/*
 * RU frames to and from an interface, and the checks that keep strangers out of a job.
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
#include "flow.h"
#include "target.h"

/* The upper half of the privileged ports. Switches spread flows by them. */
#define SOURCE_PORT_BITS	9
#define FIRST_SOURCE_PORT	(PROT_SOCK - BIT(SOURCE_PORT_BITS))

#define MAX_OVERHEAD	(sizeof(struct ipv6hdr) + sizeof(struct udphdr) + RU_MAX_HEADERS_SIZE + \
			 sizeof(u64))

/* A power of two, and the same for both families and both kinds of trailer. */
u32 ru_payload_limit(const struct net_device *netdev)
{
	int room = READ_ONCE(netdev->mtu) - MAX_OVERHEAD;

	return rounddown_pow_of_two(clamp_t(int, room, keel_mtu_bytes(KEEL_MTU_256),
					    RU_MAX_PAYLOAD));
}

static unsigned int trailer_size(const struct ru_job *job)
{
	return job && job->base.attr.has_secret ? sizeof(u64) : sizeof(u32);
}

/* @skb is linear, starts at its IP header, and has room for the trailer at its end. */
static u64 trailer_for(const struct ru_job *job, const struct sk_buff *skb)
{
	unsigned int start = skb->protocol == htons(ETH_P_IP) ? offsetof(struct iphdr, saddr) :
								offsetof(struct ipv6hdr, saddr);
	unsigned int size = skb->len - start - trailer_size(job);

	if (trailer_size(job) == sizeof(u64))
		return siphash(skb->data + start, size, &job->secret);
	return ~crc32c(~0, skb->data + start, size);
}

static void put_trailer(const struct ru_job *job, struct sk_buff *skb)
{
	u8 *trailer = skb_tail_pointer(skb) - trailer_size(job);

	if (trailer_size(job) == sizeof(u64))
		put_unaligned_be64(trailer_for(job, skb), trailer);
	else
		put_unaligned_be32(trailer_for(job, skb), trailer);
}

static bool has_trailer(const struct ru_job *job, const struct sk_buff *skb)
{
	const u8 *trailer = skb_tail_pointer(skb) - trailer_size(job);

	return trailer_for(job, skb) == (trailer_size(job) == sizeof(u64) ?
					 get_unaligned_be64(trailer) : get_unaligned_be32(trailer));
}

/* Whatever else goes wrong is counted, and is then the same as a loss on the wire. */
static bool send(struct roce_device *dev, const struct ru_job *job, const struct roce_route *route,
		 const struct ru_packet *packet, struct soft_cursor *payload)
{
	unsigned int size = ru_headers_size(packet) + packet->length + trailer_size(job);
	enum roce_counter drop = roce_frame_check(route, size);
	struct sk_buff *skb = drop ? NULL : roce_frame_alloc(route, size);
	u8 *headers;

	if (unlikely(!skb)) {
		roce_count(dev, drop ?: ROCE_SEND_ERRORS);
		return true;
	}
	headers = roce_frame_payload(skb);
	ru_encode(packet, headers);
	if (!soft_cursor_read(payload, headers + ru_headers_size(packet), packet->length)) {
		kfree_skb(skb);
		return false;
	}
	put_trailer(job, skb);
	roce_count(dev, roce_frame_send(skb, route) ? ROCE_SENT : ROCE_SEND_ERRORS);
	return true;
}

/* Completes a route for the packets of the flow with that id. */
void ru_route_for_flow(struct roce_route *route, u16 flow)
{
	route->source_port = FIRST_SOURCE_PORT +
			     hash_32(route->dest.flow_label ?: flow, SOURCE_PORT_BITS);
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

	roce_route_back(&route, &hop, arrival->skb, netdev, arrival->destination, arrival->source);
	route.source_port = arrival->source_port;
	route.port = RU_UDP_PORT;
	/* An initiator that sends ECT also slows down when a response is marked. */
	if (!INET_ECN_is_not_ect(roce_frame_traffic_class(arrival->skb)))
		route.dest.traffic_class |= INET_ECN_ECT_0;
	if (ether_addr_equal(hop.mac, netdev->dev_addr) &&
	    keel_gid_find(&arrival->dev->soft.base.port, arrival->source, netdev)) {
		hop.kind = KEEL_PATH_LOOPBACK;
		route.drop = 0;
	}
	if (unlikely(packet->delivery & RU_MARKED))
		roce_count(arrival->dev, ROCE_CNPS_SENT);
	return send(arrival->dev, arrival->job, &route, packet, payload);
}

static struct ru_job *find_job(const struct ru_arrival *arrival)
{
	struct keel_job *job = keel_job_find_rcu(&arrival->dev->soft.base, arrival->packet.job);

	return job && job->net_cookie == dev_net_rcu(arrival->netdev)->net_cookie ?
	       to_ru_job(job) : NULL;
}

/* Returns the counter of the reason to drop it, or 0. It sets the job as soon as that is known. */
static enum roce_counter check(struct ru_arrival *arrival, struct sk_buff *skb,
			       unsigned int ip_size)
{
	unsigned int start = ip_size + sizeof(struct udphdr), overhead;
	struct ru_packet *packet = &arrival->packet;
	const struct udphdr *udp;

	if (skb->len > MAX_OVERHEAD + RU_MAX_PAYLOAD || skb_linearize(skb))
		return ROCE_DROP_MALFORMED;
	udp = (void *)skb->data + ip_size;
	if (ntohs(udp->len) != skb->len - ip_size ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)) ||
	    keel_addr_is_multicast(arrival->source) ||
	    !ru_decode(packet, skb->data + start, skb->len - start))
		return ROCE_DROP_MALFORMED;

	arrival->skb = skb;
	arrival->payload = skb->data + start + ru_headers_size(packet);
	arrival->source_port = ntohs(udp->source);
	arrival->marked = roce_frame_is_marked(skb);
	arrival->job = find_job(arrival);
	/* The lower ports have services, such as echo, that send what anybody tells them to. */
	if (arrival->source_port < FIRST_SOURCE_PORT || arrival->source_port >= PROT_SOCK)
		return ROCE_DROP_JOB_PORT;
	if (!arrival->job)
		return ROCE_DROP_NO_JOB;

	overhead = start + ru_headers_size(packet) + trailer_size(arrival->job);
	if (skb->len < overhead || !has_trailer(arrival->job, skb))
		return arrival->job->base.attr.has_secret ? ROCE_DROP_JOB_SECRET :
							    ROCE_DROP_BAD_ICRC;
	return ru_check_payload(packet, skb->len - overhead) ? 0 : ROCE_DROP_MALFORMED;
}

/* @skb starts at its IP header, and stays the caller's. The first four fields are set. */
void ru_receive(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size)
{
	enum roce_counter drop = check(arrival, skb, ip_size);

	if (drop && arrival->job)
		ru_job_drop(arrival->job, drop);
	else
		roce_count(arrival->dev, drop ?: ROCE_RECEIVED);
	if (!drop && unlikely(arrival->marked))
		roce_count(arrival->dev, ROCE_MARKED);

	local_bh_disable();
	if (!drop && arrival->packet.type == RU_REQUEST)
		ru_target_receive(arrival);
	else if (!drop)
		ru_flow_receive(arrival);
	else if (drop == ROCE_DROP_NO_JOB && arrival->packet.type == RU_REQUEST &&
		 has_trailer(NULL, skb))
		ru_target_disown(arrival);
	local_bh_enable();
}
