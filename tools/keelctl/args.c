// SPDX-License-Identifier: GPL-2.0
/* Words of the command line. */

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "output.h"

/* Returns the index of the name that @word is, or of the only one that it begins; else -1. */
int match_word(const char *word, const char *const *names)
{
	int found = -1, count = 0;

	for (int i = 0; *word && names[i]; i++) {
		if (!strcmp(word, names[i]))
			return i;
		if (!strncmp(word, names[i], strlen(word))) {
			found = i;
			count++;
		}
	}
	return count == 1 ? found : -1;
}

/* @args are pairs of a keyword and its value. Those of @values that are not given stay NULL. */
void parse_keywords(char **args, const char *const *names, const char **values)
{
	for (; *args; args += 2) {
		int i = match_word(args[0], names);

		if (i < 0)
			die(STATUS_USAGE, "unknown argument \"%s\"; try \"keelctl help\"", args[0]);
		if (!args[1])
			die(STATUS_USAGE, "\"%s\" needs a value", names[i]);
		if (values[i])
			die(STATUS_USAGE, "\"%s\" is given twice", names[i]);
		values[i] = args[1];
	}
}

void parse_nothing(char **args)
{
	static const char *const no_keywords[] = { NULL };

	parse_keywords(args, no_keywords, NULL);
}

unsigned int parse_positive(const char *text, const char *what)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || !value || value > INT_MAX)
		die(STATUS_USAGE, "\"%s\" is not a %s", text, what);
	return value;
}

unsigned int parse_interface(const char *name, const char *what)
{
	unsigned int index = if_nametoindex(name);

	if (!index)
		die(STATUS_USAGE, "there is no %s \"%s\"", what, name);
	return index;
}

/* ADDRESS or, for one whose scope is a link, ADDRESS%INTERFACE. Names are not looked up. */
struct address parse_address(const char *text)
{
	struct address address = { .bytes.s6_addr = { [10] = 0xff, 0xff } };
	const char *percent = strchrnul(text, '%');
	char *bare = checked(strndup(text, percent - text));

	if (!inet_pton(AF_INET, bare, &address.bytes.s6_addr[12]) &&
	    !inet_pton(AF_INET6, bare, &address.bytes))
		die(STATUS_USAGE, "\"%s\" is not an IP address", text);
	if (*percent) {
		if (!IN6_IS_ADDR_LINKLOCAL(&address.bytes) &&
		    !IN6_IS_ADDR_MULTICAST(&address.bytes))
			die(STATUS_USAGE, "%s is not link-local, so it takes no interface", bare);
		address.scope = parse_interface(percent + 1, "interface");
	}
	free(bare);
	return address;
}
