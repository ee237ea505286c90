// SPDX-License-Identifier: GPL-2.0
/* Records as text or as JSON, and error messages. */

#include <arpa/inet.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdlib.h>

#include "escape.h"
#include "output.h"

static struct json_object *records;	/* NULL for text */
static struct json_object *record;
static int json_flags = JSON_C_TO_STRING_NOSLASHESCAPE;
static bool in_line;

static __printf(1, 0) void print_error(const char *format, va_list args)
{
	char *message;
	bool formatted = vasprintf(&message, format, args) >= 0;

	fflush(stdout);
	fputs("keelctl: ", stderr);
	print_escaped(stderr, formatted ? message : "out of memory");
	fputc('\n', stderr);
	if (formatted)
		free(message);
}

void complain(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_error(format, args);
	va_end(args);
}

void die(enum status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_error(format, args);
	va_end(args);
	exit(status);
}

char *vsentence(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *sentence(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vsentence(format, args);
	va_end(args);
	return text;
}

void *checked(void *allocation)
{
	if (!allocation)
		die(STATUS_FAILED, "out of memory");
	return allocation;
}

void output_use_json(bool pretty)
{
	records = checked(json_object_new_array());
	if (pretty)
		json_flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
}

bool output_is_json(void)
{
	return records;
}

void output_finish(void)
{
	if (!records)
		return;
	puts(checked((char *)json_object_to_json_string_ext(records, json_flags)));
	json_object_put(records);
	records = NULL;
}

static void add_member(const char *key, struct json_object *value)
{
	if (!record)
		record = checked(json_object_new_object());
	if (json_object_object_add(record, key, checked(value)))
		die(STATUS_FAILED, "out of memory");
}

static void print_key(const char *key)
{
	printf("%s%s ", in_line ? " " : "", key);
	in_line = true;
}

void put_string(const char *key, const char *value)
{
	if (records) {
		char *text = checked(to_unicode(value));

		add_member(key, json_object_new_string(text));
		free(text);
	} else {
		print_key(key);
		print_escaped(stdout, value);
	}
}

void put_number(const char *key, uint64_t value)
{
	if (records) {
		add_member(key, json_object_new_uint64(value));
	} else {
		print_key(key);
		printf("%llu", (unsigned long long)value);
	}
}

const char *format_address(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr[12], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

void put_address(const char *key, const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN];

	put_string(key, format_address(address, text));
}

void end_record(void)
{
	if (in_line)
		putchar('\n');
	if (record && json_object_array_add(records, record))
		die(STATUS_FAILED, "out of memory");
	in_line = false;
	record = NULL;
}
