// SPDX-License-Identifier: GPL-2.0
/* A netdev can have a lock of its own, which its driver takes in place of RTNL. */

#include <net/netdev_lock.h>

typeof(netdev_lock_ops) *probe;
