// SPDX-License-Identifier: GPL-2.0
/* Memory, time and the log. */
#include <stdarg.h>
#include <time.h>

#include "base.h"

FILE *card_log;
unsigned int violations;

void *zalloc(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	if (!memory)
		err(1, "%zu bytes", size);
	return memory;
}

u64 microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void write_line(const char *prefix, const char *format, va_list arguments)
{
	fprintf(card_log, "%s: ", prefix);
	vfprintf(card_log, format, arguments);
	fputc('\n', card_log);
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(__func__, format, arguments);
	va_end(arguments);
}

void violation(const char *format, ...)
{
	va_list arguments;

	violations++;
	va_start(arguments, format);
	write_line(__func__, format, arguments);
	va_end(arguments);
}
