/* SPDX-License-Identifier: GPL-2.0 */
/* Files that people type, as lines of words. */
#ifndef KEELCTL_TEXT_H
#define KEELCTL_TEXT_H

#include <stdbool.h>

struct line {
	unsigned int number;
	char **words;		/* ends with NULL, and is NULL itself if there is a zero byte */
	bool after_cr;		/* only bare CRs have come since the last line with a word */
};

typedef void line_fn(const struct line *line, void *arg);

#define ZERO_BYTE_FAULT "there is a zero byte; is the file in UTF-16?"

/*
 * Calls @fn for each line that has a word. A line ends with LF, CRLF, CR or the file.
 * Returns 0, or the errno of opening or reading.
 */
int read_text(const char *path, line_fn *fn, void *arg);

#endif
