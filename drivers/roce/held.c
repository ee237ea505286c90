// SPDX-License-Identifier: GPL-2.0

#include "held.h"

/* An arrival that has passed the QP's checks, without what only those needed. */
struct roce_held {
	struct list_head node;
	struct roce_packet packet;
	struct in6_addr source;
	u8 ip_header[KEEL_GRH_SIZE];
	u8 payload[];
};

/* False if there is no room, or a sender on this device has a problem with its own memory. */
bool roce_held_add(struct roce_qp *qp, const struct roce_arrival *arrival)
{
	u32 length = arrival->packet->length;
	struct roce_held *held = roce_hold_add(&qp->rq.hold, struct_size(held, payload, length));
	struct soft_cursor cursor;

	if (!held)
		return false;
	held->packet = *arrival->packet;
	held->source = *arrival->source;
	if (qp->service == ROCE_UD)
		memcpy(held->ip_header, arrival->ip_header, roce_arrival_ip_size(arrival));
	soft_cursor_init_flat(&cursor, held->payload, length);
	if (roce_place_payload(&cursor, arrival))
		return true;
	roce_hold_remove(&qp->rq.hold, &held->node);
	return false;
}

/* The payload of the packets behind @first that continue its message. */
static u32 bytes_following(const struct roce_hold *hold, const struct roce_held *first)
{
	const struct roce_held *held = first;
	u32 bytes = 0;

	list_for_each_entry_continue(held, &hold->packets, node) {
		if (held->packet.flags & ROCE_FIRST)
			break;
		bytes += held->packet.length;
	}
	return bytes;
}

/* Makes @arrival the oldest. It is zeroed, or is still what the last call has made it. */
void roce_held_peek(struct roce_qp *qp, struct roce_arrival *arrival)
{
	const struct roce_hold *hold = &qp->rq.hold;
	const struct roce_held *held = list_first_entry(&hold->packets, struct roce_held, node);

	arrival->packet = &held->packet;
	arrival->source = &held->source;
	arrival->ip_header = held->ip_header;
	arrival->payload = held->payload;
	if (arrival->following)
		arrival->following -= held->packet.length;
	else
		arrival->following = bytes_following(hold, held);
}

void roce_held_remove(struct roce_qp *qp)
{
	roce_hold_remove(&qp->rq.hold, qp->rq.hold.packets.next);
}
