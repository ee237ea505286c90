/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_LINK_H
#define _KEEL_RU_LINK_H

#include "job.h"
#include "roce/frame.h"
#include "soft/cursor.h"
#include "wire.h"

/* A packet that has passed the checks of its job. It lives on the stack, under RCU. */
struct ru_arrival {
	struct roce_device *dev;
	struct net_device *netdev;
	const struct in6_addr *source;
	const struct in6_addr *destination;

	const struct sk_buff *skb;
	const u8 *payload;
	u16 source_port;
	bool marked;			/* by a switch, as having met congestion */
	struct ru_job *job;
	struct ru_packet packet;
};

/* Under RCU, all. Sending needs bottom halves off, and is false if @payload has a problem. */
u32 ru_payload_limit(const struct net_device *netdev);
void ru_route_for_flow(struct roce_route *route, u16 flow);
bool ru_transmit(const struct ru_job *job, const struct roce_route *route,
		 const struct ru_packet *packet, struct soft_cursor *payload);
bool ru_reply(const struct ru_arrival *arrival, const struct ru_packet *packet,
	      struct soft_cursor *payload);
void ru_receive(struct ru_arrival *arrival, struct sk_buff *skb, unsigned int ip_size);

#endif
