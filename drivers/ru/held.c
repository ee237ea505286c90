// SPDX-License-Identifier: GPL-2.0

#include "held.h"

struct ru_held {
	struct list_head node;
	struct ru_arrival arrival;	/* its netdev is not held, and is found again by the GID */
	const struct keel_gid *gid;
	struct in6_addr source;
	struct in6_addr destination;
	u8 payload[];
};

/* False if there is no room. */
bool ru_held_add(struct ru_qp *qp, const struct ru_arrival *arrival)
{
	const struct keel_gid *gid = keel_gid_find(&qp->dev->soft.base.port, arrival->destination,
						   arrival->netdev, KEEL_GID_ROCE_V2);
	u32 length = arrival->packet.length;
	struct ru_held *held = gid ? roce_hold_add(&qp->hold, struct_size(held, payload, length)) :
				     NULL;

	if (!held)
		return false;
	held->gid = gid;
	held->source = *arrival->source;
	held->destination = *arrival->destination;
	memcpy(held->payload, arrival->payload, length);

	held->arrival = *arrival;
	held->arrival.source = &held->source;
	held->arrival.destination = &held->destination;
	held->arrival.payload = held->payload;
	held->arrival.replies = NULL;
	held->arrival.held = true;
	return true;
}

/* The oldest, or NULL if the address that it came to has gone. */
const struct ru_arrival *ru_held_peek(struct ru_qp *qp)
{
	struct ru_held *held = list_first_entry(&qp->hold.packets, struct ru_held, node);

	held->arrival.netdev = rcu_dereference(held->gid->netdev);
	if (!held->arrival.netdev || !ipv6_addr_equal(&held->gid->addr, &held->destination))
		return NULL;
	return &held->arrival;
}

void ru_held_remove(struct ru_qp *qp)
{
	roce_hold_remove(&qp->hold, qp->hold.packets.next);
}
