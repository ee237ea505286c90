/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_MAC_FILTER_H
#define _KEEL_BASE_MAC_FILTER_H

#include "interface.h"

/* Under RTNL. */
bool keel_mac_filter_is_current(const struct keel_interface *iface);
int keel_mac_filter_update(struct keel_interface *iface);
void keel_mac_filter_remove(struct keel_interface *iface);

#endif
