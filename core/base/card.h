/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_CARD_H
#define _KEEL_BASE_CARD_H

#include <keel/card.h>

struct keel_gid *keel_card_gid_get(struct keel_port *port, const struct in6_addr *addr, int vlan);
u8 keel_card_priority(const struct keel_gid *gid, u8 traffic_class);

#endif
