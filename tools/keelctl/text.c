// SPDX-License-Identifier: GPL-2.0
/*
 * Spaces, tabs and commas separate words. # starts a comment, and so does a semicolon
 * that begins a line. Later in a line it could be meant to separate, so it is left in
 * its word for the caller to refuse.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "text.h"

#define SEPARATORS " \t\f\v,"

struct reader {
	struct line line;
	line_fn *fn;
	void *arg;
};

/* What editors and web pages put in without showing it. */
static const char *const blanks[] = {
	"\xef\xbb\xbf",	/* a byte order mark; on any line, since files get concatenated */
	"\xc2\xa0",	/* a no-break space */
	"\xe2\x80\xaf",	/* a narrow one */
	"\xe2\x80\x8b",	/* a zero-width space */
	"\x1a",		/* DOS's end of file */
};

static void cut_comment(char *text)
{
	char *comment = text + strspn(text, SEPARATORS);

	if (*comment != ';')
		comment += strcspn(comment, "#");
	*comment = '\0';
}

static void deliver(struct reader *reader, char **words)
{
	reader->line.words = words;
	reader->fn(&reader->line, reader->arg);
	reader->line.after_cr = true;
}

static void split_line(struct reader *reader, char *text, size_t length)
{
	char **words, *rest;
	size_t count = 0;

	reader->line.number++;
	if (strlen(text) != length) {
		deliver(reader, NULL);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
		for (char *at = text; (at = strstr(at, blanks[i]));)
			memset(at, ' ', strlen(blanks[i]));
	}
	cut_comment(text);
	words = checked(calloc(length / 2 + 2, sizeof(*words)));
	while ((words[count] = strtok_r(count ? NULL : text, SEPARATORS, &rest)))
		count++;
	if (count)
		deliver(reader, words);
	free(words);
}

int read_text(const char *path, line_fn *fn, void *arg)
{
	struct reader reader = { .fn = fn, .arg = arg };
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;
	ssize_t length;
	int err;

	if (!file)
		return errno;
	while ((length = getline(&text, &room, file)) >= 0) {
		char *start = text, *end = text + length, *cr;

		while (end > start && (end[-1] == '\n' || end[-1] == '\r'))
			*--end = '\0';
		reader.line.after_cr = false;
		while ((cr = memchr(start, '\r', end - start))) {
			*cr = '\0';
			split_line(&reader, start, cr - start);
			start = cr + 1;
		}
		split_line(&reader, start, end - start);
	}
	err = feof(file) ? 0 : errno;
	free(text);
	fclose(file);
	return err;
}
