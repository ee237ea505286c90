/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BC_EVENT_H
#define _BC_EVENT_H

#include "channel.h"

void bc_on_notice(struct bc_notifier *notifier, const struct bc_notice *notice);
void bc_on_event(struct bc_channel *channel, const struct bc_notice *notice);

#endif
