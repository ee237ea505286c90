/* SPDX-License-Identifier: MIT */
/* The sender's half of a message. */
#ifndef FABRIC_SEND_H
#define FABRIC_SEND_H

#include "endpoint.h"

/* Takes over the caller's hold. */
void send_start(struct op *op);

/* False if the packet breaks the protocol. */
bool send_on_grant(struct peer *peer, const struct header *grant);

void send_abort(struct peer *peer);

#endif
