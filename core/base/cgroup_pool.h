/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_BASE_CGROUP_POOL_H
#define _KEEL_BASE_CGROUP_POOL_H

#include <linux/cgroup_rdma.h>
#include <linux/mutex.h>

/* Held around each charge and uncharge. The controller serialises those anyway. */
extern struct mutex keel_cgroup_pools_lock;

void keel_cgroup_unregister_with_orphans(struct rdmacg_device *device);

#endif
