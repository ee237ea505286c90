/* SPDX-License-Identifier: GPL-2.0 */
/* The device file that an input of commands or methods works on, and what it has made there. */
#ifndef FUZZ_VERBS_FILE_H
#define FUZZ_VERBS_FILE_H

#include "command.h"		/* libkeel's builder of methods */
#include "lib/raw.h"
#include "util.h"

#define EX(name)	(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name)
#define SIZE(name)	sizeof(struct ib_uverbs_##name)
#define PROVIDER_ROOM	32

enum kind { PD, CQ, QP, SRQ, MR, MW, AH, CHANNEL, JOB, JKEY, JOB_FD, KINDS };

struct object {
	u32 handle;
	u8 type, state;			/* of a QP */
};

/* All that the kernel is told the address of. The reply comes last, before a hole. */
extern struct verbs_memory {
	u8 region[4 * PAGE];
	u8 request[PAGE];
	u8 inputs[8][512];
	u64 provider_reply[PROVIDER_ROOM / sizeof(u64)];
	union {
		u32 handle;
		u8 bytes[PAGE];
	} reply;
} *verbs_memory;

extern int verbs_fd;

void set_up_verbs_file(void);
void open_verbs_file(void);
void close_verbs_file(void);

struct object *remember(enum kind kind, u32 handle);
void forget(enum kind kind, const struct object *object);

/* Mostly the latest of its kind. If there is none, @create makes one first. */
struct object *some_object(enum kind kind, void (*create)(void));

/* These spoil what they send, and return whether it was accepted all the same. */
bool send_command(u32 command, const void *in, size_t in_size, size_t out_size);
bool send_method(struct method *method);
void add_bytes(struct method *method, u16 id, const void *bytes, size_t size);

/* What a method has put in the place of an attribute's data. */
u64 new_handle(u16 id);

/* From commands.c. */
void get_context(void);
void alloc_pd(void);
void create_cq(void);
void modify_qp(void);
void ask_qp(void);
void destroy(void);
void map_ring(void);
void doorbell(void);
struct ib_uverbs_ah_attr some_path(void);

#endif
