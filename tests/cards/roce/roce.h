/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RoCE engine: RC, UC and UD on Ethernet frames. It knows no card's formats. A front end
 * embeds the port and the QPs, sets their attributes, and reads and writes its own rings.
 */
#ifndef CARD_ROCE_H
#define CARD_ROCE_H

#include "board/wire.h"

#define ROCE_GIDS	256
#define ROCE_MAX_SGE	64
#define ROCE_MAX_INLINE	1024
#define ROCE_MAX_READS	16
#define ROCE_MAX_MTU	4096
#define ROCE_GID_SIZE	16
#define ROCE_GRH_SIZE	40
#define ROCE_UDP_PORT	4791
#define ROCE_V1_TYPE	0x8915
#define ROCE_PKEY	0xffff

/* The values are the top bits of a packet's opcode. */
enum roce_transport { ROCE_RC = 0x00, ROCE_UC = 0x20, ROCE_UD = 0x60 };

enum roce_state { ROCE_RESET, ROCE_INIT, ROCE_RTR, ROCE_RTS, ROCE_SQ_ERROR, ROCE_ERROR };

enum roce_op {
	ROCE_NOP,
	ROCE_LOCAL,			/* sends nothing: a registration or an invalidation */
	ROCE_SEND,
	ROCE_WRITE,
	ROCE_READ,
	ROCE_COMPARE_SWAP,
	ROCE_FETCH_ADD,
	/* These are only packets. */
	ROCE_READ_RESPONSE,
	ROCE_ATOMIC_ACK,
	ROCE_ACK,
	ROCE_CNP,
};

enum roce_status {
	ROCE_OK,
	ROCE_FLUSHED,
	ROCE_BAD_REQUEST,
	ROCE_LOCAL_LENGTH,
	ROCE_LOCAL_PROTECTION,
	ROCE_BAD_RESPONSE,
	ROCE_REMOTE_INVALID,
	ROCE_REMOTE_ACCESS,
	ROCE_REMOTE_FAILURE,
	ROCE_RETRIES_EXCEEDED,
	ROCE_RNR_EXCEEDED,
	ROCE_BIND_FAILURE,
};

enum roce_access {
	ROCE_MAY_GATHER		= BIT(0),
	ROCE_MAY_RECEIVE	= BIT(1),
	ROCE_MAY_FETCH		= BIT(2),	/* take the data of a read or an atomic */
	ROCE_MAY_READ		= BIT(3),
	ROCE_MAY_WRITE		= BIT(4),
	ROCE_MAY_ATOMIC		= BIT(5),
	ROCE_MAY_SCATTER	= ROCE_MAY_RECEIVE | ROCE_MAY_FETCH,
};

/* What happens to a QP, besides completions. A front end makes events and counters of them. */
enum roce_event {
	ROCE_ESTABLISHED,
	ROCE_INVALID_REQUEST,
	ROCE_ACCESS_VIOLATION,
	ROCE_ENTERED_ERROR,
	ROCE_GOT_WRITE,
	ROCE_GOT_READ,
	ROCE_GOT_ATOMIC,
	ROCE_GOT_DUPLICATE,
	ROCE_GOT_OUT_OF_ORDER,
	ROCE_GOT_RNR_NAK,
	ROCE_GOT_SEQUENCE_NAK,
	ROCE_NO_BUFFER,
	ROCE_TIMED_OUT,
	ROCE_EVENTS
};

enum roce_drop {
	ROCE_DROP_MALFORMED,
	ROCE_DROP_ICRC,
	ROCE_DROP_NO_GID,
	ROCE_DROP_NO_QP,
	ROCE_DROP_QKEY,
	ROCE_DROPS
};

struct roce_gid {
	bool valid, tagged, v1;
	u16 vlan;
	u8 address[ROCE_GID_SIZE];	/* IPv4 as ::ffff:a.b.c.d */
	u8 mac[ETH_ALEN];
};

/* The source's address, MAC and VLAN are those in the slot when a packet leaves. */
struct roce_path {
	u8 slot;
	u8 address[ROCE_GID_SIZE];
	u8 mac[ETH_ALEN];
	u8 priority, traffic_class, hop_limit;
	u16 udp_port;
	u32 flow_label;
};

struct roce_sgl {
	unsigned int count;
	u64 length;
	struct roce_sge {
		u64 address;
		u32 key, length;
	} entries[ROCE_MAX_SGE];
};

struct roce_send {
	u32 tag;			/* the front end's own */
	enum roce_status status;	/* other than ROCE_OK if the request could not be parsed */
	enum roce_op op;
	bool signaled, solicited, has_immediate;
	bool invalidates;		/* a send that ends the peer's rkey */
	u32 immediate;
	u64 address, swap_or_add, compare;
	u32 rkey;
	struct roce_path path;		/* this and the next line are for UD */
	u32 qpn, qkey;
	u32 inlined;			/* bytes of data, which come before those of the list */
	struct roce_sgl sgl;		/* its length counts both */
	u8 data[ROCE_MAX_INLINE];	/* for ROCE_LOCAL, the front end's own */
};

struct roce_receive {
	u32 tag;
	struct roce_sgl sgl;
};

/* What a receive is completed with. */
struct roce_arrival {
	enum roce_status status;
	enum roce_op op;
	bool solicited, has_immediate, invalidated, ipv6, v1, tagged;
	u32 length, immediate, rkey, source_qpn;
	u16 tci;
	const u8 *data;			/* set if the message was too small to be scattered */
};

struct roce_port;
struct roce_qp;

struct roce_ops {
	struct roce_qp *(*find_qp)(struct roce_port *port, u32 qpn);
	void (*transmit)(struct roce_qp *qp, const u8 *frame, size_t length);

	/* These take the next request off a queue, if there is one. */
	bool (*next_send)(struct roce_qp *qp, struct roce_send *send);
	bool (*next_receive)(struct roce_qp *qp, struct roce_receive *receive);
	void (*complete_send)(struct roce_qp *qp, const struct roce_send *send,
			      enum roce_status status);
	void (*complete_receive)(struct roce_qp *qp, const struct roce_receive *receive,
				 const struct roce_arrival *arrival);

	/* Check that a key allows @access. Then, if @data is set, store it or load it. */
	bool (*use_key)(struct roce_qp *qp, struct roce_sge range, enum roce_access access,
			void *data, bool store);

	/* Carry out a ROCE_LOCAL request, whose turn has come. */
	enum roce_status (*run_local)(struct roce_qp *qp, const struct roce_send *send);
	/* End a key for the peer of @qp. False if the peer may not do that. */
	bool (*invalidate)(struct roce_qp *qp, u32 rkey);
	void (*event)(struct roce_qp *qp, enum roce_event event);
};

struct roce_port {
	const struct roce_ops *ops;
	struct roce_gid gids[ROCE_GIDS];
	LIST_HEAD(roce_members, roce_member) members;
	u64 drops[ROCE_DROPS];

	/* A connected QP answers each mark with a CNP. One that gets a CNP does not slow down. */
	u64 marked;			/* packets that came with ECN's CE */
	u64 cnps_sent, cnps_received;
};

struct roce_qp {
	/* The front end sets these. */
	struct roce_port *port;
	enum roce_transport transport;
	u32 number;			/* as on the wire */
	u32 remote_qpn, qkey, mtu, max_message, send_psn, receive_psn;
	u32 unscattered;		/* a send up to this size is handed over in the arrival */
	enum roce_access access;
	u8 timeout, retries, rnr_retries, rnr_timer;
	bool shares_receives;
	struct roce_path path;

	LIST_ENTRY(roce_qp) link;
	enum roce_state state;
	u64 deadline;

	/* One request is under way at a time. Its packets are counted from send_psn. */
	struct {
		bool busy, backing_off;
		u32 packets, sent, acked;
		u8 retried, rnr_retried;
		struct roce_send send;
	} requester;

	struct {
		enum roce_op op;	/* of the message under way, or ROCE_NOP */
		bool established, complained, holds_receive;
		u32 msn, offset;
		struct roce_sge target;
		struct roce_receive receive;
		unsigned int atomics;
		struct {
			u32 psn;
			u64 original;
		} replay[ROCE_MAX_READS];
	} responder;
};

static inline bool roce_is_ipv4(const u8 *address)
{
	return all_zero(address, 10) && load_be(address + 10, 2) == 0xffff;
}

void roce_qp_add(struct roce_qp *qp);
void roce_qp_remove(struct roce_qp *qp);
void roce_set_state(struct roce_qp *qp, enum roce_state state);
void roce_doorbell(struct roce_qp *qp);

/* roce_leave() returns false if the QP was not a member. */
void roce_join(struct roce_qp *qp, const u8 *group);
bool roce_leave(struct roce_qp *qp, const u8 *group);

/* Returns false if the frame is not RoCE, and so belongs to the network driver. */
bool roce_input(struct roce_port *port, const u8 *frame, size_t length);
void roce_print_drops(const struct roce_port *port, FILE *out);
u64 roce_run_timers(u64 now);

#endif
