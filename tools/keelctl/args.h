/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_ARGS_H
#define KEELCTL_ARGS_H

#include <netinet/in.h>

/* As the kernel takes it: IPv4 in its mapped form, and a scope of 0 if there is none. */
struct address {
	struct in6_addr bytes;
	unsigned int scope;
};

int match_word(const char *word, const char *const *names);
void parse_keywords(char **args, const char *const *names, const char **values);
void parse_nothing(char **args);
unsigned int parse_positive(const char *text, const char *what);
unsigned int parse_interface(const char *name, const char *what);
struct address parse_address(const char *text);

#endif
