/* SPDX-License-Identifier: GPL-2.0 */
/* What keelctl doctor finds: a checklist for people, or a record of JSON for each finding. */
#ifndef KEELCTL_CHECKLIST_H
#define KEELCTL_CHECKLIST_H

#include "keelctl.h"

enum verdict { OK, WARNING, PROBLEM, VERDICTS };

/* The text has it above the next finding, if one follows. */
__printf(1, 2) void heading(const char *format, ...);

/* @check is a word that scripts rely on. The sentence says what is so, and stands alone. */
__printf(3, 4) void finding(const char *check, enum verdict verdict, const char *format, ...);

/* What to do about the last finding. */
__printf(1, 2) void advice(const char *format, ...);

enum status end_checklist(void);

#endif
