/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_SYSFS_H
#define _KEEL_SYSFS_H

int keel_sysfs_init(void);
void keel_sysfs_exit(void);

#endif
