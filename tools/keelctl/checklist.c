// SPDX-License-Identifier: GPL-2.0

#include <stdlib.h>

#include "checklist.h"
#include "escape.h"
#include "output.h"

/* The marks of what is wrong are the ones that stand out. */
static const struct {
	const char *name;
	const char *mark;
} verdicts[VERDICTS] = {
	[OK]		= { "ok",	"ok" },
	[WARNING]	= { "warning",	"WARNING" },
	[PROBLEM]	= { "problem",	"PROBLEM" },
};

/* A finding is printed when it is known that no advice follows it. */
static struct {
	const char *check;	/* NULL if there is none */
	enum verdict verdict;
	char *fact;
	char *advice;
} last;

static char *next_heading;
static unsigned int totals[VERDICTS];

static void print_line(const char *mark, const char *lead, const char *text)
{
	printf("  %-7s  %s", mark, lead);
	print_escaped(stdout, text);
	putchar('\n');
}

static void put_last(void)
{
	char *whole = last.advice ? sentence("%s; %s", last.fact, last.advice) : NULL;

	put_string("check", last.check);
	put_string("result", verdicts[last.verdict].name);
	put_string("finding", whole ?: last.fact);
	end_record();
	free(whole);
}

static void print_last(void)
{
	print_line(verdicts[last.verdict].mark, "", last.fact);
	if (last.advice)
		print_line("", "-> ", last.advice);
}

static void flush_last(void)
{
	if (!last.check)
		return;
	if (output_is_json())
		put_last();
	else
		print_last();
	totals[last.verdict]++;
	free(last.fact);
	free(last.advice);
	last = (typeof(last)){};
}

void heading(const char *format, ...)
{
	va_list args;

	free(next_heading);
	va_start(args, format);
	next_heading = vsentence(format, args);
	va_end(args);
}

void finding(const char *check, enum verdict verdict, const char *format, ...)
{
	bool is_first = !last.check;
	va_list args;

	flush_last();
	if (next_heading && !output_is_json()) {
		fputs(is_first ? "" : "\n", stdout);
		print_escaped(stdout, next_heading);
		putchar('\n');
	}
	free(next_heading);
	next_heading = NULL;

	last.check = check;
	last.verdict = verdict;
	va_start(args, format);
	last.fact = vsentence(format, args);
	va_end(args);
}

void advice(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	last.advice = vsentence(format, args);
	va_end(args);
}

static const char *plural(unsigned int count)
{
	return count == 1 ? "" : "s";
}

enum status end_checklist(void)
{
	flush_last();
	if (!output_is_json())
		printf("\n%u problem%s, %u warning%s\n", totals[PROBLEM], plural(totals[PROBLEM]),
		       totals[WARNING], plural(totals[WARNING]));
	return totals[PROBLEM] ? STATUS_FAILED : STATUS_OK;
}
