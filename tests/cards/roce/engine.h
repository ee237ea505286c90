/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the engine share. */
#ifndef CARD_ENGINE_H
#define CARD_ENGINE_H

#include "board/inet.h"
#include "roce.h"

#define PSN_MASK	0xffffff

/* The kinds of acknowledgment, in the top bits of a syndrome, and the codes of a NAK. */
#define SYNDROME_KIND	0x60
#define SYNDROME_CODE	0x1f
#define SYNDROME_ACK	0x00
#define SYNDROME_RNR	0x20
#define SYNDROME_NAK	0x60
#define NO_CREDITS	0x1f

#define GRH_NEXT_BTH	0x1b	/* the next header of a RoCE v1 packet */

enum { NAK_SEQUENCE = SYNDROME_NAK, NAK_INVALID, NAK_ACCESS, NAK_FAILURE };

struct packet {
	enum roce_transport transport;
	enum roce_op op;		/* ROCE_NOP if the opcode is unknown */
	bool first, last, has_immediate, invalidates, solicited, wants_ack;
	u32 qpn, psn;
	u64 qkey, source_qpn, address, rkey, length, swap_or_add, compare;
	u64 syndrome, msn, original, immediate;
	const u8 *payload;
	u32 size;

	/* Only of a packet that has arrived. */
	const u8 *frame;
	struct layers layers;
	bool v1;
	u8 source[ROCE_GID_SIZE], destination[ROCE_GID_SIZE];
};

/* packet.c */
void packet_send(struct roce_qp *qp, const struct roce_path *path, const struct packet *packet);
bool packet_parse(struct roce_port *port, struct packet *packet);

/* qp.c */
void qp_set_timer(struct roce_qp *qp, u64 delay);
bool sgl_use(struct roce_qp *qp, const struct roce_sgl *sgl, u64 offset, void *data, u64 length,
	     enum roce_access access);

/* requester.c */
void requester_input(struct roce_qp *qp, const struct packet *packet);
void requester_timeout(struct roce_qp *qp);
void requester_flush(struct roce_qp *qp);

/* responder.c */
void responder_input(struct roce_qp *qp, const struct packet *packet);
void responder_flush(struct roce_qp *qp);

static inline void qp_event(struct roce_qp *qp, enum roce_event event)
{
	qp->port->ops->event(qp, event);
}

static inline u32 packets_in(const struct roce_qp *qp, u64 length)
{
	return howmany(length, qp->mtu) ?: 1;
}

#endif
