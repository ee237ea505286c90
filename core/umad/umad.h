/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UMAD_H
#define _KEEL_UMAD_H

int keel_umad_init(void);
void keel_umad_exit(void);

#endif
