/* SPDX-License-Identifier: GPL-2.0 */
/* The file in which software devices are declared. */
#ifndef KEELCTL_DECLARATION_H
#define KEELCTL_DECLARATION_H

#include <stddef.h>

#define DECLARATIONS_FILE "/etc/keel-devices.conf"

struct declaration {
	char *place;		/* FILE:LINE */
	char *fault;		/* why the line cannot be understood; then there is no more */
	char *name;
	const char *type;	/* as link_type() returns it */
	char *ifname;
};

struct declarations {
	struct declaration *list;
	size_t count;
};

/*
 * A bad line does not end the reading, so that it keeps no other device from coming
 * up at boot. A NULL @path is DECLARATIONS_FILE, which alone may be missing.
 */
struct declarations read_declarations(const char *path);

#endif
