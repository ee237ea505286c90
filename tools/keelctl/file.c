// SPDX-License-Identifier: GPL-2.0

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "file.h"
#include "output.h"

#define format_path(path) do {				\
	va_list args;					\
							\
	va_start(args, format);				\
	vsnprintf(path, PATH_MAX, format, args);	\
	va_end(args);					\
} while (0)

bool file_exists(const char *format, ...)
{
	char path[PATH_MAX];

	format_path(path);
	return !access(path, F_OK);
}

char *read_line(const char *format, ...)
{
	char path[PATH_MAX], line[256] = "";
	FILE *file;

	format_path(path);
	file = fopen(path, "re");
	if (file) {
		if (!fgets(line, sizeof(line), file))
			*line = 0;
		fclose(file);
	}
	return checked(strndup(line, strcspn(line, "\n")));
}

long read_number(const char *format, ...)
{
	char path[PATH_MAX], *line;
	long number;

	format_path(path);
	line = read_line("%s", path);
	number = strtol(line, NULL, 10);
	free(line);
	return number;
}

char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;
	int err = 0;

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) < 0) {
		err = feof(file) ? 0 : errno;
		free(text);
		text = err ? NULL : checked(strdup(""));
	}
	fclose(file);
	errno = err;
	return text;
}

void visit_names(void (*fn)(const char *name, void *arg), void *arg, const char *format, ...)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count;

	format_path(path);
	count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") && strcmp(entries[i]->d_name, ".."))
			fn(entries[i]->d_name, arg);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}
