/* SPDX-License-Identifier: GPL-2.0 */
/* Small files, as sysfs has them. What these return is the caller's to free. */
#ifndef KEELCTL_FILE_H
#define KEELCTL_FILE_H

#include <stdbool.h>

#include "keelctl.h"

#define DEVICES "/sys/class/infiniband"

__printf(1, 2) bool file_exists(const char *format, ...);

/* The first line; empty if the file cannot be read. */
__printf(1, 2) char *read_line(const char *format, ...);
__printf(1, 2) long read_number(const char *format, ...);

/* All of it, up to any zero byte; or NULL, with errno set. */
char *read_file(const char *path);

/* Calls @fn with each name in the directory, in order. One that is missing has none. */
__printf(3, 4) void visit_names(void (*fn)(const char *name, void *arg), void *arg,
				const char *format, ...);

#endif
