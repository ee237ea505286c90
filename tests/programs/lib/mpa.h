/* SPDX-License-Identifier: GPL-2.0 */
/* iWARP's bytes, for a plain TCP socket at end a. It shares no code with the provider. */
#ifndef TESTS_MPA_H
#define TESTS_MPA_H

#include "bytes.h"
#include "cm.h"

#define GREETING_LEN 20
#define REQUEST	"MPA ID Req Frame"
#define REPLY	"MPA ID Rep Frame"

enum { MARKERS = 0x80, CRC = 0x40, REJECT = 0x20, ENHANCED = 0x10 };
enum { TAGGED = 0x8000, LAST = 0x4000, VERSIONS = 0x0140 };
enum { WRITE, READ, RESPONSE, SEND, SEND_INVALIDATE, TERMINATE = 7 };

struct fpdu {
	u16 control;
	u32 stag, queue, msn;
	u64 offset;
	u32 length;
	const void *payload;
};

/* These return the size. @depths are the first four of @length bytes of private data. */
size_t encode_greeting(u8 *out, const char *key, u8 flags, u8 revision, u32 depths, u16 length);
size_t encode_fpdu(const struct fpdu *f, u8 *out);

/* Renews the CRC at the end of a frame. */
void seal_fpdu(u8 *bytes, size_t size);

int dial(struct rdma_cm_id *listener);

#endif
