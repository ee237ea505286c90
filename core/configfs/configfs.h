/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_CONFIGFS_H
#define _KEEL_CONFIGFS_H

#if IS_ENABLED(CONFIG_CONFIGFS_FS)
int keel_configfs_init(void);
void keel_configfs_exit(void);
#else
static inline int keel_configfs_init(void) { return 0; }
static inline void keel_configfs_exit(void) { }
#endif

#endif
