/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_RECEIVE_H
#define _KEEL_ROCE_RECEIVE_H

#include <keel/provider.h>

int roce_add_gid(struct keel_gid *gid, struct net_device *netdev);
void roce_del_gid(struct keel_gid *gid);
int roce_receive_init(void);
void roce_receive_exit(void);

#endif
