/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KEEL_NL_H
#define _KEEL_NL_H

int keel_nl_init(void);
void keel_nl_exit(void);
int keel_iwpm_init(void);
void keel_iwpm_exit(void);
int keel_genl_init(void);
void keel_genl_exit(void);

#endif
