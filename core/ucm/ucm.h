/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UCM_H
#define _KEEL_UCM_H

int keel_ucm_init(void);
void keel_ucm_exit(void);

#endif
