/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_VLAN_H
#define _KEEL_BASE_VLAN_H

#include <keel/card.h>

struct keel_gid *keel_vlan_gid_get(struct keel_port *port, const struct in6_addr *addr, int vlan,
				   enum keel_gid_type type);
u8 keel_vlan_priority(const struct keel_gid *gid, u8 traffic_class);

#endif
