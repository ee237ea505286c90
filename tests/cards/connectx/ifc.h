/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's layouts of firmware commands, in which each bit of a field is a byte of a struct. */
#ifndef CONNECTX_IFC_H
#define CONNECTX_IFC_H

#include <linux/stddef.h>

#include "board/base.h"

#define DECLARE_FLEX_ARRAY(type, name)	__DECLARE_FLEX_ARRAY(type, name)

#include "linux/mlx5/mlx5_ifc.h"

struct field {
	unsigned int offset, width;
};

#define LAYOUT(type)		struct mlx5_ifc_##type##_bits
#define SIZE(type)		(sizeof(LAYOUT(type)) / 8)
#define OFFSET(type, name)	offsetof(LAYOUT(type), name)
#define WIDTH(type, name...)	sizeof(((LAYOUT(type) *)0)->name)
#define FIELD(...)		{ OFFSET(__VA_ARGS__), WIDTH(__VA_ARGS__) }
#define AT(type, p, name)	((u8 *)(p) + OFFSET(type, name) / 8)
#define GET(type, p, name)	get_field(p, (struct field)FIELD(type, name))
#define SET(type, p, name, v)	set_field(p, (struct field)FIELD(type, name), v)

static inline u64 get_field(const u8 *bytes, struct field field)
{
	u64 value = 0;

	for (unsigned int i = field.offset; i < field.offset + field.width; i++)
		value = value << 1 | (bytes[i / 8] >> (7 - i % 8) & 1);
	return value;
}

static inline void set_field(u8 *bytes, struct field field, u64 value)
{
	for (unsigned int i = field.offset + field.width; i-- > field.offset; value >>= 1)
		bytes[i / 8] = (bytes[i / 8] & ~(0x80 >> i % 8)) | (value & 1) << (7 - i % 8);
}

/* Unlike the two above, this takes a field of any width. */
static inline void copy_field(u8 *to, const u8 *from, struct field field)
{
	for (struct field bit = { field.offset, 1 }; field.width--; bit.offset++)
		set_field(to, bit, get_field(from, bit));
}

#endif
