/* SPDX-License-Identifier: MIT */
/* Which receive gets which message. Both are taken in order. */
#ifndef FABRIC_MATCH_H
#define FABRIC_MATCH_H

#include "message.h"

/* These take over the caller's hold. */
void match_receive(struct op *op);
void match_peek(struct op *op);
void match_claimed(struct op *op);

void match_ahead(struct message *message);
void match_message(struct message *message);
void match_cancel(struct endpoint *ep, void *context);
void match_abort(struct endpoint *ep);
void match_forget(struct endpoint *ep);

#endif
