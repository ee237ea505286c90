/* SPDX-License-Identifier: GPL-2.0 */
/* The reasons to terminate a stream, each with its TERMINATE code and its text for the owner. */
#ifndef _KEEL_IWARP_FAULT_H
#define _KEEL_IWARP_FAULT_H

#include <linux/types.h>

enum iwarp_fault {
	IWARP_NO_FAULT,
	IWARP_BAD_CRC,
	IWARP_MALFORMED,
	IWARP_BAD_DDP_VERSION,
	IWARP_BAD_RDMAP_VERSION,
	IWARP_BAD_OPCODE,
	IWARP_BAD_QUEUE,
	IWARP_BAD_MSN,
	IWARP_BAD_OFFSET,
	IWARP_BAD_RESPONSE,
	IWARP_NO_RECEIVE,
	IWARP_TOO_LONG,
	IWARP_TOO_MANY_READS,
	IWARP_BAD_STAG,
	IWARP_BAD_DOMAIN,
	IWARP_BAD_RANGE,
	IWARP_BAD_ACCESS,
	IWARP_BAD_INVALIDATION,
	IWARP_STALLED,
	IWARP_BAD_DEPTH,
	IWARP_NO_RTR,
	IWARP_LOCAL_FAULT,
	IWARP_FAULTS
};

/* A code is 4 bits of layer, 4 of type, and 8 of the error itself. */
#define IWARP_CODE_KIND(code)	((code) >> 8)
#define IWARP_REMOTE_PROTECTION	0x01

struct iwarp_fault_info {
	const char *reason;
	u8 counter;			/* enum iwarp_counter */
	u16 code;
	u16 tagged_code;		/* where a tagged frame has another */
};

extern const struct iwarp_fault_info iwarp_faults[IWARP_FAULTS];

const char *iwarp_code_name(u16 code);

#endif
