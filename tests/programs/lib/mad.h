/* SPDX-License-Identifier: GPL-2.0 */
/*
 * CM messages between the phantom and end b. The ends are those of topo_pair, and
 * b's neighbour table must lead PHANTOM to a.
 */
#ifndef TESTS_MAD_H
#define TESTS_MAD_H

#include "cm.h"
#include "frame.h"

#define GSI_QKEY	0x80010000
#define MAD_LEN		256

enum kind { REQ = 0x10, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP };

/* Where a field lies in a MAD, and its size. */
#define AT(at, size)	((at) << 4 | (size))
#define BASE_VERSION	AT(0, 1)
#define CLASS		AT(1, 1)
#define CLASS_VERSION	AT(2, 1)
#define METHOD		AT(3, 1)
#define TID		AT(8, 8)
#define KIND		AT(16, 2)
#define BODY(at, size)	AT(24 + (at), size)
#define LOCAL_ID	BODY(0, 4)
#define REMOTE_ID	BODY(4, 4)
#define REQ_SERVICE	BODY(8, 8)
#define REQ_GUID	BODY(16, 8)
#define REQ_QPN		BODY(32, 3)
#define REQ_TIMEOUT	BODY(43, 1)	/* and the transport, in bits 1 and 2 */
#define REQ_OWN_TIMEOUT	BODY(47, 1)
#define REQ_PKEY	BODY(48, 2)
#define REQ_MTU		BODY(50, 1)
#define REQ_RETRIES	BODY(51, 1)
#define REQ_LIDS	BODY(52, 4)
#define REQ_LOCAL_GID	BODY(64, 8)	/* the lower half */
#define REQ_REMOTE_GID	BODY(80, 8)
#define REQ_HOP_LIMIT	BODY(93, 1)
#define REQ_ACK_TIMEOUT	BODY(95, 1)
#define REQ_CMA_VERSION	BODY(140, 1)
#define REQ_IP_VERSION	BODY(141, 1)
#define REQ_PORT	BODY(142, 2)
#define REQ_SOURCE	BODY(156, 4)
#define REQ_DESTINATION	BODY(172, 4)
#define REP_QPN		BODY(12, 3)
#define REP_GUID	BODY(28, 8)
#define REJ_REASON	BODY(10, 2)
#define MRA_TIMEOUT	BODY(9, 1)
#define DREQ_QPN	BODY(8, 3)

#define IPV4(host)	(0xc0000200 | (host))
#define GID(host)	(0xffffULL << 32 | IPV4(host))

struct mad {
	u8 bytes[MAD_LEN];
};

/* A connection as the phantom knows it. */
struct peer {
	struct rdma_cm_id *listener, *id;
	struct mad req;
	u32 own_id, their_id, their_qpn;
};

void mad_set(struct mad *mad, int field, u64 value);
u64 mad_get(const struct mad *mad, int field);

/* With a request for @listener, if that is not NULL. */
struct peer new_peer(struct rdma_cm_id *listener);
struct mad new_mad(const struct peer *peer, enum kind kind);

struct frame frame_of(struct mad mad);
void send_mad(struct mad mad);
bool poll_mad(struct mad *mad);

#endif
