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

/* The address, the version, the MAC and the VLAN must all be those of one slot. */
static bool has_gid(const struct roce_port *port, const struct packet *packet)
{
	for (const struct roce_gid *gid = port->gids; gid < port->gids + ROCE_GIDS; gid++)
		if (gid->valid && !memcmp(gid->address, packet->destination, ROCE_GID_SIZE) &&
		    gid->v1 == packet->v1 && !memcmp(gid->mac, packet->frame, ETH_ALEN) &&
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

static bool is_marked(const struct packet *packet)
{
	const u8 *ip = packet->frame + packet->layers.network;

	return !packet->v1 && ((*ip >> 4 == 4 ? ip[1] : ip[1] >> 4) & 3) == 3;
}

static void send_cnp(struct roce_qp *qp)
{
	static const u8 reserved[16];

	qp->port->cnps_sent++;
	packet_send(qp, &qp->path, &(struct packet){
		.op = ROCE_CNP,
		.qpn = qp->remote_qpn,
		.payload = reserved,
		.size = sizeof(reserved),
	});
}

static void deliver(struct roce_port *port, struct roce_qp *qp, const struct packet *packet)
{
	if (qp && packet->op == ROCE_CNP) {
		port->cnps_received++;
		return;
	}
	if (!qp || !accepts(qp, packet)) {
		port->drops[ROCE_DROP_NO_QP]++;
		return;
	}
	if (qp->transport != ROCE_UD && is_marked(packet))
		send_cnp(qp);
	if (packet->op >= ROCE_READ_RESPONSE)
		requester_input(qp, packet);
	else
		responder_input(qp, packet);
}

static bool parse_v1(const u8 *frame, size_t length, struct layers *at)
{
	const u8 *grh;

	if (length < ETH_HLEN + VLAN_HLEN + ROCE_GRH_SIZE)
		return false;
	at->tagged = load_be(frame + 2 * ETH_ALEN, 2) == ETH_P_8021Q;
	at->tci = at->tagged ? load_be(frame + ETH_HLEN, 2) : 0;
	at->network = ETH_HLEN + at->tagged * VLAN_HLEN;
	grh = frame + at->network;
	at->ipv6 = true;
	at->protocol = grh[offsetof(struct ip6_hdr, ip6_nxt)];
	at->transport = at->network + ROCE_GRH_SIZE;
	at->end = at->transport + load_be(grh + offsetof(struct ip6_hdr, ip6_plen), 2);
	return load_be(grh - 2, 2) == ROCE_V1_TYPE && at->protocol == GRH_NEXT_BTH;
}

static bool parse_v2(const u8 *frame, size_t length, struct layers *at)
{
	return inet_parse(frame, length, at) && at->protocol == IPPROTO_UDP &&
	       load_be(frame + at->transport + offsetof(struct udphdr, dest), 2) == ROCE_UDP_PORT;
}

bool roce_input(struct roce_port *port, const u8 *frame, size_t length)
{
	struct packet packet = { .frame = frame };
	struct layers *at = &packet.layers;
	struct roce_member *member;

	packet.v1 = parse_v1(frame, length, at);
	if ((!packet.v1 && !parse_v2(frame, length, at)) || at->end > length)
		return false;
	if (!packet_parse(port, &packet))
		return true;
	port->marked += is_marked(&packet);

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
