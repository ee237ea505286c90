// SPDX-License-Identifier: GPL-2.0
/*
 * The names of devices and interfaces are any bytes that someone chose, perhaps
 * in a container, and the kernel's reasons quote them.
 */

#include <stdlib.h>
#include <string.h>

#include "escape.h"

#define REPLACEMENT "\xef\xbf\xbd"	/* U+FFFD */

/* The length of the UTF-8 character at @text; 0 if it is ill-formed or a control character. */
static int printable_length(const char *text)
{
	static const unsigned int least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	unsigned int code;
	int length;

	if (*byte < 0x80)
		return *byte >= ' ' && *byte != 0x7f;
	if (*byte < 0xc0 || *byte >= 0xf8)
		return 0;

	length = 2 + (*byte >= 0xe0) + (*byte >= 0xf0);
	code = *byte & (0x7f >> length);
	for (int i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (byte[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

/* For a terminal: a backslash is doubled, and a byte that is not printable becomes \xNN. */
void print_escaped(FILE *to, const char *text)
{
	while (*text) {
		int length = printable_length(text);

		if (*text == '\\')
			fputc('\\', to);
		if (length)
			fwrite(text, 1, length, to);
		else
			fprintf(to, "\\x%02x", (unsigned char)*text);
		text += length ?: 1;
	}
}

/* For JSON, which cannot hold bytes: one that is not printable becomes U+FFFD. Allocates. */
char *to_unicode(const char *text)
{
	char *copy = malloc(strlen(text) * strlen(REPLACEMENT) + 1), *end = copy;

	if (!copy)
		return NULL;
	while (*text) {
		int length = printable_length(text);

		end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
		text += length ?: 1;
	}
	*end = '\0';
	return copy;
}
