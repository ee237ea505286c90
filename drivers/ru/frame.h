/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_FRAME_H
#define _KEEL_RU_FRAME_H

#include "job.h"
#include "roce/base/frame.h"
#include "soft/cursor.h"
#include "wire.h"

/* The upper half of the privileged ports. Switches spread flows by them. */
#define RU_SOURCE_PORT_BITS	9
#define RU_FIRST_SOURCE_PORT	(PROT_SOCK - BIT(RU_SOURCE_PORT_BITS))

#define RU_MAX_OVERHEAD	(sizeof(struct ipv6hdr) + sizeof(struct udphdr) + RU_MAX_HEADERS_SIZE + \
			 sizeof(u64))

/* A packet that has passed the checks of its job. It lives on the stack, under RCU. */
struct ru_arrival {
	struct roce_device *dev;
	struct net_device *netdev;
	const struct in6_addr *source;
	const struct in6_addr *destination;

	struct roce_origin origin;
	const u8 *payload;
	u16 size;			/* from the IP header on */
	u16 source_port;
	bool marked;			/* by a switch, as having met congestion */
	bool held;			/* it has waited for a page, and is not on the stack */
	struct ru_job *job;
	const struct keel_qp *target;	/* of a request, once that is found */
	struct ru_packet packet;
};

/* @job is NULL for a NACK from a host that does not have the job. */
static inline unsigned int ru_trailer_size(const struct ru_job *job)
{
	return job && job->base.attr.has_secret ? sizeof(u64) : sizeof(u32);
}

/* Under RCU, all. Sending needs bottom halves off, and is false if @payload has a problem. */
u32 ru_payload_limit(const struct net_device *netdev);
void ru_route_for_flow(struct roce_route *route, u16 flow);
bool ru_transmit(const struct ru_job *job, const struct roce_route *route,
		 const struct ru_packet *packet, struct soft_cursor *payload);
bool ru_reply(const struct ru_arrival *arrival, const struct ru_packet *packet,
	      struct soft_cursor *payload);
bool ru_trailer_is_valid(const struct ru_job *job, const struct sk_buff *skb);

#endif
