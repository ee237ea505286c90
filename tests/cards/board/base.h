/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of an emulated card uses. A card is one thread, so nothing is locked. */
#ifndef CARD_BASE_H
#define CARD_BASE_H

#include <err.h>
#include <linux/const.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;

#define BIT(n)				_BITUL(n)
#define BIT_ULL(n)			_BITULL(n)
#define ARRAY_SIZE(a)			(sizeof(a) / sizeof(*(a)))
#define container_of(p, type, member)	((void *)(p) - offsetof(type, member))
#define __printf(a, b)			__attribute((format(printf, a, b)))

#define NEVER				(~0ULL)

static inline u64 load_be(const void *from, size_t bytes)
{
	u64 value = 0;

	for (size_t i = 0; i < bytes; i++)
		value = value << 8 | ((const u8 *)from)[i];
	return value;
}

static inline void store_be(void *to, size_t bytes, u64 value)
{
	for (; bytes--; value >>= 8)
		((u8 *)to)[bytes] = value;
}

static inline bool all_zero(const u8 *bytes, size_t count)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, count - 1);
}

void *zalloc(size_t size);
u64 microseconds(void);

extern FILE *card_log;
extern unsigned int violations;

/* Both write a line to the log. A violation is a driver's breach of the card's contract. */
__printf(1, 2) void note(const char *format, ...);
__printf(1, 2) void violation(const char *format, ...);

#endif
