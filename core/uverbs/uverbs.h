/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_UVERBS_H
#define _KEEL_UVERBS_H

int keel_uverbs_init(void);
void keel_uverbs_exit(void);

#endif
