/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command's output is a list of records: a line of "key value" pairs for each,
 * or an array of JSON objects with the same keys.
 */
#ifndef KEELCTL_OUTPUT_H
#define KEELCTL_OUTPUT_H

#include <netinet/in.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "keelctl.h"

void output_use_json(bool pretty);
bool output_is_json(void);
void output_finish(void);

void put_string(const char *key, const char *value);
void put_number(const char *key, uint64_t value);
void put_address(const char *key, const struct in6_addr *address);
void end_record(void);

const char *format_address(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

/* These allocate. */
__printf(1, 2) char *sentence(const char *format, ...);
__printf(1, 0) char *vsentence(const char *format, va_list args);

/* An error message, after which the program goes on, or ends. */
__printf(1, 2) void complain(const char *format, ...);
__printf(2, 3) __noreturn void die(enum status status, const char *format, ...);
void *checked(void *allocation);

#endif
