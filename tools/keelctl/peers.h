/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KEELCTL_PEERS_H
#define KEELCTL_PEERS_H

#include "args.h"

struct peer {
	const char *name;		/* of a host whose address is still to be found, or NULL */
	struct address address;
	unsigned int qpn;
	unsigned int line;
};

/* In the order of the file, and at least one. */
struct peers {
	const char *path;
	struct peer *list;
	unsigned int count;
};

struct peers read_peers(const char *path);
void refuse_duplicates(const struct peers *peers);

#endif
