/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_DEVICES_H
#define KEELCTL_DEVICES_H

#include "declaration.h"
#include "interface.h"
#include "keelctl.h"
#include "link.h"

enum device_state {
	DEVICE_PRESENT,
	DEVICE_WAITING,		/* its interface is not there */
	DEVICE_MISSING,		/* it could be made */
	DEVICE_BLOCKED,		/* by another device, which has its name or its place */
};

/* For DEVICE_BLOCKED, *@reason is a sentence that names the other device. */
enum device_state state_of(const struct declaration *wanted, const struct interfaces *interfaces,
			   const struct links *links, char **reason);

/*
 * Makes the devices of the file at @path that are missing, or only those of one
 * interface, and says on standard error what it cannot do. Either may be NULL.
 */
enum status make_declared_devices(const char *path, const char *ifname);

#endif
