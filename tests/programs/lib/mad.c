// SPDX-License-Identifier: GPL-2.0
#include <infiniband/opcode.h>

#include "bytes.h"
#include "mad.h"

static int tap;

void mad_set(struct mad *mad, int field, u64 value)
{
	put_be(mad->bytes + (field >> 4), value, field & 15);
}

u64 mad_get(const struct mad *mad, int field)
{
	return get_be(mad->bytes + (field >> 4), field & 15);
}

struct frame frame_of(struct mad mad)
{
	struct frame f = { IBV_OPCODE_UD_SEND_ONLY, .pkey = 0xffff, .qpn = 1,
			   .source_error = PHANTOM_BITS };

	put_field(&f, GSI_QKEY, 4);
	put_field(&f, 1, 4);
	memcpy(f.body + f.len, mad.bytes, MAD_LEN);
	f.len += MAD_LEN;
	return f;
}

void send_mad(struct mad mad)
{
	struct frame f = frame_of(mad);

	send_frame(&f);
}

bool poll_mad(struct mad *mad)
{
	struct {
		u8 ip[20], udp[8], bth[BTH_LEN], deth[8];
		struct mad mad;
		u8 icrc[4];
	} packet;
	ssize_t len;

	while ((len = recv(tap, &packet, sizeof(packet), MSG_DONTWAIT | MSG_TRUNC)) > 0) {
		if (len == sizeof(packet) && packet.ip[19] == (1 ^ PHANTOM_BITS)) {
			*mad = packet.mad;
			return true;
		}
	}
	return false;
}

struct mad new_mad(const struct peer *peer, enum kind kind)
{
	struct mad mad = {};

	mad_set(&mad, BASE_VERSION, 1);
	mad_set(&mad, CLASS, 7);
	mad_set(&mad, CLASS_VERSION, 2);
	mad_set(&mad, METHOD, 3);
	mad_set(&mad, TID, mad_get(&peer->req, TID));
	mad_set(&mad, KIND, kind);
	mad_set(&mad, LOCAL_ID, peer->own_id);
	mad_set(&mad, REMOTE_ID, peer->their_id);
	if (kind == DREQ)
		mad_set(&mad, DREQ_QPN, peer->their_qpn);
	if (kind == REJ)
		mad_set(&mad, REJ_REASON, REJECT_CONSUMER);
	if (kind == MRA)
		mad_set(&mad, MRA_TIMEOUT, 22 << 3);
	if (kind == REP) {
		mad_set(&mad, REP_QPN, peer->own_id);
		mad_set(&mad, REP_GUID, 0x0200000000000041);
	}
	return mad;
}

/* Its id is its QP number too, and differs from those that earlier cases left in time-wait. */
struct peer new_peer(struct rdma_cm_id *listener)
{
	static u32 count;
	struct peer peer = { listener, .own_id = ((getpid() << 10) + ++count) & 0xffffff };
	struct mad *req = &peer.req;

	tap = tap ?: open_tap();
	if (!listener)
		return peer;

	mad_set(req, TID, peer.own_id);
	*req = new_mad(&peer, REQ);
	mad_set(req, REQ_SERVICE, RDMA_PS_TCP << 16 | port_of(listener));
	mad_set(req, REQ_GUID, 0x0200000000000041);
	mad_set(req, REQ_QPN, peer.own_id);
	mad_set(req, REQ_TIMEOUT, 20 << 3);
	mad_set(req, REQ_OWN_TIMEOUT, 20 << 3 | 7);
	mad_set(req, REQ_PKEY, 0xffff);
	mad_set(req, REQ_MTU, IBV_MTU_1024 << 4 | 7);
	mad_set(req, REQ_RETRIES, 15 << 4);
	mad_set(req, REQ_LIDS, 0xffffffff);
	mad_set(req, REQ_LOCAL_GID, GID(1 ^ PHANTOM_BITS));
	mad_set(req, REQ_REMOTE_GID, GID(2));
	mad_set(req, REQ_HOP_LIMIT, 64);
	mad_set(req, REQ_ACK_TIMEOUT, 14 << 3);
	mad_set(req, REQ_IP_VERSION, 4 << 4);
	mad_set(req, REQ_PORT, 40000 + count);
	mad_set(req, REQ_SOURCE, IPV4(1 ^ PHANTOM_BITS));
	mad_set(req, REQ_DESTINATION, IPV4(2));
	return peer;
}
