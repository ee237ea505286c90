/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_RU_FRAME_H
#define _KEEL_RU_FRAME_H

#include "job.h"
#include "roce/base/batch.h"
#include "soft/cursor.h"
#include "wire.h"

/* The upper half of the privileged ports. Switches spread flows by them. */
#define RU_SOURCE_PORT_BITS	9
#define RU_FIRST_SOURCE_PORT	(PROT_SOCK - BIT(RU_SOURCE_PORT_BITS))

#define RU_MAX_OVERHEAD	(sizeof(struct ipv6hdr) + sizeof(struct udphdr) + RU_MAX_HEADERS_SIZE + \
			 sizeof(u64))

struct ru_qp;

/* Packets on their way out by one route. It lives on the stack, under RCU. */
struct ru_batch {
	struct roce_batch frames;
	struct roce_route route;
	struct roce_device *dev;
};

/* What is sent in answer to a batch, which goes as one too. */
struct ru_replies {
	struct ru_batch batch;		/* the data of reads; its dev is NULL until there is some */
	struct keel_next_hop hop;
	unsigned int expected;		/* requests that are left, with the present one */
	struct ru_qp *answered;		/* responses have made room for its requests */
};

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
	struct ru_replies *replies;	/* if it has come in a batch */
	struct ru_packet packet;
};

/* @job is NULL for a NACK from a host that does not have the job. */
static inline unsigned int ru_trailer_size(const struct ru_job *job)
{
	return job && job->base.attr.has_secret ? sizeof(u64) : sizeof(u32);
}

void ru_trailer_init(void);
void ru_trailer_exit(void);

/* Under RCU, all. Sending needs bottom halves off, and is false if @payload has a problem. */
u32 ru_payload_limit(const struct net_device *netdev);
void ru_route_for_flow(struct roce_route *route, u16 flow);
void ru_batch_begin(struct ru_batch *batch, struct roce_device *dev);
bool ru_batch_add(struct ru_batch *batch, const struct ru_job *job, const struct ru_packet *packet,
		  struct soft_cursor *payload, unsigned int expected);
void ru_batch_send(struct ru_batch *batch);
void ru_reply(const struct ru_arrival *arrival, const struct ru_packet *packet);
void ru_reply_with_data(const struct ru_arrival *arrival, const struct ru_packet *packet,
			struct soft_cursor *payload);
bool ru_trailer_is_valid(const struct ru_job *job, const struct roce_segment *segment);

#endif
