/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_MESSAGE_H
#define _BC_MESSAGE_H

#include "function.h"

/*
 * A failure has a recorded reason. After -ETIMEDOUT the firmware may still carry the message
 * out.
 */
int bc_send_message(struct bc_function *function, enum bc_message_type type,
		    struct bc_message *message, size_t size, void *answer, size_t answer_size);

#define bc_ask(function, type, request, answer) \
	bc_send_message(function, type, &(request).message, sizeof(request), &(answer), \
			sizeof(answer))

/* Tries up to BC_TRIES times. For a message that frees something. */
int bc_retry_message(struct bc_function *function, enum bc_message_type type,
		     struct bc_message *message, size_t size);

#endif
