/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_NETNS_H
#define _KEEL_BASE_NETNS_H

#include <keel/device.h>

bool keel_netns_shared(void);

/* With keel_devices_lock held for writing. */
int keel_netns_add_device(struct keel_device *dev);
void keel_netns_remove_device(struct keel_device *dev);
void keel_netns_renamed(struct keel_device *dev);
void keel_netns_follow(struct keel_device *dev);
int keel_netns_move(struct keel_device *dev, struct net *net);
int keel_netns_set_shared(bool value);

int keel_netns_init(void);
void keel_netns_exit(void);

#endif
