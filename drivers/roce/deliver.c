// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the RoCE packets of a frame, and hands each to its QP.
 *
 * Every packet of a batch is checked and decoded like any other. Those that continue a message are
 * then handed over together, as a run, so that the QP's lock is taken and its key is found once.
 */

#include <linux/unaligned.h>
#include <net/ip.h>

#include "deliver.h"
#include "ecn.h"
#include "icrc.h"
#include "mcast.h"
#include "requester.h"
#include "responder.h"
#include "roce/base/address.h"
#include "roce/base/frame.h"

#define MIN_SIZE (ROCE_BASE_HEADER_SIZE + ROCE_ICRC_SIZE)

/* What the packets of one frame have in common. */
struct delivery {
	struct roce_device *dev;
	struct roce_arrival *arrival;
	unsigned int outer_size;	/* of the IP and UDP headers */
	bool shared;			/* other devices have the address too */
	bool multicast;
};

struct run {
	struct roce_packet packet;	/* its psns is 0 while there is none */
	const u8 *start;		/* the first packet's base header */
	unsigned int size;		/* from there to the end of the last one's ICRC */
	unsigned int stride;
};

/* This and the next two return the counter of the reason to drop the packet, or 0. */
static enum roce_counter decode(const struct delivery *delivery, const struct roce_segment *segment,
				struct roce_packet *packet)
{
	static const enum roce_counter counters[] = {
		[ROCE_MALFORMED]	= ROCE_DROP_MALFORMED,
		[ROCE_BAD_OPCODE]	= ROCE_DROP_BAD_OPCODE,
		[ROCE_BAD_PKEY]		= ROCE_DROP_BAD_PKEY,
	};
	const struct roce_arrival *arrival = delivery->arrival;

	/* What an address sends to itself is copied, so such a packet is somebody posing as us. */
	return counters[roce_decode(packet, segment->payload, segment->size - ROCE_ICRC_SIZE)] ?:
	       (ipv6_addr_equal(arrival->source, arrival->destination) ? ROCE_DROP_WRONG_PEER : 0);
}

static enum roce_counter check_segment(const struct roce_segment *segment)
{
	const u8 *end = segment->payload + segment->size;

	if (segment->size < MIN_SIZE)
		return ROCE_DROP_MALFORMED;
	if (get_unaligned((__le32 *)(end - ROCE_ICRC_SIZE)) != roce_segment_icrc(segment))
		return ROCE_DROP_BAD_ICRC;
	return 0;
}

/* For a frame that is one packet. Only the headers of its @segment are sure to be there. */
static enum roce_counter check_frame(struct sk_buff *skb, unsigned int ip_size,
				     struct roce_segment *segment)
{
	unsigned int start = ip_size + sizeof(struct udphdr), end = skb->len - ROCE_ICRC_SIZE;
	const struct udphdr *udp = (void *)skb->data + ip_size;
	__le32 icrc;

	if (skb->len < start + MIN_SIZE || ntohs(udp->len) != skb->len - ip_size ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)) ||
	    !pskb_may_pull(skb, min(end, start + ROCE_MAX_HEADERS_SIZE)))
		return ROCE_DROP_MALFORMED;
	*segment = roce_segment_of(skb, ip_size);
	if (!skb_is_nonlinear(skb))
		return check_segment(segment);
	if (skb_copy_bits(skb, end, &icrc, sizeof(icrc)) || icrc != roce_frame_icrc(skb, ip_size))
		return ROCE_DROP_BAD_ICRC;
	return 0;
}

static struct roce_device *device_for(const struct delivery *delivery, u32 qpn)
{
	const struct roce_arrival *arrival = delivery->arrival;

	if (likely(!delivery->shared))
		return delivery->dev;
	return roce_device_with_qp(arrival->netdev, arrival->destination, qpn) ?: delivery->dev;
}

static void deliver_response(struct roce_device *dev, const struct roce_arrival *arrival)
{
	struct roce_qp *qp = roce_qp_find(dev, arrival->packet->qpn);

	if (!qp)
		roce_count(dev, ROCE_DROP_NO_QP);
	else if (arrival->packet->op == ROCE_CNP)
		roce_take_cnp(qp, arrival);
	else
		roce_requester_receive(qp, arrival);
}

/* The UDP payload has @size bytes. They are at @bytes or, if that is NULL, in the skb. */
static void deliver_packet(const struct delivery *delivery, const struct roce_packet *packet,
			   const u8 *bytes, unsigned int size)
{
	struct roce_device *dev = device_for(delivery, packet->qpn);
	unsigned int headers_size = roce_headers_size(packet);
	struct roce_arrival *arrival = delivery->arrival;

	arrival->packet = packet;
	arrival->payload = bytes ? bytes + headers_size : NULL;
	arrival->payload_offset = delivery->outer_size + headers_size;
	arrival->run_mtu = 0;
	arrival->bytes = delivery->outer_size + size;
	roce_count_received(dev, 1, arrival->bytes, delivery->multicast);
	if (unlikely(arrival->marked))
		roce_count(dev, ROCE_MARKED);

	if (delivery->multicast) {
		if (!roce_mcast_deliver(arrival))
			roce_count(dev, ROCE_DROP_NO_GROUP);
	} else if (roce_op_is_response(packet->op)) {
		deliver_response(dev, arrival);
	} else {
		roce_respond(dev, arrival);
	}
}

/* False if its QP does not take it whole. */
static bool deliver_whole(const struct delivery *delivery, const struct run *run)
{
	const struct roce_packet *packet = &run->packet;
	struct roce_device *dev = device_for(delivery, packet->qpn);
	struct roce_qp *qp = roce_qp_find(dev, packet->qpn);
	struct roce_arrival *arrival = delivery->arrival;

	arrival->packet = packet;
	arrival->payload = run->start + ROCE_BASE_HEADER_SIZE;
	arrival->run_mtu = run->stride - ROCE_RUN_GAP;
	arrival->bytes = run->size + packet->psns * delivery->outer_size;
	if (!qp || !(roce_op_is_response(packet->op) ? roce_requester_receive_run(qp, arrival) :
						       roce_respond_to_run(qp, arrival)))
		return false;
	roce_count_received(dev, packet->psns, arrival->bytes, false);
	return true;
}

/*
 * If the packets have to go one by one they are decoded again. The memory may be a program's, who
 * could have changed it meanwhile, so that must again find packets that a run can have.
 */
static void end_run(const struct delivery *delivery, struct run *run)
{
	struct roce_packet packet __uninitialized;
	bool delivered = run->packet.psns > 1 && deliver_whole(delivery, run);

	for (unsigned int at = 0; !delivered && at < run->size; at += run->stride) {
		unsigned int size = min(run->stride, run->size - at);

		if (!roce_decode(&packet, run->start + at, size - ROCE_ICRC_SIZE) &&
		    packet.service == ROCE_RC)
			deliver_packet(delivery, &packet, run->start + at, size);
		else
			roce_count(delivery->dev, ROCE_DROP_MALFORMED);
	}
	run->packet.psns = 0;
	run->size = 0;
}

/* A run has only data behind its base headers. Marked packets are each answered for themselves. */
static bool can_be_in_run(const struct delivery *delivery, const struct roce_packet *packet)
{
	return packet->service == ROCE_RC && packet->length &&
	       (packet->flags & ROCE_ONLY) != ROCE_ONLY &&
	       roce_headers_size(packet) == ROCE_BASE_HEADER_SIZE && !delivery->multicast &&
	       !delivery->arrival->marked;
}

static bool continues(const struct run *run, const struct roce_packet *packet)
{
	const struct roce_packet *so_far = &run->packet;

	return packet->op == so_far->op && packet->qpn == so_far->qpn &&
	       packet->psn == ((so_far->psn + so_far->psns) & ROCE_PSN_MASK) &&
	       !(packet->flags & ROCE_FIRST) && !(so_far->flags & ~ROCE_FIRST) &&
	       so_far->length == so_far->psns * (run->stride - ROCE_RUN_GAP);
}

static void add_to_run(const struct delivery *delivery, struct run *run,
		       const struct roce_segment *segment, const struct roce_packet *packet)
{
	if (run->packet.psns && continues(run, packet)) {
		run->packet.psns++;
		run->packet.length += packet->length;
		run->packet.flags |= packet->flags;
		run->size += segment->size;
		return;
	}
	end_run(delivery, run);
	*run = (struct run){ *packet, segment->payload, segment->size, segment->size };
}

static void deliver_segment(const struct delivery *delivery, struct run *run,
			    const struct roce_segment *segment)
{
	struct roce_packet packet __uninitialized;
	enum roce_counter drop = check_segment(segment) ?: decode(delivery, segment, &packet);

	if (likely(!drop) && can_be_in_run(delivery, &packet)) {
		add_to_run(delivery, run, segment, &packet);
		return;
	}
	end_run(delivery, run);
	if (drop) {
		roce_count(delivery->dev, drop);
		return;
	}
	/* The receiver of a datagram gets its IP header. */
	if (packet.service == ROCE_UD && segment->ip_size == sizeof(struct iphdr))
		ip_send_check(segment->ip);
	deliver_packet(delivery, &packet, segment->payload, segment->size);
}

static noinline_for_stack bool deliver_batch(const struct delivery *delivery,
					     const struct sk_buff *skb, unsigned int ip_size)
{
	struct roce_segments segments __uninitialized;
	struct run run = {};

	if (!roce_segments_begin(&segments, skb, ip_size)) {
		roce_count(delivery->dev, ROCE_DROP_MALFORMED);
		return false;
	}
	delivery->arrival->ip_header = segments.segment.ip;
	delivery->arrival->in_batch = true;
	while (roce_segments_next(&segments)) {
		deliver_segment(delivery, &run, &segments.segment);
		if (!roce_segments_adjoin(&segments))
			end_run(delivery, &run);
	}
	soft_count_many(&delivery->dev->soft.base, ROCE_DROP_MALFORMED,
			roce_segments_end(&segments));
	return true;
}

/**
 * roce_deliver() - take a frame that has come to port 4791
 * @dev: the device that answers for its address
 * @shared: whether others have the address too
 * @arrival: its interface and addresses; the rest is zeros
 * @skb: the frame from its IP header on, with UDP's linear. It stays the caller's.
 * @ip_size: that of the IP header
 *
 * Context: under RCU, with bottom halves off.
 * Return: false if the frame as a whole has been counted as dropped.
 */
bool roce_deliver(struct roce_device *dev, bool shared, struct roce_arrival *arrival,
		  struct sk_buff *skb, unsigned int ip_size)
{
	const struct delivery delivery = {
		.dev		= dev,
		.arrival	= arrival,
		.outer_size	= ip_size + sizeof(struct udphdr),
		.shared		= shared,
		.multicast	= keel_addr_is_multicast(arrival->destination),
	};
	struct roce_segment segment __uninitialized;
	struct roce_packet packet __uninitialized;
	enum roce_counter drop;

	arrival->skb = skb;
	arrival->marked = roce_frame_is_marked(skb);
	if (roce_frame_is_batch(skb))
		return deliver_batch(&delivery, skb, ip_size);

	drop = check_frame(skb, ip_size, &segment) ?: decode(&delivery, &segment, &packet);
	if (drop) {
		roce_count(dev, drop);
		return false;
	}
	arrival->ip_header = segment.ip;
	deliver_packet(&delivery, &packet, skb_is_nonlinear(skb) ? NULL : segment.payload,
		       segment.size);
	return true;
}
