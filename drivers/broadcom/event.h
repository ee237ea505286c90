/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_EVENT_H
#define _BC_EVENT_H

#include "channel.h"

void bc_handle_nqe(struct bc_nq *nq, const struct bc_nqe *nqe);
void bc_handle_async_event(struct bc_channel *channel, const struct bc_nqe *nqe);

#endif
