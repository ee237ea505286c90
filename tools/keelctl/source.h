/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_SOURCE_H
#define KEELCTL_SOURCE_H

#include "args.h"

/* The GIDs of this namespace. */
struct gids {
	struct gid {
		char *device;
		struct address address;
		unsigned int index;
	} *list;
	size_t count;
};

struct gids list_gids(void);
const struct gid *choose_source(const struct gids *gids, const char *device,
				const struct address *peer);

#endif
