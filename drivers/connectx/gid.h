/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CX_GID_H
#define _CX_GID_H

#include "device.h"

int cx_add_gid(struct keel_gid *gid, struct net_device *netdev);
void cx_update_gid(struct keel_gid *gid, struct net_device *netdev);
void cx_del_gid(struct keel_gid *gid);

#endif
