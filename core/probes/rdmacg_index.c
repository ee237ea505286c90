// SPDX-License-Identifier: GPL-2.0
/* rdma.max can name a device by its index. */

#include <linux/cgroup_rdma.h>

struct rdmacg_device probe = { .index = 1 };
