// SPDX-License-Identifier: GPL-2.0
/* RoCE packets into frames. */

#include <linux/unaligned.h>

#include "icrc.h"
#include "transmit.h"

/* Times in a row that a full queue is waited for, before it counts as a lossy wire. */
#define MAX_STALLS		3

static unsigned int udp_payload_size(const struct roce_packet *packet)
{
	return roce_headers_size(packet) + ALIGN(packet->length, 4) + ROCE_ICRC_SIZE;
}

unsigned int roce_ip_header(void *to, const struct keel_path *path,
			    const struct roce_packet *packet)
{
	return roce_put_ip_header(to, &path->sgid->addr, &path->dest,
				  sizeof(struct udphdr) + udp_payload_size(packet));
}

/* Completes a route for the packets of @qp to @dest_qpn. */
void roce_route_for_qp(struct roce_route *route, const struct roce_qp *qp, u32 dest_qpn)
{
	route->source_port = roce_source_port(route->dest.flow_label, qp->base.obj.id, dest_qpn);
	route->port = KEEL_ROCE_PORT;
	route->qp = &qp->base;
	/* ECT promises to slow down at a mark, and an unreliable QP has no window to do it with. */
	if (qp->service != ROCE_RC)
		route->dest.traffic_class &= ~INET_ECN_MASK;
}

/* For a connected QP. @hop is that of the half whose lock is held. */
void roce_route_to_peer(struct roce_route *route, const struct roce_qp *qp,
			struct keel_next_hop *hop)
{
	roce_route_along(route, &qp->base.attr.path, hop, &qp->base.obj);
	roce_route_for_qp(route, qp, qp->base.attr.dest_qpn);
}

/* The ICRC is taken while the payload is in the cache. */
static bool fill(struct sk_buff *skb, const struct roce_packet *packet, struct soft_cursor *payload)
{
	u8 *headers = roce_frame_payload(skb), *body = headers + roce_headers_size(packet);
	unsigned int covered = skb->len - ROCE_ICRC_SIZE;

	roce_encode(packet, headers);
	if (!soft_cursor_read(payload, body, packet->length))
		return false;
	put_unaligned(0, (u32 *)(body + packet->length));	/* the padding */
	put_unaligned(roce_icrc(skb, skb_network_header_len(skb), covered),
		      (__le32 *)(skb->data + covered));
	return true;
}

static enum roce_outcome count_as_lost(struct roce_qp *qp, enum roce_counter cause)
{
	roce_qp_count(qp, cause);
	return ROCE_LOST;
}

static enum roce_outcome stall(struct roce_qp *qp, u8 *stalls)
{
	if (!stalls || *stalls == MAX_STALLS)
		return count_as_lost(qp, ROCE_SEND_ERRORS);
	++*stalls;
	return ROCE_STALLED;
}

/*
 * There is no memory for a frame. A kernel client may be writing out the very pages whose
 * reclaim will bring some, so its packet waits for as long as that takes. Counting it as lost
 * would use up the QP's retries, and fail the connection when it is needed most. That holds for a
 * probe too, which is what the QP sends if the shortage has cost it an ACK.
 */
static enum roce_outcome wait_for_memory(struct roce_qp *qp, u8 *stalls)
{
	return keel_object_is_kernel(&qp->base.obj) ? ROCE_STALLED : stall(qp, stalls);
}

/**
 * roce_transmit() - send one packet
 * @qp: whose it is
 * @route: where it goes
 * @packet: its headers
 * @payload: its data, if it has any. Its position is defined only after ROCE_SENT_OUT.
 * @stalls: the sender's count of them, or NULL if it does not wait for a full queue
 *
 * Context: under RCU, with one of the QP's locks held.
 * Return: what became of the packet.
 */
enum roce_outcome roce_transmit(struct roce_qp *qp, const struct roce_route *route,
				const struct roce_packet *packet, struct soft_cursor *payload,
				u8 *stalls)
{
	unsigned int size = udp_payload_size(packet);
	enum roce_counter drop = roce_frame_check(route, size);
	struct sk_buff *skb;

	if (unlikely(drop))
		return count_as_lost(qp, drop);
	skb = roce_frame_alloc(route, size);
	if (unlikely(!skb))
		return wait_for_memory(qp, stalls);
	if (unlikely(!fill(skb, packet, payload))) {
		kfree_skb(skb);
		return ROCE_FAULTED;
	}

	if (unlikely(!roce_frame_send(skb, route)))
		return stall(qp, stalls);
	if (stalls)
		*stalls = 0;
	roce_count_sent(qp->dev, route, size);
	return ROCE_SENT_OUT;
}
