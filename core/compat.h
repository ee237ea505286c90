/* SPDX-License-Identifier: GPL-2.0 */
/* What Keel needs of the kernel that it is built for. */
#ifndef _KEEL_COMPAT_H
#define _KEEL_COMPAT_H

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NET_NS) || !IS_ENABLED(CONFIG_IPV6)
#error "Keel needs a 64-bit kernel with CONFIG_NET_NS and CONFIG_IPV6"
#endif

/* In the user ABI since Linux 6.13, so missing from the oldest headers. */
#define KEEL_NLDEV_RENAME_EVENT 4

#endif
