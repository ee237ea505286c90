/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_MESSAGE_H
#define _BC_MESSAGE_H

#include "function.h"

/* A refusal. It is -ETIMEDOUT if the firmware may have done, or may yet do, what was asked. */
int bc_send_message(struct bc_function *function, enum bc_message_type type,
		    struct bc_message *message, size_t size, void *answer, size_t answer_size);

#define bc_ask(function, type, request, answer) \
	bc_send_message(function, type, &(request).message, sizeof(request), &(answer), \
			sizeof(answer))

/* For a message that frees something. */
int bc_insist(struct bc_function *function, enum bc_message_type type, struct bc_message *message,
	      size_t size);

#endif
