/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_ESCAPE_H
#define KEELCTL_ESCAPE_H

#include <stdio.h>

void print_escaped(FILE *to, const char *text);
char *to_unicode(const char *text);

#endif
