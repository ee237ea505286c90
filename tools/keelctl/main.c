// SPDX-License-Identifier: GPL-2.0
/* The options, and the choice of a command. */

#include <stdio.h>
#include <string.h>

#include "args.h"
#include "output.h"

static const struct command *const commands[] = {
	&resolve_command, &gids_command, &why_command, &portmap_command, &job_command,
	&devices_command, &doctor_command, &enable_command, &disable_command, &version_command,
};

static void print_usage(FILE *to)
{
	fputs("Usage: keelctl [ -j[son] ] [ -p[retty] ] COMMAND\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %s%s\n      %s\n", commands[i]->name, commands[i]->arguments,
			commands[i]->summary);
}

/* Returns the command and its arguments, or NULL if an option asks for help. */
static char **parse_options(char **args)
{
	enum { JSON, PRETTY, HELP, VERSION };
	static const char *const names[] = { "json", "pretty", "help", "version", NULL };
	bool json = false, pretty = false, version = false;

	for (; *args && **args == '-'; args++) {
		switch (match_word(*args + ((*args)[1] == '-' ? 2 : 1), names)) {
		case JSON:
			json = true;
			break;
		case PRETTY:
			pretty = true;
			break;
		case HELP:
			return NULL;
		case VERSION:
			version = true;
			break;
		default:
			die(STATUS_USAGE, "unknown option \"%s\"; try \"keelctl help\"", *args);
		}
	}
	if (json)
		output_use_json(pretty);
	if (version) {
		parse_nothing(args);
		/* An option's own place is free to hold the command that it stands for. */
		*--args = "version";
	}
	return args;
}

/* Returns NULL for "help". */
static const struct command *find_command(const char *word)
{
	const char *names[ARRAY_SIZE(commands) + 2] = { "help" };
	int found;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		names[i + 1] = commands[i]->name;
	found = match_word(word, names);
	if (found < 0)
		die(STATUS_USAGE, "unknown command \"%s\"; try \"keelctl help\"", word);
	return found ? commands[found - 1] : NULL;
}

static enum status dispatch(char **args)
{
	const struct command *command = args ? find_command(args[0]) : NULL;
	enum status status = STATUS_OK;

	if (!command) {
		print_usage(stdout);
	} else if (args[1] && !strcmp(args[1], "help")) {
		printf("Usage: keelctl %s%s\n", command->name, command->arguments);
	} else {
		status = command->run(args + 1);
		output_finish();
	}
	return status;
}

int main(int argc, char **argv)
{
	char **args = parse_options(argv + (argc > 0));
	enum status status;

	if (args && !*args) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	status = dispatch(args);
	if (fflush(stdout) || ferror(stdout))
		die(STATUS_FAILED, "cannot write the output: %m");
	return status;
}
