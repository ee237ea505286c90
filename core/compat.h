/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Keel needs of the kernel that it is built for. The code is written for the newest
 * one, and this makes up for what an older one lacks. Include it after the kernel's headers.
 *
 * Distributions backport, so no version is compared: Kbuild defines KERNEL_HAS_NAME as
 * whether probes/name.c compiles.
 */
#ifndef _KEEL_COMPAT_H
#define _KEEL_COMPAT_H

#include "probes/results"

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NET_NS) || !IS_ENABLED(CONFIG_IPV6)
#error "Keel needs a 64-bit kernel with CONFIG_NET_NS and CONFIG_IPV6"
#endif

/* In the user ABI since Linux 6.13, so missing from the oldest headers. */
#define KEEL_NLDEV_RENAME_EVENT 4

#if !KERNEL_HAS_CRC32C
#include <linux/crc32.h>

static inline u32 keel_crc32c(u32 crc, const void *data, size_t length)
{
	return __crc32c_le(crc, data, length);
}

#define crc32c keel_crc32c
#endif

#if !KERNEL_HAS_HRTIMER_SETUP
#include <linux/hrtimer.h>

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *timer),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#if !KERNEL_HAS_NS_REF_READ
#define ns_ref_read(namespace) refcount_read(&(namespace)->ns.count)
#endif

#if !KERNEL_HAS_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

/* What sysfs knows a network namespace by. */
#if KERNEL_HAS_SYSFS_NS_COMMON
#define keel_sysfs_tag_t struct ns_common
#define keel_sysfs_tag(net) (&(net)->ns)
#else
#define keel_sysfs_tag_t void
#define keel_sysfs_tag(net) (net)
#endif

/* Of a node that never moves. */
#if KERNEL_HAS_KERNFS_RCU_PARENT
#define keel_kernfs_parent(node) rcu_dereference_protected((node)->__parent, true)
#else
#define keel_kernfs_parent(node) ((node)->parent)
#endif

#if KERNEL_HAS_RDMACG_INDEX
#define keel_rdmacg_set_index(device, value) ((device)->index = (value))
#else
#define keel_rdmacg_set_index(device, value) ((void)(device), (void)(value))
#endif

#if KERNEL_HAS_NETDEV_LOCK_OPS
#include <net/netdev_lock.h>
#else
#define netdev_lock_ops(netdev) ((void)(netdev))
#define netdev_unlock_ops(netdev) ((void)(netdev))
#endif

#if !KERNEL_HAS_MLX5_GUID_OF_VPORT
#define mlx5_query_nic_vport_node_guid(mdev, vport, other_vport, guid) \
	mlx5_query_nic_vport_node_guid((mdev) + BUILD_BUG_ON_ZERO((vport) || (other_vport)), guid)
#endif

#endif
