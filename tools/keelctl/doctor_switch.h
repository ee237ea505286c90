/* SPDX-License-Identifier: GPL-2.0 */
/* keelctl doctor's checks of what makes the kernel's own modules load on Keel. */
#ifndef KEELCTL_DOCTOR_SWITCH_H
#define KEELCTL_DOCTOR_SWITCH_H

/* These need no module to be loaded. */
void check_switch(void);

#endif
