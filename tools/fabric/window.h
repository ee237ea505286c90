/* SPDX-License-Identifier: MIT */
/* Fetching a message that was offered, once a receive has matched it. */
#ifndef FABRIC_WINDOW_H
#define FABRIC_WINDOW_H

#include "endpoint.h"

/* Takes over the caller's hold. */
void window_fetch(struct op *op);

/* False if the packet breaks the protocol. */
bool window_on_write(struct peer *peer, uint32_t number, uint32_t size);
bool window_on_data(struct peer *peer, const struct buffer *packet, uint32_t size);

void window_abort(struct peer *peer);

#endif
