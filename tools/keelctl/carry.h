/* SPDX-License-Identifier: GPL-2.0 */
/* Carrying the software devices of every network namespace over from one stack to the other. */
#ifndef KEELCTL_CARRY_H
#define KEELCTL_CARRY_H

/* Before the old stack is unloaded. */
void remember_links(void);

/* Makes those again that are not there, and says which of them are not as they were. */
void restore_links(void);

#endif
