/* SPDX-License-Identifier: GPL-2.0 */
/* On older kernels only the crypto API reaches the CPU's instructions for a 32-bit CRC. */
#ifndef _KEEL_SOFT_CRC_H
#define _KEEL_SOFT_CRC_H

#include <crypto/hash.h>
#include <linux/crc32.h>

#include "compat.h"

/* Below this, saving the vector registers costs more than they gain. */
#define SOFT_WORTH_ACCELERATING 256

typedef u32 soft_crc_fn(u32 crc, const void *data, size_t length);

/* NULL if there is none, or no need of one. crypto_free_shash() takes either. */
struct crypto_shash *soft_crc_open(const char *name, soft_crc_fn *plain);
u32 soft_crc_accelerate(struct crypto_shash *accelerator, u32 crc, const void *data, u32 length);

static __always_inline u32 soft_crc_extend(struct crypto_shash *accelerator, soft_crc_fn *plain,
					   u32 crc, const void *data, u32 length)
{
	if (accelerator && length >= SOFT_WORTH_ACCELERATING)
		return soft_crc_accelerate(accelerator, crc, data, length);
	return plain(crc, data, length);
}

/* The type of crc32_le() itself differs between kernels. */
static inline u32 soft_crc32(u32 crc, const void *data, size_t length)
{
	return crc32_le(crc, data, length);
}

#endif
