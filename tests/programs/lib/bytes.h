/* SPDX-License-Identifier: GPL-2.0 */
/* Big-endian fields and CRCs, for what the tests put on the wire by hand. */
#ifndef TESTS_BYTES_H
#define TESTS_BYTES_H

#include "check.h"

/* Returns the end of the field. */
u8 *put_be(u8 *at, u64 value, int size);
u64 get_be(const u8 *at, int size);

u32 crc32(const u8 *bytes, size_t length);
u32 crc32c(const u8 *bytes, size_t length);

#endif
