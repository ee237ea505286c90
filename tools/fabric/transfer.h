/* SPDX-License-Identifier: MIT */
/* An RMA read or write, which the kernel carries out a piece at a time. */
#ifndef FABRIC_TRANSFER_H
#define FABRIC_TRANSFER_H

#include "endpoint.h"

/* Takes over the caller's hold. */
void transfer_start(struct op *op);
void transfer_continue(struct op *op);

#endif
