// SPDX-License-Identifier: GPL-2.0
/* What the two channels share: requirements, the log, and failures on request. */
#include <stdarg.h>

#include "broadcom.h"

/* The command that is to fail or to wait, on either function. */
static struct {
	const struct handler *handler;
	unsigned int skip, times, failures;
	enum fault fault;
} injection;

bool require(struct command *cmd, bool met, const char *why, ...)
{
	va_list arguments;
	char text[256];

	if (met || cmd->failed)
		return !cmd->failed;
	cmd->failed = true;
	va_start(arguments, why);
	vsnprintf(text, sizeof(text), why, arguments);
	va_end(arguments);
	violation("port %u: %s: %s", cmd->fn->index, cmd->handler->name, text);
	return false;
}

const struct handler *handler_of(const struct handler *table, u16 opcode)
{
	while (table->name && table->opcode != opcode)
		table++;
	return table->name ? table : NULL;
}

const struct handler *handler_named(const struct handler *table, const char *name)
{
	while (table->name && strcmp(table->name, name))
		table++;
	return table->name ? table : NULL;
}

/* Only the RoCE channel can wait. */
bool command_inject(const char *name, enum fault fault, unsigned int skip, unsigned int times)
{
	const struct handler *handler = handler_named(cmdq_handlers, name);

	if (!handler && fault == FAILS)
		handler = handler_named(hwrm_handlers, name);
	injection = (typeof(injection)){ handler, skip, times, .fault = fault };
	return handler;
}

/* Returns how often the command has failed, or 1 if it has waited. */
unsigned int command_relent(void)
{
	unsigned int failures = injection.failures;

	injection = (typeof(injection)){};
	return failures;
}

static bool is_due(const struct handler *handler)
{
	if (handler != injection.handler)
		return false;
	if (!injection.skip)
		return true;
	injection.skip--;
	return false;
}

bool command_waits(const struct handler *handler, bool is_last)
{
	if (injection.fault == FAILS || !is_due(handler))
		return false;
	injection.failures = 1;
	if (injection.fault == STALLS || is_last)
		return true;
	injection.handler = NULL;
	return false;
}

/* A number is printed as such, and anything else as bytes in the order of their addresses. */
static void trace_field(const u8 *in, const struct field *field)
{
	const u8 *bytes = in + field->offset;
	u64 value = 0;

	if (all_zero(bytes, field->size))
		return;
	fprintf(card_log, " %s=", field->name);
	if (field->size <= sizeof(value) && powerof2(field->size)) {
		memcpy(&value, bytes, field->size);
		fprintf(card_log, "%#llx", value);
		return;
	}
	for (size_t i = 0; i < field->size; i++)
		fprintf(card_log, "%02x", bytes[i]);
}

static void trace(const struct command *cmd)
{
	fprintf(card_log, "%s port=%u", cmd->handler->name, cmd->fn->index);
	if (cmd->has_id)
		fprintf(card_log, " object=%#x", cmd->id);
	if (cmd->failed)
		fputs(" failed=1", card_log);
	for (const struct field *field = cmd->handler->in->fields; field->name; field++)
		trace_field(cmd->in, field);
	fputc('\n', card_log);
}

/* A command that destroys runs even if it is to fail, to mark what the driver has to leave. */
void command_run(struct command *cmd)
{
	const struct handler *handler = cmd->handler;

	if (!cmd->failed && injection.failures < injection.times && is_due(handler)) {
		injection.failures++;
		cmd->failed = true;
		cmd->fn->pci.runaway = true;
	}
	if (handler->run && (!cmd->failed || handler->destroys))
		handler->run(cmd);
	if (cmd->failed && cmd->made)
		object_free(cmd->made);
	if (handler->in)
		trace(cmd);
}
