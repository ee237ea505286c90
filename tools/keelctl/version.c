// SPDX-License-Identifier: GPL-2.0
/* keelctl version: this program's, and those of Keel's modules that are loaded. */

#include <stdio.h>
#include <stdlib.h>

#include "args.h"
#include "file.h"
#include "module.h"
#include "output.h"
#include "role.h"
#include "version.h"

const char keelctl_version[] = KEEL_VERSION;

char *module_version(const char *name)
{
	if (!file_exists("/sys/module/%s/version", name))
		return sentence("unknown");
	return read_line("/sys/module/%s/version", name);
}

static void show_version(const char *name, const char *version)
{
	if (!output_is_json()) {
		printf("%s %s\n", name, version);
		return;
	}
	put_string("name", name);
	put_string("version", version);
	end_record();
}

static enum status run(char **args)
{
	struct modules loaded = loaded_over(KEEL_CORE);

	parse_nothing(args);
	show_version("keelctl", keelctl_version);
	for (size_t i = loaded.count; i--;) {
		char *version;

		if (role_of(loaded.names[i]) == ROLE_CONSUMER)
			continue;
		version = module_version(loaded.names[i]);
		show_version(loaded.names[i], version);
		free(version);
	}
	return STATUS_OK;
}

const struct command version_command = {
	.name		= "version",
	.arguments	= "",
	.summary	= "print the versions of this program and of the loaded modules",
	.run		= run,
};
