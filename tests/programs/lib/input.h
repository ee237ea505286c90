/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of the cards' providers share: spoilt requests, and doorbells. All on end a. */
#ifndef TESTS_INPUT_H
#define TESTS_INPUT_H

#include <sys/mman.h>

#include "pair.h"
#include "raw.h"

#define UNMAPPED	0x10000
#define KERNEL		0xffffffff81000000

/* The core's requests end in flexible arrays, so they cannot simply be members. */
#define REQUEST(name, core_type, own_type)				\
	struct name {							\
		u64 core[sizeof(struct core_type) / sizeof(u64)];	\
		struct own_type own;					\
	}

struct spoiler {
	struct field field;
	u64 value;
	int err;
};

#define SPOIL(type, member, value, err) { FIELD(struct type, own.member), value, err }

u64 memory(size_t size);
u64 pinned(void);
int open_device_file(void);
int submit(int fd, u32 command, const void *in, size_t size);
void try_each(int fd, u32 command, const void *good, size_t size, const struct spoiler *rows,
	      size_t count);

/* Offsets in the device's file are in pages. */
void *map(off_t page, size_t size, int protection, int flags);
void check_doorbell_mapping(off_t page);

/* @create_cq asks for a CQ in the two pages at its argument, and returns 0 or an errno. */
void check_removal(const char *module, off_t doorbell_page, int (*create_cq)(u64 buffer));

void iovas(void);

#endif
