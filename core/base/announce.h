/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_ANNOUNCE_H
#define _KEEL_BASE_ANNOUNCE_H

#include <keel/device.h>

void keel_announce_init(struct keel_port *port);
void keel_announce_new_macs(struct keel_port *port);

#endif
