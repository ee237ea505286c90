/* SPDX-License-Identifier: GPL-2.0 */
/* What a switch between the stacks would stop. */
#ifndef KEELCTL_CASUALTY_H
#define KEELCTL_CASUALTY_H

#include "module.h"

/*
 * Puts a record for each thing that Keel, with the @chosen cards, would stop for good, and for
 * each that is in use. Returns whether there is any of the second kind.
 */
bool name_casualties(const struct modules *loaded, const struct modules *installed,
		     const bool *chosen);

/* The name of something that unloading these would cut off, or NULL. */
const char *find_user(const struct modules *loaded);

#endif
