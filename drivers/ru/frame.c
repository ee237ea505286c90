// SPDX-License-Identifier: GPL-2.0
/*
 * RU frames to an interface, and what proves that a frame belongs to its job.
 *
 * A packet must come from a privileged UDP port, which an ordinary socket cannot
 * bind. It ends in a CRC-32C or, if its job has a secret, in a SipHash under that.
 * Either covers it from the IP source address on.
 *
 * That includes the UDP checksum, which is zero. A batch that is cut up on its way across this
 * host gets one, so the CRC takes it as zero whatever it is. SipHash needs its bytes in one piece,
 * so a job with a secret sends no such batches.
 */

#include <linux/crc32.h>
#include <linux/etherdevice.h>
#include <linux/hash.h>
#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/ip.h>

#include "compat.h"
#include "frame.h"
#include "soft/crc.h"

static struct crypto_shash *accelerator;

/* A power of two, and the same for both families and both kinds of trailer. */
u32 ru_payload_limit(const struct net_device *netdev)
{
	int room = READ_ONCE(netdev->mtu) - RU_MAX_OVERHEAD;

	return rounddown_pow_of_two(clamp_t(int, room, keel_mtu_bytes(KEEL_MTU_256),
					    RU_MAX_PAYLOAD));
}

static unsigned int source_offset(const struct roce_segment *segment)
{
	return segment->ip_size == sizeof(struct iphdr) ? offsetof(struct iphdr, saddr) :
							  offsetof(struct ipv6hdr, saddr);
}

static u32 crc_of(const struct roce_segment *segment)
{
	unsigned int start = source_offset(segment), end = segment->ip_size + sizeof(struct udphdr);
	u8 outer[ROCE_MAX_OUTER_SIZE] __aligned(8) __uninitialized;

	memcpy(outer, segment->ip, end);
	((struct udphdr *)(outer + segment->ip_size))->check = 0;
	return ~soft_crc_extend(accelerator, crc32c, crc32c(~0, outer + start, end - start),
				segment->payload, segment->size - sizeof(u32));
}

static bool is_in_one_piece(const struct roce_segment *segment)
{
	return segment->payload == (u8 *)(roce_segment_udp(segment) + 1);
}

static u64 signature_of(const struct ru_job *job, const struct roce_segment *segment)
{
	unsigned int start = source_offset(segment);

	return siphash(segment->ip + start, roce_segment_total(segment) - start - sizeof(u64),
		       &job->secret);
}

static void put_trailer(const struct ru_job *job, const struct roce_segment *segment)
{
	u8 *trailer = segment->payload + segment->size - ru_trailer_size(job);

	if (ru_trailer_size(job) == sizeof(u64))
		put_unaligned_be64(signature_of(job, segment), trailer);
	else
		put_unaligned_be32(crc_of(segment), trailer);
}

bool ru_trailer_is_valid(const struct ru_job *job, const struct roce_segment *segment)
{
	const u8 *trailer = segment->payload + segment->size - ru_trailer_size(job);

	if (ru_trailer_size(job) == sizeof(u64))
		return is_in_one_piece(segment) &&
		       get_unaligned_be64(trailer) == signature_of(job, segment);
	return get_unaligned_be32(trailer) == crc_of(segment);
}

void __init ru_trailer_init(void)
{
	accelerator = soft_crc_open("crc32c", crc32c);
}

void ru_trailer_exit(void)
{
	crypto_free_shash(accelerator);
}

/* After its route has been set. */
void ru_batch_begin(struct ru_batch *batch, struct roce_device *dev)
{
	batch->dev = dev;
	roce_batch_init(&batch->frames, &batch->route);
}

/* Whatever goes wrong is counted, and is then the same as a loss on the wire. */
void ru_batch_send(struct ru_batch *batch)
{
	unsigned int count = batch->frames.count;

	if (unlikely(!roce_batch_send(&batch->frames, batch->dev)))
		soft_count_many(&batch->dev->soft.base, ROCE_SEND_ERRORS, count);
}

/* Adds the first of @expected packets, and sends the batch whenever it is full. */
bool ru_batch_add(struct ru_batch *batch, const struct ru_job *job, const struct ru_packet *packet,
		  struct soft_cursor *payload, unsigned int expected)
{
	unsigned int headers_size = ru_headers_size(packet);
	unsigned int size = headers_size + packet->length + ru_trailer_size(job);
	const struct roce_segment *segment;

	batch->route.keeps_headers = ru_trailer_size(job) == sizeof(u64);
	segment = roce_batch_reserve(&batch->frames, size, expected);
	if (!segment && batch->frames.count) {
		ru_batch_send(batch);
		segment = roce_batch_reserve(&batch->frames, size, expected);
	}
	if (unlikely(!segment)) {
		roce_count(batch->dev, batch->frames.drop ?: ROCE_SEND_ERRORS);
		/* It has not moved, so it must not be taken up where this packet ends. */
		if (payload)
			soft_cursor_close(payload);
		return true;
	}

	ru_encode(packet, segment->payload);
	if (packet->length &&
	    !soft_cursor_read(payload, segment->payload + headers_size, packet->length)) {
		ru_batch_send(batch);
		return false;
	}
	put_trailer(job, segment);
	roce_batch_commit(&batch->frames);
	return true;
}

/* Completes a route for the packets of the flow with that id. */
void ru_route_for_flow(struct roce_route *route, u16 flow)
{
	route->source_port = RU_FIRST_SOURCE_PORT +
			     hash_32(route->dest.flow_label ?: flow, RU_SOURCE_PORT_BITS);
	route->port = RU_UDP_PORT;
}

/* Back the way that the request came, so a target needs no table entry for its initiator. */
static void begin_replies(struct ru_replies *replies, const struct ru_arrival *arrival)
{
	struct roce_route *route = &replies->batch.route;
	struct net_device *netdev = arrival->netdev;
	struct keel_next_hop *hop = &replies->hop;

	roce_route_back(route, hop, &arrival->origin, netdev, arrival->destination,
			arrival->source);
	route->source_port = arrival->source_port;
	route->port = RU_UDP_PORT;
	route->qp = arrival->target;
	/* An initiator that sends ECT also slows down when a response is marked. */
	if (!INET_ECN_is_not_ect(arrival->origin.traffic_class))
		route->dest.traffic_class |= INET_ECN_ECT_0;
	if (ether_addr_equal(hop->mac, netdev->dev_addr) &&
	    keel_gid_find(&arrival->dev->soft.base.port, arrival->source, netdev,
			  KEEL_GID_ROCE_V2)) {
		hop->kind = KEEL_PATH_LOOPBACK;
		route->drop = 0;
	}
	ru_batch_begin(&replies->batch, arrival->dev);
}

static void add_reply(struct ru_replies *replies, const struct ru_arrival *arrival,
		      const struct ru_packet *packet, struct soft_cursor *payload)
{
	if (unlikely(packet->delivery & RU_MARKED))
		roce_count(arrival->dev, ROCE_CNPS_SENT);
	ru_batch_add(&replies->batch, arrival->job, packet, payload, replies->expected);
}

static noinline_for_stack void reply_alone(const struct ru_arrival *arrival,
					   const struct ru_packet *packet,
					   struct soft_cursor *payload)
{
	struct ru_replies replies __uninitialized;

	begin_replies(&replies, arrival);
	replies.expected = 1;
	add_reply(&replies, arrival, packet, payload);
	ru_batch_send(&replies.batch);
}

void ru_reply(const struct ru_arrival *arrival, const struct ru_packet *packet)
{
	reply_alone(arrival, packet, NULL);
}

/* Whoever has given the arrival its replies sends the last of them. */
void ru_reply_with_data(const struct ru_arrival *arrival, const struct ru_packet *packet,
			struct soft_cursor *payload)
{
	struct ru_replies *replies = arrival->replies;

	if (replies && !replies->batch.dev)
		begin_replies(replies, arrival);
	if (replies && replies->batch.route.qp == arrival->target)
		add_reply(replies, arrival, packet, payload);
	else
		reply_alone(arrival, packet, payload);
}
