/* SPDX-License-Identifier: GPL-2.0 */
/* The files named keel.conf, by which modprobe and the boot choose Keel. */
#ifndef KEELCTL_SWITCH_FILE_H
#define KEELCTL_SWITCH_FILE_H

#include <stdbool.h>

#include "role.h"

/* It hides the file of this name that is installed with Keel, which only holds the cards back. */
#define SWITCH_FILE	"/etc/modprobe.d/keel.conf"
#define SWITCH_FORMAT	2

struct switch_file {
	char *text;		/* NULL if it cannot be read; errno then says why */
	int format;
	bool chosen[CARDS];
	char *added;		/* the lines that keelctl has not written */
};

struct switch_file read_switch_file(void);

/* Whether it has each line that the installed kernels call for. */
bool switch_file_is_complete(const struct switch_file *file);

/* Keeps the lines that people have added, and leaves a file alone if it is right already. */
bool write_switch_files(const bool *chosen);

/* Saves the added lines beside each file, from where write_switch_files() takes them back. */
void remove_switch_files(void);

#endif
