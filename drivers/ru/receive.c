// SPDX-License-Identifier: GPL-2.0
/* RU packets from an interface, and the checks that keep other senders out of a job. */

#include <linux/udp.h>

#include "completer.h"
#include "receive.h"
#include "roce/base/address.h"
#include "target.h"

static struct ru_job *job_of(struct roce_device *dev, const struct ru_arrival *arrival)
{
	struct keel_job *job = keel_job_find_rcu(&dev->soft.base, arrival->packet.job);

	return job && job->net_cookie == dev_net_rcu(arrival->netdev)->net_cookie ?
	       to_ru_job(job) : NULL;
}

/* If the job is of another device that has the address, the arrival becomes that one's. */
static struct ru_job *find_job(struct ru_arrival *arrival)
{
	struct ru_job *job = job_of(arrival->dev, arrival);
	struct roce_device *dev = NULL;

	while (!job && (dev = roce_next_device(arrival->netdev, arrival->destination, dev)))
		job = job_of(dev, arrival);
	arrival->dev = dev ?: arrival->dev;
	return job;
}

/* Returns the counter of the reason to drop it, or 0. It sets the job as soon as that is known. */
static enum roce_counter check(struct ru_arrival *arrival, const struct roce_segment *segment)
{
	struct ru_packet *packet = &arrival->packet;
	unsigned int overhead;

	arrival->job = NULL;
	if (roce_segment_total(segment) > RU_MAX_OVERHEAD + RU_MAX_PAYLOAD ||
	    !ru_decode(packet, segment->payload, segment->size))
		return ROCE_DROP_MALFORMED;

	arrival->size = roce_segment_total(segment);
	arrival->payload = segment->payload + ru_headers_size(packet);
	arrival->job = find_job(arrival);
	/* The lower ports have services, such as echo, that send what anybody tells them to. */
	if (arrival->source_port < RU_FIRST_SOURCE_PORT || arrival->source_port >= PROT_SOCK)
		return ROCE_DROP_JOB_PORT;
	if (!arrival->job)
		return ROCE_DROP_NO_JOB;

	overhead = ru_headers_size(packet) + ru_trailer_size(arrival->job);
	if (segment->size < overhead || !ru_trailer_is_valid(arrival->job, segment))
		return arrival->job->base.attr.has_secret ? ROCE_DROP_JOB_SECRET :
							    ROCE_DROP_BAD_ICRC;
	return ru_check_payload(packet, segment->size - overhead) ? 0 : ROCE_DROP_MALFORMED;
}

/*
 * A host that has no such job, or has it with another secret or none, cannot sign the NACK that
 * says so. It sends one with a CRC all the same, which the initiator takes only as a hint.
 * A bad CRC may also be damage, so it gets a code that an initiator without a secret ignores.
 */
static void receive_for_unknown_job(struct ru_arrival *arrival, const struct roce_segment *segment,
				    bool bad_crc)
{
	if (arrival->packet.type == RU_REQUEST) {
		arrival->job = NULL;
		ru_target_nack_unknown(arrival, bad_crc ? RU_NOT_A_CRC : RU_NO_CONTEXT);
	} else if (arrival->job && arrival->packet.type == RU_NACK &&
		   ru_trailer_is_valid(NULL, segment)) {
		ru_flow_receive_unsigned(arrival);
	}
}

static void receive_packet(struct ru_arrival *arrival, const struct roce_segment *segment)
{
	enum roce_counter drop = check(arrival, segment);

	/* It is no fault to close a flow whose job has ended first. */
	if (drop == ROCE_DROP_NO_JOB && (arrival->packet.delivery & RU_CLOSING)) {
		roce_count_received(arrival->dev, 1, arrival->size, false);
		return;
	}
	if (drop && arrival->job)
		ru_job_drop(arrival->job, drop);
	else if (drop)
		roce_count(arrival->dev, drop);
	else
		roce_count_received(arrival->dev, 1, arrival->size, false);
	if (!drop && unlikely(arrival->marked))
		roce_count(arrival->dev, ROCE_MARKED);

	arrival->target = NULL;
	if (!drop && arrival->packet.type == RU_REQUEST)
		ru_target_receive(arrival);
	else if (!drop)
		ru_flow_receive(arrival);
	else if (drop == ROCE_DROP_NO_JOB || drop == ROCE_DROP_JOB_SECRET ||
		 drop == ROCE_DROP_BAD_ICRC)
		receive_for_unknown_job(arrival, segment, drop == ROCE_DROP_BAD_ICRC);
}

/* This and the next are false if the frame is malformed. */
static noinline_for_stack bool take_batch(struct ru_arrival *arrival, const struct sk_buff *skb,
					  unsigned int ip_size)
{
	struct roce_segments segments __uninitialized;
	struct ru_replies replies __uninitialized;

	if (!roce_segments_begin(&segments, skb, ip_size))
		return false;
	replies.batch.dev = NULL;
	replies.answered = NULL;
	replies.expected = DIV_ROUND_UP(skb->len - segments.offset, skb_shinfo(skb)->gso_size);
	arrival->replies = &replies;
	for (; roce_segments_next(&segments); replies.expected--)
		receive_packet(arrival, &segments.segment);
	if (replies.batch.dev)
		ru_batch_send(&replies.batch);
	if (replies.answered)
		ru_flows_resume(replies.answered);
	soft_count_many(&arrival->dev->soft.base, ROCE_DROP_MALFORMED,
			roce_segments_end(&segments));
	return true;
}

static bool take_frame(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size)
{
	struct roce_segment segment;

	if (skb->len > RU_MAX_OVERHEAD + RU_MAX_PAYLOAD || skb_linearize(skb) ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)))
		return false;
	segment = roce_segment_of(skb, ip_size);
	if (ntohs(roce_segment_udp(&segment)->len) != skb->len - ip_size)
		return false;
	receive_packet(arrival, &segment);
	return true;
}

/* @skb starts at its IP header, and stays the caller's. The first four fields are set. */
void ru_receive(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size)
{
	arrival->origin = roce_frame_origin(skb, arrival->netdev);
	arrival->source_port = ntohs(((struct udphdr *)(skb->data + ip_size))->source);
	arrival->marked = roce_frame_is_marked(skb);
	if (keel_addr_is_multicast(arrival->source) ||
	    !(roce_frame_is_batch(skb) ? take_batch(arrival, skb, ip_size) :
					 take_frame(arrival, skb, ip_size)))
		roce_count(arrival->dev, ROCE_DROP_MALFORMED);
}
