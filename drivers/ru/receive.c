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
static enum roce_counter check(struct ru_arrival *arrival, struct sk_buff *skb,
			       unsigned int ip_size)
{
	unsigned int start = ip_size + sizeof(struct udphdr), overhead;
	struct ru_packet *packet = &arrival->packet;
	const struct udphdr *udp;

	if (skb->len > RU_MAX_OVERHEAD + RU_MAX_PAYLOAD || skb_linearize(skb))
		return ROCE_DROP_MALFORMED;
	udp = (void *)skb->data + ip_size;
	if (ntohs(udp->len) != skb->len - ip_size ||
	    (skb->protocol == htons(ETH_P_IP) && ip_size != sizeof(struct iphdr)) ||
	    keel_addr_is_multicast(arrival->source) ||
	    !ru_decode(packet, skb->data + start, skb->len - start))
		return ROCE_DROP_MALFORMED;

	arrival->origin = roce_frame_origin(skb, arrival->netdev);
	arrival->size = skb->len;
	arrival->payload = skb->data + start + ru_headers_size(packet);
	arrival->source_port = ntohs(udp->source);
	arrival->marked = roce_frame_is_marked(skb);
	arrival->job = find_job(arrival);
	/* The lower ports have services, such as echo, that send what anybody tells them to. */
	if (arrival->source_port < RU_FIRST_SOURCE_PORT || arrival->source_port >= PROT_SOCK)
		return ROCE_DROP_JOB_PORT;
	if (!arrival->job)
		return ROCE_DROP_NO_JOB;

	overhead = start + ru_headers_size(packet) + ru_trailer_size(arrival->job);
	if (skb->len < overhead || !ru_trailer_is_valid(arrival->job, skb))
		return arrival->job->base.attr.has_secret ? ROCE_DROP_JOB_SECRET :
							    ROCE_DROP_BAD_ICRC;
	return ru_check_payload(packet, skb->len - overhead) ? 0 : ROCE_DROP_MALFORMED;
}

/*
 * A host that has no such job, or has it with another secret or none, cannot sign the NACK that
 * says so. It sends one with a CRC all the same, which the initiator takes only as a hint.
 * A bad CRC may also be damage, so it gets a code that an initiator without a secret ignores.
 */
static void receive_for_unknown_job(struct ru_arrival *arrival, const struct sk_buff *skb,
				    bool bad_crc)
{
	if (arrival->packet.type == RU_REQUEST) {
		arrival->job = NULL;
		ru_target_nack_unknown(arrival, bad_crc ? RU_NOT_A_CRC : RU_NO_CONTEXT);
	} else if (arrival->job && arrival->packet.type == RU_NACK &&
		   ru_trailer_is_valid(NULL, skb)) {
		ru_flow_receive_unsigned(arrival);
	}
}

/* @skb starts at its IP header, and stays the caller's. The first four fields are set. */
void ru_receive(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size)
{
	enum roce_counter drop = check(arrival, skb, ip_size);

	/* It is no fault to close a flow whose job has ended first. */
	if (drop == ROCE_DROP_NO_JOB && (arrival->packet.delivery & RU_CLOSING)) {
		roce_count_received(arrival->dev, skb->len, false);
		return;
	}
	if (drop && arrival->job)
		ru_job_drop(arrival->job, drop);
	else if (drop)
		roce_count(arrival->dev, drop);
	else
		roce_count_received(arrival->dev, skb->len, false);
	if (!drop && unlikely(arrival->marked))
		roce_count(arrival->dev, ROCE_MARKED);

	local_bh_disable();
	if (!drop && arrival->packet.type == RU_REQUEST)
		ru_target_receive(arrival);
	else if (!drop)
		ru_flow_receive(arrival);
	else if (drop == ROCE_DROP_NO_JOB || drop == ROCE_DROP_JOB_SECRET ||
		 drop == ROCE_DROP_BAD_ICRC)
		receive_for_unknown_job(arrival, skb, drop == ROCE_DROP_BAD_ICRC);
	local_bh_enable();
}
