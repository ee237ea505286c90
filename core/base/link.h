/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_LINK_H
#define _KEEL_BASE_LINK_H

#include <keel/provider.h>

void keel_link_type_load(const char *name);

/* With keel_devices_lock held for writing. */
struct keel_device *keel_link_add(const char *type, const char *name, struct net_device *netdev);
int keel_link_delete(struct keel_device *dev);

#endif
