// SPDX-License-Identifier: GPL-2.0
/* RoCE packets into frames. */

#include <linux/unaligned.h>

#include "icrc.h"
#include "transmit.h"

/* Times in a row that a full queue is waited for, before it counts as a lossy wire. */
#define MAX_STALLS		3

static unsigned int udp_payload_size(unsigned int headers_size, u32 length)
{
	return headers_size + ALIGN(length, 4) + ROCE_ICRC_SIZE;
}

unsigned int roce_ip_header(void *to, const struct keel_path *path,
			    const struct roce_packet *packet)
{
	return roce_put_ip_header(to, &path->sgid->addr, &path->dest, sizeof(struct udphdr) +
				  udp_payload_size(roce_headers_size(packet), packet->length));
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

/*
 * Adds a packet, which the caller means to be the first of @expected. The ICRC is taken while the
 * payload is in the cache. False if the batch is to be sent without this packet.
 */
bool roce_batch_add(struct roce_batch *batch, const struct roce_packet *packet,
		    struct soft_cursor *payload, u32 expected)
{
	unsigned int headers_size = roce_headers_size(packet);
	unsigned int size = udp_payload_size(headers_size, packet->length);
	const struct roce_segment *segment = roce_batch_reserve(batch, size, expected);
	u8 *body;

	if (!segment)
		return false;
	body = segment->payload + headers_size;
	roce_encode(packet, segment->payload);
	if (packet->length && !soft_cursor_read(payload, body, packet->length))
		return false;
	put_unaligned(0, (u32 *)(body + packet->length));	/* the padding */
	put_unaligned(roce_segment_icrc(segment),
		      (__le32 *)(segment->payload + size - ROCE_ICRC_SIZE));
	roce_batch_commit(batch);
	return true;
}

static enum roce_outcome count_as_lost(struct roce_qp *qp, enum roce_counter cause, u32 packets)
{
	soft_qp_count(&qp->base, cause, packets);
	return ROCE_LOST;
}

static enum roce_outcome stall(struct roce_qp *qp, u8 *stalls, u32 packets)
{
	if (!stalls || *stalls == MAX_STALLS)
		return count_as_lost(qp, ROCE_SEND_ERRORS, packets);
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
	return keel_object_is_kernel(&qp->base.obj) ? ROCE_STALLED : stall(qp, stalls, 1);
}

/**
 * roce_transmit_batch() - send what roce_batch_add() has added
 * @qp: whose packets they are
 * @batch: the batch, to which at least one has been offered
 * @stalls: the sender's count of them, or NULL if it does not wait for a full queue
 *
 * Context: under RCU, with one of the QP's locks held.
 * Return: what became of them all or, if none was added, of the one that was offered.
 */
enum roce_outcome roce_transmit_batch(struct roce_qp *qp, struct roce_batch *batch, u8 *stalls)
{
	u32 count = batch->count;

	if (unlikely(batch->drop))
		return count_as_lost(qp, batch->drop, 1);
	if (unlikely(!batch->skb))
		return wait_for_memory(qp, stalls);
	if (unlikely(!roce_batch_send(batch, qp->dev)))
		return stall(qp, stalls, count);
	if (unlikely(!count))
		return ROCE_FAULTED;
	if (stalls)
		*stalls = 0;
	return ROCE_SENT_OUT;
}

/* One packet. The position of its @payload, if it has any, is defined only after ROCE_SENT_OUT. */
enum roce_outcome roce_transmit(struct roce_qp *qp, const struct roce_route *route,
				const struct roce_packet *packet, struct soft_cursor *payload,
				u8 *stalls)
{
	struct roce_batch batch __uninitialized;

	roce_batch_init(&batch, route);
	roce_batch_add(&batch, packet, payload, 1);
	return roce_transmit_batch(qp, &batch, stalls);
}

/*
 * The same for a @run, which describes consecutive packets of a message as one. As many go as fit
 * a batch, and @run is shortened to those that the outcome is for. If @payload has got a problem,
 * that is with the packet after any that have gone.
 */
enum roce_outcome roce_transmit_run(struct roce_qp *qp, const struct roce_route *route,
				    struct roce_packet *run, struct soft_cursor *payload,
				    u8 *stalls)
{
	struct roce_batch batch __uninitialized;
	struct roce_packet packet = *run;
	u32 left = run->psns;

	if (run->length <= qp->mtu)
		return roce_transmit(qp, route, run, payload, stalls);

	roce_batch_init(&batch, route);
	packet.length = qp->mtu;
	packet.flags &= ROCE_FIRST;
	while (roce_batch_add(&batch, &packet, payload, left) && --left) {
		packet.psn++;
		packet.flags = 0;
		if (left == 1) {
			packet.flags = run->flags & ~ROCE_FIRST;
			packet.length = run->length - batch.count * qp->mtu;
		}
	}
	if (left) {
		run->psns = max(batch.count, 1U);
		run->length = run->psns * qp->mtu;
		run->flags &= ROCE_FIRST;
	}
	return roce_transmit_batch(qp, &batch, stalls);
}
