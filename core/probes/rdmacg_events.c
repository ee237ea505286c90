// SPDX-License-Identifier: GPL-2.0
/* The rdma cgroup has the file rdma.events. */

#include <linux/cgroup_rdma.h>

size_t probe = offsetof(struct rdma_cgroup, events_file);
