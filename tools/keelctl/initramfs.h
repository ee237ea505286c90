/* SPDX-License-Identifier: GPL-2.0 */
/* An initramfs has its own copies of modprobe.d and of the modules, which can fall behind. */
#ifndef KEELCTL_INITRAMFS_H
#define KEELCTL_INITRAMFS_H

#include <stdbool.h>

#define UPDATE_INITRAMFS "update-initramfs -u -k all"

/* Whether initramfs-tools is there, with Keel's hook. */
bool can_update_initramfs(void);

/* The mark lasts until update_initramfs() succeeds, so that a "disable" can be tried again. */
void mark_initramfs_outdated(void);
bool initramfs_is_marked(void);

/*
 * The path of an image that is older than SWITCH_FILE or than its kernel's Keel, or NULL.
 * On a host that is not enabled, of one that is older than the mark.
 */
const char *find_stale_initramfs(void);

/* Does nothing if it cannot. Returns false only if it has failed, and has then said so. */
bool update_initramfs(void);

#endif
