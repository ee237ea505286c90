/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_ROCE_HOOK_H
#define _KEEL_ROCE_HOOK_H

#include <keel/provider.h>

int roce_add_gid(struct keel_gid *gid, struct net_device *netdev);
int roce_review_gid(struct keel_gid *gid, struct net_device *netdev);
void roce_del_gid(struct keel_gid *gid);

int roce_hooks_init(void);
void roce_hooks_exit(void);

#endif
