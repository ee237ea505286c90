/* SPDX-License-Identifier: GPL-2.0 */
/* RoCEv2 frames built by hand, and sent from end a's netdev to end b's. */
#ifndef TESTS_FRAME_H
#define TESTS_FRAME_H

#include "end.h"

#define BTH_LEN	12

/* A host beside end a whose address no device has, so that only a tap sees what is sent to it. */
#define PHANTOM		"192.0.2.65"
#define PHANTOM_BITS	0x40

struct frame {
	u8 opcode;
	u8 pad, version;
	u16 pkey;
	u32 qpn, psn;
	bool no_ack;		/* it does not ask for one */
	const union ibv_gid *group;	/* the destination, in place of end b */
	u8 traffic_class;
	u8 body[1400];		/* all between the BTH and the ICRC */
	size_t len;

	/* Damage. The ICRC is right for whatever is sent, unless icrc_error is set. */
	int cut;		/* bytes to take off the end of the BTH and body */
	int udp_len_error;
	u32 icrc_error;
	u8 source_error;	/* flips bits in the last byte of the source address */
};

/* Append a big-endian field, or random bytes, to the body. */
void put_field(struct frame *f, u64 value, int size);
void put_random(struct frame *f, size_t len);
void send_frame(const struct frame *f);

/* As one UDP GSO frame, from an ordinary socket. All but the last have the size of the first. */
void send_batch(const struct frame *frames, int count);
void send_as_batch(const void *bytes, size_t len, int segment_size);

/* Of the first @len bytes of a packet, whose IP header has @ip_len. */
u32 icrc_of(const u8 *ip, size_t ip_len, size_t len);

/* A socket that sees the IP packets that come in on end a's netdev. */
int open_tap(void);

#endif
