/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_CHANNEL_H
#define _BC_CHANNEL_H

#include "nq.h"

/* The queue of commands to the RoCE firmware, and the ring of its replies and events. */
struct bc_channel {
	struct bc_function *function;
	void (*event)(struct bc_channel *channel, const struct bc_nqe *nqe);

	/* The rest is channel.c's. */
	void __iomem *mailbox;
	struct bc_memory *queue;
	struct bc_nq replies;	/* its lock guards awaited */
	struct bc_call *awaited;

	struct mutex lock;		/* one command at a time, and the rest; nests innermost */
	struct bc_memory *answer;
	u16 produced;
	u16 cookie;
	bool used;
	unsigned int timeouts;		/* commands in a row that got no reply */
};

struct bc_call {
	enum bc_opcode opcode;
	void *command;
	size_t size;
	struct bc_header *header;	/* if it is not the start of the command */
	void *answer;			/* for a query; untouched by a failure */
	size_t answer_size;
	struct bc_nqe reply;
	struct completion replied;
};

/* bc_channel_close() follows even if opening fails. */
int bc_channel_open(struct bc_channel *channel);
void bc_channel_close(struct bc_channel *channel, bool in_use);

/*
 * A failure has a recorded reason. Only -EREMOTEIO and -ENOMEM mean that the firmware did
 * nothing.
 */
int bc_call(struct bc_channel *channel, struct bc_call *call);
int bc_call_retrying(struct bc_channel *channel, struct bc_call *call);

static inline bool bc_outcome_unknown(int err)
{
	return err && err != -EREMOTEIO && err != -ENOMEM;
}

/* These take the structures themselves, for their sizes. */
#define BC_CALL(code, request) \
	(&(struct bc_call){ .opcode = code, .command = &(request), .size = sizeof(request) })

#define bc_query(channel, code, request, result) \
	bc_call(channel, &(struct bc_call){ .opcode = code, .command = &(request),	\
					    .size = sizeof(request), .answer = &(result), \
					    .answer_size = sizeof(result) })

#endif
