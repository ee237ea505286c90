/* SPDX-License-Identifier: GPL-2.0 */
/* MPA (RFCs 5044 and 6581), DDP (5041) and RDMAP (5040) as bytes. Nothing here does I/O. */
#ifndef _KEEL_IWARP_WIRE_H
#define _KEEL_IWARP_WIRE_H

#include "fault.h"

/* Each direction of a stream begins with an MPA request or reply: struct iwarp_mpa. */
#define IWARP_MPA_HEADER	20
#define IWARP_IRD_ORD_SIZE	4
#define IWARP_MAX_PRIVATE_DATA	512

/* The empty messages that an initiator can use as its ready-to-receive (RTR) message. */
enum iwarp_rtr {
	IWARP_RTR_READ	= 0x4000,
	IWARP_RTR_WRITE	= 0x8000,
};

#define IWARP_DEPTH_UNSTATED	0x3fff

struct iwarp_mpa {
	bool is_reply;
	bool rejects;
	bool wants_crc;
	bool wants_markers;
	u8 revision;

	bool enhanced;			/* it has the next four */
	bool peer_to_peer;
	u16 rtr;			/* enum iwarp_rtr */
	u16 ord;			/* the reads that the sender may have outstanding */
	u16 ird;			/* and those that it accepts at a time */

	const u8 *data;
	u16 data_length;
};

u32 iwarp_mpa_encode(const struct iwarp_mpa *mpa, u8 *out);
bool iwarp_mpa_decode(struct iwarp_mpa *mpa, const u8 *in, u32 size);

enum iwarp_opcode {
	IWARP_WRITE,
	IWARP_READ_REQUEST,
	IWARP_READ_RESPONSE,
	IWARP_SEND,
	IWARP_SEND_INVALIDATE,
	IWARP_SEND_SOLICITED,
	IWARP_SEND_SOLICITED_INVALIDATE,
	IWARP_TERMINATE,
	IWARP_OPCODES
};

/* An FPDU, called a frame here: one DDP segment with MPA's length and CRC. */
struct iwarp_frame {
	u8 opcode;
	bool last;
	u32 stag;			/* where it goes if tagged, else what it invalidates */
	u32 msn;			/* untagged only */
	u64 offset;			/* within the STag, or the message */
	u32 length;
	const u8 *payload;		/* set by decoding */
};

#define IWARP_MAX_HEADER	20
#define IWARP_CRC_SIZE		4
#define IWARP_MAX_FRAME		(ALIGN(sizeof(__be16) + U16_MAX, 4) + IWARP_CRC_SIZE)

u32 iwarp_header_size(enum iwarp_opcode opcode);
/* The payload goes between the two. They return the size so far. */
u32 iwarp_frame_start(const struct iwarp_frame *frame, u8 *out);
u32 iwarp_frame_finish(u8 *out, u32 size, bool crc);
enum iwarp_fault iwarp_frame_decode(struct iwarp_frame *frame, const u8 *in, u32 size, bool crc);

/* The payload of a read request. */
struct iwarp_read_request {
	__be32 sink_stag;
	__be64 sink_offset;
	__be32 length;
	__be32 source_stag;
	__be64 source_offset;
} __packed;

/* The payload of a terminate message. The headers of the frame at fault may follow. */
struct iwarp_terminate {
	__be16 code;
	__be16 follows;
	u8 headers[IWARP_MAX_HEADER + sizeof(struct iwarp_read_request)];
};

#define IWARP_HAS_DDP_HEADER	0xc000
#define IWARP_HAS_READ_REQUEST	0x2000

u32 iwarp_terminate_fill(struct iwarp_terminate *terminate, enum iwarp_fault fault,
			 const u8 *offender, u32 size);

/*
 * Cuts a stream into its MPA request or reply and its FPDUs. It copies only those that are
 * split.
 */
struct iwarp_framer {
	u8 *buffer;			/* the owner's; an MPA request or reply always fits */
	u32 capacity;
	u32 held;
	u32 wanted;			/* the capacity that it lacks */
	bool mpa_done;
};

struct iwarp_bytes {
	const u8 *data;
	u32 length;
};

int iwarp_framer_next(struct iwarp_framer *framer, struct iwarp_bytes *input,
		      struct iwarp_bytes *unit);
void iwarp_framer_put_back(struct iwarp_framer *framer, struct iwarp_bytes *input,
			   const struct iwarp_bytes *unit);

void iwarp_wire_init(void);
void iwarp_wire_exit(void);

#endif
