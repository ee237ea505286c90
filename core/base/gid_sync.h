/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_GID_SYNC_H
#define _KEEL_BASE_GID_SYNC_H

#include "interface.h"

/* Under RTNL. */
int keel_gids_sync(struct keel_interface *iface);
void keel_gids_withdraw(struct keel_interface *iface);
void keel_gids_update_mac(struct keel_interface *iface);

#endif
