/* SPDX-License-Identifier: GPL-2.0 */
/* Files that people type, as lines of words. */
#ifndef KEELCTL_TEXT_H
#define KEELCTL_TEXT_H

/* @words ends with NULL. It is NULL itself for a line with a zero byte. */
typedef void line_fn(unsigned int line, char **words, void *arg);

#define ZERO_BYTE_FAULT "there is a zero byte; is the file in UTF-16?"

/* A line ends with LF, CRLF or the file. This says what a CR is anywhere else. */
enum lone_cr { CR_ENDS_LINE, CR_IS_SPACE };

/* Calls @fn for each line that has a word. Returns 0, or the errno of opening or reading. */
int read_text(const char *path, enum lone_cr lone_cr, line_fn *fn, void *arg);

#endif
