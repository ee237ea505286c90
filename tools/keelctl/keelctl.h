/* SPDX-License-Identifier: GPL-2.0 */
/* What keelctl's commands have in common. Anything that fails ends the program. */
#ifndef KEELCTL_H
#define KEELCTL_H

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define __printf(a, b)	__attribute((format(printf, a, b)))
#define __noreturn	__attribute((noreturn))

enum status {
	STATUS_OK,
	STATUS_USAGE,
	STATUS_FAILED,
};

struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	/* @args are the words after the name, up to a NULL. */
	enum status (*run)(char **args);
};

extern const struct command devices_command, disable_command, doctor_command, enable_command,
			    gids_command, job_command, portmap_command, resolve_command,
			    version_command, why_command;

#endif
