/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_ARRIVAL_H
#define _KEEL_ROCE_ARRIVAL_H

#include <linux/ip.h>

#include "qp.h"

/*
 * A packet on its way to a QP, from the wire or from a QP of the same device.
 * Both meet the same checks; they differ in where the payload is and where the
 * response goes. It lives on the stack, under RCU.
 *
 * It may also be a run: consecutive packets of one message, from one batch, described as one.
 */
struct roce_arrival {
	const struct roce_packet *packet;
	struct net_device *netdev;
	const struct in6_addr *source;
	const struct in6_addr *destination;
	const void *ip_header;		/* for datagrams */

	/* From the wire. */
	const struct sk_buff *skb;
	const u8 *payload;		/* if it is in one piece; else it is in the skb, at: */
	unsigned int payload_offset;
	unsigned int run_mtu;		/* the payload of a run's full packets; 0 if it is no run */
	unsigned int bytes;		/* from each packet's IP header on */
	bool in_batch;
	bool marked;			/* by a switch, as having met congestion */

	/* From the same device. */
	const struct roce_qp *sender;
	struct soft_cursor *memory;	/* the requester's: the payload, or room for a read */
	struct roce_packet *response;	/* its op stays ROCE_NO_OP if there is none */

	/* From the QP's hold. It has a payload, but no skb, no netdev and no destination. */
	u32 following;			/* bytes of its message that are held behind it */
};

static inline unsigned int roce_arrival_ip_size(const struct roce_arrival *arrival)
{
	return ipv6_addr_v4mapped(arrival->source) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

/* For the QP's counter set. The device has counted the packet already. */
static inline void roce_count_arrival(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	if (soft_sets_exist() && arrival->skb)
		roce_set_count_received(&qp->base, arrival->packet->psns, arrival->bytes,
					arrival->marked);
}

/* Between two payloads of a run are the first one's ICRC and the second one's base header. */
#define ROCE_RUN_GAP (ROCE_ICRC_SIZE + ROCE_BASE_HEADER_SIZE)

/* False if either side's memory stopped the copy. */
static inline bool roce_place_payload(struct soft_cursor *to, const struct roce_arrival *arrival)
{
	u32 length = arrival->packet->length, mtu = arrival->run_mtu;
	const u8 *from = arrival->payload;

	if (!from && arrival->skb)
		return soft_cursor_write_skb(to, arrival->skb, arrival->payload_offset, length);
	if (!from)
		return soft_cursor_copy(to, arrival->memory, length);
	for (; mtu && length > mtu; length -= mtu, from += mtu + ROCE_RUN_GAP) {
		if (!soft_cursor_write(to, from, mtu))
			return false;
	}
	return soft_cursor_write(to, from, length);
}

/* With one of the QP's locks. Whether a connected QP's path is the one that this came by. */
static inline bool roce_is_from_peer(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	const struct keel_path *path = &qp->base.attr.path;

	/* A peer on the same interface sends no frames, so this is somebody posing as it. */
	if (arrival->skb && path->kind == KEEL_PATH_LOOPBACK)
		return false;
	return rcu_access_pointer(path->sgid->netdev) == arrival->netdev &&
	       ipv6_addr_equal(&path->sgid->addr, arrival->destination) &&
	       ipv6_addr_equal(&path->dest.dgid, arrival->source);
}

/* Likewise. Whether a run is made of packets that the QP's peer could have sent. */
static inline bool roce_run_suits(const struct roce_qp *qp, const struct roce_arrival *arrival)
{
	return qp->service == ROCE_RC && arrival->run_mtu == qp->mtu &&
	       roce_is_from_peer(qp, arrival);
}

#endif
