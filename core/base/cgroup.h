/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_CGROUP_H
#define _KEEL_BASE_CGROUP_H

#include <keel/provider.h>

#ifdef CONFIG_CGROUP_RDMA
void keel_cgroup_add(struct keel_device *dev);
void keel_cgroup_remove(struct keel_device *dev);
int keel_cgroup_charge(struct keel_object *obj);
void keel_cgroup_uncharge(struct keel_object *obj);
#else
static inline void keel_cgroup_add(struct keel_device *dev) { }
static inline void keel_cgroup_remove(struct keel_device *dev) { }
static inline int keel_cgroup_charge(struct keel_object *obj) { return 0; }
static inline void keel_cgroup_uncharge(struct keel_object *obj) { }
#endif

#endif
