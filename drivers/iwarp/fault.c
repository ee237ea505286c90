// SPDX-License-Identifier: GPL-2.0

#include "device.h"
#include "fault.h"

#define FAULT(name, counter, reason, ...) \
	[IWARP_##name] = { reason, IWARP_DROP_##counter, __VA_ARGS__ }

/* The texts also describe TERMINATE messages that the peer sends, so they name neither side. */
const struct iwarp_fault_info iwarp_faults[IWARP_FAULTS] = {
	FAULT(BAD_CRC,		 BAD_CRC,    "a frame has a bad CRC", 0x2002),
	FAULT(MALFORMED,	 MALFORMED,  "a frame is malformed", 0x02ff),
	FAULT(BAD_DDP_VERSION,	 MALFORMED,  "DDP's version is not 1", 0x1206, 0x1104),
	FAULT(BAD_RDMAP_VERSION, MALFORMED,  "RDMAP's version is not 1", 0x0205),
	FAULT(BAD_OPCODE,	 MALFORMED,  "a frame has a bad opcode", 0x0206),
	FAULT(BAD_QUEUE,	 MALFORMED,  "a frame is for the wrong queue", 0x1201),
	FAULT(BAD_MSN,		 SEQUENCE,   "a message is out of sequence", 0x1203),
	FAULT(BAD_OFFSET,	 SEQUENCE,   "a frame is out of sequence", 0x1204),
	FAULT(BAD_RESPONSE,	 SEQUENCE,   "a read response fits no request", 0x0207),
	FAULT(NO_RECEIVE,	 NO_RECEIVE, "a send found no receive posted", 0x1202),
	FAULT(TOO_LONG,		 TOO_LONG,   "a send is longer than its receive", 0x1205),
	FAULT(TOO_MANY_READS,	 SEQUENCE,   "more reads are asked than were agreed", 0x1202),
	FAULT(BAD_STAG,		 ACCESS,     "a key is unknown", 0x0100, 0x1100),
	FAULT(BAD_DOMAIN,	 ACCESS,     "a key is of another PD", 0x0103, 0x1102),
	FAULT(BAD_RANGE,	 ACCESS,     "a range is outside its key's", 0x0101, 0x1101),
	FAULT(BAD_ACCESS,	 ACCESS,     "a key does not grant the access", 0x0102),
	FAULT(BAD_INVALIDATION,	 ACCESS,     "a key cannot be invalidated", 0x0109),
	FAULT(STALLED,		 STALLED,    "a message or a read was left unfinished", 0x2001),
	FAULT(BAD_DEPTH,	 MALFORMED,  "the responder wants too many reads", 0x2006),
	FAULT(NO_RTR,		 MALFORMED,  "no ready-to-receive message suits both", 0x2007),
	FAULT(LOCAL_FAULT,	 LOCAL,      "a work request has failed", 0x0000),
};

const char *iwarp_code_name(u16 code)
{
	for (int fault = IWARP_NO_FAULT + 1; fault < IWARP_FAULTS; fault++) {
		const struct iwarp_fault_info *info = &iwarp_faults[fault];

		if (code == info->code || (code && code == info->tagged_code))
			return info->reason;
	}
	return "no more is known";
}
