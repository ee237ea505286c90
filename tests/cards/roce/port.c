// SPDX-License-Identifier: GPL-2.0
/* From an arriving frame to the QPs that it is for. */
#include "engine.h"

#define MULTICAST_QPN	0xffffff

struct roce_member {
	LIST_ENTRY(roce_member) link;
	struct roce_qp *qp;
	u8 group[ROCE_GID_SIZE];
};

/* With no group, find any membership of the QP. */
static struct roce_member *find_member(struct roce_qp *qp, const u8 *group)
{
	struct roce_member *member = LIST_FIRST(&qp->port->members);

	while (member &&
	       (member->qp != qp || (group && memcmp(member->group, group, ROCE_GID_SIZE))))
		member = LIST_NEXT(member, link);
	return member;
}

void roce_join(struct roce_qp *qp, const u8 *group)
{
	struct roce_member *member;

	if (find_member(qp, group))
		return;
	member = zalloc(sizeof(*member));
	member->qp = qp;
	memcpy(member->group, group, ROCE_GID_SIZE);
	LIST_INSERT_HEAD(&qp->port->members, member, link);
}

bool roce_leave(struct roce_qp *qp, const u8 *group)
{
	struct roce_member *member = find_member(qp, group);

	if (!member)
		return false;
	LIST_REMOVE(member, link);
	free(member);
	return true;
}

/* The address, the MAC and the VLAN must all be those of one slot. */
static bool has_gid(const struct roce_port *port, const struct packet *packet)
{
	for (const struct roce_gid *gid = port->gids; gid < port->gids + ROCE_GIDS; gid++)
		if (gid->valid && !memcmp(gid->address, packet->destination, ROCE_GID_SIZE) &&
		    !memcmp(gid->mac, packet->frame, ETH_ALEN) &&
		    gid->vlan == (packet->layers.tci & VLAN_VID_MASK))
			return true;
	return false;
}

static bool accepts(const struct roce_qp *qp, const struct packet *packet)
{
	return qp->state >= ROCE_RTR && qp->state != ROCE_ERROR &&
	       qp->transport == packet->transport &&
	       (qp->transport == ROCE_UD ||
		!memcmp(qp->path.address, packet->source, ROCE_GID_SIZE));
}

static void deliver(struct roce_port *port, struct roce_qp *qp, const struct packet *packet)
{
	if (!qp || !accepts(qp, packet))
		port->drops[ROCE_DROP_NO_QP]++;
	else if (packet->op >= ROCE_READ_RESPONSE)
		requester_input(qp, packet);
	else
		responder_input(qp, packet);
}

bool roce_input(struct roce_port *port, const u8 *frame, size_t length)
{
	struct packet packet = { .frame = frame };
	struct layers *at = &packet.layers;
	struct roce_member *member;

	if (!inet_parse(frame, length, at) || at->protocol != IPPROTO_UDP || at->end > length ||
	    load_be(frame + at->transport + offsetof(struct udphdr, dest), 2) != ROCE_UDP_PORT)
		return false;
	if (!packet_parse(port, &packet))
		return true;

	if (is_multicast(frame) && packet.qpn == MULTICAST_QPN) {
		for (member = LIST_FIRST(&port->members); member; member = LIST_NEXT(member, link))
			if (!memcmp(member->group, packet.destination, ROCE_GID_SIZE))
				deliver(port, member->qp, &packet);
	} else if (has_gid(port, &packet)) {
		deliver(port, port->ops->find_qp(port, packet.qpn), &packet);
	} else {
		port->drops[ROCE_DROP_NO_GID]++;
	}
	return true;
}

void roce_print_drops(const struct roce_port *port, FILE *out)
{
	static const char *const names[ROCE_DROPS] = {
		[ROCE_DROP_MALFORMED]	= "malformed",
		[ROCE_DROP_ICRC]	= "bad_icrc",
		[ROCE_DROP_NO_GID]	= "no_gid",
		[ROCE_DROP_NO_QP]	= "no_qp",
		[ROCE_DROP_QKEY]	= "bad_qkey",
	};

	for (enum roce_drop drop = 0; drop < ROCE_DROPS; drop++)
		fprintf(out, "%s%s=%llu", drop ? " " : "", names[drop], port->drops[drop]);
}
