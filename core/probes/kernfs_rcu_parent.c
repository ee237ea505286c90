// SPDX-License-Identifier: GPL-2.0
/* The parent of a kernfs node is under RCU, and has another name. */

#include <linux/kernfs.h>

size_t probe = offsetof(struct kernfs_node, __parent);
