/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_GUID_H
#define _KEEL_BASE_GUID_H

#include <keel/device.h>

int keel_guid_make_unique(struct keel_device *dev, const struct net_device *netdev);

#endif
