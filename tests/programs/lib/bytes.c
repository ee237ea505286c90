// SPDX-License-Identifier: GPL-2.0
#include "bytes.h"

u8 *put_be(u8 *at, u64 value, int size)
{
	while (size--)
		*at++ = value >> 8 * size;
	return at;
}

u64 get_be(const u8 *at, int size)
{
	u64 value = 0;

	while (size--)
		value = value << 8 | *at++;
	return value;
}

static u32 crc_by(u32 polynomial, const u8 *bytes, size_t length)
{
	u32 crc = ~0U;

	while (length--) {
		crc ^= *bytes++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
	}
	return ~crc;
}

u32 crc32(const u8 *bytes, size_t length)
{
	return crc_by(0xedb88320, bytes, length);
}

u32 crc32c(const u8 *bytes, size_t length)
{
	return crc_by(0x82f63b78, bytes, length);
}
